"""Runs in many directions, and the local search that then fills in their joint front.

A run minimises one weighted sum: `sa` by annealing, and `eo` by extremal steps. The minimum of a sum always
lies on the front's convex hull. The other points come from offering every move that is weighed to an archive
(Czyżak and Jaszkiewicz 1998), and at last all neighbours of its states (Paquete, Chiarandini and Stützle
2004).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import moocore
import numpy as np
from scipy.stats.qmc import Halton

from landscape_pipe.analyses.pareto import METHOD_VERSION
from landscape_pipe.analyses.pareto.options import ParetoOptions
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.search import pareto
from landscape_pipe.kernels.search.extremal import power_law
from landscape_pipe.kernels.search.pareto import COUNT, Archive, JointWalker
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Loadable
from landscape_pipe.sampling.annealing import (
    Schedule,
    excitations_of,
    scales_of,
    through_all_scales,
    usual_sweeps,
    walking_tolerance,
)

MOST_POINTS, RUN_POINTS, MOST_BYTES = 10_000, 1000, 1e8  # of a front, and of one run's; and of their states
NEIGHBOURS = 3e7  # that the local search may offer


@checkpointed
@dataclass
class Front:
    """An archive between tasks, with the walker that fills it."""

    energies: np.ndarray
    states: np.ndarray
    fresh: np.ndarray
    beater: int = 0
    walker: JointWalker | None = None
    done: int = 0
    """Sweeps of a run, or states whose neighbours have been offered."""

    def opened(self, room: int, tolerances: np.ndarray) -> Archive:
        """With room for so many states."""
        arrays = (
            np.insert(own, [len(own)] * (room - len(own)), 0, 0)
            for own in (self.energies, self.states, self.fresh)
        )
        return Archive(*arrays, np.array([len(self.fresh), self.beater]), tolerances)  # type: ignore[call-arg]

    def keep(self, archive: Archive) -> None:
        """The reverse of `opened`."""
        count, self.beater = archive.counts.tolist()
        self.energies, self.states, self.fresh = (own[:count].copy() for own in archive[:3])


@dataclass(frozen=True)
class Objectives:
    """The instances, with what is measured on them beforehand, in raw units."""

    sources: list[Loadable]
    seed: int
    steps: np.ndarray
    """The typical |ΔE| of each, which is its unit in the weighted sums."""
    schedules: np.ndarray
    """The temperatures of each, in that unit."""
    tolerances: np.ndarray

    @classmethod
    def of(cls, sources: list[Loadable], seed: int) -> "Objectives":
        """From the same probes as `optimize`."""
        steps, schedules, tolerances = [], [], []
        for source in sources:
            instance = source.load()
            problem, stream = instance.problem, instance.stream(seed)
            step = scales_of(problem, stream).step
            steps.append(step)
            schedules.append(through_all_scales(excitations_of(problem, stream), step, problem.size) / step)
            tolerances.append(walking_tolerance(problem, stream))
        return cls(sources, seed, np.array(steps), np.array(schedules), np.array(tolerances))

    @property
    def name(self) -> str:
        """For checkpoints and random streams."""
        return digest(METHOD_VERSION, [source.fingerprint for source in self.sources], self.seed)

    def problems(self) -> list[Problem]:
        """To be called within a task."""
        return [source.load().problem for source in self.sources]


def sweeps_of(problem: Problem, method: str, options: ParetoOptions) -> int:
    """An extremal step weighs all moves, and counts as a sweep."""
    n, ways = problem.size, problem.space.ways
    return options.sweeps or int(
        usual_sweeps(problem) if method == "sa" else np.clip(1e7 / ways, 2 * n, 200 * n)
    )


def sweep_length(problem: Problem, method: str) -> int:
    """In proposals."""
    return problem.size if method == "sa" else problem.space.ways


def direction(number: int, objectives: int) -> np.ndarray:
    """First each objective alone, and then weights that fill the simplex ever more evenly."""
    if number < objectives:
        return np.eye(objectives)[number]
    cuts = Halton(objectives - 1, scramble=False).fast_forward(number - objectives + 1).random()[0]
    return np.diff([0, *np.sort(cuts), 1])


def _room(state: np.ndarray, points: int) -> int:
    return int(np.clip(MOST_BYTES * points / MOST_POINTS / state.nbytes, 16, points))


@dataclass(frozen=True)
class Run(WorkUnit[Front, Front]):
    """One direction."""

    objectives: Objectives
    method: str
    sweeps: int
    number: int

    @property
    def name(self) -> str:
        return digest(self.objectives.name, self.method, self.sweeps, self.number)

    def advance(self, saved: Front | None, context: Context) -> Advance[Front, Front]:
        own, problems = self.objectives, self.objectives.problems()
        if not (front := saved):
            start = Walker.start(problems[0], generator(own.name, self.number))
            joint = JointWalker.at(problems, start.state, start.rng)
            front = Front(joint.energies[None].copy(), start.state[None], np.ones(1, bool), walker=joint)
        space, shares, before = problems[0].space, direction(self.number, len(problems)), front.done
        weights, length = (shares + 1e-6) / own.steps, sweep_length(problems[0], self.method)
        cooling = Schedule(
            "landscape", np.exp(shares @ np.log(own.schedules)) * np.linalg.norm(shares), self.sweeps
        )
        archive = front.opened(_room(front.states[0], RUN_POINTS), own.tolerances)
        for stride in context.deadline.strides(max(2**18 // length, 1)) if front.walker else ():
            assert front.walker
            sweeps, n = np.arange(front.done, min(front.done + stride, self.sweeps)), space.moves[0]
            if self.method == "sa":
                front.walker.bind(pareto.anneal, problems)(archive, weights, cooling(sweeps), space.size)
            else:
                below = power_law(n, 1 + 2 / math.log(max(n, 3))).below
                front.walker.bind(pareto.evolve, problems)(
                    archive, weights, below, len(sweeps), np.zeros((3, n))
                )
            front.done += len(sweeps)
            if front.done == self.sweeps:
                front.walker = None
                break
        front.keep(archive)
        return Advance(
            front,
            None if front.walker else front,
            length * (front.done - before),
            length * front.done,
            length * self.sweeps,
        )


@dataclass(frozen=True)
class Completion(WorkUnit[Front, Front]):
    """Join the runs' fronts, and offer the neighbours of every point until there is no new one."""

    objectives: Objectives
    runs: Sequence[Front]

    @property
    def name(self) -> str:
        # Runs of another length may find the same energies in other states.
        return digest(self.objectives.name, [(run.energies, run.states) for run in self.runs])

    def advance(self, saved: Front | None, context: Context) -> Advance[Front, Front]:
        problems, room = self.objectives.problems(), _room(self.runs[0].states[0], MOST_POINTS)
        front, ways = saved or self._joined(room), problems[0].space.ways
        archive, before, most = (
            front.opened(room, self.objectives.tolerances),
            front.done,
            int(NEIGHBOURS / ways) + 1,
        )
        while len(fresh := np.flatnonzero(archive.fresh[: archive.counts[COUNT]])) and front.done < most:
            if front.done > before and context.deadline.passed:
                break
            k = fresh[
                int(len(fresh) * (front.done * 0.618034 % 1))
            ]  # all over the front, in case work runs out
            archive.fresh[k], front.done = False, front.done + 1
            JointWalker.at(problems, archive.states[k], np.zeros(4, np.uint64)).bind(
                pareto.explore, problems
            )(archive)
        front.keep(archive)
        finished = not len(fresh) or front.done >= most
        return Advance(
            front,
            front if finished else None,
            ways * (front.done - before),
            ways * front.done,
            ways * (front.done if finished else most),
        )

    def _joined(self, room: int) -> Front:
        energies, states = (
            np.concatenate([getattr(run, name) for run in self.runs]) for name in ("energies", "states")
        )
        # The walkers' sums have gathered rounding errors, by which one state could pass for several points.
        states, problems = states[moocore.is_nondominated(energies)], self.objectives.problems()
        energies = np.array([[problem.raw_energy(state) for problem in problems] for state in states])
        kept = np.flatnonzero(moocore.is_nondominated(np.rint(energies / self.objectives.tolerances)))
        if len(kept) > room // 2:
            ends = kept[energies[kept].argmin(axis=0)]
            kept = np.union1d(ends, generator("thinning").choice(kept, room // 2, replace=False))
        kept = kept[np.argsort(energies[kept, 0], kind="stable")]
        return Front(energies[kept], states[kept], np.ones(len(kept), bool))


def is_closed(front: Front) -> bool:
    """Whether the local search has ended by itself, with room to spare."""
    return not front.fresh.any() and len(front.fresh) < _room(front.states[0], MOST_POINTS)
