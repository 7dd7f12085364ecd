"""Figures over the temperature."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.analyses.density.figures.series import against_temperature, averaged, firsts
from landscape_pipe.report import style


def heat_capacity(result: xr.Dataset) -> Figure:
    """Heat capacity per variable with its error band. Over several instances this is the disorder
    average with its sample-to-sample error. Gaps are withheld values."""
    figure = Figure()
    axes, series = figure.subplots(), averaged(result, "heat_capacity")
    if not style.say_if_empty(axes, [own.value for own in series]):
        against_temperature(axes, result["temperature"].values, series, per_variable=True)
        axes.set(xscale="log", ylim=(0, None))
        style.log_ticks(axes.xaxis)
    axes.set(xlabel="Temperature $T$", ylabel="$C/N$")
    style.legend(axes)
    return figure


def thermodynamics(result: xr.Dataset) -> Figure | None:
    """Mean energy, entropy and free energy per variable, with error bands, up to three times the temperature
    at which C peaks. Over several instances these are disorder averages."""
    temperature, peak = result["temperature"].values, np.fmax.reduce(result["peak_temperature"].values, None)
    shown = ~(temperature > 3 * peak) | (len(temperature) < 25)
    names = {"mean_energy": "$U/N$", "entropy": "$S/N$", "free_energy": "$F/N$"}
    panels = {text: averaged(result.isel(temperature=shown), name) for name, text in names.items()}
    if not (panels := {k: v for k, v in panels.items() if np.isfinite([own.value for own in v]).any()}):
        return None
    figure = Figure(figsize=(style.COLUMN[0], 1.2 + 1.2 * len(panels)))
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (text, series) in zip(column, panels.items(), strict=True):
        against_temperature(axes, temperature[shown], series, per_variable=True)
        axes.set(ylabel=text)
    column[-1].set(xlabel="Temperature $T$")
    style.legend(column[0])
    return figure


def observables(result: xr.Dataset) -> Figure | None:
    """Thermal means of quantities other than the energy, for the first instance of each system."""
    if "observable" not in result or not any(
        one["thermal_mean"].notnull().any() for one, _, _ in firsts(result)
    ):
        return None
    magnetic = "binder_cumulant" in result
    panels = [
        ("thermal_mean", k, style.literal(name)) for k, name in enumerate(result["observable"].values[:3])
    ]
    if magnetic:
        panels = [
            ("thermal_mean", 0, "$|m|$"),
            ("susceptibility", 0, "$\\chi$"),
            ("binder_cumulant", 0, "Binder"),
        ]
    figure = Figure()
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (name, k, text) in zip(column, panels, strict=True):
        for one, label, colour in firsts(result):
            value, error = (one.isel(observable=k)[name + suffix].values for suffix in ("", "_err"))
            style.band(axes, one["temperature"].values, value, error, colour, label=label)
        axes.set(ylabel=text)
    column[-1].set(xlabel="Temperature $T$", xscale="log")
    style.log_ticks(column[-1].xaxis)
    style.legend(column[0])
    return figure


def against_exact(result: xr.Dataset) -> Figure | None:
    """The relative deviation of ln Z from the exact Kac-Ward value, with its error band."""
    if "exact_ln_z" not in result:
        return None
    figure, count = Figure(), min(result.sizes["instance"], style.MOST_CURVES)
    axes = figure.subplots()
    for k, colour in enumerate(style.colours(count)):
        one = result.isel(instance=k, method=0)
        deviation, error = (
            x.values / one["exact_ln_z"].values for x in (one["ln_z"] - one["exact_ln_z"], one["ln_z_err"])
        )
        style.band(
            axes, one["temperature"].values, deviation, error, colour, label=style.literal(one["name"].item())
        )
    axes.axhline(0, color="0.7", linewidth=0.6)
    axes.set(xlabel="Temperature $T$", ylabel="$\\ln Z / \\ln Z_\\mathrm{exact} - 1$")
    style.legend(axes)
    return figure
