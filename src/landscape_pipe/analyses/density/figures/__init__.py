"""Figures, tables and findings of the density of states."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from landscape_pipe.analyses.density.figures import spectrum, thermal, transition
from landscape_pipe.analyses.density.figures.series import averaged
from landscape_pipe.analyses.density.thermal.coexistence import Coexistence
from landscape_pipe.analyses.density.thermal.peaks import Peak
from landscape_pipe.analyses.density.variables import MAGNETIC, OVERLAP, PEAK, THERMODYNAMICS, TRANSITION
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.contradictions import SIGMAS, Claims
from landscape_pipe.report.style import measured, number

WALKS = [
    "best_energy",
    "own_best_energy",
    "lowest_reliable_energy",
    "lowest_reliable_temperature",
    "melting_temperature",
    "sampler",
    "sampler_reason",
    "proposals",
    "stopped",
    "suggested_proposals",
    *(f"peak_{name}" for name in Peak._fields),
    *Coexistence._fields,
    *(f"ground_{name}" for name in ("energy", "entropy", "entropy_err", "reason")),
]


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    def frame(names: list[str]) -> pd.DataFrame:
        return result[names].to_dataframe(result[names[0]].dims).reset_index()

    def present(names: Iterable[str], prefix: str = "") -> list[str]:
        return [own for name in names for end in ("", "_err") if (own := prefix + name + end) in result]

    by_level = [
        "energy",
        "ln_g",
        "ln_g_err",
        "reliable",
        "bin_low",
        "bin_high",
        *present(["microcanonical_beta"]),
    ]
    levels = frame(by_level).dropna(subset="energy")
    thermal_names = [
        *THERMODYNAMICS,
        *MAGNETIC,
        "reason",
        *OVERLAP,
        "glass_susceptibility",
        "glass_binder",
        "overlap_reason",
    ]
    curves, averages = present(thermal_names), present(thermal_names, "average_")
    ends = present([*PEAK, *TRANSITION, "ground_energy", "ground_entropy", "ground_reason"], "average_")
    means = pd.DataFrame()
    if "observable" in result:
        columns = ["name", "size", "method", "temperature", "observable", "thermal_mean", "thermal_mean_err"]
        means = frame(columns[-2:])[columns]
    return {
        "observables": means,
        "walks": frame(WALKS)[["name", "size", "method", *WALKS]],
        "density": levels[["name", "size", "method", *by_level]],
        "systems": frame(ends)[["system_name", "system_size", "method", *ends]],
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
    temperature, rows, first = result["temperature"].values, [], result.isel(method=method)
    names = ("heat_capacity", "peak_heat_capacity", "peak_temperature")
    for system, (c, *peak) in enumerate(
        zip(*(averaged(result, own, method, None) for own in names), strict=True)
    ):
        own = first.isel(instance=np.flatnonzero(result["system_index"].values == system))
        known, count = temperature[np.isfinite(c.value)], own.sizes["instance"]
        name, (height, place) = (
            result["system_name"].values[system],
            (measured(x.value, x.error) for x in peak),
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


def _ground_and_transition(result: xr.Dataset) -> Table:
    """Of the first method. A column that is empty throughout is left out."""
    headings = {
        "ground_energy": "Ground-state energy",
        "ground_entropy": "Ground-state entropy",
        "latent_heat": "Latent heat",
        "transition_temperature": "at T",
    }
    columns = {text: averaged(result, name, most=None) for name, text in headings.items()}
    columns = {text: own for text, own in columns.items() if np.isfinite([x.value for x in own]).any()}
    return [
        {"System": name}
        | {
            text: measured(own[k].value, own[k].error) if own[k].error > 0 else number(own[k].value, 10)
            for text, own in columns.items()
        }
        for k, name in enumerate(result["system_name"].values)
        if columns
    ]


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
    system = int(np.argmax(result["system_variables"].values))
    row = _rows(result, 0)[system]
    subject = row["System"] + f" with {result['method'].values[0]}" * (result.sizes["method"] > 1)
    peak = "no peak of the heat capacity is resolved"
    if row["at T"] != "–":
        peak = f"the heat capacity peaks at T = {row['at T']}, with C = {row['Peak of C']}"
        of_system = result["system_index"].values == system
        if known_from := result["peak_highest_from"].values[of_system, 0].max():
            peak += f" (the highest from T = {number(known_from, 3)} up)"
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
    several = np.bincount(result["system_index"].values) > 1
    for name, what in (("ground", "ground state"), ("overlap", "overlap")):
        if f"average_{name}_reason" in result:
            told = result[f"average_{name}_reason"].values.reshape(len(several), -1)[:, 0]  # the coldest
            wanted = np.array([why.startswith("withheld") for why in told]) & (several | (name == "overlap"))
            notes += [f"The {what}, as a disorder average, is {why}." for why in told[wanted]]
    return notes


def _claims(one: xr.Dataset) -> Claims:
    """Of all methods, the boldest."""
    most_ln_z = np.fmin.reduce((one["ln_z"] + SIGMAS * one["ln_z_err"]).values)
    exact = (one["reliable"] & one["normalised"] & (one["bin_low"] == one["bin_high"])).values
    most_ln_g = (one["ln_g"] + SIGMAS * one["ln_g_err"]).values[exact]
    return Claims(
        float(one["best_energy"].min()),
        np.fmax.reduce(one["ground_energy"].values),
        most_ln_z=dict(zip(one["temperature"].values, most_ln_z, strict=True)),
        most_states=dict(zip(one["energy"].values[exact], most_ln_g, strict=True)),
    )


CHAPTER = Chapter(
    "Density of states",
    (
        spectrum.ln_g,
        thermal.heat_capacity,
        thermal.thermodynamics,
        spectrum.coverage,
        thermal.observables,
        transition.binder,
        transition.peak_scaling,
        spectrum.coexistence,
        transition.overlap,
        transition.glass_binder,
        spectrum.methods,
        thermal.against_exact,
    ),
    _tables,
    _findings,
    _caveats,
    (_overview, _ground_and_transition, _lowest_energies),
    _claims,
)
