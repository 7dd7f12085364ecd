"""The instances of a study from the hardest down, beside what may explain the order."""

import numpy as np
import pandas as pd
import xarray as xr

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.schema import INSTANCE

EXPLANATIONS = {
    "ground_entropy": "ground-state entropy",
    "gap": "gap",
    "ln_excited_ratio": "ln g₁/g₀",
    "latent_heat": "latent heat",
    "ln_minima": "ln of the minima",
}
"""The columns that may explain hardness, and what the report calls them."""
TIME_TO_SOLUTION = "time_to_solution_"
"""With the name of an optimiser, the column of its time to solution."""
FEWEST_PAIRS = 5  # instances, for a rank correlation


def ranking(
    density: xr.Dataset, minima: xr.Dataset | None = None, optimization: xr.Dataset | None = None
) -> pd.DataFrame:
    """Rank instances by their `hardness`, beside what may explain it.

    Args:
        density: An opened `density.zarr` or a result of `lp.density`. Its first method is used.
        minima: A result of `lp.minima` for the same instances, to add `ln_minima`.
        optimization: A result of `lp.optimize` for the same instances, to add a column such as
            `time_to_solution_sa` for each method. Of several lengths of a run, it has the best.

    Returns:
        A row for each instance, the hardest first. One whose `hardness` is NaN is placed by its lower limit
        `hardness_low`. `ground_entropy` is ln g₀, of the ground states. `gap` is the energy from them to the
        next level or bin, and `ln_excited_ratio` is ln g₁/g₀ for that. `latent_heat` is NaN unless a
        first-order transition was seen. The index is the instance's position in the results.

    Examples:
        >>> import landscape_pipe as lp
        >>> table = lp.ranking(lp.density(lp.ensemble("lattice", size=[4, 6])))
        >>> table["name"].tolist()
        ['lattice 6', 'lattice 4']
    """
    if not isinstance(density, xr.Dataset) or "hardness" not in density or "instance" not in density.dims:
        raise LandscapeError("ranking needs a density of version 0.3 or later, with its dimension instance")
    first = density.isel(method=0, missing_dims="ignore")
    copied = [*INSTANCE, "hardness", "hardness_err", "hardness_low", "ground_energy", "ground_entropy"]
    columns = {name: first[name].values for name in copied} | _first_excited(first)
    columns["latent_heat"] = first["latent_heat"].values
    if minima is not None:
        _check_instances(minima, density, "minima", "ln_minima")
        columns["ln_minima"] = minima["ln_minima"].values
    if optimization is not None:
        _check_instances(optimization, density, "optimization", "time_to_solution")
        columns |= _times_to_solution(optimization, first["hardness_energy"].values)
    table = pd.DataFrame(columns | {"hardness_reason": first["hardness_reason"].values})
    at_least = table["hardness"].fillna(table["hardness_low"])
    table.insert(0, "rank", at_least.rank(method="min", ascending=False).astype("Int64"))
    return table.sort_values("rank", kind="stable")


def _first_excited(density: xr.Dataset) -> dict[str, np.ndarray]:
    """The gap and ln g₁/g₀, where the ground states have a level to themselves and the next is reliable."""
    unknown = np.full(density.sizes["instance"], np.nan)
    if density.sizes["level"] < 2:
        return {"gap": unknown, "ln_excited_ratio": unknown}
    excited = density.isel(level=1)
    is_known = excited["reliable"].values & np.isfinite(density["ground_entropy"].values)
    if "unsolved_energy" in density:  # a level that was seen but has no g may lie between the two
        is_known &= ~(density["unsolved_energy"] < excited["energy"]).any("unsolved").values
    return {
        "gap": np.where(is_known, excited["energy"] - density["ground_energy"], unknown),
        "ln_excited_ratio": np.where(is_known, excited["ln_g"] - density["ground_entropy"], unknown),
    }


def _times_to_solution(optimization: xr.Dataset, lowest_known: np.ndarray) -> dict[str, np.ndarray]:
    """Where no run has found the lowest energy known, a time is that to some easier target, and is NaN."""
    if "time_to_solution_by_length" in optimization:
        times = optimization["time_to_solution_by_length"].reduce(np.fmin.reduce, "length")
    else:
        times = optimization["time_to_solution"]
    found = optimization["best_energy"].min(set(optimization["best_energy"].dims) - {"instance"}).values
    has_missed = (found > lowest_known) & ~np.isclose(found, lowest_known, rtol=1e-9, atol=0)
    by_method = times.values.reshape(len(found), -1).T
    return {
        f"{TIME_TO_SOLUTION}{method}": np.where(has_missed, np.nan, values)
        for method, values in zip(np.ravel(optimization["method"]), by_method, strict=True)
    }


def _check_instances(result: object, density: xr.Dataset, argument: str, needed: str) -> None:
    if not isinstance(result, xr.Dataset) or needed not in result:
        raise LandscapeError(f"{argument} must be a result that has {needed}")
    labels = {"name", "variables", "fingerprint"} & result.variables.keys()  # format 2 has no fingerprint
    if not all(np.array_equal(result[label], density[label]) for label in labels):
        raise LandscapeError(f"{argument} must have the same instances as the density, in the same order")


def rank_correlation(table: pd.DataFrame, column: str) -> tuple[float, int]:
    """Compute Spearman's correlation of a column with the hardness.

    Ranks are taken within each system, or else all that grows with the size would seem to explain hardness.
    If each system is one instance, all are ranked together.

    Args:
        table: From `ranking`.
        column: One of its columns.

    Returns:
        The correlation, and its degrees of freedom: the instances that have both values, less their systems.
        By chance alone it scatters by one over the root of those. It is NaN if they are too few, or if the
        column is the same for all of each system.
    """
    pairs = table[["hardness", column]].dropna().astype(np.float32)  # so that rounding errors get no ranks
    systems = table["system_index"] if table["system_index"].duplicated().any() else 0 * table["system_index"]
    by_system = pairs.groupby(systems[pairs.index])
    counts = by_system.transform("count")
    ours, theirs = ((by_system.rank() - (counts + 1) / 2) / counts).to_numpy().T
    norm = np.sqrt(np.sum(ours**2) * np.sum(theirs**2))
    freedom = len(pairs) - by_system.ngroups
    return (float(ours @ theirs / norm) if freedom >= FEWEST_PAIRS - 1 and norm else np.nan), freedom
