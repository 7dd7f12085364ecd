"""Count the solutions of random 3-SAT formulas beside Ganak and ApproxMC: make bench [FLAGS=--quick]

Our count is g(E = 0) from `lp.density` with its defaults. The script fails if that disagrees with a peer
that finishes, or if its error is above `LARGEST_ERROR`.
"""

import json
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import landscape_pipe as lp

QUICK = "--quick" in sys.argv
FORMULAS = [(100, 3.5), (300, 3.0)]
"""The variables, and the clauses for each of them."""
if not QUICK:
    FORMULAS = [(100, 3.0), (100, 3.5), (150, 3.5), (300, 3.0)]
PEER_SECONDS = 5 if QUICK else 20
"""Of CPU time, for each peer and formula."""
TOLERANCES = {"Ganak": 0.0, "ApproxMC": math.log(1.8)}
"""How far the logarithm of each peer's count may be from the truth."""
LARGEST_ERROR = 0.05
MOST_SIGMAS = 4
"""Of our errors, by which we may differ from a peer beyond its tolerance."""


class Count(NamedTuple):
    """The logarithm of the number of solutions, and the CPU time for it."""

    ln_count: float
    seconds: float


def ours(instance):
    """Our count, and the standard error of its logarithm."""
    begun = time.process_time()
    result = lp.density(instance, seed=1, progress=False).squeeze()
    seconds = time.process_time() - begun
    (solutions,) = np.flatnonzero((result.energy == 0) & result.reliable)
    return Count(result.ln_g.values[solutions], seconds), result.ln_g_err.values[solutions]


def theirs(peer, instance):
    """A peer's count, or None if it takes too long."""
    # The peers get only the variables that occur, numbered anew. Each of the others doubles the count.
    literals = instance.arrays["literals"]
    occurring, numbers = np.unique(np.abs(literals), return_inverse=True)
    clauses = (np.sign(literals) * (numbers + 1)).reshape(-1, 3).tolist()
    command = [sys.executable, Path(__file__).with_name("counting_peers.py"), peer, str(PEER_SECONDS)]
    run = subprocess.run(command, input=json.dumps(clauses), stdout=subprocess.PIPE, text=True, check=False)
    if -run.returncode in (signal.SIGKILL, signal.SIGXCPU):
        return None
    run.check_returncode()
    ln_count, seconds = map(float, run.stdout.splitlines()[-1].split())
    return Count(ln_count + (instance.variables - len(occurring)) * math.log(2), seconds)


def main():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    ours(lp.problem("sat", size=60, clauses=3.0))  # compiles
    print(f"\n| Variables | Clauses for each | Our ln(count) | {' | '.join(TOLERANCES)} |")
    print("|---|---|---|---|---|")
    failures = []
    for size, clauses in FORMULAS:
        instance = lp.problem("sat", size=size, clauses=clauses)
        count, error = ours(instance)
        if not error <= LARGEST_ERROR:
            failures.append(f"{size} variables at {clauses}: the error is above {LARGEST_ERROR}")
        cells = [f"{count.ln_count:.3f} ± {error:.3f}, {count.seconds:.1f} s"]
        for peer, tolerance in TOLERANCES.items():
            other = theirs(peer, instance)
            if other is None:
                cells.append(f"over {PEER_SECONDS} s")
                continue
            cells.append(f"{other.ln_count:.3f}, {other.seconds:.1f} s")
            if not abs(count.ln_count - other.ln_count) <= tolerance + MOST_SIGMAS * error:
                failures.append(f"{size} variables at {clauses}: we disagree with {peer}")
        print(f"| {size} | {clauses:g} | {' | '.join(cells)} |", flush=True)
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
