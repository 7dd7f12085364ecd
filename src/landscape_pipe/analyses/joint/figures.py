"""Figures, tables and findings of the joint density. A figure's docstring is its caption in the report."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.analyses.joint.thermal import AT_A_POINT, AT_A_VALUE, AT_THE_PEAK
from landscape_pipe.report import groups, style
from landscape_pipe.report.chapter import MOST_ROWS, Chapter, Table
from landscape_pipe.report.contradictions import SIGMAS
from landscape_pipe.report.style import measured, number

SYMBOLS = {"magnetisation": "M", "occupation": "Q"}
PIXELS = 600  # at most, along each axis of the picture of ln g
WIDE_RANGE = 8  # of temperatures, from which their axis is logarithmic
PROFILES = 6  # in one figure
COEXISTENCE = 1.0  # the barrier, in units of T, from which figures and findings speak of two phases


def joint_ln_g(result: xr.Dataset) -> Figure:
    """The logarithm of the number of states for each site, by energy and by the value of the observable: for
    the largest instance. White cells hold no states, and grey ones are not reliable."""
    instance = groups.largest(result)
    figure = Figure()
    axes = figure.subplots()
    cells, size = slice(instance["cells"].item()), instance["variables"].item()
    if not style.say_if_empty(axes, instance["ln_g"].values[cells]):
        values = instance["value"].values[cells] / size
        middles = (instance["bin_low"] + instance["bin_high"]).values[cells] / (2 * size)
        edges = (_edges(values), _edges(middles, values))
        column, row = (np.searchsorted(edge, x) - 1 for edge, x in zip(edges, (values, middles), strict=True))
        ln_g, reliable = instance["ln_g"].values[cells] / size, instance["reliable"].values[cells]
        for chosen, colours in ((~reliable, {"cmap": "Greys", "vmin": -1e9, "vmax": 2e9}), (reliable, {})):
            picture = np.full((len(edges[1]) - 1, len(edges[0]) - 1), np.nan)
            np.fmax.at(picture, (row[chosen], column[chosen]), ln_g[chosen])
            mesh = axes.pcolormesh(*edges, picture, rasterized=True, **colours)  # type: ignore[arg-type]
        figure.colorbar(mesh, label=f"$\\ln g(E, {_symbol(instance)}) / N$", location="top")
    axes.set(xlabel=_value_label(instance), ylabel="Energy $E / N$")
    return figure


def phase_diagram(result: xr.Dataset) -> Figure:
    """The mean of the observable for each site, under the energy E − field · value: for the largest instance.
    Points mark the field of the highest susceptibility at each temperature. They are filled where two phases
    coexist there, with a barrier of at least T between them. White areas are withheld."""
    instance = groups.largest(result)
    figure = Figure()
    axes = figure.subplots()
    temperatures, fields = instance["temperature"].values, instance["field"].values
    mean = instance["mean_value"].values / instance["variables"].item()
    if not style.say_if_empty(axes, mean):
        mesh = axes.pcolormesh(
            fields, temperatures, mean, shading="nearest", cmap="coolwarm", rasterized=True
        )
        figure.colorbar(mesh, label=f"$\\langle {_symbol(instance)} \\rangle / N$", location="top")
        peaks, coexists = instance["peak_field"].values, _coexists(instance)
        if min(mean.shape) > 1:  # else the mesh has no area, and the points set the limits
            axes.set(xlim=fields[[0, -1]], ylim=temperatures[[0, -1]])
            if temperatures[-1] > WIDE_RANGE * temperatures[0]:
                axes.set_yscale("log")
                style.log_ticks(axes.yaxis)
        axes.plot(peaks[coexists], temperatures[coexists], "o", color="black")
        axes.plot(
            peaks[~coexists],
            temperatures[~coexists],
            "o",
            color="black",
            fillstyle="none",
            markeredgewidth=0.6,
        )
    axes.set(xlabel=f"Field $h$ in $E - h {_symbol(instance)}$", ylabel="Temperature $T$")
    return figure


def free_energy_profiles(result: xr.Dataset) -> Figure:
    """The free energy at each value of the observable, above its minimum and in units of T, with its error
    band: for the largest instance, at a few temperatures and the field of the highest susceptibility at each.
    Two minima are two phases. Gaps are withheld."""
    instance = groups.largest(result)
    figure = Figure()
    axes = figure.subplots()
    given = np.flatnonzero(instance["peak_field"].notnull())
    if not style.say_if_empty(axes, given):
        # From where the barrier is still moderate up to the single well, since colder ones would dwarf those.
        with_barrier = np.count_nonzero(_coexists(instance)[given])
        given = given[min(with_barrier // 2, max(len(given) - PROFILES, 0)) :]
        shown = given[np.unique(np.linspace(0, len(given) - 1, PROFILES).round().astype(int))]
        values = instance["fixed_value"].values
        for index, colour in zip(shown, style.colours(len(shown)), strict=True):
            one = instance.isel(temperature=index)
            temperature, field = one["temperature"].item(), one["peak_field"].item()
            profile = (one["free_energy_profile"].values - field * values) / temperature
            error = one["free_energy_profile_err"].values / temperature
            label = f"$T$ = {number(temperature, 3)}, $h$ = {number(field, 4)}"
            above = profile - np.fmin.reduce(profile)
            style.band(axes, values / instance["variables"].item(), above, error, colour, label)
        highest = np.fmax.reduce(instance["barrier"].values[shown], initial=0)
        top = min(max(1.5 * highest, 10), axes.get_ylim()[1])
        axes.set_ylim(-0.03 * top, top)
        style.legend(axes)
    symbol = _symbol(instance)
    axes.set(xlabel=_value_label(instance), ylabel=f"$(F({symbol}) - h {symbol}) / T$ above its minimum")
    return figure


def _symbol(instance: xr.Dataset) -> str:
    return SYMBOLS.get(instance["observable"].item(), "X")


def _value_label(instance: xr.Dataset) -> str:
    name = instance["observable"].item()
    return f"{name.capitalize() if name in SYMBOLS else style.literal(name)} ${_symbol(instance)} / N$"


def _edges(places: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """Those of pixels as wide as the smallest step between two places, or between two with equal `values`."""
    steps = np.diff(places)
    steps = steps[(steps > 0) & (True if values is None else np.diff(values) == 0)]
    extent = float(np.ptp(places))
    step = float(steps.min()) if len(steps) else extent / len(places) or 1.0
    count = min(round(extent / step) + 1, PIXELS)
    return np.linspace(places.min() - step / 2, places.max() + step / 2, count + 1)


def _coexists(instance: xr.Dataset) -> np.ndarray:
    return (instance["barrier"] - SIGMAS * instance["barrier_err"] > COEXISTENCE).values


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    def table(keys: list[str], quantities: tuple[str, ...], last: str) -> pd.DataFrame:
        variables = [f"{name}{ending}" for name in quantities for ending in ("", "_err")]
        frame = result[[*keys, *variables, last]].to_dataframe(result[quantities[0]].dims).reset_index()
        return frame[["name", *keys, *variables, last]].dropna(subset=keys)

    return {
        "joint_ln_g": table(["energy", "value"], ("ln_g",), "reliable"),
        "joint_thermodynamics": table(["temperature", "field"], AT_A_POINT, "reason"),
        "joint_profiles": table(["temperature", "fixed_value"], AT_A_VALUE, "profile_reason"),
        "joint_peaks": table(["temperature"], AT_THE_PEAK, "peak_reason"),
    }


def _overview(result: xr.Dataset) -> Table:
    rows = []
    for index in range(min(result.sizes["instance"], MOST_ROWS + 1)):  # one more tells the page to say so
        instance = result.isel(instance=index)
        errors = instance["ln_g_err"].values[instance["reliable"].values]
        rows.append(
            {
                "Instance": instance["name"].item(),
                "Cells": f"{instance['cells'].item():,}",
                "Reliable": f"{len(errors):,}",
                "Median error of ln g": number(np.median(errors) if len(errors) else np.nan, 2),
                "Proposals": number(instance["proposals"], 2),
                "Ended with": instance["stopped"].item(),
            }
        )
    return rows


def _findings(result: xr.Dataset) -> list[str]:
    instance = groups.largest(result)
    name, observable = instance["name"].item(), instance["observable"].item()
    coexisting = np.flatnonzero(_coexists(instance))

    def point(index: int) -> str:
        one = instance.isel(temperature=index)
        return f"{measured(one['peak_field'], one['peak_field_err'])} at T = {number(one['temperature'], 3)}"

    if len(coexisting):
        warmest = number(instance["temperature"][coexisting[-1]], 3)
        ends = " and ".join(map(point, dict.fromkeys(coexisting[[0, -1]])))
        return [
            f"In {name}, two phases of different {observable} coexist up to T = {warmest}, among the "
            f"temperatures given. Their field is {ends}."
        ]
    given = np.flatnonzero(instance["barrier"].notnull())
    if not len(given):
        return []
    return [
        f"In {name}, no two phases of different {observable} coexist at the peaks of the susceptibility. "
        f"The coldest peak is at the field {point(given[0])}."
    ]


def _caveats(result: xr.Dataset) -> list[str]:
    notes = ["A barrier shows a first-order transition only if it grows with the size."]
    with_gaps = np.flatnonzero(result["cell_reason"].values != "")
    if len(with_gaps):
        first = result.isel(instance=with_gaps[0])
        others = f" {len(with_gaps) - 1} further instances also have unreliable cells." * (len(with_gaps) > 1)
        notes.append(f"In {first['name'].item()}, {first['cell_reason'].item()}.{others}")
    reasons, counts = np.unique(result["reason"].values.tolist(), return_counts=True)
    notes += [
        f"At {count:,} of {sum(counts):,} points, {reason}."
        for reason, count in zip(reasons, counts, strict=True)
        if reason
    ]
    return notes


CHAPTER = Chapter(
    title="Joint density",
    figures=(joint_ln_g, phase_diagram, free_energy_profiles),
    tables=_tables,
    findings=_findings,
    caveats=_caveats,
    overviews=(_overview,),
)
