"""Optimal schedules, by the iteration of thesis section 3.3.2.

The iteration finds a local optimum. But a Metropolis step is a mixture of threshold steps, and a τ-EO step
one of fitness thresholds. So starting from the best of those, it can only match or beat them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import NEVER, Deadline
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.markov.model import Model, Moves
from landscape_pipe.markov.objectives import Objective

KINDS = ("temperature", "threshold", "fitness")
GRID = 1001
MOST_CELLS = 2e7  # controls times kinds of move
TAUS = np.concatenate([np.arange(0, 3, 0.2), [3, 4, 6, 10]])
TOLERANCE, MOST_ITERATIONS = 1e-5, 30


def _factors(model: Model, kind: str, controls: np.ndarray, q: float) -> tuple[Moves, np.ndarray]:
    if kind == "fitness":
        return model.by_rank, model.selection(1.0 * (model.ranks <= controls[:, None]))
    if kind == "tau":
        return model.by_rank, model.selection(model.ranks ** -controls[:, None])
    if kind not in KINDS:
        raise LandscapeError(f"the kind of schedule must be one of {', '.join(KINDS)}")
    if len(controls) * len(model.by_rise.kinds) > 5 * MOST_CELLS:
        raise LandscapeError(
            f"{len(controls)} controls on this landscape need more than {MOST_CELLS * 4e-8:g} GB"
        )
    return model.by_rise, model.acceptance(controls, q if kind == "temperature" else -np.inf)


def evaluate(model: Model, kind: str, schedule: ArrayLike, objective: str, q: float = 1.0) -> np.ndarray:
    """The objective after each step of a schedule of temperatures, thresholds, fitness ranks or "tau"."""
    values, controls = np.unique(np.asarray(schedule, float), return_inverse=True)
    moves, table = _factors(model, kind, values, q)
    goal = Objective(model, moves, objective, len(controls))
    return goal.constant + goal.sign * goal.costs(table, controls)


def candidates(model: Model, kind: str) -> np.ndarray:
    """The controls to choose from, in rising order."""
    if kind == "fitness":
        return model.ranks
    rises = np.union1d(model.by_rise.kinds, [0])
    count = int(np.clip(MOST_CELLS // len(rises), 11, GRID))
    if kind == "threshold":
        return (
            np.unique(np.quantile(rises, np.linspace(0, 1, count), method="nearest"))
            if len(rises) > count
            else rises
        )
    with np.errstate(divide="ignore"):  # eq. 3.31, in units of a smallish rise
        return np.abs(
            (np.quantile(rises[1:], 0.25) if len(rises) > 1 else 1) / np.log(np.linspace(0, 1, count))
        )


class Goal(NamedTuple):
    """What a schedule is to do best, in how many steps, and Tsallis's q for temperatures."""

    objective: str
    steps: int
    q: float


@checkpointed
@dataclass
class Search:
    """The iteration as far as it has got."""

    controls: np.ndarray
    """For each step, an index into the `candidates`, or beyond them into those it started from."""
    seeds: np.ndarray
    """The temperatures or τ that it started from."""
    history: list[float]
    """The objective at the start and after each iteration."""
    progress: np.ndarray = field(default_factory=lambda: np.zeros(0))
    converged: bool = False

    @property
    def finished(self) -> bool:
        """Whether it has converged or been given up."""
        return self.converged or len(self.history) > MOST_ITERATIONS


def advance(
    model: Model, kinds: Sequence[str], wanted: Goal, searches: dict[str, Search], deadline: Deadline = NEVER
) -> bool:
    """Carry `searches` on, by one iteration at least. Returns whether all `kinds` are finished."""
    (objective, steps, q), worked = wanted, False
    for kind in (kind for kind in KINDS if kind in kinds or (kind == "temperature" and "threshold" in kinds)):
        if kind in searches and searches[kind].finished:
            continue
        own = candidates(model, kind)
        moves, table = _factors(model, kind, own, q)
        goal, seed_kind = (
            Objective(model, moves, objective, steps),
            "tau" if kind == "fitness" else "temperature",
        )
        if kind not in searches:
            seeds, trials = _starts(model, kind, steps, searches)
            tried = [goal.costs(_factors(model, seed_kind, seeds, q)[1], trial)[-1] for trial in trials]
            first = float(goal.constant + goal.sign * min(tried))
            searches[kind] = Search(trials[int(np.argmin(tried))] + len(own), seeds, [first])
        search = searches[kind]
        table = np.vstack([table, _factors(model, seed_kind, search.seeds, q)[1]])
        while not search.finished:
            if worked and deadline.passed:
                return False
            costs, worked = goal.improve(table, search.controls, len(own)), True
            search.progress = goal.constant + goal.sign * np.asarray(costs)
            search.history.append(float(search.progress[-1]))
            search.converged = bool(
                abs(search.history[-1] - search.history[-2]) <= TOLERANCE * abs(costs[-1]) + 1e-15
            )
    return True


def _starts(
    model: Model, kind: str, steps: int, searches: dict[str, Search]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Controls, and schedules of indices into them, of which the best is the first guess."""
    if kind == "fitness":
        return TAUS, [np.full(steps, k) for k in range(len(TAUS))]
    temperatures = candidates(model, "temperature")
    if kind == "threshold":
        return temperatures, [searches["temperature"].controls.copy()]
    last = len(temperatures) - 1
    return temperatures, [
        np.rint(np.linspace(top * last, 0, steps)).astype(int) for top in (1, 0.5, 0.2, 0.05)
    ]


def optimal_schedule(model: Model, kind: str, objective: str, steps: int, q: float = 1.0) -> xr.Dataset:
    """The best schedule found of "temperature" (under Tsallis's `q`), "threshold" or "fitness" ranks."""
    if kind not in KINDS:
        raise LandscapeError(f"the kind of schedule must be one of {', '.join(KINDS)}")
    searches: dict[str, Search] = {}
    advance(model, [kind], Goal(objective, int(steps), q), searches)
    search = searches[kind]
    return xr.Dataset(
        {
            "control": ("step", candidates(model, kind)[search.controls]),
            "progress": ("step", search.progress),
            "history": ("iteration", search.history),
            "value": search.history[-1],
            "converged": search.converged,
        }
    )
