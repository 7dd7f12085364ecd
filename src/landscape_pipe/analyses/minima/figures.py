"""Figures, tables and findings of the local minima. A figure's docstring is its caption in the report."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.report import ensembles, groups, style, trees
from landscape_pipe.report.chapter import MOST_ROWS, Chapter, Table
from landscape_pipe.report.contradictions import SIGMAS, Claims
from landscape_pipe.report.ensembles import Quantity
from landscape_pipe.report.style import measured, number

FEW_LEVELS = 100  # below which each level gets a marker


def minima(result: xr.Dataset) -> Figure:
    """The number of states that no move improves, plateaus included, by energy and with its error band. Gaps
    are withheld. From five instances on, the median and the central 80% are shown. Of fewer, or of
    instances that share no energies, the first is shown."""
    figure = Figure()
    axes = figure.subplots()
    variables = result["variables"].values[:, None]
    energies, values, errors = (result[name].values / variables for name in ("energy", "ln_g", "ln_g_err"))
    shown = groups.of(result)
    drawn = np.concatenate([group.rows if group.is_ensemble else group.rows[:1] for group in shown])
    if not style.say_if_empty(axes, values[drawn]):
        for group in shown:
            rows, first = group.rows, group.rows[0]
            grid, curves = ensembles.on_one_grid(energies[rows], values[rows])
            if group.is_ensemble and np.isfinite(ensembles.quantiles(curves)).any():
                ensembles.median_band(axes, grid, curves, group)
            else:
                marker = "." if np.isfinite(energies[first]).sum() < FEW_LEVELS else ""
                style.band(
                    axes, energies[first], values[first], errors[first], group.colour, group.label, marker
                )
    axes.set(xlabel="Energy $E/N$", ylabel="$\\ln(\\mathrm{minima}) \\,/\\, N$")
    style.legend(axes)
    return figure


def _quantities(result: xr.Dataset) -> list[Quantity]:
    """What is compared between instances."""
    per_variable = result["ln_minima"].values / result["variables"].values
    return [
        Quantity(
            "logarithm of the number of minima per variable",
            "$\\ln(\\mathrm{minima}) \\,/\\, N$",
            per_variable,
        )
    ]


def minima_ensemble(result: xr.Dataset) -> Figure | None:
    """How the instances differ in their number of minima. Each is a point; the bar is their median, and the
    band holds the central 80%. The furthest outlier on each side is named."""
    return ensembles.distributions(result, _quantities(result))


def barrier_tree(result: xr.Dataset) -> Figure:
    """The lowest minima of the last system's first instance, joined at the energies where they connect. A
    plateau is one leaf, and only if nothing lower adjoins it. Solid forks are exact. Dashed ones are upper
    bounds, and the true barrier lies between them and the dotted lid."""
    instance = result.isel(instance=int(np.argmax(result["system_index"].values)))
    figure = Figure()
    axes = figure.subplots()
    if not style.say_if_empty(axes, instance.get("node_energy", [])):
        tree = instance.dropna("node", subset=["node_energy"])
        trees.draw(axes, tree["node_energy"].values, tree["node_parent"].values, tree["node_exact"].values)
        if not tree["barrier_exact"].all():
            axes.axhline(tree["lid"].item(), color="0.5", linestyle=":", linewidth=0.8)
    axes.set(ylabel="Energy $E$", xlabel=style.literal(instance["name"].item()))
    return figure


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    def table(keys: list[str], variables: list[str]) -> pd.DataFrame:
        frame = result[variables].to_dataframe(result[variables[0]].dims).reset_index()
        return frame[[*keys, *variables]]

    tables = {"minima": table(["name", "size"], ["ln_minima", "ln_minima_err", "proposals", "reason"])}
    if "energy" in result:
        levels = table(["name"], ["energy", "ln_g", "ln_g_err", "bin_low", "bin_high"])
        tables["minima_by_energy"] = levels.dropna(subset="energy")
    if "node_energy" in result:
        nodes = table(["name", "node"], ["node_energy", "node_parent", "node_exact"])
        tables["barrier_tree"] = nodes.dropna(subset="node_energy")
    return tables


def _overview(result: xr.Dataset) -> Table:
    rows = []
    for index in range(min(result.sizes["instance"], MOST_ROWS + 1)):  # one more tells the page to say so
        instance = result.isel(instance=index)
        row = {
            "Instance": instance["name"].item(),
            "ln of the states that no move improves": measured(
                instance["ln_minima"], instance["ln_minima_err"]
            ),
        }
        if "lid" in instance:
            leaves = int(instance["leaf_energy"].count())
            nodes = int(instance["node_energy"].count())
            fork_is_exact = instance["node_exact"].values[leaves:nodes]
            row["Leaves of the tree"] = str(leaves)
            row["Exact forks"] = f"{fork_is_exact.sum()} of {len(fork_is_exact)}"
            row["Lid"] = number(instance["lid"], 6)
            row["States below it"] = f"{int(instance['flooded']):,}"
        rows.append(row)
    return rows


def _ensembles(result: xr.Dataset) -> Table:
    return ensembles.overview(result, _quantities(result))


def _findings(result: xr.Dataset) -> list[str]:
    sentences = []
    for group in groups.subjects(result):
        first = result.isel(instance=group.rows[0])
        if group.is_ensemble:
            sentences += ensembles.sentences(result, group, _quantities(result))
        elif first["ln_minima"].notnull():
            count = f"exp({measured(first['ln_minima'], first['ln_minima_err'])})"
            sentences.append(
                f"In {first['name'].item()}, the number of states that no move improves is {count}."
            )
    return sentences


def _caveats(result: xr.Dataset) -> list[str]:
    notes = [
        "The counts include every state of a plateau. The tree has one leaf for each plateau with no "
        "way down."
    ]
    for variable in ("reason", "tree_reason"):
        if variable in result:
            reasons, counts = np.unique(result[variable].values.tolist(), return_counts=True)
            for reason, count in zip(reasons, counts, strict=True):
                if reason:
                    notes.append(f"On {count} of {sum(counts)} instances, {reason}.")
    return sorted(notes, reverse=True)


def _claims(instance: xr.Dataset) -> Claims:
    """The lowest leaf stands as the ground state, and a level has at least as many states as minima."""
    lowest = np.nan
    if "leaf_energy" in instance:
        lowest = np.fmin.reduce(instance["leaf_energy"].values, initial=np.nan)
    is_one_level = (instance["reliable"] & (instance["bin_low"] == instance["bin_high"])).values
    energies = instance["energy"].values[is_one_level]
    fewest = (instance["ln_g"] - SIGMAS * instance["ln_g_err"]).values[is_one_level]
    return Claims(
        lowest_found=lowest, ground_energy=lowest, fewest_states=dict(zip(energies, fewest, strict=True))
    )


CHAPTER = Chapter(
    title="Local minima",
    figures=(minima, minima_ensemble, barrier_tree),
    tables=_tables,
    findings=_findings,
    caveats=_caveats,
    overviews=(_ensembles, _overview),
    claims=_claims,
)
