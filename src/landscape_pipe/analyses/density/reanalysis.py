"""What can be computed later from `density.zarr` alone."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from landscape_pipe.analyses.density.dataset import tabulated
from landscape_pipe.analyses.density.estimate import stored
from landscape_pipe.analyses.density.thermal import averages
from landscape_pipe.analyses.density.thermal.thermodynamics import Canonical
from landscape_pipe.analyses.density.variables import DENSITY
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.schema import INSTANCE, Row

WALK = ("instance", "method")


def thermodynamics(density: xr.Dataset, temperatures: ArrayLike) -> xr.Dataset:
    """ln Z, U, C, S, F, the observables and their disorder averages, with errors, at any temperatures.

    `density` is an opened `density.zarr` or a result of `lp.density`, or a selection of its instances and
    methods.

    >>> import landscape_pipe as lp
    >>> ring = lp.density(lp.problem("lattice", size=8, dimensions=1, couplings="ferro"), methods="exact")
    >>> round(lp.thermodynamics(ring, 1e6)["entropy"].item(), 4)  # 8 ln 2
    5.5452
    """
    return _for_each(density, temperatures, Canonical.curves)


def energy_distribution(density: xr.Dataset, temperatures: ArrayLike) -> xr.Dataset:
    """The `probability` of each level or bin at these temperatures, with its error and its `energy`.

    >>> import landscape_pipe as lp
    >>> ring = lp.density(lp.problem("lattice", size=4, dimensions=1, couplings="ferro"), methods="exact")
    >>> lp.energy_distribution(ring, 1e9)["probability"].values.round(3).ravel()
    array([0.125, 0.75 , 0.125])
    """
    return _for_each(density, temperatures, Canonical.distributions)


def _for_each(
    density: xr.Dataset, given: ArrayLike, compute: Callable[[Canonical, np.ndarray], Row]
) -> xr.Dataset:
    try:
        temperatures = np.array(given, float).ravel()
    except (TypeError, ValueError):
        temperatures = np.zeros(0)
    if not (len(temperatures) and (temperatures > 0).all() and np.isfinite(temperatures).all()):
        raise LandscapeError("temperatures must be positive, finite numbers")
    if not isinstance(density, xr.Dataset) or set(stored.NEEDED) - density.variables.keys():
        raise LandscapeError(
            "this needs a density with its replicas; to add them to an older one, run its study again"
        )
    if ((n := density["ln_g"].notnull()).sum({"level"} & set(n.dims)) != density["levels"]).any():
        raise LandscapeError("this needs all levels of the density; select only instances and methods")

    def values(name: str) -> np.ndarray:
        """With its declared dimensions, of which a selection may have dropped some."""
        dims, variable = DENSITY.variables[name].dims.split(), density[name].variable
        return xr.Variable(variable.dims, variable.values).set_dims(dims).values

    names = tuple(values("observable")) if "observable" in density.variables else ()
    own = {name: values(name) for name in (*INSTANCE, "suggested_proposals")}
    tables = {name: values(name) for name in (*stored.NEEDED, *stored.OPTIONAL) if name in density.variables}
    tables["variables"] = np.broadcast_to(own["variables"][:, None], tables["replicas"].shape)
    rows = [
        compute(Canonical(stored.StoredDensity({k: v[walk] for k, v in tables.items()}, names)), temperatures)
        for walk in np.ndindex(tables["replicas"].shape)
    ]
    found = tabulated(rows, len(methods := values("method")))
    result: Row = {"method": methods, "temperature": temperatures, **found, **{k: own[k] for k in INSTANCE}}
    if "probability" not in found:
        result |= averages.over_systems(own | found) | ({"observable": names} if names else {})
        present = np.unique(own["system_index"])
        for name in ("system_name", "system_size", "system_variables"):
            result[name] = (labels := values(name))[
                present if len(labels) > present[-1] else slice(len(present))
            ]
    dropped = {dim: 0 for dim in WALK if dim not in density.dims}
    return DENSITY.dataset(result).isel(dropped).assign_attrs(density.attrs)
