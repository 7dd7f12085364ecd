"""Figures, tables and findings of the local minima."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.report import style, trees
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.contradictions import SIGMAS, Claims
from landscape_pipe.report.style import measured, number


def minima(result: xr.Dataset) -> Figure:
    """The number of states that no move improves, plateaus included, by energy: for the first instance of
    each system, with its error band. Gaps are withheld."""
    figure, firsts = Figure(), np.unique(result["system_index"], return_index=True)[1][: style.MOST_CURVES]
    axes = figure.subplots()
    if not style.say_if_empty(axes, result["ln_g"].values[firsts]):
        for first, colour in zip(firsts, style.colours(len(firsts)), strict=True):
            energy, value, error, name = (
                result[k].values[first] for k in ("energy", "ln_g", "ln_g_err", "name")
            )
            style.band(axes, energy, value, error, colour, style.literal(name), "." * (len(energy) < 100))
    axes.set(xlabel="Energy $E$", ylabel="$\\ln$ minima")
    style.legend(axes)
    return figure


def barrier_tree(result: xr.Dataset) -> Figure:
    """The lowest minima of the last system's first instance, joined at the energies where they connect. A
    plateau is one leaf, and only if nothing lower adjoins it. Solid forks are exact. Dashed ones are upper
    bounds, and the true barrier lies between them and the dotted lid."""
    figure, one = Figure(), result.isel(instance=int(np.argmax(result["system_index"].values)))
    axes = figure.subplots()
    if not style.say_if_empty(axes, one.get("node_energy", [])):
        one = one.dropna("node", subset=["node_energy"])
        trees.draw(axes, *(one[f"node_{name}"].values for name in ("energy", "parent", "exact")))
        if not one["barrier_exact"].all():
            axes.axhline(one["lid"].item(), color="0.5", linestyle=":", linewidth=0.8)
    axes.set(ylabel="Energy $E$", xlabel=style.literal(one["name"].item()))
    return figure


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    def frame(*names: str) -> pd.DataFrame:
        return result[list(names)].to_dataframe(result[names[0]].dims).reset_index()

    made = {
        "minima": frame(*(totals := ("ln_minima", "ln_minima_err", "proposals", "reason")))[
            ["name", "size", *totals]
        ]
    }
    for name, columns in (
        ("minima_by_energy", ["energy", "ln_g", "ln_g_err", "bin_low", "bin_high"]),
        ("barrier_tree", ["node_energy", "node_parent", "node_exact"]),
    ):
        if columns[0] in result:
            made[name] = frame(*columns).dropna(subset=columns[0])[
                ["name", *["node"] * ("tree" in name), *columns]
            ]
    return made


def _overview(result: xr.Dataset) -> Table:
    rows = []
    for one in (result.isel(instance=k) for k in range(min(result.sizes["instance"], 51))):
        row = {
            "Instance": one["name"].item(),
            "ln of the states that no move improves": measured(one["ln_minima"], one["ln_minima_err"]),
        }
        if "lid" in one:
            forks = one["node_exact"].values[
                (leaves := int(one["leaf_energy"].count())) : int(one["node_energy"].count())
            ]
            row |= {"Leaves of the tree": str(leaves), "Exact forks": f"{forks.sum()} of {len(forks)}"}
            row |= {"Lid": number(one["lid"], 6), "States below it": f"{int(one['flooded']):,}"}
        rows.append(row)
    return rows


def _findings(result: xr.Dataset) -> list[str]:
    one = result.isel(instance=int(np.argmax(result["variables"].values)))
    if one["ln_minima"].isnull():
        return []
    count = measured(one["ln_minima"], one["ln_minima_err"])
    return [f"In {one['name'].item()}, the number of states that no move improves is exp({count})."]


def _caveats(result: xr.Dataset) -> list[str]:
    notes = [
        "The counts include every state of a plateau. The tree has one leaf for each plateau with no "
        "way down."
    ]
    for name in {"reason", "tree_reason"} & result.keys():
        reasons, counts = np.unique(result[name].values.tolist(), return_counts=True)
        notes += [
            f"On {count} of {sum(counts)} instances, {why}."
            for why, count in zip(reasons, counts, strict=True)
            if why
        ]
    return sorted(notes, reverse=True)


def _claims(one: xr.Dataset) -> Claims:
    """The first leaf stands as the lowest minimum, and each minimum is a state."""
    lowest = np.fmin.reduce(one["leaf_energy"].values, initial=np.nan) if "leaf_energy" in one else np.nan
    exact = (one["reliable"] & (one["bin_low"] == one["bin_high"])).values
    fewest = (one["ln_g"] - SIGMAS * one["ln_g_err"]).values[exact]
    return Claims(lowest, lowest, fewest_states=dict(zip(one["energy"].values[exact], fewest, strict=True)))


CHAPTER = Chapter("Local minima", (minima, barrier_tree), _tables, _findings, _caveats, (_overview,), _claims)
