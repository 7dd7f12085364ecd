"""From the finished runs on one instance to its variables in `optimization.zarr`.

Methods are compared by the five objectives of Heilmann (2005), section 3.3. Each is a mean over runs:

    O1  the final energy
    O2  whether the run ends in a ground state
    O3  the steps spent in a ground state
    O4  whether a ground state was seen at all
    O5  the lowest energy that was seen

The `Target` stands for the ground state. The objectives judge the schedule itself, so they leave out the last
descent, which only improves `best_energy` and `best_state`.
"""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.optimize import success
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import Run, minima_of, trace_sweeps
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.core.schema import Row
from landscape_pipe.kernels.primitives.best import BEST, VISITS
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.rounding import Energy
from landscape_pipe.sampling.annealing import Schedule
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.errors import error_of_mean

OBJECTIVES = ["O1", "O2", "O3", "O4", "O5"]
MOST_POINTS = 10_000  # of a stored schedule

NEVER = "no run reached the target before its last descent, so the time has only a lower limit"
BEATEN = "O3 is unknown, because runs went below the target"
STOPPED = "runs stopped at the target, so only O4 is known; for the others, set stop: false"
UNCONFIRMED = "only one run found the lowest energy, so it says nothing of success; give target, or more runs"
INFEASIBLE = "every run breaks hard clauses, so the time has only a lower limit"
FEW = "auto ended its hunt after a few runs, which the others repeat; for all of them, set stop: false"
MISSED = "auto gave up its hunt without reaching the target; its best few runs are repeated for the others"
SEARCH = "one search, whose effort is not counted in proposals"


class FinishedRuns(NamedTuple):
    """All runs of one method at one length, in the order of their numbers."""

    optimiser: Optimiser
    runs: list[Run]


class _Energies(NamedTuple):
    """The physical energy of one state of each run, and its rounding error."""

    values: np.ndarray
    rounding: np.ndarray


class _Evaluator:
    """Computes energies anew from states. Many runs end in the same state, so it remembers them."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._known: dict[bytes, Energy] = {}

    def __call__(self, states: Iterable[np.ndarray]) -> _Energies:
        energies = []
        for state in states:
            key = state.tobytes()
            if key not in self._known:
                self._known[key] = self.problem.evaluate(state)
            energies.append(self._known[key])
        return _Energies(*np.array(energies).T)


@dataclass(frozen=True)
class _Outcome:
    """What the runs of one method at one length have found."""

    optimiser: Optimiser
    runs: list[Run]
    best: _Energies
    """Of their best states."""
    minima: _Energies
    """After their last descents."""
    are_repeated: bool
    """Whether fewer runs were made than the user asked for, so that they stand for the others too."""


def summarise(
    instance: Instance,
    finished: Sequence[Sequence[FinishedRuns]],
    options: OptimizeOptions,
    designed: Schedule | None,
) -> Row:
    """Judge all runs on one instance. Each method is reported at the length with its least time to solution.

    Args:
        instance: On which they ran.
        finished: The runs, by method and then by length.
        options: The user's.
        designed: The landscape schedule, if that was asked for.

    Returns:
        The instance's variables of `optimization.zarr`. With several lengths, also `effort_by_length`.
    """
    problem = instance.problem
    evaluate = _Evaluator(problem)
    by_method = [[_outcome(runs, options.runs, evaluate) for runs in lengths] for lengths in finished]
    outcomes = [outcome for lengths in by_method for outcome in lengths]
    target = _target(problem, outcomes, options.target)
    best_lengths = [_best_length(problem, lengths, target) for lengths in by_method]
    reported = [lengths[k] for lengths, k in zip(by_method, best_lengths, strict=True)]

    proved = any(run.proved for outcome in outcomes for run in outcome.runs)
    any_feasible = any((outcome.minima.values < problem.infeasible_from).any() for outcome in reported)
    is_guessed = options.target is None and not proved and any_feasible
    unconfirmed = is_guessed and _finders(outcomes, target) < thresholds.FEWEST_FINDERS

    longest = max(reported, key=lambda outcome: outcome.optimiser.proposals(problem))
    moments = _trace_proposals(problem, longest.optimiser)
    rows = [
        _findings(instance, outcome, moments)
        | _objectives(outcome, evaluate, target, unconfirmed)
        | _success(problem, lengths, k, target, unconfirmed)
        for lengths, k, outcome in zip(by_method, best_lengths, reported, strict=True)
    ]
    row: Row = {name: np.array([method[name] for method in rows]) for name in rows[0]}
    row["entries"] = longest.runs[0].best_state.size
    row["label"] = instance.labels
    row["trace_proposals"] = moments
    row["proved"] = proved
    row["target"] = target.energy
    if designed:
        row |= _designed_schedule(instance, designed, [outcome.optimiser for outcome in reported])
    return row


def _outcome(finished: FinishedRuns, count: int, evaluate: _Evaluator) -> _Outcome:
    """Evaluate the states of `count` runs. If there are fewer, they are repeated."""
    runs = [finished.runs[number % len(finished.runs)] for number in range(count)]
    return _Outcome(
        finished.optimiser,
        runs,
        best=evaluate(run.best_state for run in runs),
        minima=evaluate(minima_of(runs)),
        are_repeated=finished.optimiser.is_search or len(finished.runs) < count,
    )


def _target(problem: Problem, outcomes: list[_Outcome], given: float | None) -> Target:
    """The user's target, or else the lowest energy that any run found."""
    tolerance = outcomes[0].optimiser.tolerance  # the same for all methods
    if given is not None:
        return Target.given(problem, given, tolerance)
    minima = min((outcome.minima for outcome in outcomes), key=lambda minima: minima.values.min())
    lowest = minima.values.argmin()
    return Target.of(problem, Energy(minima.values[lowest], minima.rounding[lowest]), tolerance)


def _finders(outcomes: list[_Outcome], target: Target) -> int:
    """How many independent runs met the target. Those of one number start alike, and so count as one."""
    numbers: set[int] = set()
    by_a_search = False
    for outcome in outcomes:
        found = target.is_met_by(*outcome.minima)
        if outcome.optimiser.is_search:
            by_a_search |= bool(found.any())
        else:
            numbers.update(np.flatnonzero(found))
    return len(numbers) + 1 if by_a_search else len(numbers)


def _chances_and_efforts(
    problem: Problem, lengths: list[_Outcome], target: Target
) -> tuple[success.Interval, np.ndarray]:
    """One method's chance of success, and the proposals of a run, at each length."""
    hits = np.array([target.is_met_by(*outcome.best) for outcome in lengths])
    _, runs = hits.shape
    efforts = np.array([outcome.optimiser.proposals(problem) for outcome in lengths])
    return success.chances(hits.sum(axis=1), runs), efforts


def _best_length(problem: Problem, lengths: list[_Outcome], target: Target) -> int:
    """The index of the least time to solution. Ties, as when no length succeeds, go to the lowest energy."""
    chance, efforts = _chances_and_efforts(problem, lengths, target)
    times = np.nan_to_num(success.times(chance.value, efforts), nan=np.inf)
    return min(range(len(lengths)), key=lambda k: (times[k], lengths[k].minima.values.min()))


def _success(problem: Problem, lengths: list[_Outcome], best: int, target: Target, unconfirmed: bool) -> Row:
    """One method's chance of success and time to solution, at its `best` length and at each."""
    chance, efforts = _chances_and_efforts(problem, lengths, target)
    if unconfirmed or lengths[best].are_repeated:
        unknown = np.full(len(lengths), np.nan)
        chance = success.Interval(unknown, unknown, unknown)
    times = success.times(chance.value, efforts)
    row: Row = {
        "proposals": efforts[best],
        "success": chance.value[best],
        "success_low": chance.low[best],
        "success_high": chance.high[best],
        "time_to_solution": times[best],
        "time_to_solution_low": success.times(chance.high, efforts)[best],
        "time_to_solution_high": success.times(chance.low, efforts)[best],
        "seconds_to_solution": times[best] * _seconds_a_proposal(problem, lengths[best]),
    }
    if len(lengths) > 1:
        row["success_by_length"] = chance.value
        row["time_to_solution_by_length"] = times
        row["effort_by_length"] = efforts
    return row


def _seconds_a_proposal(problem: Problem, outcome: _Outcome) -> float:
    """The measured CPU time of the runs, over the proposals that they have made."""
    sweeps = sum(run.stopped or run.sweeps for run in outcome.runs)
    share_made = sweeps / outcome.optimiser.schedule.sweeps
    return sum(run.seconds for run in outcome.runs) / (share_made * outcome.optimiser.proposals(problem))


def _objectives(outcome: _Outcome, evaluate: _Evaluator, target: Target, unconfirmed: bool) -> Row:
    """One method's final energies, its objectives with their errors, and why any of its values are NaN."""
    optimiser, runs, problem = outcome.optimiser, outcome.runs, evaluate.problem
    final = evaluate(run.walker.state for run in runs)
    has_seen_it = target.is_met_by(*outcome.best)
    # A run counts the visits to its best energy, whichever that is. A look stands for all steps to the next.
    visits = np.array([run.record[VISITS] for run in runs]) * optimiser.steps_between_looks(problem)
    by_run = {
        "O1": final.values,
        "O2": target.is_met_by(*final),
        "O3": np.where(has_seen_it, visits, 0.0),
        "O4": has_seen_it,
        "O5": outcome.best.values,
    }

    # Each cause that holds, with the objectives that it withholds. The first is given as the reason.
    causes: dict[str, list[str]] = {}
    if outcome.are_repeated:
        few = FEW if target.is_met_by(*outcome.minima).any() else MISSED
        causes[SEARCH if optimiser.is_search else few] = OBJECTIVES
    if unconfirmed:
        causes[UNCONFIRMED] = ["O2", "O3", "O4"]
    if not (outcome.minima.values < problem.infeasible_from).any():
        causes[INFEASIBLE] = []
    if not has_seen_it.any():
        causes[NEVER] = []
    if any(run.stopped for run in runs):
        causes[STOPPED] = ["O1", "O2", "O3", "O5"]
    if target.is_beaten_by(*outcome.best).any():
        causes[BEATEN] = ["O3"]
    for withheld in causes.values():
        by_run |= dict.fromkeys(withheld, np.full(len(runs), np.nan))

    samples = np.array([by_run[name] for name in OBJECTIVES]).T
    return {
        "final_energy": final.values,
        "objective_mean": samples.mean(axis=0),
        "objective_mean_err": error_of_mean(samples),
        "reason": next(iter(causes), ""),
    }


def _findings(instance: Instance, outcome: _Outcome, moments: np.ndarray) -> Row:
    """One method's settings, and what each of its runs found. `moments` are those of the stored traces."""
    optimiser, problem = outcome.optimiser, instance.problem
    states = np.array([np.ravel(state) for state in minima_of(outcome.runs)])
    stopped = np.array([run.stopped for run in outcome.runs])
    settings = optimiser.settings(problem)
    if optimiser.method == "auto":
        settings["chosen"] = next(name for name, kind in OPTIMISERS.items() if kind is type(optimiser))
    return {
        "method": optimiser.method,
        "settings": json.dumps(settings),
        "best_energy": outcome.minima.values,
        "feasible": outcome.minima.values < problem.infeasible_from,
        "best_state": states,
        "best_sample": KINDS[instance.kind].sample(instance, states).reshape(states.shape),
        "final_state": np.array([np.ravel(run.walker.state) for run in outcome.runs]),
        "best_so_far": _best_so_far(problem, outcome, moments),
        "stopped_after": np.where(stopped > 0, stopped * optimiser.sweep_length(problem), np.nan),
    }


def _trace_proposals(problem: Problem, optimiser: Optimiser) -> np.ndarray:
    """The proposals that a run has made at each point of its trace."""
    in_whole_sweeps = trace_sweeps(optimiser.schedule.sweeps) * optimiser.sweep_length(problem)
    return np.minimum(in_whole_sweeps, optimiser.proposals(problem))


def _best_so_far(problem: Problem, outcome: _Outcome, moments: np.ndarray) -> np.ndarray:
    """The lowest energy over (run, moment), as far as the method had got after so many proposals."""
    # A trace holds the walker's running sums, so it is anchored at the energy of the best state.
    above_best = np.array([run.trace - run.record[BEST] for run in outcome.runs])
    traces = outcome.best.values[:, None] + problem.unit * np.maximum(above_best, 0)
    last_point = np.searchsorted(_trace_proposals(problem, outcome.optimiser), moments, "right") - 1
    return np.where(last_point < 0, np.nan, traces[:, last_point])


def _designed_schedule(instance: Instance, designed: Schedule, optimisers: list[Optimiser]) -> Row:
    """The landscape schedule, with a temperature for each sweep of the longest run that followed it."""
    sweeps = max(each.schedule.sweeps for each in optimisers if each.schedule.shape == "landscape")
    stretched = dataclasses.replace(designed, sweeps=sweeps)
    temperatures = stretched(np.linspace(0, sweeps - 1, min(sweeps, MOST_POINTS)))
    return {
        "schedule": temperatures,
        "schedule_extrapolated": temperatures < designed.measured_down_to,
        "ising_scale": KINDS[instance.kind].ising_scale,
    }
