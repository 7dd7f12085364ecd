"""Figures, tables and findings of optimisation. A figure's docstring is its caption in the report."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from landscape_pipe.analyses.optimize import ensemble
from landscape_pipe.analyses.optimize.dataset import infeasibility
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.success import AT_AN_END
from landscape_pipe.analyses.optimize.summary import FEW, UNCONFIRMED
from landscape_pipe.formats.text import in_full
from landscape_pipe.report import ensembles, groups, style
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.contradictions import Claims
from landscape_pipe.report.style import measured, number
from landscape_pipe.statistics.errors import error_of_mean

SEARCHES = {name for name, optimiser in OPTIMISERS.items() if optimiser.is_search}
SUCCESS_COLUMNS = [
    *("success", "success_low", "success_high"),
    *("time_to_solution", "time_to_solution_low", "time_to_solution_high"),
]
MEDIAN_COLUMNS = ["median_time_to_solution", "median_time_to_solution_err", "best_sweeps", "scaling_reason"]
MOST_INSTANCES = 51  # in the table on the page; the CSV file has all


def _is_feasible(part: xr.Dataset) -> bool:
    """Whether any run in a part of the result is feasible. Earlier stores do not say, and count as such."""
    return "feasible" not in part or bool(part["feasible"].any())


def _lowest(part: xr.Dataset) -> str:
    """The lowest energy in a part of the result, with no exponent: to ten digits, or all its whole ones."""
    lowest = float(part["best_energy"].min())
    shown = float(f"{lowest:.10g}") if abs(lowest) < 1e9 else round(lowest, 2)
    return in_full(shown).replace("-", "−")


def _ranked(instance: xr.Dataset) -> list[xr.Dataset]:
    """The methods by their mean best energy, O5, which is the only objective that they keep.

    Searches and runs that stop at the target have none. They come last, by their time to solution.
    """
    instance = instance.sel(objective="O5")
    order = np.lexsort((instance["time_to_solution"].values, instance["objective_mean"].values))
    return [instance.isel(method=k) for k in order]


def best_so_far(result: xr.Dataset) -> Figure:
    """The lowest energy so far above the target, on the largest instance: mean over runs, with its error.
    From five instances of that size on, the median of those means, in a band that holds the central 80%."""
    figure = Figure()
    axes = figure.subplots()
    group = max(groups.of(result), key=lambda group: result["variables"].values[group.rows].mean())
    shown = result.isel(instance=group.rows if group.is_ensemble else [np.argmax(result["variables"].values)])
    excess = shown["best_so_far"] - shown["target"]
    proposals = np.median(shown["trace_proposals"].values, axis=0)
    # Runs differ in length between instances, so each trace is read at the last of its points by then.
    points = np.array(
        [np.searchsorted(row, proposals, "right") - 1 for row in shown["trace_proposals"].values]
    )
    methods = [name for name in result["method"].values if name not in SEARCHES]
    for method, colour in zip(methods, style.colours(len(methods)), strict=True):
        by_run = excess.sel({"method": method}).values
        if group.is_ensemble:
            ensembles.median_band(
                axes,
                proposals,
                np.where(points < 0, np.nan, np.take_along_axis(by_run.mean(axis=1), points, axis=1)),
                group._replace(label=method, colour=colour, is_pooled=False),
            )
        else:
            error = np.nan_to_num(error_of_mean(by_run[0]))
            if shown["reason"].sel({"method": method}).item() == FEW:  # repeated runs tell no error
                error[:] = 0
            style.band(axes, proposals, by_run[0].mean(axis=0), error, colour, label=method)
    height = float(excess.max())
    axes.set_yscale("symlog", linthresh=height / 1000 if height > 0 else 1)
    axes.set(xlabel="Proposals", ylabel="Best energy − target", xscale="log")
    style.log_ticks(axes.xaxis)
    if group.is_ensemble:
        style.note(axes, f"{group.label}, median of {len(group.rows):,}", "lower left")
    style.legend(axes)
    return figure


def schedule(result: xr.Dataset) -> Figure | None:
    """The landscape schedule of the largest instance. The dashed part lies below the last reliable C or τ."""
    if "schedule" not in result:
        return None
    figure = Figure()
    axes = figure.subplots()
    instance = groups.largest(result).dropna("point", subset=["schedule"])
    time = np.linspace(0, 1, instance.sizes["point"])
    axes.plot(time, instance["schedule"], "--", color=style.PALETTE[0])
    axes.plot(time, instance["schedule"].where(~instance["schedule_extrapolated"]), color=style.PALETTE[0])
    axes.set(xlabel="Share of the sweeps", ylabel="Temperature $T$", ylim=(0, None))
    return figure


def time_to_solution(result: xr.Dataset) -> Figure | None:
    """Proposals to reach the target with 99% confidence, as the median over instances: against the length
    of a run for the first method, with the central 80%, and at the best length against the size. An arrow
    marks an upper limit."""
    if "length" not in result.dims:
        return None
    panels = 2 if len(set(result["system_variables"].values)) > 1 else 1
    width, _ = style.COLUMN
    figure = Figure(figsize=(width, 2.6 * panels + 0.4))
    top = figure.add_subplot(panels, 1, 1)
    bottom = figure.add_subplot(panels, 1, 2) if panels == 2 else None
    if not style.say_if_empty(top, result["median_time_to_solution"].values):
        _draw_against_length(top, result.isel(method=0))
        if bottom is not None:
            _draw_against_size(bottom, result)
        style.legend(top)
    return figure


def _draw_against_length(axes: Axes, method: xr.Dataset) -> None:
    """Draw one method's median time to solution at each length, with a curve for each group."""
    times = method["time_to_solution_by_length"].fillna(np.inf).values
    for group in groups.of(method):
        ensembles.median_band(axes, method["length"].values, times[group.rows], group, marker="o")
    axes.set(xscale="log", xlabel="Sweeps of a run")
    axes.set(yscale="log", ylabel=f"Proposals to solution, {method['method'].item()}")
    style.log_ticks(axes.xaxis)
    style.log_ticks(axes.yaxis)


def _draw_against_size(axes: Axes, result: xr.Dataset) -> None:
    """Draw each method's median time to solution at the best length of each system."""
    markers = []
    for name, shape in zip(result["method"].values, itertools.cycle("osD^p")):
        method = result.sel({"method": name})
        times = method["median_time_to_solution"].values
        errors = np.nan_to_num(method["median_time_to_solution_err"].values, posinf=0)
        is_limit = method["scaling_reason"].values != ""
        marker, _, _ = axes.errorbar(
            result["system_variables"].values,
            times,
            np.where(is_limit, times / 4, errors),  # the length of an arrow, or the error bar
            uplims=is_limit,
            fmt=shape,
            color="0.2",
            fillstyle="none",
        )
        markers.append(marker)
    axes.set(yscale="log", xlabel="Variables $N$", ylabel="The same at the best length")
    style.log_ticks(axes.yaxis)
    axes.legend(markers, list(result["method"].values), frameon=True)


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The CSV files, by name."""
    tables = {"optimization": _method_table(result), "schedule": _schedule_table(result)}
    if "length" in result.dims:
        medians = result[MEDIAN_COLUMNS].to_dataframe().reset_index()
        tables["time_to_solution"] = medians[["system_name", "method", *MEDIAN_COLUMNS]]
    return tables


def _method_table(result: xr.Dataset) -> pd.DataFrame:
    """A row for each instance and method."""
    table = result[[*SUCCESS_COLUMNS, "target", "proposals", "reason"]]
    table["best_energy"] = result["best_energy"].min("run")
    if "feasible" in result:
        table["feasible"] = result["feasible"].any("run")
    for name in result["objective"].values:
        table[name] = result["objective_mean"].sel(objective=name, drop=True)
        table[f"{name}_err"] = result["objective_mean_err"].sel(objective=name, drop=True)
    if "seconds_to_solution" in result:
        table["seconds_to_solution"] = result["seconds_to_solution"]
    columns = ["name", "size", "method", *map(str, table.data_vars)]
    return table.to_dataframe(["instance", "method"]).reset_index()[columns]


def _schedule_table(result: xr.Dataset) -> pd.DataFrame:
    """A row for each point of each landscape schedule; empty if there is none."""
    if "schedule" not in result:
        return pd.DataFrame()
    beta = 1 / result["schedule"]
    columns = {
        "temperature": result["schedule"],
        "beta": beta,
        "beta_ising": beta * result["ising_scale"],
        "extrapolated": result["schedule_extrapolated"],
    }
    return xr.Dataset(columns).to_dataframe(["instance", "point"]).dropna()[["name", *columns]]


def _interval(method: xr.Dataset, name: str) -> str:
    """A variable with its limits, or only the lower limit if the value is unknown."""
    value, low, high = method[name], method[f"{name}_low"], method[f"{name}_high"]
    if np.isnan(low):
        return "–"
    if np.isnan(value):
        return f"> {number(low, 2)}"
    return f"{number(value, 2)} ({number(low, 2)} to {number(high, 2)})"


def _overview(result: xr.Dataset) -> Table:
    """The methods on each instance, the best first."""
    rows = []
    for index in range(min(result.sizes["instance"], MOST_INSTANCES)):
        for method in _ranked(result.isel(instance=index)):
            name = method["method"].item()
            lowest = _lowest(method) if _is_feasible(method) else f"{_lowest(method)} (infeasible)"
            mean_best = measured(method["objective_mean"], method["objective_mean_err"])
            rows.append(
                {
                    "Instance": method["name"].item(),
                    "Method, best first": name,
                    "Proposals of a run": "–" if name in SEARCHES else f"{int(method['proposals']):,}",
                    "Lowest energy": lowest,
                    "Mean best, before the last descent": mean_best,
                    "Success (95%)": _interval(method, "success"),
                    "Proposals to 99% success (95%)": _interval(method, "time_to_solution"),
                    "The same in CPU seconds": number(method.get("seconds_to_solution", np.nan), 2),
                }
            )
    return rows


def _medians(result: xr.Dataset) -> Table:
    """The median time to solution of each system and method, if several lengths were tried."""
    if "length" not in result.dims:
        return []
    rows = []
    for system, method in np.ndindex(min(result.sizes["system"], MOST_INSTANCES), result.sizes["method"]):
        case = result.isel(system=system, method=method)
        median = measured(case["median_time_to_solution"], case["median_time_to_solution_err"])
        is_limit = case["scaling_reason"].item() == AT_AN_END
        rows.append(
            {
                "System": case["system_name"].item(),
                "Method": case["method"].item(),
                "Best sweeps": number(case["best_sweeps"], 10),
                "Median proposals to 99% success": f"≤ {median}" if is_limit else median,
            }
        )
    return rows


def _findings(result: xr.Dataset) -> list[str]:
    """What was found on the largest instances, and the growth with the size."""
    sentences = []
    for group in groups.subjects(result):
        if group.is_ensemble:
            sentences += ensemble.findings(result, group)
        else:
            sentences += _about_instance(result.isel(instance=group.rows[0]))
    if "scaling_rate" in result:
        for name in result["method"].values:
            method = result.sel({"method": name})
            if np.isfinite(method["scaling_rate_err"]):
                rate = measured(method["scaling_rate"], method["scaling_rate_err"])
                sentences.append(f"With {name}, the time to solution grows as exp(({rate}) N).")
    return sentences


def _about_instance(instance: xr.Dataset) -> list[str]:
    """Its lowest energy, and the best method."""
    if not _is_feasible(instance):
        outcome = "no feasible solution was found: every run breaks hard clauses"
    elif instance["proved"]:
        outcome = f"{_lowest(instance)} is proved optimal"
    else:
        outcome = f"{_lowest(instance)} is the lowest energy found"
    sentences = [f"For {instance['name'].item()}, {outcome}."]

    ranked = [method for method in _ranked(instance) if method["objective_mean"].notnull()]
    if len(ranked) > 1 and instance.sizes["run"] > 1:
        first, second, *_ = ranked
        sentences.append(_comparison(first, second))
    return sentences


def _comparison(first: xr.Dataset, second: xr.Dataset) -> str:
    """Say whether the best method leads the second by more than two errors."""
    terms = "At equal proposals" if first["proposals"] == second["proposals"] else "With their own lengths"
    lead = second["objective_mean"] - first["objective_mean"]
    if lead > 2 * np.hypot(first["objective_mean_err"], second["objective_mean_err"]):
        return f"{terms}, {first['method'].item()} does best."
    both = f"{first['method'].item()} and {second['method'].item()}"
    return f"{terms}, {both} do best, within errors of each other."


def _caveats(result: xr.Dataset) -> list[str]:
    """What is infeasible, unproved or withheld."""
    notes = infeasibility(result)
    unproved = ~result["proved"].values
    if SEARCHES & set(result["method"].values) and unproved.any():
        notes.append(
            f"Branch and bound has no proof on {unproved.sum()} instances: it reached its work limit, "
            "or their sums are too large to be exact."
        )
    target_is_lowest_found = result["best_energy"].min(("method", "run")) == result["target"]
    if target_is_lowest_found[unproved].any():
        notes.append("Success means reaching the lowest energy found, which may not be the optimum.")
    unconfirmed = int((result["reason"] == UNCONFIRMED).any("method").sum())
    if unconfirmed:
        notes.append(
            f"Success is withheld on {unconfirmed} of {result.sizes['instance']} instances: {UNCONFIRMED}."
        )
    if "scaling_reason" in result:
        reasons = set(result["scaling_reason"].values.flat) - {""}
        notes += [f"For some sizes, {reason}." for reason in sorted(reasons)]
    return notes


def _claims(instance: xr.Dataset) -> Claims:
    """The lowest energy found, which is also that of the ground state if it is proved."""
    lowest = float(instance["best_energy"].min())
    return Claims(lowest, lowest if instance["proved"] else np.nan)


CHAPTER = Chapter(
    "Optimisation",
    figures=(best_so_far, ensemble.optimization_ensemble, schedule, time_to_solution),
    tables=_tables,
    findings=_findings,
    caveats=_caveats,
    overviews=(ensemble.overview, _overview, _medians),
    claims=_claims,
)
