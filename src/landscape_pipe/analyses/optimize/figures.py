"""Figures, tables and findings of optimisation."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.analyses.optimize.dataset import UNCONFIRMED, infeasibility
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.success import AT_AN_END
from landscape_pipe.formats.text import in_full
from landscape_pipe.report import style
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.contradictions import Claims
from landscape_pipe.report.style import measured, number
from landscape_pipe.statistics.errors import error_of_mean

SEARCHES = {name for name, optimiser in OPTIMISERS.items() if optimiser.is_search}
CHANCES = [name + end for name in ("success", "time_to_solution") for end in ("", "_low", "_high")]


def _largest(result: xr.Dataset) -> xr.Dataset:
    return result.isel(instance=int(np.argmax(result["variables"].values)))


def _is_feasible(part: xr.Dataset) -> bool:
    """Whether any of its runs is. Earlier stores do not say."""
    return "feasible" not in part or bool(part["feasible"].any())


def _lowest(part: xr.Dataset) -> str:
    """Its lowest energy, with no exponent: to ten digits, or else to the last whole one."""
    lowest = float(part["best_energy"].min())
    shown = float(f"{lowest:.10g}") if abs(lowest) < 1e9 else round(lowest, 2)
    return in_full(shown).replace("-", "−")


def _ranked(one: xr.Dataset) -> list[xr.Dataset]:
    """By mean best energy. Searches and runs that stop at the target have none, and come last."""
    means = one["objective_mean"].sel(objective="O5").values
    return [one.isel(method=k) for k in np.lexsort((one["time_to_solution"].values, means))]


def best_so_far(result: xr.Dataset) -> Figure:
    """The lowest energy so far above the target, on the largest instance: mean over runs, with its error."""
    figure, one = Figure(), _largest(result)
    axes, names = figure.subplots(), [name for name in result["method"].values if name not in SEARCHES]
    for name, colour in zip(names, style.colours(len(names)), strict=True):
        above = (one["best_so_far"].sel({"method": name}) - one["target"]).values
        error = np.nan_to_num(error_of_mean(above))
        style.band(axes, one["trace_proposals"].values, above.mean(axis=0), error, colour, label=name)
    height = float((one["best_so_far"] - one["target"]).max())
    axes.set_yscale("symlog", linthresh=height / 1000 if height > 0 else 1)
    axes.set(xlabel="Proposals", ylabel="Best energy − target", xscale="log")
    style.legend(axes)
    return figure


def schedule(result: xr.Dataset) -> Figure | None:
    """The landscape schedule of the largest instance. The dashed part lies below the last reliable C or τ."""
    if "schedule" not in result:
        return None
    figure, one = Figure(), _largest(result).dropna("point", subset=["schedule"])
    axes, time = figure.subplots(), np.linspace(0, 1, one.sizes["point"])
    axes.plot(time, one["schedule"], "--", color=style.PALETTE[0])
    axes.plot(time, one["schedule"].where(~one["schedule_extrapolated"]), color=style.PALETTE[0])
    axes.set(xlabel="Share of the sweeps", ylabel="Temperature $T$", ylim=(0, None))
    return figure


def time_to_solution(result: xr.Dataset) -> Figure | None:
    """Proposals to reach the target with 99% confidence, as the median over instances: against the length
    of a run for the first method, and at the best length against the size. An arrow marks an upper limit."""
    if "length" not in result.dims:
        return None
    sizes, systems = result["system_variables"].values, result["system_index"].values
    figure = Figure(figsize=(style.COLUMN[0], 2.6 * min(len(sizes), 2) + 0.4))
    top, *rest = figure.subplots(min(len(sizes), 2), squeeze=False)[:, 0]
    if style.say_if_empty(top, result["median_time_to_solution"].values):
        return figure
    times = result["time_to_solution_by_length"].fillna(np.inf).values[:, 0]
    names = result["system_name"].values[: style.MOST_CURVES]
    for k, (name, colour) in enumerate(zip(names, style.colours(len(names)), strict=True)):
        top.plot(
            result["length"],
            np.median(times[systems == k], axis=0),
            "o-",
            color=colour,
            label=style.literal(name),
        )
    top.set(
        xscale="log",
        yscale="log",
        xlabel="Sweeps of a run",
        ylabel=f"Proposals to solution, {result['method'].values[0]}",
    )
    for axes in rest:
        for name, marker in zip(result["method"].values, itertools.cycle("osD^p")):
            limited = result["scaling_reason"].sel({"method": name}).values != ""
            value, error = (
                result[f"median_time_to_solution{end}"].sel({"method": name}).values for end in ("", "_err")
            )
            axes.errorbar(
                sizes,
                value,
                np.where(limited, value / 4, np.nan_to_num(error, posinf=0)),
                uplims=limited,
                fmt=marker,
                color="0.2",
                fillstyle="none",
                label=name,
            )
        axes.set(yscale="log", xlabel="Variables $N$", ylabel="The same at the best length")
        handles, names = axes.get_legend_handles_labels()
        axes.legend([own[0] for own in handles], names, frameon=True)
    style.legend(top)
    return figure


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    ranking = result[[*CHANCES, "target", "proposals", "reason"]].assign(
        best_energy=result["best_energy"].min("run")
    )
    if "feasible" in result:
        ranking["feasible"] = result["feasible"].any("run")
    for name in result["objective"].values:
        for end in ("", "_err"):
            ranking[name + end] = result["objective_mean" + end].sel(objective=name, drop=True)
    columns = ["name", "size", "method", *map(str, ranking.data_vars)]
    made = {
        "optimization": ranking.to_dataframe(["instance", "method"]).reset_index()[columns],
        "schedule": pd.DataFrame(),
    }
    if "length" in result.dims:
        names = ["median_time_to_solution", "median_time_to_solution_err", "best_sweeps", "scaling_reason"]
        made["time_to_solution"] = (
            result[names].to_dataframe().reset_index()[["system_name", "method", *names]]
        )
    if "schedule" in result:
        parts = {"temperature": result["schedule"], "beta": 1 / result["schedule"]}
        parts |= {
            "beta_ising": parts["beta"] * result["ising_scale"],
            "extrapolated": result["schedule_extrapolated"],
        }
        made["schedule"] = xr.Dataset(parts).to_dataframe(["instance", "point"]).dropna()[["name", *parts]]
    return made


def _interval(own: xr.Dataset, name: str) -> str:
    value, low, high = (number(own[name + end], 2) for end in ("", "_low", "_high"))
    return "–" if low == "–" else f"> {low}" if value == "–" else f"{value} ({low} to {high})"


def _overview(result: xr.Dataset) -> Table:
    return [
        {
            "Instance": own["name"].item(),
            "Method, best first": own["method"].item(),
            "Proposals of a run": "–" if own["method"].item() in SEARCHES else f"{int(own['proposals']):,}",
            "Lowest energy": _lowest(own) if _is_feasible(own) else f"{_lowest(own)} (infeasible)",
            "Mean best, before the last descent": measured(
                *(own[f"objective_mean{end}"].sel(objective="O5") for end in ("", "_err"))
            ),
            "Success (95%)": _interval(own, "success"),
            "Proposals to 99% success (95%)": _interval(own, "time_to_solution"),
        }
        for k in range(min(result.sizes["instance"], 51))
        for own in _ranked(result.isel(instance=k))
    ]


def _medians(result: xr.Dataset) -> Table:
    if "length" not in result.dims:
        return []
    cases = itertools.product(range(result.sizes["system"]), range(result.sizes["method"]))
    return [
        {
            "System": own["system_name"].item(),
            "Method": own["method"].item(),
            "Best sweeps": number(own["best_sweeps"], 10),
            "Median proposals to 99% success": "≤ " * (own["scaling_reason"].item() == AT_AN_END)
            + measured(own["median_time_to_solution"], own["median_time_to_solution_err"]),
        }
        for own in (result.isel(system=system, method=method) for system, method in cases)
    ]


def _findings(result: xr.Dataset) -> list[str]:
    one = _largest(result)
    claim = "is proved optimal" if one["proved"] else "is the lowest energy found"
    found = [f"For {one['name'].item()}, {_lowest(one)} {claim}."]
    if not _is_feasible(one):
        found = [f"For {one['name'].item()}, no feasible solution was found: every run breaks hard clauses."]
    ranked = [own.sel(objective="O5") for own in _ranked(one) if own["objective_mean"][-1].notnull()]
    if len(ranked) > 1 and result.sizes["run"] > 1:
        first, second = ranked[:2]
        lead = second["objective_mean"] - first["objective_mean"]
        clear = lead > 2 * np.hypot(first["objective_mean_err"], second["objective_mean_err"])
        verdict = (
            "does best" if clear else f"and {second['method'].item()} do best, within errors of each other"
        )
        terms = (
            "At equal proposals" if first["proposals"] == second["proposals"] else "With their own lengths"
        )
        found.append(f"{terms}, {first['method'].item()} {verdict}.")
    for own in (result.isel(method=k) for k in range(result.sizes["method"]) if "scaling_rate" in result):
        if np.isfinite(own["scaling_rate_err"]):
            rate = measured(own["scaling_rate"], own["scaling_rate_err"])
            found.append(f"With {own['method'].item()}, the time to solution grows as exp(({rate}) N).")
    return found


def _caveats(result: xr.Dataset) -> list[str]:
    notes = infeasibility(result)
    if SEARCHES & set(result["method"].values) and (open_cases := int((~result["proved"]).sum())):
        notes.append(
            f"Branch and bound has no proof on {open_cases} instances: it reached its work limit, "
            "or their sums are too large to be exact."
        )
    if (result["best_energy"].min(("method", "run")) == result["target"])[~result["proved"].values].any():
        notes.append("Success means reaching the lowest energy found, which may not be the optimum.")
    if unconfirmed := int((result["reason"] == UNCONFIRMED).any("method").sum()):
        notes.append(
            f"Success is withheld on {unconfirmed} of {result.sizes['instance']} instances: {UNCONFIRMED}."
        )
    if "scaling_reason" in result:
        notes += [
            f"For some sizes, {why}." for why in sorted(set(result["scaling_reason"].values.flat) - {""})
        ]
    return notes


def _claims(one: xr.Dataset) -> Claims:
    lowest = float(one["best_energy"].min())
    return Claims(lowest, lowest if one["proved"] else np.nan)


CHAPTER = Chapter(
    "Optimisation",
    (best_so_far, schedule, time_to_solution),
    _tables,
    _findings,
    _caveats,
    (_overview, _medians),
    _claims,
)
