"""Optimal schedules, by the iteration of Heilmann (2005, section 3.3.2).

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
FEWEST_CANDIDATES, MOST_CANDIDATES = 11, 1001  # temperatures or thresholds to choose from
USUAL_CELLS = 2e7  # controls times kinds of move, within which the number of candidates is chosen
MOST_CELLS = 1e8  # the same product, above which a schedule is refused
FIRST_TAUS = np.concatenate([np.arange(0, 3, 0.2), [3, 4, 6, 10]])  # fitness thresholds start from the best
FIRST_HEIGHTS = (1, 0.5, 0.2, 0.05)  # shares of the candidate temperatures through which first guesses cool
TOLERANCE = 1e-5  # an iteration that gains a smaller share of the cost ends the search
NEGLIGIBLE_GAIN = 1e-15  # which ends it too, even if the cost is 0
MOST_ITERATIONS = 30


class Goal(NamedTuple):
    """What a schedule is to do best, in how many steps, and Tsallis's q for temperatures."""

    objective: str
    steps: int
    q: float


@checkpointed
@dataclass
class Search:
    """The iteration for one kind of schedule, as far as it has got."""

    controls: np.ndarray
    """For each step, an index into the `candidates`, or beyond them into the `seeds`."""
    seeds: np.ndarray
    """The temperatures or τ of the first guess."""
    history: list[float]
    """The objective at the start and after each iteration."""
    progress: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """The objective if the run ended after each step of the present schedule."""
    converged: bool = False

    @property
    def finished(self) -> bool:
        """Whether it has converged or been given up."""
        return self.converged or len(self.history) > MOST_ITERATIONS


def evaluate(model: Model, kind: str, schedule: ArrayLike, objective: str, q: float = 1.0) -> np.ndarray:
    """Compute exactly how well a schedule does, from T = ∞.

    Args:
        model: The landscape.
        kind: What the schedule holds: "temperature", "threshold", "fitness" (numbers of ranks) or "tau".
        schedule: The control of each step.
        objective: One of "O1" to "O5".
        q: Tsallis's parameter, for temperatures.

    Returns:
        The objective if the run ended after each step.
    """
    values, controls = np.unique(np.asarray(schedule, float), return_inverse=True)
    factors = _factors(model, kind, values, q)
    measure = Objective(model, _moves(model, kind), objective, len(controls))
    return measure.values(measure.costs(factors, controls))


def optimal_schedule(model: Model, kind: str, objective: str, steps: int, q: float = 1.0) -> xr.Dataset:
    """Search for the best schedule. The result is a local optimum, whose value is exact.

    Args:
        model: The landscape.
        kind: What is controlled: "temperature", "threshold" or "fitness" (numbers of ranks).
        objective: One of "O1" to "O5".
        steps: The length of the schedule.
        q: Tsallis's parameter, for temperatures.

    Returns:
        The `control` of each step, the objective's `progress` along them and its final `value`, the
        `history` of that value over the iterations, and whether they `converged`.
    """
    _check_kind(kind)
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


def candidates(model: Model, kind: str) -> np.ndarray:
    """List the controls among which each step chooses.

    They are all numbers of ranks; or all rises in energy, or quantiles of them, as thresholds; or
    temperatures that are evenly spaced in exp(−ε/T), where ε is the lower quartile of the rises (eq. 3.31).

    Args:
        model: The landscape.
        kind: One of `KINDS`.

    Returns:
        The controls in rising order.
    """
    if kind == "fitness":
        return model.ranks
    rises = np.union1d(model.by_rise.kinds, [0])
    count = int(np.clip(USUAL_CELLS // len(rises), FEWEST_CANDIDATES, MOST_CANDIDATES))
    evenly_spaced = np.linspace(0, 1, count)
    if kind == "threshold":
        if len(rises) <= count:
            return rises
        return np.unique(np.quantile(rises, evenly_spaced, method="nearest"))
    small_rise = np.quantile(rises[1:], 0.25) if len(rises) > 1 else 1
    with np.errstate(divide="ignore"):
        return np.abs(small_rise / np.log(evenly_spaced))


def advance(
    model: Model, kinds: Sequence[str], goal: Goal, searches: dict[str, Search], deadline: Deadline = NEVER
) -> bool:
    """Carry searches on until they are finished or time is up, by one iteration at least.

    Args:
        model: The landscape.
        kinds: The wanted kinds of schedule. Thresholds start from the optimal temperatures, so add those.
        goal: What the schedules are to do best.
        searches: The searches so far, by kind. They are added to and changed in place.
        deadline: When to stop.

    Returns:
        Whether all are finished.
    """
    needed = {*kinds, "temperature"} if "threshold" in kinds else set(kinds)
    has_worked = False
    for kind in KINDS:
        if kind not in needed or (kind in searches and searches[kind].finished):
            continue
        choices = candidates(model, kind)
        factors = _factors(model, kind, choices, goal.q)
        objective = Objective(model, _moves(model, kind), goal.objective, goal.steps)
        if kind not in searches:
            searches[kind] = _begin(model, kind, goal, objective, len(choices), searches)
        search = searches[kind]
        factors = np.vstack([factors, _seed_factors(model, kind, search.seeds, goal.q)])
        while not search.finished:
            if has_worked and deadline.passed:
                return False
            costs = objective.improve(factors, search.controls, len(choices))
            has_worked = True
            search.progress = objective.values(costs)
            search.history.append(float(search.progress[-1]))
            gain = abs(search.history[-1] - search.history[-2])
            search.converged = bool(gain <= TOLERANCE * abs(costs[-1]) + NEGLIGIBLE_GAIN)
    return True


def _begin(
    model: Model, kind: str, goal: Goal, objective: Objective, choices: int, searches: dict[str, Search]
) -> Search:
    """Start a search from the best of a few guesses, each of which is a schedule of indices into `seeds`."""
    seeds = FIRST_TAUS if kind == "fitness" else candidates(model, "temperature")
    if kind == "fitness":
        guesses = [np.full(goal.steps, index) for index in range(len(seeds))]
    elif kind == "threshold":
        guesses = [searches["temperature"].controls.copy()]
    else:
        hottest = len(seeds) - 1
        guesses = [np.rint(np.linspace(top * hottest, 0, goal.steps)).astype(int) for top in FIRST_HEIGHTS]
    factors = _seed_factors(model, kind, seeds, goal.q)
    costs = np.array([objective.costs(factors, guess)[-1] for guess in guesses])
    best = int(np.argmin(costs))
    return Search(guesses[best] + choices, seeds, [float(objective.values(costs)[best])])


def _seed_factors(model: Model, kind: str, seeds: np.ndarray, q: float) -> np.ndarray:
    """Give the `_factors` of a first guess, which holds τ for fitness thresholds, and else temperatures."""
    return _factors(model, "tau" if kind == "fitness" else "temperature", seeds, q)


def _moves(model: Model, kind: str) -> Moves:
    return model.by_rank if kind in ("fitness", "tau") else model.by_rise


def _factors(model: Model, kind: str, controls: np.ndarray, q: float) -> np.ndarray:
    """Tabulate, over (control, kind of move), the factor on a move's base probability."""
    if kind == "fitness":
        return model.selection((model.ranks <= controls[:, None]).astype(float))
    if kind == "tau":
        return model.selection(model.ranks ** -controls[:, None])
    _check_kind(kind)
    if len(controls) * len(model.by_rise.kinds) > MOST_CELLS:
        raise LandscapeError(
            f"{len(controls)} controls on this landscape need more than {8 * MOST_CELLS / 1e9:g} GB"
        )
    return model.acceptance(controls, q if kind == "temperature" else -np.inf)


def _check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise LandscapeError(f"the kind of schedule must be one of {', '.join(KINDS)}")
