"""The tables that the report's page shows for the density."""

import numpy as np
import xarray as xr

from landscape_pipe.analyses.density.figures.series import Series, averaged
from landscape_pipe.report.chapter import Table
from landscape_pipe.report.style import measured, number

UNKNOWN = number(np.nan)
"""How a withheld value is written."""


def systems(result: xr.Dataset) -> Table:
    """Say how far each system was solved, and where its heat capacity peaks.

    Args:
        result: The contents of `density.zarr`.

    Returns:
        A row for each system, and for each method if there are several.
    """
    if result.sizes["method"] == 1:
        return rows_of_method(result, 0)
    names = result["method"].values
    return [{"Method": name} | row for k, name in enumerate(names) for row in rows_of_method(result, k)]


def rows_of_method(result: xr.Dataset, method: int) -> Table:
    """Make the rows of `systems` for one method.

    Args:
        result: The contents of `density.zarr`.
        method: The position of the method in it.

    Returns:
        A row for each system.
    """
    heat_capacities = averaged(result, "heat_capacity", method, most=None)
    peak_heights = averaged(result, "peak_heat_capacity", method, most=None)
    peak_temperatures = averaged(result, "peak_temperature", method, most=None)
    # Methods are compared by what each finds without the shared search for low states.
    best_name = "best_energy" if result.sizes["method"] == 1 else "own_best_energy"
    rows = []
    for system, name in enumerate(result["system_name"].values):
        walks = result.isel(method=method, instance=np.flatnonzero(result["system_index"].values == system))
        count = walks.sizes["instance"]
        remark = f" (mean of {count})" if count > 1 else ""
        height = measured(peak_heights[system].value, peak_heights[system].error)
        known = result["temperature"].values[np.isfinite(heat_capacities[system].value)]
        row = {
            "System": name,
            "Lowest energy found": number(walks[best_name].values.mean(), 6 if count > 1 else 10) + remark,
            "Reliable levels": f"{int(walks['reliable'].sum()):,} of {int(walks['ln_g'].count()):,}",
            "down to E": number(walks["lowest_reliable_energy"].values.mean(), 6),
            "Largest error of ln g": number(walks["ln_g_err"].where(walks["reliable"]).max(), 2),
            "Peak of C": UNKNOWN if height == UNKNOWN else height + remark,
            "at T": measured(peak_temperatures[system].value, peak_temperatures[system].error),
            "C known down to T": number(known.min(), 3) if len(known) else UNKNOWN,
            "Sampler": ", ".join(sorted(set(walks["sampler"].values))),
            "Proposals": number(walks["proposals"].sum(), 2),
        }
        rows.append(row)
    return rows


def ground_and_transition(result: xr.Dataset) -> Table:
    """List the ground states and the latent heats that the first method gives.

    Args:
        result: The contents of `density.zarr`.

    Returns:
        A row for each system. A column that is empty throughout is left out, and so is an empty table.
    """
    headings = {
        "ground_energy": "Ground-state energy",
        "ground_entropy": "Ground-state entropy",
        "latent_heat": "Latent heat",
        "transition_temperature": "at T",
    }
    columns = {}
    for name, heading in headings.items():
        column = averaged(result, name, most=None)
        if np.isfinite([series.value for series in column]).any():
            columns[heading] = column
    if not columns:
        return []
    return [
        {"System": name} | {heading: _cell(column[system]) for heading, column in columns.items()}
        for system, name in enumerate(result["system_name"].values)
    ]


def _cell(series: Series) -> str:
    """Write a value with its error, or in full if it has none."""
    return measured(series.value, series.error) if series.error > 0 else number(series.value, 10)


def lowest_energies(result: xr.Dataset) -> Table:
    """List the lowest energy that each method finds by itself, as in fig. 4.8 of Heilmann (2005).

    Args:
        result: The contents of `density.zarr`.

    Returns:
        A row for each instance, if there are several instances and several methods.
    """
    if min(result.sizes["method"], result.sizes["instance"]) < 2:
        return []
    headings = [f"Lowest energy with {method}" for method in result["method"].values]
    rows = []
    for name, energies in zip(result["name"].values, result["own_best_energy"].values, strict=True):
        cells = {heading: number(energy, 10) for heading, energy in zip(headings, energies, strict=True)}
        rows.append({"Instance": name} | cells)
    return rows
