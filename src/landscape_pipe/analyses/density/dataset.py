"""From the estimates of a study to the contents of `density.zarr`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from landscape_pipe.analyses.density.estimate.ln_g import Estimate
from landscape_pipe.analyses.density.estimate.reliability import visits_needed
from landscape_pipe.analyses.density.thermal import (
    averages,
    coexistence,
    microcanonical,
    missed_phases,
    peaks,
)
from landscape_pipe.analyses.density.variables import DENSITY
from landscape_pipe.analyses.job import Member, labels, system_labels
from landscape_pipe.core.schema import Row, stacked


def summarise(estimate: Estimate, temperatures: np.ndarray) -> Row:
    """All results of one method on one instance."""
    row, canonical = missed_phases.checked(estimate)
    density, spectrum = canonical.density, estimate.sample.spectrum
    peak, curves = (
        peaks.locate(canonical, *peaks.scan(canonical), estimate.sample.heated),
        canonical.curves(temperatures),
    )
    given = np.isin(curves["reason"], canonical.sound_reasons)
    return {
        **row,
        **curves,
        **{f"peak_{name}": value for name, value in peak._asdict().items()},
        **coexistence.locate(density, peak)._asdict(),
        **microcanonical.beta(density),
        **microcanonical.ground_state(density, estimate.independent_visits[0], spectrum.continuous),
        "lowest_reliable_energy": np.fmin.reduce(density.energy[density.reliable], initial=np.nan),
        "lowest_reliable_temperature": np.fmin.reduce(temperatures[given], initial=np.nan),
        "suggested_proposals": _suggestion(estimate),
        "bin_width": np.nan if spectrum.levels.uneven else spectrum.levels.width * spectrum.levels.binned,
        "observable": spectrum.observables,
    }


def _suggestion(estimate: Estimate) -> float:
    """A budget under which the levels already seen would be reached often enough; NaN if they are."""
    if estimate.complete():
        return np.nan
    needed = visits_needed(estimate.sample)
    rarest = estimate.independent_visits[estimate.aimed(estimate.levels)].min(initial=needed)
    return float(f"{estimate.sample.proposals * max(3, 2 * needed / max(rarest, 1)):.0e}")


def tabulated(rows: Sequence[Row], methods: int) -> dict[str, np.ndarray]:
    """Over (instance, method) and padded, from rows that go by instance, then by method."""
    tables: dict[str, np.ndarray] = {}
    for name in {name for row in rows for name in row} - {"observable", "variables"}:
        some = next(np.asarray(row[name]) for row in rows if name in row)
        arrays = [np.asarray(row.get(name, np.zeros((0,) * some.ndim, some.dtype))) for row in rows]
        table = stacked(arrays, False if name == "reliable" else np.nan)
        tables |= {name: table.reshape(-1, methods, *table.shape[1:])} if table.size else {}
    return tables


def assemble(
    parts: Sequence[list[Row]],
    overlaps: Sequence[list[Row]],
    methods: list[str],
    temperatures: np.ndarray,
    members: list[Member],
) -> xr.Dataset:
    """The rows of all `parts` go by instance, then by method. So do those of any `overlaps`."""
    own = {name: np.array(values) for name, values in labels(members).items()}
    for some in (parts, overlaps):
        own |= tabulated([row for part in some for row in part], len(methods))
    own |= {name: np.fmax.reduce(own[name], axis=1) for name in own.keys() & {"bin_width", "exact_ln_z"}}
    values: Row = {"method": methods, "temperature": temperatures, **own, **averages.over_systems(own)}
    values["fingerprint"] = [member.source.fingerprint for member in members]
    if names := parts[0][0]["observable"]:
        values["observable"] = names
    values |= system_labels(members)
    for name in own.keys() & {"overlap", "magnetisation"}:  # the same for all of a system
        values[name] = own[name][np.unique(own["system_index"], return_index=True)[1], 0]
    return DENSITY.dataset(values)
