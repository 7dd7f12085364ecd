"""Speed beside the peers, on one core, as ratios from one run: make bench [FLAGS=--quick]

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
import direct
import numpy as np
import openjij
import peapods
import tempering
from dwave.samplers import SimulatedAnnealingSampler

import landscape_pipe as lp
from landscape_pipe.analyses.relaxation import series
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeps
from landscape_pipe.kernels.primitives.counter import new_excursion
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers import metropolis
from landscape_pipe.kernels.walkers.weighted import WeightedWalk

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
    problem, batches = instance.problem, direct.batches(instance, runs=runs, sweeps=sweeps, **options)

    def anneal():
        found = [run.record[0] for batch in batches for run in direct.finish(batch)]
        return problem.offset + problem.unit * np.array(found)

    return anneal, problem.unit * batches[0].optimiser.schedule(np.arange(sweeps))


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
        ("one run", 1, annealer(instance, 1, sweeps)[0]),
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
    sampler = direct.next_round(direct.sampling(instance, walkers=1, proposals=1e9))
    kernel = WeightedWalk(sampler.dynamics()[0].weights, survey=True)

    def count():
        walker = Walker.start(problem, generator(1))
        kernel.walk(problem, walker, new_excursion(0), sampler.plan.counter(3), range(steps))

    def correlate():
        series.advance(problem, series.begin(problem, "stream", 0, temperature), temperature, 0, steps)

    for label, walk in (("counting Q̃", count), (f"R(t) at T = {temperature:g}", correlate)):
        ours = 1e9 / steps * seconds(walk)
        yield f"One walker at random sites, {name}, {label}", "ns", ours, "dwave-samplers", theirs


def populations():
    for name, keys in (("32×32 ±J", {"size": 32}), ("24×24 Gaussian", {"size": 24, "couplings": "gaussian"})):
        yield population(name, lp.problem("lattice", **keys))


def population(name, instance, temperature=1.5):
    plan, n = direct.sampling(instance).plan, instance.variables
    sweeper, counter = plan.sweeper(), plan.counter(6, float)
    walkers, sweeps = sweeper.start(generator(1)), Sweeps(plan.problem.unit / temperature, 8, 50, 1.0)
    ours = 1e9 / (400 * WALKERS * n) * seconds(lambda: sweeper.sweep(walkers, sweeps, counter))
    theirs = 1e9 / (2e4 * n) * seconds(lambda: dwave(model(instance), np.full(20_000, temperature), 1))
    return f"A population, {name}, counting Q̃ every 8 sweeps", "ns", ours, "dwave-samplers", theirs


def extremal():
    """Beside our own annealing of one run at random sites, over the same sweeps."""
    for name, sweeps, keys in (
        ("100×100 ±J", 1000, {"kind": "lattice", "size": 100}),
        ("100×100 Gaussian", 1000, {"kind": "lattice", "size": 100, "couplings": "gaussian"}),
        ("SK 1000", 100, {"kind": "sk", "size": 1000, "couplings": "gaussian"}),
    ):
        instance = lp.problem(**keys)
        ours, annealing = (
            1e9 / (sweeps * instance.variables) * seconds(annealer(instance, 1, sweeps, **options)[0])
            for options in ({"methods": "tau-eo"}, {"order": "random"})
        )
        yield f"A step of τ-EO, {name}", "ns", ours, "our annealing", annealing


def new_problems():
    """A Metropolis step beside the Ising lattice's, and beside its own at ten times the sites."""

    def step(kind, size, **keys):
        problem = lp.problem(kind, size=size, **keys).problem
        walker = Walker.start(problem, generator(1))
        return 100 * seconds(lambda: metropolis.walk(problem, walker, problem.unit, 10**7))

    ising = step("lattice", 32, couplings="gaussian")
    for kind, keys in (
        ("lattice", {"field": 0.3}),
        ("potts", {"states": 10}),
        ("xy", {}),
        ("heisenberg", {}),
    ):
        small, large = (step(kind, side, **keys) for side in (32, 101))
        yield f"A Metropolis step, 32×32 `{kind}`", "ns", small, "our Gaussian Ising glass", ising
        yield "The same at 101×101", "ns", large, "32×32", small
    plain = 1e9 / (13 * 3e5) * seconds(lambda: tempering.heat_capacity(13, [1.0], 300_000, 1))
    yield "A Metropolis step, 13 atoms", "ns", step("lennard-jones", 13), "plain Numba", plain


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
    parts = [ensembles, single_walkers, populations, new_problems, extremal] + [solutions] * (
        DATA.is_dir() and not QUICK
    )
    print("| Work | Ours | Fastest peer | Ratio |\n|---|---|---|---|")
    for part in parts:
        for label, unit, ours, peer, theirs in part():
            print(
                f"| {label} | {ours:.3g} {unit} | {peer}, {theirs:.4g} {unit} | {theirs / ours:.2g}× |",
                flush=True,
            )
