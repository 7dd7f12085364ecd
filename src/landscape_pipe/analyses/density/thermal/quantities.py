"""All thermal quantities side by side in one array, so that their errors are computed at once."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from landscape_pipe.analyses.density.thermal import observables
from landscape_pipe.analyses.density.thermal.points import Averages
from landscape_pipe.analyses.density.variables import MAGNETIC, THERMODYNAMICS
from landscape_pipe.problems.spin_model import MAGNETISATION

QUANTITIES = tuple(THERMODYNAMICS)
"""The names of ln Z, U, C, S and F, which every problem has."""


class Quantities:
    """Translates between the names of a problem's quantities and the last axis of such an array.

    Args:
        names: Those of the problem's observables.
        variables: Its number of spins, towns or nodes.
    """

    def __init__(self, names: tuple[str, ...], variables: int) -> None:
        self._spins = variables
        self._is_magnetic = names == MAGNETISATION
        self._places: dict[str, int | slice] = {name: k for k, name in enumerate(QUANTITIES)}
        self.size = len(QUANTITIES)
        """The length of the axis."""
        if names:
            self._places["thermal_mean"] = slice(self.size, self.size + len(names))
            self.size += len(names)
        if self._is_magnetic:
            for name in MAGNETIC:
                self._places[name] = self.size
                self.size += 1

    def pack(self, averages: Averages, temperature: float) -> np.ndarray:
        """Put averages side by side, with the quantities that derive from them.

        Args:
            averages: Those at one temperature, perhaps for each replica.
            temperature: That temperature.

        Returns:
            An array whose last axis runs over the quantities.
        """
        values = averages._asdict()
        if self._is_magnetic:
            values |= observables.magnetic(averages.thermal_mean, self._spins, temperature)
        return self.array(values, averages.thermal_mean.shape[:-1])

    def array(self, values: Mapping[str, ArrayLike], shape: tuple[int, ...] = ()) -> np.ndarray:
        """Put named values in their places.

        Args:
            values: By the names of quantities. Those that the problem does not have are left out.
            shape: Of any axes before the last.

        Returns:
            An array whose last axis runs over the quantities, with 0 for those that are not named.
        """
        packed = np.zeros((*shape, self.size))
        for name, place in self._places.items():
            if name in values:
                packed[..., place] = values[name]
        return packed

    def named(self, packed: np.ndarray) -> dict[str, np.ndarray]:
        """Take such an array apart.

        Args:
            packed: Its last axis runs over the quantities.

        Returns:
            Each quantity by its name in `density.zarr`.
        """
        return {name: packed[..., place] for name, place in self._places.items()}
