"""Figures, tables and findings of the Pareto front. A figure's docstring is its caption in the report."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from landscape_pipe.report import style
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.contradictions import Claims
from landscape_pipe.report.style import number

FEW_POINTS = 100  # below which each point gets a large marker
MARKERS = "ox"  # of the first and the second method
LINE_WIDTHS = (1.0, 0.5)  # so that both show where their fronts agree
SLOPES = (1 / 3, 3)  # of the weighted sums that are drawn, relative to the diagonal of the front


def front(result: xr.Dataset) -> Figure:
    """The states that no other found is better than in every objective; for more than two, seen along
    each pair. The broken lines stand for two weighted sums, and touch the front where those are least."""
    names = [style.literal(name) for name in result["name"].values]
    side = len(names) - 1  # of the triangle of panels
    figure = Figure(figsize=np.array(style.COLUMN) * max(side / 1.6, 1))
    panels = figure.subplots(side, side, squeeze=False, sharex="col", sharey="row")
    for row, column in itertools.product(range(side), repeat=2):
        axes = panels[row, column]
        axes.set_visible(column <= row)
        _draw_pair(axes, result, x_objective=column, y_objective=row + 1)
        axes.set(
            xlabel=names[column] if row == side - 1 else "",
            ylabel=names[row + 1] if column == 0 else "",
        )
    if len(names) == 2:
        _draw_weighted_sums(panels[0, 0], result["energy"].values.reshape(-1, 2))
    style.legend(panels[0, 0])
    return figure


def _draw_pair(axes: Axes, result: xr.Dataset, x_objective: int, y_objective: int) -> None:
    """Draw each method's front: as a staircase if there are only two objectives, and else as points."""
    is_staircase = result.sizes["instance"] == 2
    has_few_points = result["points"].max() < FEW_POINTS
    for k, method in enumerate(result["method"].values):
        energies = result["energy"].values[k]
        axes.plot(
            energies[:, x_objective],
            energies[:, y_objective],
            drawstyle="steps-post",
            color=style.PALETTE[k],
            label=method,
            marker=MARKERS[k] if has_few_points or not is_staircase else "",
            markersize=4 if has_few_points else 1,
            linewidth=LINE_WIDTHS[k] if is_staircase else 0,
        )


def _draw_weighted_sums(axes: Axes, points: np.ndarray) -> None:
    """Draw lines of constant slope · x + y through the points at which those sums are least."""
    x_span, y_span = np.nanmax(points, axis=0) - np.nanmin(points, axis=0)
    if not (x_span and y_span):
        return
    for relative_slope, label in zip(SLOPES, ("weighted sums", None), strict=True):
        slope = relative_slope * y_span / x_span
        best = points[np.nanargmin(points @ [slope, 1])]
        axes.axline(best, slope=-slope, color="0.5", linestyle="--", linewidth=0.7, label=label)


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    frame = result["energy"].to_dataframe().dropna().reset_index()
    return {"pareto": frame[["method", "point", "name", "energy"]]}


def _overview(result: xr.Dataset) -> Table:
    rows = []
    for k in range(result.sizes["method"]):
        method = result.isel(method=k)
        lowest = method["energy"].min("point").values
        rows.append(
            {
                "Method": method["method"].item(),
                "Points": f"{int(method['points']):,}",
                "Hypervolume": number(method["hypervolume"], 7),
                "Lowest of each objective": ", ".join(number(energy, 8) for energy in lowest),
            }
        )
    return rows


def _findings(result: xr.Dataset) -> list[str]:
    best = result.isel(method=int(np.argmax(result["hypervolume"].values)))
    return [f"The best front found, by {best['method'].item()}, has {int(best['points']):,} points."]


def _caveats(result: xr.Dataset) -> list[str]:
    notes = ["The front is the best found, and is not proved optimal."]
    unfinished = " and ".join(result["method"].values[~result["closed"].values])
    if unfinished:
        notes.append(
            f"With {unfinished}, the search among the front's neighbours ran out of work or room, "
            "so it has gaps."
        )
    return notes


def _claims(instance: xr.Dataset) -> Claims:
    return Claims(lowest_found=float(instance["energy"].min()))


CHAPTER = Chapter(
    title="Pareto front",
    figures=(front,),
    tables=_tables,
    findings=_findings,
    caveats=_caveats,
    overviews=(_overview,),
    claims=_claims,
)
