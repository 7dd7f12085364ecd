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
    """The declaration of one variable of a store."""

    dims: str
    """The names of its dimensions, separated by spaces."""
    dtype: type
    """The type of its entries. With `np.number`, the values keep the type that they have."""
    meaning: str
    """What it holds, in words. This becomes its attribute `long_name`."""
    coordinate: bool = False
    """Whether it is a coordinate, and so labels other variables."""

    def array(self, values: ArrayLike) -> np.ndarray:
        """Convert values to the declared type.

        Args:
            values: The entries of this variable.

        Returns:
            The array to store. Texts are Python objects, so that they may have any length.
        """
        if self.dtype is np.number:
            return np.asarray(values)
        return np.asarray(values, object if self.dtype is str else self.dtype)


@dataclass(frozen=True)
class Schema:
    """The declaration of a store."""

    store: str
    """The name of its folder, such as "density.zarr"."""
    variables: dict[str, Variable]
    """All that it may hold, by name."""
    long: tuple[str, ...] = ()
    """Dimensions that may be too long for memory. Their variables are written piece by piece."""

    def is_long(self, name: str) -> bool:
        """Tell whether a variable is written piece by piece.

        Args:
            name: The name of the variable.

        Returns:
            Whether its first dimension is one of `long`.
        """
        first_dimension, _, _ = self.variables[name].dims.partition(" ")
        return first_dimension in self.long

    def dataset(self, values: Mapping[str, ArrayLike]) -> "xr.Dataset":
        """Give values their declared dimensions, types and meanings.

        Args:
            values: The entries of some of the declared variables, by name.

        Returns:
            A dataset of those variables, in the order of their declaration.
        """
        import xarray as xr  # Snakemake reads schemas, and starts faster without it

        arrays = {}
        for name in sorted(values, key=list(self.variables).index):
            declared = self.variables[name]
            attributes = {"long_name": declared.meaning}
            # Without `fastpath`, xarray imports dask.array and sends each array of texts through pandas.
            arrays[name] = xr.Variable(
                declared.dims.split(), declared.array(values[name]), attributes, fastpath=True
            )
        coordinates = [name for name in values if self.variables[name].coordinate]
        return xr.Dataset(arrays).set_coords(coordinates)


def with_error(name: str, dims: str, meaning: str, error: str = "standard error") -> dict[str, Variable]:
    """Declare a real quantity together with its error.

    Args:
        name: The name of the quantity. That of its error has `_err` added.
        dims: The dimensions of both, separated by spaces.
        meaning: What the quantity is, in words.
        error: What kind of error it has, in words.

    Returns:
        The two declarations, by name.
    """
    return {
        name: Variable(dims, float, meaning),
        f"{name}_err": Variable(dims, float, f"{error} of {name}"),
    }


def labels(dim: str) -> dict[str, Variable]:
    """Declare the coordinates that say which instance or system a row belongs to.

    Args:
        dim: "instance" or "system".

    Returns:
        The declarations of `name`, `size` and `variables` along that dimension.
    """
    return {
        "name": Variable(dim, str, f"name of the {dim}", coordinate=True),
        "size": Variable(
            dim, int, "size as configured; for a file, the number of variables", coordinate=True
        ),
        "variables": Variable(dim, int, "number of spins, towns or nodes, N", coordinate=True),
    }


INSTANCE = labels("instance") | {
    "system_index": Variable("instance", int, "system of the instance", coordinate=True)
}
"""The coordinates of every store that has a row for each instance."""
FINGERPRINT = {"fingerprint": Variable("instance", str, "checksum of the instance")}
"""For results that are joined with others, to show that they are of the same instances."""
TEMPERATURE = {"temperature": Variable("temperature", float, "temperature, with k_B = 1", coordinate=True)}


def stacked(arrays: list[np.ndarray], fill: float | str) -> np.ndarray:
    """Stack arrays of unequal shapes along a new first axis.

    Args:
        arrays: Arrays with equally many dimensions.
        fill: The value with which the shorter ones are padded at their ends.

    Returns:
        An array whose k-th entry is the k-th array, padded to the largest length along each axis.
    """
    shapes = {array.shape for array in arrays}
    if len(shapes) == 1:
        return np.array(arrays)
    largest_shape = np.max(list(shapes), axis=0)
    dtype = np.result_type(*{array.dtype for array in arrays})
    table = np.full((len(arrays), *largest_shape), fill, dtype)
    for row, array in zip(table, arrays, strict=True):
        corner = tuple(slice(length) for length in array.shape)
        row[corner] = array
    return table
