"""Accuracy for the time spent, on the 32×32 ferromagnet and one core: make bench [FLAGS=--quick]

The score is the mean of |ln g − exact| over all levels, times √(CPU seconds) of the whole call.
"""

import os
import sys
import time

import exact
import numpy as np

import landscape_pipe as lp

SEEDS = 3 if "--quick" in sys.argv else 6
RIVALS = {
    "long walkers": {"walkers": 4, "proposals": 1e9},
    "Wang-Landau 1/t": {"methods": "wang-landau-1/t", "proposals": 1e9},
}


def score(**options):
    """Its mean and its standard error over seeds."""
    instance, (energies, ln_g), scores = (
        lp.problem("lattice", size=32, couplings="ferro"),
        exact.ferromagnet(32),
        [],
    )
    lp.density(instance, **options | {"proposals": 3e7 if options else 2e10}, progress=False)  # compiles
    for seed in range(1, SEEDS + 1):
        begun = time.process_time()
        result = lp.density(instance, seed=seed, progress=False, **options)
        seconds = time.process_time() - begun
        scores.append(np.abs(exact.compare(result, energies, ln_g)[1]).mean() * seconds**0.5)
    return np.mean(scores), np.std(scores, ddof=1) / SEEDS**0.5


if __name__ == "__main__":
    if not exact.DATA.is_dir():
        print("The density of states is left out, for want of exact answers; set LANDSCAPE_PIPE_DATA.")
        sys.exit()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    ours = score()
    for name, options in RIVALS.items():
        theirs = score(**options)
        both = "{:.4f} ± {:.4f}".format(*ours), "{}, {:.3f} ± {:.3f}".format(name, *theirs)
        label = "ln g of the 32×32 ferromagnet by default, error · √(CPU seconds)"
        print(f"| {label} | {both[0]} | {both[1]} | {theirs[0] / ours[0]:.1f}× |", flush=True)
