"""Figures that locate a transition: sizes side by side, and order parameters. Each docstring is a caption."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.analyses.density.figures.series import against_temperature, averaged
from landscape_pipe.report import style

ORDERED = 0.66  # a Binder cumulant above this shows order, whose limit is 2/3
LAST_PART = 0.2  # of the cumulant's fall from there to its lowest value, which is not shown
MARGIN = 2  # temperatures that are shown on either side of the fall


def binder(result: xr.Dataset) -> Figure | None:
    """The Binder cumulant of the magnetisation, where the largest system orders. Curves of different
    sizes cross at a continuous transition."""
    curves = averaged(result, "binder_cumulant")
    if len(curves) < 2:
        return None
    largest = max(curves, key=lambda curve: curve.variables).value
    if not np.fmax.reduce(largest) > ORDERED:
        return None
    lowest = np.fmin.reduce(largest)
    falling = np.flatnonzero((largest < ORDERED) & (largest > lowest + LAST_PART * (ORDERED - lowest)))
    if len(falling):
        result = result.isel(temperature=slice(max(falling[0] - MARGIN, 0), falling[-1] + MARGIN + 1))
    return _crossing(result, "binder_cumulant", "$1 - \\langle m^4\\rangle / 3\\langle m^2\\rangle^2$")


def glass_binder(result: xr.Dataset) -> Figure | None:
    """The Binder ratio of the overlap, with sample-to-sample errors. Curves of different sizes cross at a
    glass transition."""
    if not np.isfinite([curve.error for curve in averaged(result, "glass_binder")]).any():
        return None
    return _crossing(result, "glass_binder", "$(3 - [\\langle q^4\\rangle] / [\\langle q^2\\rangle]^2) / 2$")


def _crossing(result: xr.Dataset, name: str, label: str) -> Figure:
    """Draw a dimensionless ratio of all systems against the temperature."""
    figure = Figure()
    axes = figure.subplots()
    against_temperature(axes, result["temperature"].values, averaged(result, name), per_variable=False)
    axes.set(xlabel="Temperature $T$", ylabel=label)
    style.legend(axes)
    return figure


def peak_scaling(result: xr.Dataset) -> Figure | None:
    """The peak of the heat capacity, and any latent heat, against the size."""
    labels = {
        "peak_temperature": "$T_\\mathrm{peak}$",
        "peak_heat_capacity": "$C_\\mathrm{peak}/N$",
        "latent_heat": "Latent heat / $N$",
    }
    panels = {}
    for name in labels:
        points = [point for point in averaged(result, name, most=None) if np.isfinite(point.value)]
        if len({point.size for point in points}) > 1:
            panels[name] = points
    if not panels:
        return None
    figure = Figure(figsize=(style.COLUMN[0], 0.9 + 1.3 * len(panels)))
    column = figure.subplots(len(panels), sharex=True, squeeze=False).ravel()
    for axes, (name, points) in zip(column, panels.items(), strict=True):
        divisors = np.array([1 if name == "peak_temperature" else point.variables for point in points])
        values = np.array([point.value for point in points]) / divisors
        errors = np.array([point.error for point in points]) / divisors
        sizes = [float(point.size) for point in points]
        axes.errorbar(sizes, values, errors, fmt="o", color=style.PALETTE[0], capsize=2)
        axes.set(ylabel=labels[name])
    column[-1].set(xlabel="Size")
    return figure


def overlap(result: xr.Dataset) -> Figure | None:
    """The distributions of the overlap and of the magnetisation, at the lowest temperature at which all
    systems have them. Over several instances these are disorder averages."""
    if "overlap" not in result:
        return None
    known = result["average_overlap_squared"].isel(method=0).notnull().all("system").values
    if not known.any():
        return None
    coldest = result.isel(temperature=known.argmax())
    figure = Figure(figsize=(style.COLUMN[0], 4.2))
    top, bottom = figure.subplots(2)
    for axes, name, symbol in ((top, "overlap", "q"), (bottom, "magnetisation", "m")):
        for x, curve in zip(result[name].values, averaged(coldest, f"{name}_distribution"), strict=False):
            width = np.nanmedian(np.diff(x))
            style.band(axes, x, curve.value / width, curve.error / width, curve.colour, curve.label)
        axes.set(xlabel=f"${symbol}$", ylabel=f"$P({symbol})$", xlim=(-1, 1), ylim=(0, None))
    top.set_title(f"$T$ = {style.number(coldest['temperature'], 3)}", fontsize="medium")
    style.legend(top)
    return figure
