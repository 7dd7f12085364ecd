"""Optimisation runs that can be stopped after any sweep and continued."""

import functools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from landscape_pipe.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.lennard_jones import LennardJones
from landscape_pipe.problems.spins import Spins
from landscape_pipe.science.optimize.schedules import Schedule
from landscape_pipe.walkers import annealing, extremal, lanes, packed
from landscape_pipe.walkers.annealing import BEST, TOLERANCE, VISITS
from landscape_pipe.walkers.walker import Walker

ANNEALING = ("greedy", "sa", "ta", "tsallis", "stun")
EXTREMAL = ("eo", "tau-eo", "fta")
TRACE_POINTS = 48


@dataclass(frozen=True)
class Recipe:
    """One method on one instance, with nothing left to default. Energies are raw."""

    method: str
    schedule: Schedule
    """Temperatures, or for extremal methods how many of the lowest ranks may be drawn."""
    tolerance: float
    """Energies closer than this count as equal."""
    q: float = 1.0
    gamma: float = 0.0
    tau: float = 0.0
    sequential: bool = False
    packed: bool = False


@dataclass
class Run:
    walker: Walker
    record: np.ndarray
    best_state: np.ndarray
    trace: np.ndarray
    """The lowest raw energy after each of `trace_sweeps`."""
    order: np.ndarray
    """The variables by rising fitness, for extremal methods."""
    sweeps: int = 0
    proved: bool = False


@functools.lru_cache(maxsize=8)
def trace_sweeps(sweeps: int) -> np.ndarray:
    """Always `TRACE_POINTS`, some equal if there are few sweeps."""
    half = TRACE_POINTS // 2
    return np.sort(np.rint([*np.geomspace(1, sweeps, half), *np.linspace(1, sweeps, half + 1)[:-1]])).astype(
        int
    )


def begin(problem: Problem, recipe: Recipe, stream: str, number: int) -> Run:
    """Run `number` starts from the same state, with the same random numbers, under every method."""
    walker = Walker.start(problem, generator(stream, "optimize", number))
    if recipe.sequential and not recipe.packed:
        walker.rng = walker.rng.view(np.uint32)[:4].copy()
    record = np.array([walker.energy, 0, recipe.tolerance])
    return Run(walker, record, walker.state.copy(), np.zeros(TRACE_POINTS), np.zeros(0, int))


def advance(problem: Problem, recipe: Recipe, runs: list[Run], deadline: float = math.inf) -> int:
    """Continue runs until they are finished or the deadline has passed. Returns the sweeps made."""
    marks, made = trace_sweeps(recipe.schedule.sweeps), 0
    # Sweeps between looks at the clock.
    stride = max(1, 2**18 // problem.size) if recipe.sequential and deadline > time.monotonic() else 1
    step = _step_for(problem, recipe)
    waiting = sorted((run for run in runs if run.sweeps < marks[-1]), key=lambda run: -run.sweeps)
    together = [list(own) for _, own in groupby(waiting, lambda run: run.sweeps)]
    for group in together if recipe.sequential else [[run] for run in waiting]:
        while (done := group[0].sweeps) < marks[-1]:
            begun, stop = time.monotonic(), min(done + stride, int(marks[-1]))
            if made and begun > deadline:
                return made
            history, passed = np.zeros((stop - done, len(group))), (done < marks) & (marks <= stop)
            step(problem, recipe, group, recipe.schedule(np.arange(done, stop)), history)
            for run, lowest in zip(group, history[marks[passed] - done - 1].T, strict=True):
                run.sweeps, run.trace[passed] = stop, lowest
            made += (stop - done) * len(group)
            if time.monotonic() - begun < 0.1:
                stride = min(4 * stride, 2**20 // len(group))
        for run in group:  # what is reported comes from the states, free of gathered rounding
            run.walker.refresh(problem, recipe.tolerance * (1 if problem.discrete else 1e4))
            lowest = problem.raw_energy(run.best_state)
            run.trace[run.trace == run.record[BEST]], run.record[BEST] = lowest, lowest
    return made


def _step_for(problem: Problem, recipe: Recipe) -> Callable[..., None]:
    if isinstance(problem, LennardJones):
        return _continuous
    return _extremal if recipe.method in EXTREMAL else _in_lanes if recipe.sequential else _anneal


def _anneal(
    problem: Problem, recipe: Recipe, group: list[Run], temperatures: np.ndarray, history: np.ndarray
) -> None:
    (run,) = group
    rule = (problem.size, temperatures, recipe.q, recipe.gamma)
    run.walker.energy = run.walker.run(annealing.anneal, problem, *rule, run.record, run.best_state, history)


def _in_lanes(
    problem: Spins, recipe: Recipe, group: list[Run], temperatures: np.ndarray, history: np.ndarray
) -> None:
    spins, words, energies = (
        np.array([getattr(run.walker, n) for run in group]) for n in ("state", "rng", "energy")
    )
    records, best = (np.array([getattr(run, name) for run in group]) for name in ("record", "best_state"))
    if recipe.packed:
        packed.anneal(problem, spins, words, energies, temperatures, records, best, history)
    else:
        lanes.anneal(problem, spins, words, energies, temperatures, recipe.q, records, best, history)
    for k, run in enumerate(group):
        run.walker.state, run.walker.rng, run.walker.energy = spins[k], words[k], float(energies[k])
        run.record, run.best_state = records[k], best[k]


def rank_weights(count: int, tau: float) -> np.ndarray:
    return np.arange(1.0, count + 1) ** -tau


def _extremal(
    problem: Problem, recipe: Recipe, group: list[Run], ranks: np.ndarray, history: np.ndarray
) -> None:
    (run,), values = group, np.zeros(problem.ranked)
    run.walker.run(extremal.assess, problem, values, fitness=problem.fitness)
    if not len(run.order):
        run.order = np.argsort(values, kind="stable")
    place = np.empty_like(run.order)
    place[run.order] = np.arange(len(values))
    run.walker.energy = run.walker.run(
        extremal.evolve,
        problem,
        problem.size,
        np.clip(np.rint(ranks), 1, len(values)).astype(int),
        rank_weights(len(values), recipe.tau).cumsum(),
        (run.order, place, values[run.order]),
        problem.neighbours,
        run.record,
        run.best_state,
        history,
        fitness=problem.fitness,
        PAIRS=problem.pairs,
    )


def _continuous(
    problem: LennardJones, recipe: Recipe, group: list[Run], ranks: np.ndarray, history: np.ndarray
) -> None:
    """Thesis section 3.9: throw an unfit atom a unit distance, and descend to the next minimum."""
    (run,) = group
    walker, record, rng = run.walker, run.record, np.random.Generator(np.random.SFC64())
    rng.bit_generator.state = {**rng.bit_generator.state, "state": {"state": walker.rng}}
    for step, count in enumerate(
        np.repeat(np.clip(np.rint(ranks), 1, problem.size).astype(int), problem.size)
    ):
        weights, direction = rank_weights(count, recipe.tau).cumsum(), rng.standard_normal(3)
        atom = np.argsort(-problem.evaluate(walker.state)[0])[
            np.searchsorted(weights, rng.random() * weights[-1])
        ]
        walker.state[3 * atom : 3 * atom + 3] += direction / np.linalg.norm(direction)
        walker.state = problem.relax(walker.state)
        walker.energy = problem.raw_energy(walker.state)
        if walker.energy < record[BEST] - record[TOLERANCE]:
            record[BEST], record[VISITS], run.best_state = walker.energy, 0, walker.state.copy()
        record[VISITS] += walker.energy <= record[BEST] + record[TOLERANCE]
        history[step // problem.size] = record[BEST]
    walker.rng = rng.bit_generator.state["state"]["state"]
