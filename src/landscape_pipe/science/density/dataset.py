"""From the ledgers of a study to the contents of `density.zarr`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density import observables
from landscape_pipe.science.density.estimate import Estimate
from landscape_pipe.science.density.ledger import Ledger
from landscape_pipe.science.density.plan import Plan
from landscape_pipe.science.density.thermodynamics import QUANTITIES, thermodynamics
from landscape_pipe.science.statistics import standard_error
from landscape_pipe.variables import DENSITY
from landscape_pipe.walkers.counter import Levels

PER_DECADE = 48
ONE_INSTANCE = "one instance gives no sample-to-sample error"
INCOMPLETE = "withheld for at least one instance"

Row = dict[str, Any]


def physical_levels(problem: Problem, plan: Plan) -> Levels:
    origin, width = problem.offset + problem.unit * plan.levels.origin, problem.unit * plan.levels.width
    return replace(plan.levels, origin=origin, width=width)


def temperature_range(problem: Problem, plan: Plan) -> tuple[float, float]:
    """From frozen, or as cold as the bins allow, to well above any peak of C. Or the user's aim."""
    cold = max(plan.scales.cold, plan.levels.binned * plan.levels.width / 1.5)
    cold, hot = problem.unit * cold, problem.unit * max(2 * plan.scales.step, 8 * cold)
    low, high = plan.choices.temperature_range or (cold, hot)
    return low, high if high < math.inf else max(hot, 2 * low)


def default_temperatures(cold: float, hot: float) -> np.ndarray:
    low, high = math.ceil(PER_DECADE * math.log10(cold)), math.floor(PER_DECADE * math.log10(hot))
    return 10 ** (np.arange(low, high + 1) / PER_DECADE) if high - low > 10 else np.linspace(cold, hot, 11)


def summarise(ledger: Ledger, temperatures: np.ndarray, target_error: float | None) -> Row:
    """All results of one method on one instance."""
    problem, estimate = ledger.problem, Estimate(ledger)
    levels, moments = physical_levels(problem, ledger.plan), estimate.table("moments")[0]
    energy = levels.origin + levels.width * (
        estimate.levels + levels.binned * moments[:, 1] / np.maximum(moments[:, 0], 1)
    )
    values, errors, reasons = thermodynamics(estimate, levels, temperatures)
    stopped = "enumerated" if ledger.exact else "budget spent"
    if target_error and not ledger.exact:
        stopped = "target_error met" if estimate.worst_error <= target_error else "max_proposals reached"
    row = {
        "energy": energy,
        **{name: getattr(estimate, name) for name in ("ln_g", "ln_g_err", "reliable", "visits", "arrivals")},
        "best_energy": problem.offset + problem.unit * estimate.lowest,
        "own_best_energy": problem.offset + problem.unit * ledger.lowest,
        "lowest_reliable_energy": energy[estimate.reliable].min(initial=np.inf),
        "lowest_reliable_temperature": temperatures[np.array(reasons) == ""].min(initial=np.inf),
        "suggested_proposals": _suggestion(estimate),
        "bin_width": levels.width * levels.binned,
        "proposals": ledger.proposals,
        "stopped": stopped,
        "reason": np.array(reasons, object),
    }
    for name in ("lowest_reliable_energy", "lowest_reliable_temperature"):
        row[name] = row[name] if row[name] < np.inf else np.nan
    columns: dict[str, Any] = {name: k for k, name in enumerate(QUANTITIES)}
    if problem.observables:
        columns["thermal_mean"] = slice(len(QUANTITIES), len(QUANTITIES) + len(problem.observables))
        whole, without = estimate.table("observed")
        means, replicas = (observables.by_level(estimate.levels, table)[1] for table in (whole, without))
        seen = np.where(whole[:, :1] > 0, 1, np.nan)
        row |= {"level_mean": seen * means, "level_mean_err": seen * estimate.error(means, replicas)}
    if problem.observables == observables.MAGNETISATION:
        columns |= {"susceptibility": -2, "binder_cumulant": -1}
    for name, column in columns.items():
        row |= {name: values[:, column], f"{name}_err": errors[:, column]}
    return row | {"observable": problem.observables}


def _suggestion(estimate: Estimate) -> float:
    """A budget under which the levels already seen would be reached often enough; NaN if they are."""
    if estimate.complete:
        return np.nan
    rarest = estimate.arrivals[estimate.aimed].min(initial=estimate.arrivals_needed)
    return float(f"{estimate.ledger.proposals * max(3, 2 * estimate.arrivals_needed / max(rarest, 1)):.0e}")


def assemble(
    rows: Sequence[Row], methods: Sequence[str], temperatures: np.ndarray, labels: dict[str, Any]
) -> xr.Dataset:
    """`rows` go by instance, then by method. `labels` has, for each instance, its name, size, variables,
    system_index and system_name."""
    values: dict[str, Any] = {"method": methods, "temperature": temperatures}
    if rows[0]["observable"]:
        values["observable"] = list(rows[0]["observable"])
    levels = max(len(row["energy"]) for row in rows)
    for name in rows[0].keys() - {"observable"}:
        if "level" in DENSITY.variables[name].dims:
            table = np.full(
                (len(rows), levels, *rows[0][name].shape[1:]), False if name == "reliable" else np.nan
            )
            for padded, row in zip(table, rows, strict=True):
                padded[: len(row[name])] = row[name]
        else:
            table = np.array([row[name] for row in rows])
        values[name] = table.reshape(-1, len(methods), *table.shape[1:])
    for name in values.keys() & {"bin_width", "exact_ln_z"}:
        values[name] = values[name][:, 0]

    systems = np.asarray(labels["system_index"])
    members = [np.flatnonzero(systems == system) for system in range(systems.max() + 1)]
    values |= {name: labels[name] for name in ("name", "size", "variables", "system_index")}
    for name, source in (("name", "system_name"), ("size", "size"), ("variables", "variables")):
        values[f"system_{name}"] = [labels[source][own[0]] for own in members]
    for name in [name for name in values if f"average_{name}_err" in DENSITY.variables]:
        values[f"average_{name}"] = [values[name][own].mean(axis=0) for own in members]
        values[f"average_{name}_err"] = [standard_error(values[name][own]) for own in members]
    values["average_reason"] = [
        np.where((values["reason"][own] != "").any(axis=0), INCOMPLETE, "" if len(own) > 1 else ONE_INSTANCE)
        for own in members
    ]
    return DENSITY.dataset(**values)
