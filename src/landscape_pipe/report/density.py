"""Figures, tables and findings of the density of states."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.report import style
from landscape_pipe.report.style import measured, number
from landscape_pipe.variables import THERMODYNAMICS

WITH_ERRORS = [name + suffix for name in THERMODYNAMICS for suffix in ("", "_err")]


def _firsts(result: xr.Dataset) -> Iterator[tuple[xr.Dataset, str, Any]]:
    """The first instance of each system, with its label and colour."""
    firsts = np.unique(result["system_index"], return_index=True)[1][: style.MOST_CURVES]
    for first, colour in zip(firsts, style.colours(len(firsts)), strict=True):
        one = result.isel(instance=first, method=0)
        yield one, style.literal(one["name"].item()), colour


def _systems(result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset, np.ndarray, np.ndarray]]:
    """Name, instances, and C with its error: the disorder average if there is more than one."""
    first, systems = result.isel(method=0), result["system_index"].values
    for system, name in enumerate(result["system_name"].values):
        own = first.isel(instance=np.flatnonzero(systems == system))
        prefix, source, row = ("average_", first, system) if own.sizes["instance"] > 1 else ("", own, 0)
        c, error = (source[f"{prefix}heat_capacity{suffix}"].values[row] for suffix in ("", "_err"))
        yield name, own, c, error


def ln_g(result: xr.Dataset) -> Figure:
    """ln g with its error band for the first instance of each system, and the error itself.
    Dotted parts are not reliable."""
    figure = Figure()
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[2.4, 1])
    for one, label, colour in _firsts(result):
        energy, value, error, reliable = (one[k].values for k in ("energy", "ln_g", "ln_g_err", "reliable"))
        marker = "." if np.isfinite(energy).sum() < 60 else ""
        style.band(top, energy, np.where(reliable, value, np.nan), error, colour, label=label, marker=marker)
        top.plot(energy, value, ":", color=colour)
        bottom.plot(energy, np.where(reliable, error, np.nan), color=colour, linewidth=0.7)
        bottom.plot(energy, error, ":", color=colour, linewidth=0.7)
    top.set(ylabel="$\\ln g$")
    bottom.set(xlabel="Energy $E$", ylabel="Error", ylim=(0, None))
    style.legend(top)
    return figure


def heat_capacity(result: xr.Dataset) -> Figure:
    """Heat capacity per variable with its error band. Over several instances this is the disorder
    average with its sample-to-sample error. Gaps are withheld values."""
    figure = Figure()
    axes, temperature = figure.subplots(), result["temperature"].values
    systems = list(_systems(result))[: style.MOST_CURVES]
    if not style.say_if_empty(axes, [c for _, _, c, _ in systems]):
        for (name, own, c, error), colour in zip(systems, style.colours(len(systems)), strict=True):
            n, marker = own["variables"].values[0], "o" if len(temperature) < 25 else ""
            style.band(axes, temperature, c / n, error / n, colour, label=style.literal(name), marker=marker)
        axes.set(xscale="log", ylim=(0, None))
        style.log_ticks(axes.xaxis)
    axes.set(xlabel="Temperature $T$", ylabel="$C/N$")
    style.legend(axes)
    return figure


def coverage(result: xr.Dataset) -> Figure:
    """Where the walkers spent their steps, and how often they got that far from T = ∞."""
    figure = Figure()
    top, bottom = figure.subplots(2, sharex=True)
    for one, label, colour in _firsts(result):
        top.plot(one["energy"], one["visits"], color=colour, label=label, linewidth=0.7)
        bottom.plot(one["energy"], np.maximum(one["arrivals"], 0.5), color=colour)
    top.set(ylabel="Share of steps", yscale="log")
    bottom.set(xlabel="Energy $E$", ylabel="Arrivals", yscale="log")
    style.log_ticks(top.yaxis)
    style.log_ticks(bottom.yaxis)
    style.legend(top)
    return figure


def tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    def frame(names: list[str]) -> pd.DataFrame:
        return result[names].to_dataframe(result[names[0]].dims).reset_index()

    levels = frame(["energy", "ln_g", "ln_g_err", "reliable"]).dropna(subset="energy")
    averages = [f"average_{name}" for name in (*WITH_ERRORS, "reason")]
    curves = [*WITH_ERRORS, "reason"]
    return {
        "density": levels[["name", "size", "method", "energy", "ln_g", "ln_g_err", "reliable"]],
        "thermodynamics": frame(curves)[["name", "size", "method", "temperature", *curves]],
        "disorder_averages": frame(averages)[
            ["system_name", "system_size", "method", "temperature", *averages]
        ],
    }


def _peak(c: np.ndarray) -> int | None:
    """The highest point, if it has a known point on either side."""
    padded = np.concatenate([[np.nan], c, [np.nan]])
    top = int(np.nan_to_num(padded, nan=-np.inf).argmax())
    return top - 1 if top and np.isfinite(padded[top - 1 : top + 2]).all() else None


def overview(result: xr.Dataset) -> list[dict[str, str]]:
    temperature, rows = result["temperature"].values, []
    for name, own, c, error in _systems(result):
        peak, known, count = _peak(c), temperature[np.isfinite(c)], own.sizes["instance"]
        best = own["best_energy"].values
        spread = f" (mean of {count})" if count > 1 else ""
        rows.append(
            {
                "System": name,
                "Lowest energy found": number(best.mean(), 6 if spread else 10) + spread,
                "Reliable levels": f"{int(own['reliable'].sum()):,} of {int(own['ln_g'].count()):,}",
                "Largest error of ln g": number(own["ln_g_err"].where(own["reliable"]).max(), 2),
                "Peak of C": "–" if peak is None else measured(c[peak], error[peak]),
                "at T": "–" if peak is None else number(temperature[peak], 3),
                "C known down to T": number(known.min(), 3) if len(known) else "–",
                "Proposals": number(own["proposals"].sum(), 2),
            }
        )
    return rows


def findings(result: xr.Dataset) -> list[str]:
    """Of the largest system; the table has the others."""
    row = overview(result)[int(np.argmax(result["system_variables"].values))]
    peak = "no peak of the heat capacity is resolved"
    if row["at T"] != "–":
        peak = f"the heat capacity peaks near T = {row['at T']}, at C = {row['Peak of C']}"
    return [
        f"For {row['System']}, {peak}. The lowest energy found is {row['Lowest energy found']}, "
        f"and {row['Reliable levels']} levels are reliable."
    ]


def caveats(result: xr.Dataset) -> list[str]:
    notes, reasons = [], result["reason"].values
    if capped := int((result["stopped"] == "max_proposals reached").sum()):
        notes.append(
            f"{capped} of {result.sizes['instance']} instances hit max_proposals before target_error."
        )
    for reason in sorted(set(reasons.ravel()) - {""}):
        where = result["temperature"].values[(reasons == reason).any(axis=(0, 1))]
        span = f"T = {number(where.min(), 3)} to {number(where.max(), 3)}"
        notes.append(f"Thermodynamic values are withheld within {span}: {reason}.")
    return notes
