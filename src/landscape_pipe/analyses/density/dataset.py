"""From the estimates of a study to the contents of `density.zarr`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from landscape_pipe.analyses import hardness
from landscape_pipe.analyses.density.estimate.joined import Joined
from landscape_pipe.analyses.density.estimate.ln_g import Estimate
from landscape_pipe.analyses.density.estimate.reliability import visits_needed
from landscape_pipe.analyses.density.estimate.sample import bin_width
from landscape_pipe.analyses.density.options import DensityOptions
from landscape_pipe.analyses.density.scaling.study import scaling
from landscape_pipe.analyses.density.thermal import (
    averages,
    coexistence,
    microcanonical,
    missed_phases,
    peaks,
)
from landscape_pipe.analyses.density.thermal.thermodynamics import SOUND_REASONS
from landscape_pipe.analyses.density.variables import DENSITY, LATTICE
from landscape_pipe.analyses.job import Member, fingerprints, labels, system_labels
from landscape_pipe.core.schema import Row, stacked

LEAST_INCREASE = 3  # the factor by which a suggested budget at least exceeds the last
VISITS_MARGIN = 2  # it aims at so many times the visits that a level needs


def summarise(estimate: Estimate, temperatures: np.ndarray) -> Row:
    """Compute all results of one method on one instance.

    Args:
        estimate: Its ln g.
        temperatures: Those of the study.

    Returns:
        Its variables of `density.zarr`, without the axes of instance and method.
    """
    sample = estimate.sample
    row, canonical = missed_phases.checked(estimate)
    density = canonical.density
    curves = canonical.curves(temperatures)
    given = np.isin(curves["reason"], SOUND_REASONS)
    peak = peaks.locate(canonical, peaks.scan(canonical), sample.heated)
    ground = microcanonical.ground_state(density, estimate.independent_visits[0], sample.spectrum.continuous)
    return {
        **row,
        **curves,
        **{f"peak_{name}": value for name, value in peak._asdict().items()},
        **coexistence.locate(density, peak, has_two_phases=isinstance(estimate, Joined))._asdict(),
        **microcanonical.beta(density),
        **{f"ground_{name}": value for name, value in ground._asdict().items()},
        "lowest_reliable_energy": np.fmin.reduce(density.energy[density.reliable], initial=np.nan),
        "lowest_reliable_temperature": np.fmin.reduce(temperatures[given], initial=np.nan),
        "suggested_proposals": _suggested_proposals(estimate),
        "bin_width": bin_width(sample.spectrum.levels),
        "observable": sample.spectrum.observables,
        **({"order": density.record.order} if density.observables else {}),
    }


def _suggested_proposals(estimate: Estimate) -> float:
    """A budget under which the levels already seen would be reached often enough; NaN if they are."""
    if estimate.complete():
        return np.nan
    needed = visits_needed(estimate.sample)
    fewest = estimate.independent_visits[estimate.aimed(estimate.levels)].min(initial=needed)
    increase = max(LEAST_INCREASE, VISITS_MARGIN * needed / max(fewest, 1))
    return float(f"{estimate.sample.proposals * increase:.0e}")  # rounded to one digit


def tabulated(rows: Sequence[Row], methods: int) -> dict[str, np.ndarray]:
    """Stack rows into arrays over (instance, method), padded to a common shape.

    Args:
        rows: They go by instance, then by method. A row may lack variables that others have.
        methods: The number of methods.

    Returns:
        The variables that have any values, but for the coordinates `observable` and `variables`.
    """
    tables = {}
    for name in {name for row in rows for name in row} - {"observable", "variables"}:
        example = next(np.asarray(row[name]) for row in rows if name in row)
        empty = np.zeros((0,) * example.ndim, example.dtype)
        padding = False if name == "reliable" else np.nan
        table = stacked([np.asarray(row.get(name, empty)) for row in rows], padding)
        if table.size:
            tables[name] = table.reshape(-1, methods, *table.shape[1:])
    return tables


def assemble(
    parts: Sequence[list[Row]],
    overlaps: Sequence[list[Row]],
    options: DensityOptions,
    temperatures: np.ndarray,
    members: list[Member],
) -> xr.Dataset:
    """Put the results of a study together, and add their disorder averages.

    Args:
        parts: Lists of rows from `summarise`. End to end, they go by instance, then by method.
        overlaps: The rows of the overlap in the same order, if it was asked for.
        options: The study's.
        temperatures: Those of the study.
        members: Its instances.

    Returns:
        The contents of `density.zarr`.
    """
    methods = options.methods
    rows = [row for part in parts for row in part]
    variables = {name: np.array(values) for name, values in labels(members).items()}
    variables |= tabulated(rows, len(methods))
    variables |= tabulated([row for part in overlaps for row in part], len(methods))
    for name in variables.keys() & {"bin_width", "exact_ln_z", *LATTICE}:  # these have no axis of methods
        variables[name] = np.fmax.reduce(variables[name], axis=1)
    for name in variables.keys() & {"record", "order"}:
        variables[name] = variables[name][:, 0]
    if options.wave_vectors:
        variables["wave_vector"] = np.array(options.wave_vectors)
    if "overlap" in variables:
        variables |= averages.in_shared_bins(variables)

    values: Row = {
        "method": methods,
        "temperature": temperatures,
        **fingerprints(members),
        **variables,
        **averages.over_systems(variables),
        **hardness.medians(variables),
        **system_labels(members),
        **scaling(rows, members),
    }
    if observables := rows[0]["observable"]:
        values["observable"] = observables
    return DENSITY.dataset(values)
