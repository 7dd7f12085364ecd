"""Walkers that are heated from the low states that the search has found, as a work unit."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.core.schema import Row
from landscape_pipe.core.work import Advance, Context, Future, Part, Tasks, WorkUnit
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling import low_states, melting, search
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.melting import HeatedWalkers
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.round_tasks import WalkSoFar

VERSION = 1  # raise when a change alters what the walkers do
HEATING_SHARE = 0.05  # of the walk's estimated cost ...
MOST_SECONDS = 30.0  # ... but no more than this, since one task must do it all
MOST_HEATED = 4
FEWEST_STEPS = 8192  # at each rung, even after a cheap walk ...
FEWEST_SWEEPS, ENOUGH_SWEEPS = 8, 128  # ... but that floor stays within this range of sweeps
HEATED = ("low_state_energy", "heated_temperature", "heated_energy", "heated_spread", "equipartition")
"""The variables of `transitions.zarr` that `heated_walkers` reads."""


@checkpointed
@dataclass
class HeatingProgress:
    """The walker that is being heated, and what all have done so far."""

    walker: Walker | None = None
    ladder: np.ndarray = field(default_factory=lambda: np.zeros(0))
    rungs: list[list[float]] = field(default_factory=list)
    """The temperature, the mean energy and its spread; for one walker after the other."""


@dataclass(frozen=True)
class Heating(WorkUnit[HeatingProgress, Row]):
    """Heat a walker from each of the `starts`. The result is the instance's part of `transitions.zarr`."""

    instance: Instance
    seed: int
    scales: Scales
    starts: list[LowState]
    steps: int
    """At each rung."""

    @property
    def name(self) -> str:
        states = [low.state for low in self.starts]
        return digest("heating", VERSION, self.instance.fingerprint, self.seed, states, self.steps)

    def advance(self, saved: HeatingProgress | None, context: Context) -> Advance[HeatingProgress, Row]:
        problem, progress = self.instance.problem, saved or HeatingProgress()
        before, all_rungs = len(progress.rungs), melting.RUNGS * len(self.starts)
        for number in range(before, all_rungs):
            start, rung = divmod(number, melting.RUNGS)
            if rung == 0:
                rng = generator(self.instance.stream(self.seed), "heating", start)
                progress.walker = Walker.start(problem, rng, self.starts[start].state.copy())
                progress.ladder = melting.ladder(problem, self.scales, progress.walker)
            assert progress.walker
            temperature = float(progress.ladder[rung])
            progress.rungs.append(
                [temperature, *melting.stay(problem, progress.walker, temperature, self.steps)]
            )
            if context.deadline.passed:
                break
        changed = len(progress.rungs) > before
        if len(progress.rungs) < all_rungs:
            return Advance(progress, None, changed=changed)
        return Advance(dataclasses.replace(progress, walker=None), self._row(progress), changed=changed)

    def _row(self, progress: HeatingProgress) -> Row:
        problem, unused = self.instance.problem, MOST_HEATED - len(self.starts)
        table = np.full((MOST_HEATED, melting.RUNGS, 3), np.nan)
        table[: len(self.starts)] = problem.unit * np.reshape(progress.rungs, (-1, melting.RUNGS, 3))
        temperatures, means, spreads = np.moveaxis(table, -1, 0)
        energies = [problem.offset + problem.unit * low.energy for low in self.starts]
        return {
            "equipartition": [self.starts[0].state.size / 2 if problem.space.continuous else np.nan],
            "low_state_energy": [energies + [np.nan] * unused],
            "low_state_found_by": [[low.found_by for low in self.starts] + [""] * unused],
            "heated_temperature": temperatures[None],
            "heated_energy": problem.offset + means[None],
            "heated_spread": spreads[None],
        }


async def search_and_heat(
    tasks: Tasks, planner: search.Planner, walks: list[Future[WalkSoFar]], part: Part
) -> tuple[list[Future[list[LowState]]], Future[Row]]:
    """Gather the evidence for a phase that walks have missed: search for low states, and heat the suspects.

    Args:
        tasks: Where to run both.
        planner: The analysis's.
        walks: Those on one instance.
        part: Under which the progress is told.

    Returns:
        What each share of the search has found, and the result of the `Heating`.
    """
    found = await search.run(tasks, planner, walks, part)
    return found, await tasks.complete("heating", _after_search, planner, walks, found, part=part)


def _after_search(planner: search.Planner, walks: list[WalkSoFar], found: list[list[LowState]]) -> Heating:
    """Choose the states to heat, and for how long."""
    plan = planner(walks)
    problem = plan.instance.problem
    starts = low_states.suspects(plan.with_known(found), plan.scales.rounding)[:MOST_HEATED]
    seconds = min(HEATING_SHARE * plan.walk_seconds, MOST_SECONDS)
    steps = int(1e9 * seconds / problem.nanoseconds / melting.RUNGS / len(starts))
    fewest = int(np.clip(FEWEST_STEPS, FEWEST_SWEEPS * problem.size, ENOUGH_SWEEPS * problem.size))
    return Heating(plan.instance, plan.seed, plan.scales, starts, max(steps, fewest))


def heated_walkers(arrays: Mapping[str, np.ndarray], instance: int) -> HeatedWalkers | None:
    """Read the heated walkers of one instance.

    Args:
        arrays: The result of a `Heating`, or the variables of `transitions.zarr`.
        instance: The position of the instance in them.

    Returns:
        The walkers without the padding, or None if no method has walked.
    """
    if "low_state_energy" not in arrays:
        return None
    used = np.isfinite(arrays["low_state_energy"][instance])
    temperatures, energies, spreads = (
        arrays[f"heated_{name}"][instance][used] for name in ("temperature", "energy", "spread")
    )
    return HeatedWalkers(temperatures, energies, spreads, float(arrays["equipartition"][instance]))
