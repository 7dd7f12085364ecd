"""From the estimates of a study to the contents of `density.zarr`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from landscape_pipe.analyses.density import observables, peaks
from landscape_pipe.analyses.density.estimate import Estimate
from landscape_pipe.analyses.density.quadrature import bin_shape
from landscape_pipe.analyses.density.reliability import arrivals_needed
from landscape_pipe.analyses.density.thermodynamics import QUANTITIES, Canonical
from landscape_pipe.analyses.density.variables import DENSITY, WALK
from landscape_pipe.analyses.statistics import standard_error
from landscape_pipe.analyses.work import Member, labels
from landscape_pipe.schema import Row, stacked

ONE_INSTANCE = "one instance gives no sample-to-sample error"
INCOMPLETE = "withheld for at least one instance"


def summarise(estimate: Estimate, temperatures: np.ndarray) -> Row:
    """All results of one method on one instance."""
    sample, levels, names = (
        estimate.sample,
        estimate.sample.spectrum.levels,
        estimate.sample.spectrum.observables,
    )
    within = bin_shape(estimate.table("moments")[0])[0]
    energy = levels.centres(estimate.levels) + levels.binned * levels.widths(estimate.levels) * within
    low, high = levels.bounds(estimate.levels) if levels.binned else (energy, energy)
    canonical = Canonical(estimate)
    values, errors, reasons = map(np.array, zip(*map(canonical.at, temperatures), strict=True))
    peak = peaks.locate(canonical, *peaks.scan(canonical))
    row: Row = {
        "energy": energy,
        "bin_low": low,
        "bin_high": high,
        **{f"peak_{name}": value for name, value in peak._asdict().items()},
        **{name: getattr(estimate, name) for name in ("ln_g", "ln_g_err", "reliable", "visits", "arrivals")},
        **{name: getattr(sample, name) for name in WALK},
        "lowest_reliable_energy": energy[estimate.reliable].min(initial=np.inf),
        "lowest_reliable_temperature": temperatures[reasons == ""].min(initial=np.inf),
        "suggested_proposals": _suggestion(estimate),
        "bin_width": np.nan if levels.uneven else levels.width * levels.binned,
        "reason": np.array(reasons, object),
    }
    for name in ("lowest_reliable_energy", "lowest_reliable_temperature"):
        row[name] = np.where(np.isfinite(row[name]), row[name], np.nan)
    columns: dict[str, int | slice] = {name: k for k, name in enumerate(QUANTITIES)}
    if names:
        columns["thermal_mean"] = slice(len(QUANTITIES), len(QUANTITIES) + len(names))
        whole, without = estimate.table("observed")
        means, replicas = (observables.by_level(estimate.levels, table)[1] for table in (whole, without))
        seen = np.where(whole[:, :1] > 0, 1, np.nan)
        row |= {"level_mean": seen * means, "level_mean_err": seen * estimate.error(means, replicas)}
    if names == observables.MAGNETISATION:
        columns |= {"susceptibility": -2, "binder_cumulant": -1}
    for name, column in columns.items():
        row |= {name: values[:, column], f"{name}_err": errors[:, column]}
    return row | {"observable": names}


def _suggestion(estimate: Estimate) -> float:
    """A budget under which the levels already seen would be reached often enough; NaN if they are."""
    if estimate.complete():
        return np.nan
    needed = arrivals_needed(estimate.sample)
    rarest = estimate.arrivals[estimate.aimed(estimate.levels)].min(initial=needed)
    return float(f"{estimate.sample.proposals * max(3, 2 * needed / max(rarest, 1)):.0e}")


def assemble(
    parts: Sequence[list[Row]], methods: list[str], temperatures: np.ndarray, members: list[Member]
) -> xr.Dataset:
    """The rows of all `parts` go by instance, then by method."""
    rows, own = [row for part in parts for row in part], {}
    for name in rows[0].keys() - {"observable"}:
        arrays = [np.asarray(row[name]) for row in rows]
        by_level = "level" in DENSITY.variables[name].dims
        table = stacked(arrays, False if name == "reliable" else np.nan, 0) if by_level else np.array(arrays)
        own[name] = table.reshape(-1, len(methods), *table.shape[1:])
    own |= {name: np.fmax.reduce(own[name], axis=1) for name in own.keys() & {"bin_width", "exact_ln_z"}}
    own["fingerprint"] = np.array([member.source.fingerprint for member in members])
    values: Row = {"method": methods, "temperature": temperatures, **own, **labels(members)}
    if rows[0]["observable"]:
        values["observable"] = rows[0]["observable"]
    indices = np.array([member.system_index for member in members])
    systems = [np.flatnonzero(indices == system) for system in range(indices.max() + 1)]
    for name, label in (("name", "system_name"), ("size", "size"), ("variables", "variables")):
        values[f"system_{name}"] = [getattr(members[system[0]], label) for system in systems]
    for name in [name for name in own if f"average_{name}_err" in DENSITY.variables]:
        values[f"average_{name}"] = [own[name][system].mean(axis=0) for system in systems]
        values[f"average_{name}_err"] = [standard_error(own[name][system]) for system in systems]
    values["average_reason"] = [
        np.where((own["reason"][s] != "").any(axis=0), INCOMPLETE, "" if len(s) > 1 else ONE_INSTANCE)
        for s in systems
    ]
    return DENSITY.dataset(values)
