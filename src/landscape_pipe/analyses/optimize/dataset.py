"""From finished runs to the contents of `optimization.zarr`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import xarray as xr

from landscape_pipe.analyses.optimize import success
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.optimiser import Optimiser, slack
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import Run, trace_sweeps
from landscape_pipe.analyses.optimize.schedules import Schedule, Thermal, landscape
from landscape_pipe.analyses.optimize.variables import OPTIMIZATION
from landscape_pipe.analyses.statistics import error_of_mean
from landscape_pipe.analyses.work import Member, labels, system_labels
from landscape_pipe.kernels.best import BEST, VISITS
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance
from landscape_pipe.schema import Row, stacked

OBJECTIVES = ["O1", "O2", "O3", "O4", "O5"]
MOST_POINTS = 10_000  # of a stored schedule
NEVER = "no run reached the target before its last descent, so the time has only a lower limit"
BEATEN = "O3 is unknown, because runs went below the target"
STOPPED = "runs stopped at the target, so only O4 is known; for the others, set stop: false"
UNCONFIRMED = "only one run found the lowest energy, so it says nothing of success; give target, or more runs"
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

    def energies(table: list | Run, pick: Callable[[Run], float | np.ndarray]) -> np.ndarray:
        if isinstance(table, Run):
            return problem.offset + problem.unit * np.array(pick(table))
        return np.array([energies(own, pick) for own in table])

    bests = energies(every, lambda run: run.record[BEST])
    ends = energies(every, lambda run: problem.raw_energy(cast(np.ndarray, run.minimum)))
    proved = any(run.proved for lengths in every for own in lengths for run in own)
    goal = ends.min() if target is None else target
    margin = slack(problem, finished[0][0][0].tolerance, goal)
    limit, search = goal + margin, np.array([lengths[0][0].is_search for lengths in finished])
    efforts = np.array([[optimiser.proposals(problem) for optimiser, _ in lengths] for lengths in finished])
    all_chances = success.chances((bests <= limit).sum(axis=-1), count)
    all_times = success.times(all_chances, efforts)
    # Ties, as when no length succeeds, go to the one with the lowest energy.
    picks = np.lexsort((ends.min(axis=-1), np.nan_to_num(all_times[0], nan=np.inf)))[:, 0]
    chosen = np.arange(len(picks)), picks
    optimisers, runs = zip(*((finished[m][k][0], every[m][k]) for m, k in enumerate(picks)), strict=True)
    best, minima, final = bests[chosen], ends[chosen], energies(list(runs), lambda run: run.walker.energy)

    hit, visits = best <= limit, np.array([[run.record[VISITS] for run in own] for own in runs])
    # A look once a sweep stands for all its steps. Runs count visits to their own best energy only.
    visits *= [[optimiser.steps_between_looks(problem)] for optimiser in optimisers]
    beaten, stopped = (
        (best < goal - margin).any(axis=1),
        np.array([[run.stopped for run in own] for own in runs]),
    )
    visits[beaten] = np.nan
    samples = np.array([final, final <= limit, visits * hit, hit, best]).T  # run, method, objective
    objectives, errors = samples.mean(axis=0), error_of_mean(samples)
    for own in (objectives, errors):
        own[stopped.any(axis=1, keepdims=True) & (np.array(OBJECTIVES) != "O4")] = np.nan
    all_times[:, search] = all_chances[:, search] = objectives[search] = errors[search] = np.nan
    causes = [search, ~hit.any(axis=1), stopped.any(axis=1), beaten]
    reasons = np.select(causes, [SEARCH, NEVER, STOPPED, BEATEN], "").astype(object)
    # Runs of one number start alike under all methods, and so count as one.
    finders = np.count_nonzero((ends <= limit)[~search].any(axis=(0, 1))) + (ends <= limit)[search].any()
    if target is None and not proved and finders < 2:
        all_times[:] = all_chances[:] = objectives[:, 1:4] = errors[:, 1:4] = np.nan
        reasons[~search] = UNCONFIRMED
    chances, times = all_chances[:, *chosen], all_times[:, *chosen]

    lengths = np.array([optimiser.sweep_length(problem) for optimiser in optimisers])
    moments = [
        np.minimum(trace_sweeps(own.schedule.sweeps) * n, own.proposals(problem))
        for own, n in zip(optimisers, lengths, strict=True)
    ]
    longest, traces = moments[efforts[chosen].argmax()], energies(list(runs), lambda run: run.trace)
    for trace, own in zip(traces, moments, strict=True):  # each method as far as it had got by then
        reached = np.searchsorted(own, longest, "right") - 1
        trace[:] = np.where(reached < 0, np.nan, trace[:, reached])
    states = np.array([[np.ravel(cast(np.ndarray, run.minimum)) for run in own] for own in runs])
    row: Row = {
        "method": [optimiser.method for optimiser in optimisers],
        "entries": runs[0][0].best_state.size,
        "best_energy": minima,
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
        "target": goal,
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
