"""Figures over the temperature. Each docstring is a caption."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.analyses.density.figures.series import (
    FEW_TEMPERATURES,
    against_temperature,
    averaged,
    first_instances,
)
from landscape_pipe.report import style

BEYOND_PEAK = 3  # U, S and F are shown up to this multiple of the temperature at which C peaks
MOST_OBSERVABLES = 3  # in one figure


def heat_capacity(result: xr.Dataset) -> Figure:
    """Heat capacity per variable with its error band. Over several instances this is the disorder
    average with its sample-to-sample error. Gaps are withheld values."""
    figure = Figure()
    axes = figure.subplots()
    curves = averaged(result, "heat_capacity")
    if not style.say_if_empty(axes, [curve.value for curve in curves]):
        against_temperature(axes, result["temperature"].values, curves, per_variable=True)
        axes.set(xscale="log", ylim=(0, None))
        style.log_ticks(axes.xaxis)
    axes.set(xlabel="Temperature $T$", ylabel="$C/N$")
    style.legend(axes)
    return figure


def thermodynamics(result: xr.Dataset) -> Figure | None:
    """Mean energy, entropy and free energy per variable, with error bands, up to three times the temperature
    at which C peaks. Over several instances these are disorder averages."""
    hottest_peak = np.fmax.reduce(result["peak_temperature"].values, axis=None)
    if result.sizes["temperature"] >= FEW_TEMPERATURES and np.isfinite(hottest_peak):
        result = result.isel(temperature=result["temperature"].values <= BEYOND_PEAK * hottest_peak)
    panels = {}
    for name, label in {"mean_energy": "$U/N$", "entropy": "$S/N$", "free_energy": "$F/N$"}.items():
        curves = averaged(result, name)
        if np.isfinite([curve.value for curve in curves]).any():
            panels[label] = curves
    if not panels:
        return None
    figure = Figure(figsize=(style.COLUMN[0], 1.2 + 1.2 * len(panels)))
    column = figure.subplots(len(panels), sharex=True, squeeze=False).ravel()
    for axes, (label, curves) in zip(column, panels.items(), strict=True):
        against_temperature(axes, result["temperature"].values, curves, per_variable=True)
        axes.set(ylabel=label)
    column[-1].set(xlabel="Temperature $T$")
    style.legend(column[0])
    return figure


def observables(result: xr.Dataset) -> Figure | None:
    """Thermal means of quantities other than the energy, for the first instance of each system."""
    if "observable" not in result:
        return None
    examples = first_instances(result)
    if not any(example.result["thermal_mean"].notnull().any() for example in examples):
        return None
    # Each panel has a label, a variable, and the position of an observable. That of |m| is 0.
    if "binder_cumulant" in result:
        panels = [
            ("$|m|$", "thermal_mean", 0),
            ("$\\chi$", "susceptibility", 0),
            ("Binder", "binder_cumulant", 0),
        ]
    else:
        names = result["observable"].values[:MOST_OBSERVABLES]
        panels = [(style.literal(name), "thermal_mean", k) for k, name in enumerate(names)]
    figure = Figure()
    column = figure.subplots(len(panels), sharex=True, squeeze=False).ravel()
    for axes, (ylabel, name, observable) in zip(column, panels, strict=True):
        for one, label, colour in examples:
            curve = one.isel(observable=observable)
            temperature = curve["temperature"].values
            style.band(axes, temperature, curve[name].values, curve[f"{name}_err"].values, colour, label)
        axes.set(ylabel=ylabel)
    column[-1].set(xlabel="Temperature $T$", xscale="log")
    style.log_ticks(column[-1].xaxis)
    style.legend(column[0])
    return figure


def against_exact(result: xr.Dataset) -> Figure | None:
    """The relative deviation of ln Z from the exact Kac-Ward value, with its error band."""
    if "exact_ln_z" not in result:
        return None
    figure = Figure()
    axes = figure.subplots()
    for instance, colour in enumerate(style.colours(min(result.sizes["instance"], style.MOST_CURVES))):
        one = result.isel(instance=instance, method=0)
        exact = one["exact_ln_z"].values
        deviation = (one["ln_z"].values - exact) / exact
        error = one["ln_z_err"].values / exact
        style.band(
            axes, one["temperature"].values, deviation, error, colour, style.literal(one["name"].item())
        )
    axes.axhline(0, color="0.7", linewidth=0.6)
    axes.set(xlabel="Temperature $T$", ylabel="$\\ln Z / \\ln Z_\\mathrm{exact} - 1$")
    style.legend(axes)
    return figure
