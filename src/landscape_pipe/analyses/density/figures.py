"""Figures, tables and findings of the density of states."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from landscape_pipe.analyses.density.peaks import Peak
from landscape_pipe.analyses.density.variables import MAGNETIC, THERMODYNAMICS
from landscape_pipe.report import style
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.style import measured, number

WALKS = [
    "best_energy",
    "own_best_energy",
    "lowest_reliable_energy",
    "lowest_reliable_temperature",
    "sampler",
    "sampler_reason",
    "proposals",
    "stopped",
    "suggested_proposals",
    *(f"peak_{name}" for name in Peak._fields),
]


def _firsts(result: xr.Dataset) -> Iterator[tuple[xr.Dataset, str, ColorType]]:
    """The first instance of each system, with its label and colour."""
    firsts = np.unique(result["system_index"], return_index=True)[1][: style.MOST_CURVES]
    for first, colour in zip(firsts, style.colours(len(firsts)), strict=True):
        one = result.isel(instance=first, method=0)
        yield one, style.literal(one["name"].item()), colour


def _systems(result: xr.Dataset, method: int = 0) -> Iterator[tuple[str, xr.Dataset, np.ndarray, np.ndarray]]:
    """Name, instances, and C with its error: the disorder average if there is more than one."""
    first, systems = result.isel(method=method), result["system_index"].values
    for system, name in enumerate(result["system_name"].values):
        own = first.isel(instance=np.flatnonzero(systems == system))
        prefix, source, row = ("average_", first, system) if own.sizes["instance"] > 1 else ("", own, 0)
        c, error = (source[f"{prefix}heat_capacity{suffix}"].values[row] for suffix in ("", "_err"))
        yield name, own, c, error


def _spread_out(axes: Axes, result: xr.Dataset) -> None:
    """With uneven bins, make the axis of energy logarithmic in the height above the lowest level."""
    ones = [one for one, _, _ in _firsts(result)]
    if len(ones) > 1 or not np.isnan(ones[0]["bin_width"]):
        return
    energy = ones[0]["energy"].dropna("level").values
    lowest, unit = energy[0], 10 * float((ones[0]["bin_high"] - ones[0]["bin_low"])[0])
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
    for one, label, colour in _firsts(result):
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


def heat_capacity(result: xr.Dataset) -> Figure:
    """Heat capacity per variable with its error band. Over several instances this is the disorder
    average with its sample-to-sample error. Gaps are withheld values."""
    figure = Figure()
    axes, temperature = figure.subplots(), result["temperature"].values
    systems = list(_systems(result))[: style.MOST_CURVES]
    if not style.say_if_empty(axes, [c for _, _, c, _ in systems]):
        for (name, own, c, error), colour in zip(systems, style.colours(len(systems)), strict=True):
            n, marker = own["variables"].values[0], "o" if len(temperature) < 25 else ""
            style.band(axes, temperature, c / n, error / n, colour, label=style.literal(name), marker=marker)
        axes.set(xscale="log", ylim=(0, None))
        style.log_ticks(axes.xaxis)
    axes.set(xlabel="Temperature $T$", ylabel="$C/N$")
    style.legend(axes)
    return figure


def coverage(result: xr.Dataset) -> Figure:
    """Where the walkers spent their steps, and how often they got that far from T = ∞ independently."""
    figure = Figure()
    top, bottom = figure.subplots(2, sharex=True)
    for one, label, colour in _firsts(result):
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


def observables(result: xr.Dataset) -> Figure | None:
    """Thermal means of quantities other than the energy, for the first instance of each system."""
    if "observable" not in result or not any(
        one["thermal_mean"].notnull().any() for one, _, _ in _firsts(result)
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
        for one, label, colour in _firsts(result):
            value, error = (one.isel(observable=k)[name + suffix].values for suffix in ("", "_err"))
            style.band(axes, one["temperature"].values, value, error, colour, label=label)
        axes.set(ylabel=text)
    column[-1].set(xlabel="Temperature $T$", xscale="log")
    style.log_ticks(column[-1].xaxis)
    style.legend(column[0])
    return figure


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    def frame(names: list[str]) -> pd.DataFrame:
        return result[names].to_dataframe(result[names[0]].dims).reset_index()

    levels = frame(["energy", "ln_g", "ln_g_err", "reliable", "bin_low", "bin_high"]).dropna(subset="energy")
    with_errors = [name + x for name in THERMODYNAMICS | MAGNETIC if name in result for x in ("", "_err")]
    averages = [f"average_{name}" for name in (*with_errors, "reason")]
    curves = [*with_errors, "reason"]
    means = pd.DataFrame()
    if "observable" in result:
        columns = ["name", "size", "method", "temperature", "observable", "thermal_mean", "thermal_mean_err"]
        means = frame(columns[-2:])[columns]
    return {
        "observables": means,
        "walks": frame(WALKS)[["name", "size", "method", *WALKS]],
        "density": levels[
            ["name", "size", "method", "energy", "ln_g", "ln_g_err", "reliable", "bin_low", "bin_high"]
        ],
        "thermodynamics": frame(curves)[["name", "size", "method", "temperature", *curves]],
        "disorder_averages": frame(averages)[
            ["system_name", "system_size", "method", "temperature", *averages]
        ],
    }


def _overview(result: xr.Dataset) -> Table:
    if result.sizes["method"] == 1:
        return _rows(result, 0)
    return [
        {"Method": name} | row for k, name in enumerate(result["method"].values) for row in _rows(result, k)
    ]


def _rows(result: xr.Dataset, method: int) -> Table:
    temperature, rows = result["temperature"].values, []
    for system, (name, own, c, _) in enumerate(_systems(result, method)):
        known, count = temperature[np.isfinite(c)], own.sizes["instance"]
        prefix, row = ("average_peak_", system) if count > 1 else ("peak_", 0)
        height, place = (
            measured(*(own[prefix + quantity + end].values[row] for end in ("", "_err")))
            for quantity in ("heat_capacity", "temperature")
        )
        best = own["best_energy" if result.sizes["method"] == 1 else "own_best_energy"].values
        spread = f" (mean of {count})" if count > 1 else ""
        rows.append(
            {
                "System": name,
                "Lowest energy found": number(best.mean(), 6 if spread else 10) + spread,
                "Reliable levels": f"{int(own['reliable'].sum()):,} of {int(own['ln_g'].count()):,}",
                "down to E": number(own["lowest_reliable_energy"].values.mean(), 6),
                "Largest error of ln g": number(own["ln_g_err"].where(own["reliable"]).max(), 2),
                "Peak of C": height + spread * (height != "–"),
                "at T": place,
                "C known down to T": number(known.min(), 3) if len(known) else "–",
                "Sampler": ", ".join(sorted(set(own["sampler"].values))),
                "Proposals": number(own["proposals"].sum(), 2),
            }
        )
    return rows


def _lowest_energies(result: xr.Dataset) -> Table:
    """What each method finds by itself on each instance, as in thesis fig. 4.8."""
    if min(result.sizes["method"], result.sizes["instance"]) < 2:
        return []
    headings = [f"Lowest energy with {method}" for method in result["method"].values]
    return [
        {"Instance": name} | {heading: number(e, 10) for heading, e in zip(headings, energies, strict=True)}
        for name, energies in zip(result["name"].values, result["own_best_energy"].values, strict=True)
    ]


def _findings(result: xr.Dataset) -> list[str]:
    """Of the largest system; the table has the others."""
    row = _rows(result, 0)[int(np.argmax(result["system_variables"].values))]
    subject = row["System"] + f" with {result['method'].values[0]}" * (result.sizes["method"] > 1)
    peak = "no peak of the heat capacity is resolved"
    if row["at T"] != "–":
        peak = f"the heat capacity peaks at T = {row['at T']}, with C = {row['Peak of C']}"
    return [
        f"For {subject}, {peak}. The lowest energy found is {row['Lowest energy found']}, "
        f"and {row['Reliable levels']} levels are reliable."
    ]


def _caveats(result: xr.Dataset) -> list[str]:
    notes, reasons = [], result["reason"].values
    if capped := int((result["stopped"] == "max_proposals reached").sum()):
        notes.append(f"{capped} of {result['stopped'].size} walks hit max_proposals before target_error.")
    for method, budget in zip(
        result["method"].values, result["suggested_proposals"].max("instance").values, strict=True
    ):
        if np.isfinite(budget):
            notes.append(
                f"Not all levels are reliable with {method}. To go further, try {budget:.0e} proposals."
            )
    if result["bin_width"].isnull().any():
        notes.append("The bins are uneven, and ln g counts the states in each; see bin_low and bin_high.")
    for reason in sorted(set(reasons.ravel()) - {""}):
        where = result["temperature"].values[(reasons == reason).any(axis=(0, 1))]
        span = f"T = {number(where.min(), 3)} to {number(where.max(), 3)}"
        notes.append(f"Thermodynamic values are withheld within {span}: {reason}.")
    return notes


CHAPTER = Chapter(
    "Density of states",
    (ln_g, heat_capacity, coverage, observables, methods, against_exact),
    _tables,
    _findings,
    _caveats,
    (_overview, _lowest_energies),
)
