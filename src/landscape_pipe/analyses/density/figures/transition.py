"""Figures that locate a transition: sizes side by side, and the order parameter."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.analyses.density.figures.series import against_temperature, averaged
from landscape_pipe.report import style


def binder(result: xr.Dataset) -> Figure | None:
    """The Binder cumulant of the magnetisation, where the largest system orders. Curves of different
    sizes cross at a continuous transition."""
    series = averaged(result, "binder_cumulant")
    if len(series) < 2:
        return None
    largest = max(series, key=lambda own: own.variables).value
    if not np.fmax.reduce(largest) > 0.66:  # it is 2/3 for an ordered state
        return None
    low = np.fmin.reduce(largest)
    falling = np.flatnonzero((largest < 0.66) & (largest > low + 0.2 * (0.66 - low)))
    shown = slice(max(falling[0] - 2, 0), falling[-1] + 3) if len(falling) else slice(None)
    return _crossing(
        result.isel(temperature=shown),
        "binder_cumulant",
        "$1 - \\langle m^4\\rangle / 3\\langle m^2\\rangle^2$",
    )


def glass_binder(result: xr.Dataset) -> Figure | None:
    """The Binder ratio of the overlap, with sample-to-sample errors. Curves of different sizes cross at a
    glass transition."""
    if not np.isfinite([own.error for own in averaged(result, "glass_binder")]).any():
        return None
    return _crossing(result, "glass_binder", "$(3 - [\\langle q^4\\rangle] / [\\langle q^2\\rangle]^2) / 2$")


def _crossing(result: xr.Dataset, name: str, text: str) -> Figure:
    figure = Figure()
    against_temperature(
        axes := figure.subplots(), result["temperature"].values, averaged(result, name), False
    )
    axes.set(xlabel="Temperature $T$", ylabel=text)
    style.legend(axes)
    return figure


def peak_scaling(result: xr.Dataset) -> Figure | None:
    """The peak of the heat capacity, and any latent heat, against the size."""
    names = {
        "peak_temperature": "$T_\\mathrm{peak}$",
        "peak_heat_capacity": "$C_\\mathrm{peak}/N$",
        "latent_heat": "Latent heat / $N$",
    }
    panels = {
        name: [own for own in averaged(result, name, most=None) if np.isfinite(own.value)] for name in names
    }
    if not (panels := {k: v for k, v in panels.items() if len({own.size for own in v}) > 1}):
        return None
    figure = Figure(figsize=(style.COLUMN[0], 0.9 + 1.3 * len(panels)))
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (name, series) in zip(column, panels.items(), strict=True):
        sizes, n, value, error = np.array([own[2:] for own in series]).T
        n = n ** (name != "peak_temperature")
        axes.errorbar(sizes, value / n, error / n, fmt="o", color=style.PALETTE[0], capsize=2)
        axes.set(ylabel=names[name])
    column[-1].set(xlabel="Size")
    return figure


def overlap(result: xr.Dataset) -> Figure | None:
    """The distributions of the overlap and of the magnetisation, at the lowest temperature at which all
    systems have them. Over several instances these are disorder averages."""
    if (
        "overlap" not in result
        or not (known := np.isfinite(result["average_overlap_squared"].values[:, 0]).all(axis=0)).any()
    ):
        return None
    figure, cold = Figure(figsize=(style.COLUMN[0], 4.2)), result.isel(temperature=known.argmax())
    column = figure.subplots(2)
    for axes, name, symbol in zip(column, ("overlap", "magnetisation"), "qm", strict=True):
        for x, own in zip(result[name].values, averaged(cold, f"{name}_distribution"), strict=False):
            width = np.nanmedian(np.diff(x))
            style.band(axes, x, own.value / width, own.error / width, own.colour, own.label)
        axes.set(xlabel=f"${symbol}$", ylabel=f"$P({symbol})$", xlim=(-1, 1), ylim=(0, None))
    column[0].set_title(f"$T$ = {style.number(cold['temperature'], 3)}", fontsize="medium")
    style.legend(column[0])
    return figure
