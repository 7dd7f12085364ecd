"""How the variables of a store are declared. Each analysis lists its own in its `variables.py`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import xarray as xr

Row: TypeAlias = dict[str, ArrayLike]
"""Values by the names of their variables."""


@dataclass(frozen=True)
class Variable:
    """Its dimensions, separated by spaces, its type, and its `long_name`."""

    dims: str
    dtype: type
    meaning: str
    coordinate: bool = False


@dataclass(frozen=True)
class Schema:
    """The name of a store, and all that it may hold."""

    store: str
    variables: dict[str, Variable]
    long: tuple[str, ...] = ()
    """Dimensions that may be too long for memory. Their variables are written piece by piece."""

    def is_long(self, name: str) -> bool:
        """Whether the variable's first dimension is one of those."""
        return self.variables[name].dims.partition(" ")[0] in self.long

    def dataset(self, values: Mapping[str, ArrayLike]) -> "xr.Dataset":
        """The values under their declared dimensions, in the declared order."""
        import xarray as xr  # Snakemake reads schemas, and starts faster without it

        arrays = {}
        for name in sorted(values, key=list(self.variables).index):
            declared = self.variables[name]
            array = np.asarray(
                values[name], {str: object, np.number: None}.get(declared.dtype, declared.dtype)
            )
            arrays[name] = (declared.dims.split(), array, {"long_name": declared.meaning})
        return xr.Dataset(arrays).set_coords([name for name in values if self.variables[name].coordinate])


def with_error(name: str, dims: str, meaning: str, error: str = "standard error") -> dict[str, Variable]:
    """A quantity and its `_err`."""
    return {name: Variable(dims, float, meaning), f"{name}_err": Variable(dims, float, f"{error} of {name}")}


def labels(dim: str) -> dict[str, Variable]:
    """The coordinates of instances or of systems."""
    return {
        "name": Variable(dim, str, f"name of the {dim}", True),
        "size": Variable(dim, int, "size as configured; for a file, the number of variables", True),
        "variables": Variable(dim, int, "number of spins, towns or nodes, N", True),
    }


INSTANCE = labels("instance") | {"system_index": Variable("instance", int, "system of the instance", True)}
TEMPERATURE = {"temperature": Variable("temperature", float, "temperature, with k_B = 1", True)}


def stacked(arrays: list[np.ndarray], fill: float | str) -> np.ndarray:
    """Arrays of unequal shapes, padded at their ends and stacked along a new first axis."""
    if len(shapes := {array.shape for array in arrays}) == 1:
        return np.array(arrays)
    table = np.full(
        (len(arrays), *np.max(list(shapes), axis=0)), fill, np.result_type(*{a.dtype for a in arrays})
    )
    for k, array in enumerate(arrays):
        table[k][tuple(map(slice, array.shape))] = array
    return table
