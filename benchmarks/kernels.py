"""Speed beside the peers, on one core, as ratios from one run: python benchmarks/kernels.py [--quick]

Our side includes setting up the runs and recording what the analyses record.
"""

import contextlib
import io
import math
import os
import sys
import time
from pathlib import Path

import dimod
import numpy as np
import openjij
import peapods
from dwave.samplers import SimulatedAnnealingSampler
from landscape_pipe.analyses.optimize.recipes import Settings, recipes
from landscape_pipe.config.optimize import Optimize

import landscape_pipe as lp
from landscape_pipe.analyses.density import legs
from landscape_pipe.analyses.density.methods import open_ledger, scales_of
from landscape_pipe.analyses.density.plan import Choices
from landscape_pipe.analyses.optimize import batches
from landscape_pipe.analyses.relaxation import series
from landscape_pipe.identity import generator
from landscape_pipe.kernels import weighted
from landscape_pipe.kernels.counter import Counter, excursion
from landscape_pipe.kernels.walker import Walker

QUICK = "--quick" in sys.argv
DATA = Path(os.environ.get("LANDSCAPE_PIPE_DATA", Path(__file__).parents[2] / "shared" / "data"))
BEST_CUTS = {"G11.txt": 564, "G1.txt": 11624, "t3g5_5555": 10933215}


def seconds(function):
    """The least CPU time of a few calls, after one that may compile."""
    function()
    times = []
    for _ in range(1 if QUICK else 3):
        begun = time.process_time()
        function()
        times.append(time.process_time() - begun)
    return min(times)


def model(instance):
    """For dimod, with the instance's own energies."""
    n, (i, j), weights = instance.variables, instance.arrays["edges"].T, instance.arrays["weights"]
    scale, offset = {"lattice": (-1, 0), "sk": (n**-0.5, 0), "maxcut": (0.5, -weights.sum() / 2)}[
        instance.kind
    ]
    return dimod.BinaryQuadraticModel.from_numpy_vectors(np.zeros(n), (i, j, scale * weights), offset, "SPIN")


def dwave(bqm, temperatures, runs, random_order=False):
    schedule = {"beta_schedule_type": "custom", "beta_schedule": 1 / temperatures}
    return (
        SimulatedAnnealingSampler()
        .sample(bqm, num_reads=runs, seed=1, randomize_order=random_order, **schedule)
        .record.energy
    )


def jij(bqm, temperatures, runs):
    ends = {"beta_min": 1 / temperatures[0], "beta_max": 1 / temperatures[-1]}
    return openjij.SASampler().sample(bqm, num_reads=runs, num_sweeps=len(temperatures), **ends).record.energy


def pods(temperatures):
    """It has no schedules, so it gets a replica at each of the temperatures."""
    with contextlib.redirect_stderr(io.StringIO()):
        peapods.Ising((32, 32), "bimodal", temperatures[:: len(temperatures) // 20]).sample(
            200, sequential=True
        )


def annealer(instance, runs, sweeps, **options):
    """A function that makes the runs, and their temperatures."""
    problem, settings = instance.problem, Settings(**Optimize(runs=runs, sweeps=sweeps, **options).settings())
    (recipe,) = recipes(problem, "stream", ["sa"], settings)

    def anneal():
        found = []
        for numbers in batches.cut(problem, recipe, runs):
            batches.advance(problem, recipe, "stream", numbers, batch := [])
            found += [problem.offset + problem.unit * run.record[0] for run in batch]
        return np.array(found)

    return anneal, problem.unit * recipe.schedule(np.arange(sweeps))


def ensembles():
    instance, sweeps = lp.problem("lattice", size=32), 5000
    bqm, (in_lanes, temperatures) = model(instance), annealer(instance, 128, sweeps)
    peers = {
        "dwave-samplers": seconds(lambda: dwave(bqm, temperatures, 4)) / (4 * sweeps),
        "OpenJij": seconds(lambda: jij(bqm, temperatures, 4)) / (4 * sweeps),
        "peapods": seconds(lambda: pods(temperatures)) / (20 * 200),
    }
    peer = min(peers, key=peers.get)
    for label, runs, anneal in (
        ("lanes", 128, in_lanes),
        ("multi-spin coded", 512, annealer(instance, 512, sweeps)[0]),
    ):
        yield (
            f"Annealing 32×32 ±J, {label}",
            "ns",
            1e9 / 1024 * seconds(anneal) / (runs * sweeps),
            peer,
            1e9 / 1024 * peers[peer],
        )


def single_walkers():
    yield from single_walker("32×32 ±J", lp.problem("lattice", size=32), 2.0)
    yield from single_walker("SK 100", lp.problem("sk", size=100), 4.0)


def single_walker(name, instance, temperature):
    problem, bqm, sweeps = instance.problem, model(instance), 3 * 10**7 // instance.variables
    steps = sweeps * problem.size
    theirs = 1e9 / steps * seconds(lambda: dwave(bqm, np.full(sweeps, temperature), 1, random_order=True))
    ledger = open_ledger(problem, "stream", scales_of(problem, "stream"), Choices(walkers=1), 10**9)
    ledger.add([legs.walk(problem, ledger.plan, ledger.orders()[0], ledger.starts()[0], ledger.plan.anneal)])
    weights = ledger.orders()[0].weights

    def count():
        counter, walker = Counter(ledger.plan.levels, 1, 3), Walker.start(problem, generator(1))
        weighted.walk(problem, walker, excursion(0), counter, weights, range(steps), survey=True)

    def correlate():
        series.advance(problem, series.begin(problem, "stream", 0, temperature), temperature, 0, steps)

    for label, walk in (("counting Q̃", count), (f"R(t) at T = {temperature:g}", correlate)):
        ours = 1e9 / steps * seconds(walk)
        yield f"One walker at random sites, {name}, {label}", "ns", ours, "dwave-samplers", theirs


def time_to_solution(anneal, goal):
    """Milliseconds to 99% confidence, from batches of runs."""
    begun = time.process_time()
    energies = anneal()
    each, chance = (time.process_time() - begun) / len(energies), np.mean(energies <= goal + 1e-6)
    return (
        1e3 * each * max(1, math.log(0.01) / math.log1p(-min(chance, 0.99)))
        if chance * len(energies) >= 5
        else math.inf
    )


def solutions():
    """Both sides get our schedule, and take the number of sweeps that suits them best."""
    for file, cut in BEST_CUTS.items():
        instance = lp.problem("maxcut", file=DATA / "maxcut" / file)
        bqm, ours, peers = model(instance), [], {"dwave-samplers": [], "OpenJij": []}
        annealer(instance, 512, 2)[0]()
        for sweeps in {"G11.txt": (1000, 3000, 10_000), "G1.txt": (100, 300, 1000)}.get(
            file, (30, 100, 300, 1000)
        ):
            anneal, temperatures = annealer(instance, 512, sweeps)
            ours.append(time_to_solution(anneal, -cut))
            runs = int(np.clip(2e8 / (sweeps * instance.variables), 64, 512))
            for name, peer in (("dwave-samplers", dwave), ("OpenJij", jij)):
                peers[name].append(
                    time_to_solution(lambda p=peer, b=bqm, t=temperatures, r=runs: p(b, t, r), -cut)
                )
        name = min(peers, key=lambda name: min(peers[name]))
        yield f"Best known cut of {file.removesuffix('.txt')}, 99%", "ms", min(ours), name, min(peers[name])


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    parts = [ensembles, single_walkers] + [solutions] * (DATA.is_dir() and not QUICK)
    print("| Work | Ours | Fastest peer | Ratio |\n|---|---|---|---|")
    for part in parts:
        for label, unit, ours, peer, theirs in part():
            print(
                f"| {label} | {ours:.3g} {unit} | {peer}, {theirs:.4g} {unit} | {theirs / ours:.1f}× |",
                flush=True,
            )
