"""Loading five million edges, beside pandas reading the same rows: python benchmarks/reading.py"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

NODES, EDGES = 10**6, 5 * 10**6
# Not getrusage, whose peak a child inherits from its parent.
PEAK = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def random_graph():
    """Distinct pairs in random order, so that nothing is gained from a sorted file."""
    rng = np.random.default_rng(0)
    pairs = np.unique(np.sort(rng.integers(1, NODES + 1, (EDGES + 1000, 2))), axis=0)
    pairs = rng.permutation(pairs[pairs[:, 0] != pairs[:, 1]])[:EDGES]
    return pd.DataFrame(pairs, columns=["source", "target"]).assign(weight=rng.normal(size=EDGES).round(6))


def cost(code):
    """Seconds and peak MB of a fresh process, imports included."""
    begun = time.monotonic()
    done = subprocess.run([sys.executable, "-c", f"{code}; {PEAK}"], check=True, capture_output=True)
    return time.monotonic() - begun, int(done.stdout.split()[-1]) * 1.024e-3


def main(folder):
    edges = random_graph()
    rows = edges.to_csv(sep=" ", header=False, index=False)
    (folder / "gset.txt").write_text(f"{NODES} {EDGES}\n{rows}")
    edges.to_csv(folder / "numbers.csv", index=False)
    named = {end: "node" + edges[end].astype(str) for end in ("source", "target")}
    edges.assign(**named).to_csv(folder / "names.csv", index=False)
    for name, separator in (("gset.txt", " "), ("numbers.csv", ","), ("names.csv", ",")):
        file = str(folder / name)
        ours, memory = cost(f"import landscape_pipe as lp; lp.problem('maxcut', file={file!r})")
        theirs, _ = cost(f"import pandas; pandas.read_csv({file!r}, sep={separator!r}, skiprows=1)")
        print(f"{name}: {ours:.1f} s and {memory:.0f} MB; {ours / theirs:.1f} times as long as pandas alone")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
