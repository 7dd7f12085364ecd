"""Figures, tables and findings of optimal control."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.markov.objectives import OBJECTIVES
from landscape_pipe.report import style, trees
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.contradictions import Claims
from landscape_pipe.report.style import number

MOST_PANELS, MOST_POINTS = 6, 400
COLUMNS = ["value", "first_value", "iterations", "converged"]


def _cases(result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """The first few instances and lengths under the first objective, at no more than `MOST_POINTS` steps."""
    for k, length in list(np.ndindex(result.sizes["instance"], result.sizes["length"]))[-MOST_PANELS:]:
        one = result.isel(instance=k, length=length, objective=0)
        steps = np.unique(np.linspace(0, int(one["length"]) - 1, MOST_POINTS).astype(int))
        yield (
            f"{style.literal(one['name'].item())}, {int(one['length']):g} steps",
            one.isel(step=steps).assign_coords(step=steps + 1),
        )


def optimal_schedules(result: xr.Dataset) -> Figure:
    """The optimal schedules under the first objective. A fitness threshold is a number of ranks; a
    temperature or threshold T is shown as exp(−1/T)."""
    cases = list(_cases(result))
    figure = Figure(figsize=(style.COLUMN[0], max(3.6, 1.1 * len(cases))))
    column = figure.subplots(len(cases), squeeze=False)[:, 0]
    for axes, (label, one) in zip(column, cases, strict=True):
        for kind, colour in zip(one["schedule"].values, style.PALETTE, strict=False):
            values = one["control"].sel(schedule=kind).values
            if kind != "fitness":
                values = np.exp(-1 / np.maximum(values, 1e-300))
            elif one.sizes["schedule"] > 1:
                values, kind = values / int(one["variables"]), "fitness, share of ranks"
            axes.plot(
                one["step"],
                values,
                ".-" if kind == "fitness" else ".",
                color=colour,
                label=kind,
                ms=2.5,
                lw=0.4,
            )
        axes.set_title(label, fontsize="small", pad=2)
    column[-1].set(xlabel="Step")
    figure.supylabel("Control", fontsize="medium")
    style.legend(column[0])
    return figure


def objective(result: xr.Dataset) -> Figure:
    """The first objective during the optimal schedules, and below it the distance from the ideal.
    A straight line there is an exponential approach."""
    figure, name = Figure(figsize=(style.COLUMN[0], 4.4)), str(result["objective"].values[0])
    top, bottom = figure.subplots(2, sharex=True)
    curves = [
        (label, one.sel(schedule=kind)) for label, one in _cases(result) for kind in result["schedule"].values
    ]
    for (label, one), colour in zip(curves, style.colours(len(curves)), strict=True):
        values, text = (
            one["progress"].values,
            label + f", {one['schedule'].item()}" * (result.sizes["schedule"] > 1),
        )
        ideal = {"O1": one["ground_energy"], "O5": one["ground_energy"], "O3": one["step"]}.get(name, 1)
        top.plot(one["step"], values, color=colour, label=text)
        bottom.plot(one["step"], np.maximum(np.abs(values - np.asarray(ideal)), 1e-16), color=colour)
    top.set(ylabel=name)
    bottom.set(xlabel="Step", ylabel="Distance from the ideal", yscale="log")
    style.legend(top)
    return figure


def disconnectivity(result: xr.Dataset) -> Figure:
    """The barrier tree of the last instance: its lowest minima, joined at the energies where they connect."""
    one = result.isel(instance=-1).dropna("node", subset=["node_energy"])
    figure, energy = Figure(), one["node_energy"].values
    trees.draw(axes := figure.subplots(), energy, one["node_parent"].values, np.ones(len(energy), bool))
    axes.set(ylabel="Energy $E$", xlabel=style.literal(one["name"].item()))
    return figure


def flatness(result: xr.Dataset) -> Figure | None:
    """How fast the histogram of energies becomes flat under four acceptance rules, from T = ∞."""
    if "flatness" not in result:
        return None
    figure = Figure()
    axes = figure.subplots()
    for rate, colour in zip(result["rate"].values, style.PALETTE, strict=False):
        axes.plot(
            np.maximum(result["flatness"].isel(instance=0).sel(rate=rate), 1e-15), color=colour, label=rate
        )
    axes.set(xlabel="Step", ylabel="Standard deviation of the histogram", yscale="log")
    style.legend(axes)
    return figure


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    frame = result[COLUMNS].to_dataframe(["instance", "objective", "length", "schedule"]).reset_index()
    return {"control": frame[["name", "size", "objective", "length", "schedule", *COLUMNS]]}


def _overview(result: xr.Dataset) -> Table:
    start = {"temperature": "linear cooling", "threshold": "optimal temperatures", "fitness": "best τ-EO"}
    return [
        {
            "Instance": row["name"],
            "Objective": row["objective"],
            "Steps": f"{row['length']:,}",
            "Schedule": row["schedule"],
            "Optimal value": number(row["value"], 6),
            "Compared with": start[row["schedule"]],
            "whose value is": number(row["first_value"], 6),
        }
        for row in _tables(result)["control"].to_dict("records")
    ]


def _findings(result: xr.Dataset) -> list[str]:
    one = result.isel(instance=-1, objective=0, length=-1)
    values = " and ".join(
        f"{number(one['value'][k], 6)} with optimal {kind} control"
        for k, kind in enumerate(one["schedule"].values)
    )
    tree = "the barrier tree of " * (json.loads(result.attrs["config"])["control"]["model"] != "states")
    where, meaning = tree + one["name"].item(), OBJECTIVES[one["objective"].item()]
    return [f"In {int(one['length']):,} steps on {where}, the {meaning} is {values}."]


def _caveats(result: xr.Dataset) -> list[str]:
    count = int((~result["converged"]).sum())
    return [f"{count} schedules were still improving at the last iteration. Their values are exact."] * bool(
        count
    )


def _claims(one: xr.Dataset) -> Claims:
    return Claims(float(one["ground_energy"]), float(one["ground_energy"]))


CHAPTER = Chapter(
    "Optimal control",
    (optimal_schedules, objective, disconnectivity, flatness),
    _tables,
    _findings,
    _caveats,
    (_overview,),
    _claims,
)
