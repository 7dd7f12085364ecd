"""From finished runs to the contents of `optimization.zarr`."""

import json
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import xarray as xr
from scipy.special import betaincinv

from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import Run, trace_sweeps
from landscape_pipe.analyses.optimize.schedules import Schedule, Thermal, landscape
from landscape_pipe.analyses.optimize.variables import OPTIMIZATION
from landscape_pipe.analyses.statistics import standard_error
from landscape_pipe.analyses.work import Member, labels
from landscape_pipe.kernels.best import BEST, VISITS
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance
from landscape_pipe.schema import Row, stacked

OBJECTIVES = ["O1", "O2", "O3", "O4", "O5"]
MOST_POINTS = 10_000  # of a stored schedule
NEVER = "no run reached the target, so only a lower limit of the time is known"
BEATEN = "O3 is unknown, because runs went below the target"
UNCONFIRMED = "only one run found the lowest energy, so it says nothing of success; give target, or more runs"
SEARCH = "one search, whose effort is not counted in proposals"


def design(density: xr.Dataset, relaxation: xr.Dataset, instance: int, sweeps: int) -> Schedule | None:
    """The landscape schedule of one instance of a study, from the first of its density methods."""
    one = density.isel(instance=instance, method=0)
    timed = relaxation.isel(system=int(one["system_index"]))
    hot = one["energy"].values[np.nan_to_num(one["ln_g"].values, nan=-np.inf).argmax()]
    halfway = (hot + float(one["best_energy"])) / 2
    thermal = Thermal(*(one[name].values for name in ("temperature", "mean_energy", "heat_capacity")))
    return landscape(thermal, halfway, (timed["temperature"].values, timed["tau"].values), sweeps)


def summarise(
    instance: Instance,
    finished: Sequence[tuple[Optimiser, list[Run]]],
    options: OptimizeOptions,
    designed: Schedule | None,
) -> Row:
    """All results on one instance. A single search stands for all runs of its method."""
    optimisers, count, target = [optimiser for optimiser, _ in finished], options.runs, options.target
    problem, sweeps = instance.problem, optimisers[0].schedule.sweeps
    runs = [[own[k % len(own)] for k in range(count)] for _, own in finished]

    def energies(pick: Callable[[Run], float | np.ndarray]) -> np.ndarray:
        return problem.offset + problem.unit * np.array([[pick(run) for run in own] for own in runs])

    best, final = energies(lambda run: run.record[BEST]), energies(lambda run: run.walker.energy)
    minima = energies(lambda run: problem.raw_energy(cast(np.ndarray, run.minimum)))
    proved = any(run.proved for own in runs for run in own)
    goal = minima.min() if target is None else target
    slack = 1e-12 * abs(goal) + (1e-6 if problem.discrete else 2 * optimisers[0].tolerance) * problem.unit
    limit = goal + slack
    hit, visits = best <= limit, np.array([[run.record[VISITS] for run in own] for own in runs])
    # A look once a sweep stands for all its steps. Runs count visits to their own best energy only.
    visits *= [[optimiser.steps_between_looks(problem)] for optimiser in optimisers]
    beaten = (best < goal - slack).any(axis=1)
    visits[beaten] = np.nan
    samples = np.array([final, final <= limit, visits * hit, hit, best]).T  # run, method, objective

    hits, effort = hit.sum(axis=1), sweeps * problem.size
    low, high = betaincinv(hits, count - hits + 1, 0.025), betaincinv(hits + 1, count - hits, 0.975)
    chances = np.array([hits / count, np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)])
    with np.errstate(divide="ignore"):
        times = effort * np.maximum(np.log(0.01) / np.log1p(-chances), 1)
    times[chances == 0] = np.nan
    search = np.array([optimiser.is_search for optimiser in optimisers])
    objectives, errors = samples.mean(axis=0), standard_error(samples)
    times[:, search] = chances[:, search] = objectives[search] = errors[search] = np.nan
    reasons = np.where(search, SEARCH, np.where(hits, np.where(beaten, BEATEN, ""), NEVER)).astype(object)
    # Runs of one number start alike under all methods, and so count as one.
    finders = np.count_nonzero((minima <= limit)[~search].any(axis=0)) + (minima <= limit)[search].any()
    if target is None and not proved and finders < 2:
        times[:] = chances[:] = objectives[:, 1:4] = errors[:, 1:4] = np.nan
        reasons[~search] = UNCONFIRMED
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
        "best_so_far": energies(lambda run: run.trace),
        "trace_proposals": trace_sweeps(sweeps) * problem.size,
        "proved": proved,
        "target": goal,
        "objective_mean": objectives,
        "objective_mean_err": errors,
        **dict(zip(("success", "success_low", "success_high"), chances, strict=True)),
        **dict(
            zip(("time_to_solution", "time_to_solution_high", "time_to_solution_low"), times, strict=True)
        ),
        "reason": reasons,
        "settings": [json.dumps(optimiser.settings(problem)) for optimiser in optimisers],
    }
    if designed:
        temperatures = designed(np.linspace(0, sweeps - 1, min(sweeps, MOST_POINTS)))
        row |= {"schedule": temperatures, "schedule_extrapolated": temperatures < designed.measured_down_to}
        row["ising_scale"] = KINDS[instance.kind].ising_scale
    return row


def assemble(rows: Sequence[Row], members: list[Member]) -> xr.Dataset:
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
    return OPTIMIZATION.dataset(values)
