"""Speed beside the peers, on one core, as ratios from one run: make bench [FLAGS=--quick]

Our side includes setting up the runs and recording what the analyses record.
"""

import contextlib
import io
import os
import sys
import time
from typing import NamedTuple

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
from landscape_pipe.kernels.populations import Sweeps
from landscape_pipe.kernels.primitives.best import BEST
from landscape_pipe.kernels.primitives.counter import new_excursion
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers import metropolis
from landscape_pipe.kernels.walkers.weighted import WeightedWalk

QUICK = "--quick" in sys.argv


class Row(NamedTuple):
    """One line of the table: our time and that of a peer, in the same unit."""

    work: str
    unit: str
    ours: float
    peer: str
    theirs: float

    def __str__(self):
        ours, theirs = f"{self.ours:.3g} {self.unit}", f"{self.peer}, {self.theirs:.4g} {self.unit}"
        return f"| {self.work} | {ours} | {theirs} | {self.theirs / self.ours:.2g}× |"


def nanoseconds(function, steps):
    """The least CPU time for each of the `steps` that a call makes, after one call that may compile."""
    function()
    times = []
    for _ in range(1 if QUICK else 3):
        begun = time.process_time()
        function()
        times.append(time.process_time() - begun)
    return 1e9 * min(times) / steps


def dimod_model(instance):
    """The instance for the peers, with the same energies."""
    size, weights = instance.variables, instance.arrays["weights"]
    first, second = instance.arrays["edges"].T
    scale = {"lattice": -1, "sk": size**-0.5}[instance.kind]
    couplings = (first, second, scale * weights)
    return dimod.BinaryQuadraticModel.from_numpy_vectors(np.zeros(size), couplings, 0, "SPIN")


def run_dwave(model, temperatures, runs, random_order=False):
    """Anneal with one sweep at each temperature, and return the final energies."""
    schedule = {"beta_schedule_type": "custom", "beta_schedule": 1 / temperatures}
    sampler = SimulatedAnnealingSampler()
    return sampler.sample(
        model, num_reads=runs, seed=1, randomize_order=random_order, **schedule
    ).record.energy


def run_openjij(model, temperatures, runs):
    """Anneal from the first temperature to the last in as many sweeps, and return the final energies."""
    ends = {"beta_min": 1 / temperatures[0], "beta_max": 1 / temperatures[-1]}
    samples = openjij.SASampler().sample(model, num_reads=runs, num_sweeps=len(temperatures), **ends)
    return samples.record.energy


def run_peapods(temperatures, walkers, sweeps):
    """It has no schedules, so it gets walkers at temperatures from all over ours."""
    with contextlib.redirect_stderr(io.StringIO()):
        lattice = peapods.Ising((32, 32), "bimodal", temperatures[:: len(temperatures) // walkers])
        lattice.sample(sweeps, sequential=True)


def annealer(instance, runs, sweeps, **options):
    """A function that makes our runs and returns their lowest energies; and their temperatures."""
    problem = instance.problem
    batches = direct.batches(instance, runs=runs, sweeps=sweeps, **options)

    def anneal():
        found = [run.record[BEST] for batch in batches for run in direct.finish(batch)]
        return problem.offset + problem.unit * np.array(found)

    return anneal, problem.unit * batches[0].optimiser.schedule(np.arange(sweeps))


def annealing():
    """Our three annealing kernels, beside the fastest of three peers."""
    instance = lp.problem("lattice", size=32)
    model, size, sweeps = dimod_model(instance), instance.variables, 5000
    _, temperatures = annealer(instance, 128, sweeps)
    peers = {
        "dwave-samplers": nanoseconds(lambda: run_dwave(model, temperatures, 4), 4 * sweeps * size),
        "OpenJij": nanoseconds(lambda: run_openjij(model, temperatures, 4), 4 * sweeps * size),
        "peapods": nanoseconds(lambda: run_peapods(temperatures, 20, 200), 20 * 200 * size),
    }
    fastest = min(peers, key=peers.get)
    for kernel, runs in {"one run": 1, "lanes": 128, "multi-spin coded": 512}.items():
        anneal, _ = annealer(instance, runs, sweeps)
        ours = nanoseconds(anneal, runs * sweeps * size)
        yield Row(f"Annealing 32×32 ±J, {kernel}", "ns", ours, fastest, peers[fastest])


def single_walkers():
    """One long walker that records, beside one that records nothing."""
    yield from single_walker("32×32 ±J", lp.problem("lattice", size=32), 2.0)
    yield from single_walker("SK 100", lp.problem("sk", size=100), 4.0)


def single_walker(name, instance, temperature):
    problem, model = instance.problem, dimod_model(instance)
    sweeps = 3 * 10**7 // instance.variables
    steps = sweeps * problem.size
    theirs = nanoseconds(lambda: run_dwave(model, np.full(sweeps, temperature), 1, random_order=True), steps)
    sampler = direct.next_round(direct.sampling(instance, walkers=1, proposals=1e9))
    kernel = WeightedWalk(sampler.dynamics()[0].weights, all_moves=True)

    def count():
        walker = Walker.start(problem, generator(1))
        kernel.walk(problem, walker, new_excursion(0), sampler.plan.counter(), range(steps))

    def correlate():
        series.advance(problem, series.begin(problem, "stream", 0, temperature), temperature, 0, steps)

    for label, walk in (("counting Q̃", count), (f"R(t) at T = {temperature:g}", correlate)):
        work = f"One walker at random sites, {name}, {label}"
        yield Row(work, "ns", nanoseconds(walk, steps), "dwave-samplers", theirs)


def populations():
    """The kernels that sweep many walkers at once, beside one walker that counts nothing."""
    yield population("32×32 ±J", lp.problem("lattice", size=32))
    yield population("24×24 Gaussian", lp.problem("lattice", size=24, couplings="gaussian"))
    for states in (3, 20):
        ours = counted_proposal(lp.problem("potts", size=32, states=states), temperature=1.0)
        work = f"A population, 32×32 Potts with {states} states, counting Q̃ every 8 sweeps"
        yield Row(work, "ns", ours, "our single walker", metropolis_step("potts", 32, states=states))
    ours = counted_proposal(lp.problem("sat", size=300), temperature=0.5)
    work = "A population, random 3-SAT with 300 variables, counting Q̃ every 8 sweeps"
    yield Row(work, "ns", ours, "our single walker", metropolis_step("sat", 300))


def counted_proposal(instance, temperature):
    """The nanoseconds of a proposal in a population that is counted every 8 sweeps."""
    plan, size = direct.sampling(instance).plan, instance.variables
    sweeper = plan.sweeper()
    counter = plan.counter(float, images=2 if sweeper.mirror is not None else 1)
    walkers = sweeper.start(generator(1))
    sweeps = Sweeps(plan.problem.unit / temperature, interval=8, repeats=50, weight=1.0)
    steps = sweeps.interval * sweeps.repeats * sweeper.walkers * size
    return nanoseconds(lambda: sweeper.sweep(walkers, sweeps, counter), steps)


def population(name, instance, temperature=1.5):
    ours, size = counted_proposal(instance, temperature), instance.variables
    schedule = np.full(20_000, temperature)
    theirs = nanoseconds(lambda: run_dwave(dimod_model(instance), schedule, 1), len(schedule) * size)
    return Row(f"A population, {name}, counting Q̃ every 8 sweeps", "ns", ours, "dwave-samplers", theirs)


def extremal():
    """A step of τ-EO, beside one of our annealing at random sites over the same sweeps."""
    for name, sweeps, keys in (
        ("100×100 ±J", 1000, {"kind": "lattice", "size": 100}),
        ("100×100 Gaussian", 1000, {"kind": "lattice", "size": 100, "couplings": "gaussian"}),
        ("SK 1000", 100, {"kind": "sk", "size": 1000, "couplings": "gaussian"}),
    ):
        instance = lp.problem(**keys)
        steps = sweeps * instance.variables
        evolve, _ = annealer(instance, 1, sweeps, methods="tau-eo")
        anneal, _ = annealer(instance, 1, sweeps, order="random")
        ours, theirs = nanoseconds(evolve, steps), nanoseconds(anneal, steps)
        yield Row(f"A step of τ-EO, {name}", "ns", ours, "our annealing", theirs)


def metropolis_step(kind, size, **keys):
    """The nanoseconds of a step at T = 1."""
    problem = lp.problem(kind, size=size, **keys).problem
    walker = Walker.start(problem, generator(1))
    return nanoseconds(lambda: metropolis.walk(problem, walker, problem.unit, 10**7), 10**7)


def other_problems():
    """A Metropolis step beside the Ising lattice's, and beside the same at ten times the sites."""
    ising = metropolis_step("lattice", 32, couplings="gaussian")
    for kind, keys in {
        "lattice": {"field": 0.3},
        "potts": {"states": 10},
        "xy": {},
        "heisenberg": {},
    }.items():
        small, large = (metropolis_step(kind, side, **keys) for side in (32, 101))
        yield Row(f"A Metropolis step, 32×32 `{kind}`", "ns", small, "our Gaussian Ising glass", ising)
        yield Row("The same at 101×101", "ns", large, "32×32", small)
    plain = nanoseconds(lambda: tempering.heat_capacity(13, [1.0], 300_000, 1), 13 * 300_000)
    yield Row("A Metropolis step, 13 atoms", "ns", metropolis_step("lennard-jones", 13), "plain Numba", plain)


def main():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    parts = [annealing, single_walkers, populations, other_problems, extremal]
    print("| Work | Ours | Fastest peer | Ratio |\n|---|---|---|---|")
    for part in parts:
        for row in part():
            print(row, flush=True)


if __name__ == "__main__":
    main()
