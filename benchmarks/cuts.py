"""CPU time to the best known cut on five graphs of the Gset, beside the peers: make bench [FLAGS=--quick]

Each side gets one core and new seeds until it has enough hits, or has used up its time. Its figure is all the
time that it spent over the number of hits. With n hits, that is uncertain by a share of about 1/√n.
The graphs are read from `maxcut/` in the folder LANDSCAPE_PIPE_DATA. `cut_peers.py` has the peers' settings.
"""

import argparse
import functools
import itertools
import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cut_peers import PEERS, Attempt, Graph

import landscape_pipe as lp

DATA = Path(os.environ.get("LANDSCAPE_PIPE_DATA", Path(__file__).parents[2] / "shared" / "data"))
BEST_CUTS = {"G1": 11624, "G11": 564, "G14": 3064, "G22": 13359, "G32": 1410}
ENOUGH_HITS = 10


class Tally(NamedTuple):
    """What one side spent and found on one graph."""

    seconds: float
    hits: int
    largest_cut: int

    @property
    def seconds_a_hit(self):
        """Without a hit, this is only the time that was not enough."""
        return self.seconds / max(self.hits, 1)

    def __str__(self):
        if not self.hits:
            return f"over {self.seconds:.0f} s (reached {self.largest_cut})"
        return f"{self.seconds_a_hit:.3g} s ({self.hits} in {self.seconds:.1f} s)"


def our_attempt(problem, graph, seed):
    """A whole call, which is one hit at most, however many of its runs reach the cut."""
    begun = time.process_time()
    result = lp.optimize(problem, methods="auto", target=-graph.best_cut, seed=seed, progress=False)
    return Attempt(time.process_time() - begun, np.array([round(-float(result.best_energy.min()))]))


def measure(attempt, graph, cap):
    """Repeat until `cap` seconds are spent. With enough hits, a tenth of them will do."""
    seconds, cuts = 0.0, []
    for seed in itertools.count(1):
        made = attempt(graph, seed)
        seconds += made.seconds
        cuts.extend(made.cuts)
        hits = sum(cut >= graph.best_cut for cut in cuts)
        if seconds >= cap or (hits >= ENOUGH_HITS and seconds >= cap / 10):
            return Tally(seconds, hits, max(cuts))


def measure_ours(graph, cap):
    attempt = functools.partial(our_attempt, lp.problem("maxcut", file=graph.file))
    attempt(graph, 0)  # compiles
    return measure(attempt, graph, cap)


def ratio(ours, theirs):
    """The time of the fastest peer over ours, or a bound on it if one side has no hit."""
    fastest = min(theirs, key=lambda tally: (not tally.hits, tally.seconds_a_hit), default=None)
    if fastest is None or not (ours.hits or fastest.hits):
        return "unknown"
    figure = f"{fastest.seconds_a_hit / ours.seconds_a_hit:.2f}×"
    if not fastest.hits:
        return f"over {figure}"
    return figure if ours.hits else f"under {figure}"


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="the CPU time for each side and graph")
    parser.add_argument("--graphs", nargs="+", choices=BEST_CUTS, default=list(BEST_CUTS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--quick", action="store_true", help="only G1 and G11, with 2 seconds")
    options = parser.parse_args()
    if options.quick:
        options.graphs, options.seconds = ["G1", "G11"], 2
    return options


def main():
    options = read_options()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    peers, graphs = {}, {}
    for name in options.peers:
        if PEERS[name].installed:
            peers[name] = PEERS[name].settings
        else:
            print(f"{name} is left out: it is not installed.")
    for name in options.graphs:
        file = DATA / "maxcut" / f"{name}.txt"
        if file.is_file():
            graphs[name] = Graph.read(file, BEST_CUTS[name])
        else:
            print(f"{name} is left out: there is no {file}.")
    columns = ["Graph", "Best known cut", "Ours, a hit (hits in all)", *peers, "Fastest peer over ours"]
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name, graph in graphs.items():
        ours = measure_ours(graph, options.seconds)
        theirs = [measure(settings[name].attempt, graph, options.seconds) for settings in peers.values()]
        cells = [name, graph.best_cut, ours, *theirs, ratio(ours, theirs)]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
