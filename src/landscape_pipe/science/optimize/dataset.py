"""From finished runs to the contents of `optimization.zarr`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import betaincinv

from landscape_pipe.problems.instance import Instance
from landscape_pipe.science.optimize import proofs
from landscape_pipe.science.optimize.runs import Recipe, Run, trace_sweeps
from landscape_pipe.science.optimize.schedules import Schedule, landscape
from landscape_pipe.science.statistics import standard_error
from landscape_pipe.variables import OPTIMIZATION
from landscape_pipe.walkers.annealing import BEST, VISITS, WATCH_STEPS_UP_TO

OBJECTIVES = ["O1", "O2", "O3", "O4", "O5"]
MOST_POINTS = 10_000  # of a stored schedule
NEVER = "no run reached the target, so only a lower limit of the time is known"
BEATEN = "O3 is unknown, because runs went below the target"
SEARCH = "one search, whose effort is not counted in proposals"
Row = dict[str, Any]


def design(density: xr.Dataset, relaxation: xr.Dataset, instance: int, sweeps: int) -> Schedule | None:
    """The landscape schedule of one instance of a study, from the first of its density methods."""
    one = density.isel(instance=instance, method=0)
    timed = relaxation.isel(system=int(one["system_index"]))
    hot = one["energy"].values[np.nan_to_num(one["ln_g"].values, nan=-np.inf).argmax()]
    curves = (one[name].values for name in ("temperature", "mean_energy", "heat_capacity"))
    temperatures, mean_energy, heat_capacity = curves
    halfway = (hot + float(one["best_energy"])) / 2
    return landscape(
        temperatures,
        mean_energy,
        heat_capacity,
        halfway,
        timed["temperature"].values,
        timed["tau"].values,
        sweeps,
    )


def summarise(
    instance: Instance,
    recipes: Sequence[Recipe],
    runs: Sequence[Sequence[Run]],
    count: int,
    target: float | None,
    designed: Schedule | None,
) -> Row:
    """`runs` go by method. The single search of branch and bound stands for all `count` runs."""
    problem, sweeps = instance.problem, recipes[0].schedule.sweeps
    runs = [[own[k % len(own)] for k in range(count)] for own in runs]

    def energies(pick: Any) -> np.ndarray:
        return problem.offset + problem.unit * np.array([[pick(run) for run in own] for own in runs])

    best, final = energies(lambda run: run.record[BEST]), energies(lambda run: run.walker.energy)
    goal = best.min() if target is None else target
    slack = 1e-12 * abs(goal) + (1e-6 if problem.discrete else 2 * recipes[0].tolerance) * problem.unit
    limit = goal + slack
    hit, visits = best <= limit, np.array([[run.record[VISITS] for run in own] for own in runs])
    # A look once a sweep stands for all its steps. Runs count visits to their own best energy only.
    visits *= [[problem.size if r.sequential or problem.size > WATCH_STEPS_UP_TO else 1] for r in recipes]
    beaten = (best < goal - slack).any(axis=1)
    visits[beaten] = np.nan
    samples = np.array([final, final <= limit, visits * hit, hit, best]).T  # run, method, objective

    hits, effort = hit.sum(axis=1), sweeps * problem.size
    low, high = betaincinv(hits, count - hits + 1, 0.025), betaincinv(hits + 1, count - hits, 0.975)
    chances = np.array([hits / count, np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)])
    with np.errstate(divide="ignore"):
        times = effort * np.maximum(np.log(0.01) / np.log1p(-chances), 1)
    times[chances == 0] = np.nan
    search = np.array([recipe.method == proofs.METHOD for recipe in recipes])
    objectives, errors = samples.mean(axis=0), standard_error(samples)
    times[:, search] = chances[:, search] = objectives[search] = errors[search] = np.nan
    row = {
        "best_energy": best,
        "final_energy": final,
        "best_state": np.array([[run.best_state.ravel() for run in own] for own in runs]),
        "best_so_far": energies(lambda run: run.trace),
        "trace_proposals": trace_sweeps(sweeps) * problem.size,
        "proved": any(run.proved for own in runs for run in own),
        "target": goal,
        "objective_mean": objectives,
        "objective_mean_err": errors,
        **dict(zip(("success", "success_low", "success_high"), chances, strict=True)),
        **dict(
            zip(("time_to_solution", "time_to_solution_high", "time_to_solution_low"), times, strict=True)
        ),
        "reason": np.where(search, SEARCH, np.where(hits, np.where(beaten, BEATEN, ""), NEVER)),
    }
    if designed:
        temperatures = designed(np.linspace(0, sweeps - 1, min(sweeps, MOST_POINTS)))
        row |= {"schedule": temperatures, "schedule_extrapolated": temperatures < designed.measured_down_to}
        row["ising_scale"] = 0.5 if instance.kind == "maxcut" else 1.0
    return row


def assemble(rows: Sequence[Row], methods: Sequence[str], labels: dict[str, Any]) -> xr.Dataset:
    values: Row = {"method": methods, "objective": OBJECTIVES} | labels
    for name in rows[0]:
        arrays = [np.asarray(row[name]) for row in rows]
        if name in ("best_state", "schedule", "schedule_extrapolated"):
            length, fill = max(array.shape[-1] for array in arrays), np.nan if name == "schedule" else 0
            margins = [[(0, 0)] * (a.ndim - 1) + [(0, length - a.shape[-1])] for a in arrays]
            arrays = [
                np.pad(a, margin, constant_values=fill) for a, margin in zip(arrays, margins, strict=True)
            ]
        values[name] = np.array(arrays)
    return OPTIMIZATION.dataset(**values)
