"""Figures, tables and findings of the Pareto front."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.report import style
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.contradictions import Claims
from landscape_pipe.report.style import number


def front(result: xr.Dataset) -> Figure:
    """The states that no other found is better than in every objective; for more than two, seen along
    each pair. The broken lines stand for two weighted sums, and touch the front where those are least."""
    names, energies = list(map(style.literal, result["name"].values)), result["energy"].values
    count = len(names) - 1
    figure = Figure(figsize=np.array(style.COLUMN) * max(count / 1.6, 1))
    grid = figure.subplots(count, count, squeeze=False, sharex="col", sharey="row")
    for row, column in itertools.product(range(count), repeat=2):
        axes = grid[row, column]
        axes.set_visible(column <= row)
        for k, (method, colour) in enumerate(zip(result["method"].values, style.PALETTE, strict=False)):
            few, (x, y) = result["points"].max() < 100, energies[k].T[[column, row + 1]]
            look = {
                "marker": "ox"[k] if few or count > 1 else "",
                "markersize": 4 if few else 1,
                "linewidth": (count == 1) / (1 + k),
            }
            axes.plot(x, y, drawstyle="steps-post", color=colour, label=method, **look)
        axes.set(xlabel=names[column] * (row == count - 1), ylabel=names[row + 1] * (column == 0))
    points = energies.reshape(-1, len(names))
    spans = np.nanmax(points, axis=0) - np.nanmin(points, axis=0)
    for lean in (1 / 3, 3) if count == 1 and spans.all() else ():
        slope = lean * spans[1] / spans[0]
        grid[0, 0].axline(
            points[np.nanargmin(points @ [slope, 1])],
            slope=-slope,
            color="0.5",
            linestyle="--",
            linewidth=0.7,
            label="weighted sums" if lean < 1 else None,
        )
    style.legend(grid[0, 0])
    return figure


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    frame = result["energy"].to_dataframe().dropna().reset_index()
    return {"pareto": frame[["method", "point", "name", "energy"]]}


def _overview(result: xr.Dataset) -> Table:
    return [
        {
            "Method": one["method"].item(),
            "Points": f"{int(one['points']):,}",
            "Hypervolume": number(one["hypervolume"], 7),
            "Lowest of each objective": ", ".join(
                number(own, 8) for own in one["energy"].min("point").values
            ),
        }
        for one in (result.isel(method=k) for k in range(result.sizes["method"]))
    ]


def _findings(result: xr.Dataset) -> list[str]:
    one = result.isel(method=int(np.argmax(result["hypervolume"].values)))
    return [f"The best front found, by {one['method'].item()}, has {int(one['points']):,} points."]


def _caveats(result: xr.Dataset) -> list[str]:
    unfinished = " and ".join(result["method"].values[~result["closed"].values])
    note = (
        f"With {unfinished}, the search among the front's neighbours ran out of work or room, so it has gaps."
    )
    return ["The front is the best found, and is not proved optimal.", *[note] * bool(unfinished)]


def _claims(one: xr.Dataset) -> Claims:
    return Claims(float(one["energy"].min()))


CHAPTER = Chapter("Pareto front", (front,), _tables, _findings, _caveats, (_overview,), _claims)
