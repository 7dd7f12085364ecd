"""From the summaries of all instances to the contents of `optimization.zarr`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from landscape_pipe.analyses.job import Member, fingerprints, labels, system_labels, variable_labels
from landscape_pipe.analyses.optimize import success
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.summary import OBJECTIVES
from landscape_pipe.analyses.optimize.variables import OPTIMIZATION
from landscape_pipe.core.schema import Row, stacked

# What fills up the variables whose length differs from instance to instance.
PADDING = {
    "best_state": 0,
    "best_sample": 0,
    "final_state": 0,
    "schedule": np.nan,
    "schedule_extrapolated": 0,
}


def assemble(rows: Sequence[Row], members: list[Member], options: OptimizeOptions) -> xr.Dataset:
    """Join the instances of a study. With several lengths of a run, add the scaling of the time to solution.

    Args:
        rows: From `summary.summarise`, one for each instance.
        members: Those instances.
        options: The user's.

    Returns:
        The contents of `optimization.zarr`.
    """
    values = labels(members) | fingerprints(members)
    values["method"] = rows[0]["method"]
    values["objective"] = OBJECTIVES
    values["label"] = variable_labels([np.asarray(row["label"]) for row in rows])
    for name in rows[0].keys() - {"method", "label"}:
        arrays = [np.asarray(row[name]) for row in rows]
        values[name] = stacked(arrays, PADDING[name]) if name in PADDING else np.array(arrays)

    if "success_by_length" in values:
        lengths = np.array(options.sweeps)
        values["length"] = lengths
        values |= system_labels(members)
        values |= success.scaling(
            chance=np.asarray(values["success_by_length"]),
            effort=np.asarray(values.pop("effort_by_length")),
            runs=options.runs,
            system_index=np.asarray(values["system_index"]),
            variables=np.asarray(values["variables"]),
            lengths=lengths,
        )
    return OPTIMIZATION.dataset(values)


def infeasibility(result: xr.Dataset) -> list[str]:
    """Say which runs broke hard clauses, for the log and the report.

    Args:
        result: The contents of `optimization.zarr`.

    Returns:
        A sentence for each instance that has such runs.
    """
    if "feasible" not in result:
        return []
    sentences = []
    for name, feasible in zip(result["name"].values, result["feasible"].values, strict=True):
        if not feasible.any():
            sentences.append(f"{name}: no feasible solution was found; every run breaks hard clauses.")
        elif not feasible.all():
            count = f"{np.count_nonzero(~feasible):,} of {feasible.size:,}"
            sentences.append(f"{name}: {count} runs are infeasible, since they break hard clauses.")
    return sentences
