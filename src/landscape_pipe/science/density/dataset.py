"""From the ledgers of a study to the contents of `density.zarr`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.estimate import Estimate
from landscape_pipe.science.density.parq import Ledger
from landscape_pipe.science.density.plan import Plan
from landscape_pipe.science.density.thermodynamics import QUANTITIES, thermodynamics
from landscape_pipe.science.statistics import standard_error
from landscape_pipe.variables import DENSITY
from landscape_pipe.walkers.counting import Levels

PER_DECADE = 48
PER_LEVEL = ("energy", "ln_g", "ln_g_err", "reliable", "visits", "arrivals")
ONE_INSTANCE = "one instance gives no sample-to-sample error"
INCOMPLETE = "withheld for at least one instance"

Row = dict[str, Any]


def physical_levels(problem: Problem, plan: Plan) -> Levels:
    origin, width = problem.offset + problem.unit * plan.levels.origin, problem.unit * plan.levels.width
    return replace(plan.levels, origin=origin, width=width)


def temperature_range(problem: Problem, plan: Plan) -> tuple[float, float]:
    """From frozen, or as cold as the bins allow, to well above any peak of C."""
    cold = max(plan.scales.cold, plan.levels.binned * plan.levels.width / 1.5)
    return problem.unit * cold, problem.unit * max(2 * plan.scales.step, 8 * cold)


def default_temperatures(cold: float, hot: float) -> np.ndarray:
    low, high = math.floor(PER_DECADE * math.log10(cold)), math.ceil(PER_DECADE * math.log10(hot))
    return 10 ** (np.arange(low, high + 1) / PER_DECADE)


def summarise(ledger: Ledger, temperatures: np.ndarray, target_error: float | None) -> Row:
    """All results for one instance."""
    problem, estimate = ledger.problem, Estimate.of(ledger)
    levels = physical_levels(problem, ledger.plan)
    values, errors, reasons = thermodynamics(estimate, levels, temperatures)
    within = estimate.moments[:, 1] / np.maximum(estimate.moments[:, 0], 1)
    stopped = "budget spent"
    if target_error:
        stopped = "target_error met" if estimate.worst_error <= target_error else "max_proposals reached"
    return {
        "energy": levels.origin + levels.width * (estimate.levels + within),
        **{name: getattr(estimate, name) for name in PER_LEVEL[1:]},
        "best_energy": problem.offset + problem.unit * estimate.lowest,
        "bin_width": levels.width * levels.binned,
        "proposals": ledger.proposals,
        "stopped": stopped,
        "reason": reasons,
        **dict(zip(QUANTITIES, values.T, strict=True)),
        **{f"{name}_err": error for name, error in zip(QUANTITIES, errors.T, strict=True)},
    }


def assemble(rows: Sequence[Row], temperatures: np.ndarray, labels: dict[str, Any]) -> xr.Dataset:
    """`labels` holds, for each instance, its name, size, variables, system_index and system_name."""
    values: dict[str, Any] = {"method": ["parq"], "temperature": temperatures}
    levels = max(len(row["energy"]) for row in rows)
    for name in rows[0]:
        if name in PER_LEVEL:
            table = np.full((len(rows), levels), False if name == "reliable" else np.nan)
            for padded, row in zip(table, rows, strict=True):
                padded[: len(row[name])] = row[name]
        else:
            table = np.array([row[name] for row in rows], object if name == "reason" else None)
        values[name] = table if name == "bin_width" else table[:, None]

    systems = np.asarray(labels["system_index"])
    members = [np.flatnonzero(systems == system) for system in range(systems.max() + 1)]
    values |= {name: labels[name] for name in ("name", "size", "variables", "system_index")}
    for name, source in (("name", "system_name"), ("size", "size"), ("variables", "variables")):
        values[f"system_{name}"] = [labels[source][own[0]] for own in members]
    for name in QUANTITIES:
        values[f"average_{name}"] = [values[name][own].mean(axis=0) for own in members]
        values[f"average_{name}_err"] = [standard_error(values[name][own]) for own in members]
    values["average_reason"] = [
        np.where((values["reason"][own] != "").any(axis=0), INCOMPLETE, "" if len(own) > 1 else ONE_INSTANCE)
        for own in members
    ]
    return DENSITY.dataset(**values)
