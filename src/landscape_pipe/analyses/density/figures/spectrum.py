"""Figures over the energy."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from landscape_pipe.analyses.density.figures.series import firsts
from landscape_pipe.analyses.density.reanalysis import energy_distribution
from landscape_pipe.report import style
from landscape_pipe.report.style import number


def _spread_out(axes: Axes, result: xr.Dataset) -> None:
    """With uneven bins, make the axis of energy logarithmic in the height above the lowest level."""
    ones = [one for one, _, _ in firsts(result)]
    if len(ones) > 1 or not np.isnan(ones[0]["bin_width"]):
        return
    energy = ones[0]["energy"].dropna("level").values
    lowest, unit = energy[0], 10 * float((ones[0]["bin_high"] - ones[0]["bin_low"])[:2].min())
    scale = (lambda e: np.arcsinh((e - lowest) / unit), lambda x: lowest + unit * np.sinh(x))
    axes.set_xscale("function", functions=scale)
    ticks = scale[1](np.linspace(0, scale[0](energy[-1]), 4))
    digits = (2 + np.log10(np.abs(ticks) / (ticks - lowest + unit) + 1)).astype(int)
    axes.set_xticks(ticks, [number(*own) for own in zip(ticks, digits, strict=True)])
    axes.set_xlim(*scale[1](np.array([-0.03, 1.03]) * max(scale[0](energy[-1]), 1)))


def ln_g(result: xr.Dataset) -> Figure:
    """ln g with its error band for the first instance of each system, and the error itself.
    Dotted parts are not reliable."""
    figure = Figure()
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[2.4, 1])
    for one, label, colour in firsts(result):
        energy, value, error, reliable = (one[k].values for k in ("energy", "ln_g", "ln_g_err", "reliable"))
        marker = "." if np.isfinite(energy).sum() < 60 else ""
        style.band(top, energy, np.where(reliable, value, np.nan), error, colour, label=label, marker=marker)
        top.plot(energy, value, ":", color=colour)
        bottom.plot(energy, np.where(reliable, error, np.nan), color=colour, linewidth=0.7)
        bottom.plot(energy, error, ":", color=colour, linewidth=0.7)
    top.set(ylabel="$\\ln g$")
    _spread_out(bottom, result)
    bottom.set(xlabel="Energy $E$", ylabel="Error", ylim=(0, None))
    style.legend(top)
    return figure


def coverage(result: xr.Dataset) -> Figure:
    """Where the walkers spent their steps, and how often they got that far from T = ∞ independently."""
    figure = Figure()
    top, bottom = figure.subplots(2, sharex=True)
    for one, label, colour in firsts(result):
        top.plot(one["energy"], one["visits"], color=colour, label=label, linewidth=0.7)
        bottom.plot(one["energy"], np.maximum(one["arrivals"], 0.5), color=colour)
    top.set(ylabel="Share of steps", yscale="log")
    bottom.set(xlabel="Energy $E$", ylabel="Arrivals", yscale="log")
    _spread_out(bottom, result)
    style.log_ticks(top.yaxis)
    style.log_ticks(bottom.yaxis)
    style.legend(top)
    return figure


def methods(result: xr.Dataset) -> Figure | None:
    """How far each method's ln g lies from that of the reference, on the first instance, and its error.
    The reference is the enumeration if there is one, else the first method. Only reliable levels show."""
    names = list(result["method"].values)
    if len(names) < 2 or not result["reliable"][0].any():
        return None
    figure, first = Figure(figsize=(style.COLUMN[0], 4.4)), result.isel(instance=0)
    top, bottom = figure.subplots(2, sharex=True)
    reference = first.sel({"method": "exact" if "exact" in names else names[0]}).dropna(
        "level", subset=["energy"]
    )
    for name, colour in zip(names, style.colours(len(names)), strict=True):
        one = first.sel({"method": name})
        energy, value, error = (one[k].where(one["reliable"]).values for k in ("energy", "ln_g", "ln_g_err"))
        nearest = np.interp(np.nan_to_num(energy), reference["energy"], np.arange(reference.sizes["level"]))
        top.plot(
            energy,
            value - reference["ln_g"].values[np.rint(nearest).astype(int)],
            color=colour,
            label=name,
            lw=0.8,
        )
        bottom.plot(energy, error, color=colour, lw=0.8)
    top.set(ylabel=f"$\\ln g$ minus {reference['method'].item()}")
    bottom.set(xlabel="Energy $E$", ylabel="Error", ylim=(0, None))
    style.legend(top)
    return figure


def coexistence(result: xr.Dataset) -> Figure | None:
    """The distribution of the energy where its two peaks are equally high, and the microcanonical β(E)
    with its back-bending, for the first instance of each system that has a latent heat."""
    if not (ones := [own for own in firsts(result) if own[0]["latent_heat"].notnull()]):
        return None
    figure = Figure(figsize=(style.COLUMN[0], 4.2))
    top, bottom = figure.subplots(2, sharex=True)
    for one, label, colour in ones:
        temperature, n = one["transition_temperature"].item(), one["variables"].item()
        own = energy_distribution(one, temperature).squeeze()
        p, error, energy = (own[name].values for name in ("probability", "probability_err", "energy"))
        shown, widths = np.flatnonzero(p > 0.01 * np.nanmax(p)), np.gradient(energy) / n
        shown = np.arange(shown[0], shown[-1] + 1)
        style.band(top, energy[shown] / n, (p / widths)[shown], (error / widths)[shown], colour, label)
        # Over a twentieth of the range, since one level's slope is mostly noise and parity.
        span, beta = max(len(shown) // 40 * 2, 2), one["microcanonical_beta"].values[shown]
        smooth = (np.convolve(x, np.ones(span) / span, "valid") for x in (energy[shown] / n, beta))
        bottom.plot(*smooth, color=colour)
    middle = 1 / ones[-1][0]["transition_temperature"].item()
    top.set(ylabel="$P(E/N)$", ylim=(0, None))
    bottom.set(
        xlabel="$E/N$", ylabel="$\\beta(E)$", ylim=np.clip(bottom.get_ylim(), 0.93 * middle, 1.07 * middle)
    )
    style.legend(top)
    return figure
