"""From finished runs to the contents of `optimization.zarr`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import xarray as xr

from landscape_pipe.analyses.job import Member, labels, system_labels
from landscape_pipe.analyses.optimize import success
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import Run, trace_sweeps
from landscape_pipe.analyses.optimize.schedules import Schedule, Thermal, landscape
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.analyses.optimize.variables import OPTIMIZATION
from landscape_pipe.core.schema import Row, stacked
from landscape_pipe.kernels.primitives.best import BEST, VISITS
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.rounding import Energy
from landscape_pipe.statistics.errors import error_of_mean

OBJECTIVES = ["O1", "O2", "O3", "O4", "O5"]
MOST_POINTS = 10_000  # of a stored schedule
NEVER = "no run reached the target before its last descent, so the time has only a lower limit"
BEATEN = "O3 is unknown, because runs went below the target"
STOPPED = "runs stopped at the target, so only O4 is known; for the others, set stop: false"
UNCONFIRMED = "only one run found the lowest energy, so it says nothing of success; give target, or more runs"
INFEASIBLE = "every run breaks hard clauses, so the time has only a lower limit"
SEARCH = "one search, whose effort is not counted in proposals"


def design(density: xr.Dataset, relaxation: xr.Dataset, instance: int) -> Schedule | None:
    """The landscape schedule of one instance of a study, from the first of its density methods."""
    one = density.isel(instance=instance, method=0)
    timed = relaxation.isel(system=int(one["system_index"]))
    hot = one["energy"].values[np.nan_to_num(one["ln_g"].values, nan=-np.inf).argmax()]
    halfway = (hot + float(one["best_energy"])) / 2
    thermal = Thermal(*(one[name].values for name in ("temperature", "mean_energy", "heat_capacity")))
    return landscape(thermal, halfway, (timed["temperature"].values, timed["tau"].values))


def summarise(
    instance: Instance,
    finished: Sequence[Sequence[tuple[Optimiser, list[Run]]]],
    options: OptimizeOptions,
    designed: Schedule | None,
) -> Row:
    """All results on one instance, from the runs of each method at each length.

    Each method is reported at the length with its least time to solution. A single search stands for all
    runs.
    """
    problem, count, target = instance.problem, options.runs, options.target
    every = [[[own[k % len(own)] for k in range(count)] for _, own in lengths] for lengths in finished]

    known: dict[bytes, Energy] = {}

    def evaluated(table: list | Run, pick: Callable[[Run], np.ndarray]) -> np.ndarray:
        """The energy of one state of each run, and its rounding error, along a new last axis."""
        if not isinstance(table, Run):
            return np.array([evaluated(part, pick) for part in table])
        state = pick(table)
        if (key := state.tobytes()) not in known:
            known[key] = problem.evaluate(state)
        return np.array(known[key])

    bests, best_errors = np.moveaxis(evaluated(every, lambda run: run.best_state), -1, 0)
    ends, end_errors = np.moveaxis(evaluated(every, lambda run: cast(np.ndarray, run.minimum)), -1, 0)
    proved = any(run.proved for lengths in every for own in lengths for run in own)
    lowest = Energy(ends.min(), end_errors.flat[ends.argmin()])
    goal = Target.of(problem, lowest if target is None else Energy(target, 0.0), finished[0][0][0].tolerance)
    hits, end_hits = goal.is_met_by(bests, best_errors), goal.is_met_by(ends, end_errors)
    search = np.array([lengths[0][0].is_search for lengths in finished])
    efforts = np.array([[optimiser.proposals(problem) for optimiser, _ in lengths] for lengths in finished])
    all_chances = success.chances(hits.sum(axis=-1), count)
    all_times = success.times(all_chances, efforts)
    # Ties, as when no length succeeds, go to the one with the lowest energy.
    picks = np.lexsort((ends.min(axis=-1), np.nan_to_num(all_times[0], nan=np.inf)))[:, 0]
    chosen = np.arange(len(picks)), picks
    optimisers, runs = zip(*((finished[m][k][0], every[m][k]) for m, k in enumerate(picks)), strict=True)
    best, minima, hit = bests[chosen], ends[chosen], hits[chosen]
    final, final_errors = np.moveaxis(evaluated(list(runs), lambda run: run.walker.state), -1, 0)
    feasible = minima < problem.infeasible_from

    visits = np.array([[run.record[VISITS] for run in own] for own in runs])
    # A look once a sweep stands for all its steps. Runs count visits to their own best energy only.
    visits *= [[optimiser.steps_between_looks(problem)] for optimiser in optimisers]
    beaten, stopped = (
        goal.is_beaten_by(best, best_errors[chosen]).any(axis=1),
        np.array([[run.stopped for run in own] for own in runs]),
    )
    visits[beaten] = np.nan
    final_hit = goal.is_met_by(final, final_errors)
    samples = np.array([final, final_hit, visits * hit, hit, best]).T  # run, method, objective
    objectives, errors = samples.mean(axis=0), error_of_mean(samples)
    for own in (objectives, errors):
        own[stopped.any(axis=1, keepdims=True) & (np.array(OBJECTIVES) != "O4")] = np.nan
    all_times[:, search] = all_chances[:, search] = objectives[search] = errors[search] = np.nan
    causes = [search, ~feasible.any(axis=1), ~hit.any(axis=1), stopped.any(axis=1), beaten]
    reasons = np.select(causes, [SEARCH, INFEASIBLE, NEVER, STOPPED, BEATEN], "").astype(object)
    # Runs of one number start alike under all methods, and so count as one.
    finders = np.count_nonzero(end_hits[~search].any(axis=(0, 1))) + end_hits[search].any()
    if target is None and not proved and feasible.any() and finders < 2:
        all_times[:] = all_chances[:] = objectives[:, 1:4] = errors[:, 1:4] = np.nan
        reasons[~search] = UNCONFIRMED
    chances, times = all_chances[:, *chosen], all_times[:, *chosen]

    lengths = np.array([optimiser.sweep_length(problem) for optimiser in optimisers])
    moments = [
        np.minimum(trace_sweeps(own.schedule.sweeps) * n, own.proposals(problem))
        for own, n in zip(optimisers, lengths, strict=True)
    ]
    longest = moments[efforts[chosen].argmax()]
    # A trace holds the walker's sums, so it is anchored at the energy of the best state.
    above_best = np.array([[run.trace - run.record[BEST] for run in group] for group in runs])
    traces = best[..., None] + problem.unit * np.maximum(above_best, 0)
    for trace, own in zip(traces, moments, strict=True):  # each method as far as it had got by then
        reached = np.searchsorted(own, longest, "right") - 1
        trace[:] = np.where(reached < 0, np.nan, trace[:, reached])
    states = np.array([[np.ravel(cast(np.ndarray, run.minimum)) for run in own] for own in runs])
    row: Row = {
        "method": [optimiser.method for optimiser in optimisers],
        "entries": runs[0][0].best_state.size,
        "best_energy": minima,
        "feasible": feasible,
        "final_energy": final,
        "best_state": states,
        "best_sample": KINDS[instance.kind]
        .sample(instance, states.reshape(-1, states.shape[-1]))
        .reshape(states.shape),
        "label": instance.labels,
        "best_so_far": traces,
        "trace_proposals": longest,
        "proposals": efforts[chosen],
        "stopped_after": np.where(stopped, stopped * lengths[:, None], np.nan),
        "proved": proved,
        "target": goal.energy,
        "objective_mean": objectives,
        "objective_mean_err": errors,
        **dict(zip(("success", "success_low", "success_high"), chances, strict=True)),
        **dict(
            zip(("time_to_solution", "time_to_solution_high", "time_to_solution_low"), times, strict=True)
        ),
        "reason": reasons,
        "settings": [json.dumps(own.settings(problem) | _choice(own)) for own in optimisers],
    }
    if efforts.shape[1] > 1:
        row |= {"success_by_length": all_chances[0], "time_to_solution_by_length": all_times[0]}
        row["effort_by_length"] = efforts
    if designed:
        sweeps = max(own.schedule.sweeps for own in optimisers if own.schedule.shape == "landscape")
        temperatures = replace(designed, sweeps=sweeps)(np.linspace(0, sweeps - 1, min(sweeps, MOST_POINTS)))
        row |= {"schedule": temperatures, "schedule_extrapolated": temperatures < designed.measured_down_to}
        row["ising_scale"] = KINDS[instance.kind].ising_scale
    return row


def _choice(optimiser: Optimiser) -> dict[str, str]:
    """Which method `auto` stood for."""
    chosen = (name for name, own in OPTIMISERS.items() if own is type(optimiser))
    return {"chosen": next(chosen)} if optimiser.method == "auto" else {}


def infeasibility(result: xr.Dataset) -> list[str]:
    """Say which runs broke hard clauses, for the log and the report.

    Args:
        result: The contents of `optimization.zarr`.

    Returns:
        A sentence for each instance that has such runs.
    """
    if "feasible" not in result:
        return []
    sentences = []
    for name, feasible in zip(result["name"].values, result["feasible"].values, strict=True):
        if not feasible.any():
            sentences.append(f"{name}: no feasible solution was found; every run breaks hard clauses.")
        elif not feasible.all():
            count = f"{np.count_nonzero(~feasible):,} of {feasible.size:,}"
            sentences.append(f"{name}: {count} runs are infeasible, since they break hard clauses.")
    return sentences


def assemble(rows: Sequence[Row], members: list[Member], options: OptimizeOptions) -> xr.Dataset:
    """From a row for each instance."""
    values: Row = {"method": rows[0]["method"], "objective": OBJECTIVES} | labels(members)
    padding: dict[str, float | str] = {
        "best_state": 0,
        "best_sample": 0,
        "schedule": np.nan,
        "schedule_extrapolated": 0,
    }
    named = any(np.asarray(row["label"]).dtype == object for row in rows)
    padding["label"] = "" if named else -1
    for name in rows[0].keys() - {"method"}:
        arrays = [np.asarray(row[name]) for row in rows]
        if name == "label" and named:
            arrays = [np.array(list(map(str, own)), object) for own in arrays]
        values[name] = stacked(arrays, padding[name]) if name in padding else np.array(arrays)
    if "success_by_length" in values:
        chance, system, sizes = (
            np.array(values[k]) for k in ("success_by_length", "system_index", "variables")
        )
        effort = np.array(values.pop("effort_by_length"))
        values |= success.scaling(chance, effort, options.runs, system, sizes, np.array(options.sweeps))
        values |= system_labels(members)
        values["length"] = np.array(options.sweeps)
    return OPTIMIZATION.dataset(values)
