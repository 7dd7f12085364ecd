"""The error bars of thermal quantities.

Each quantity is evaluated on several versions of the density: the best estimate gives the value, its replicas
the statistical error, and other placings of the states within their bins the error of binning.
"""

import numpy as np

from landscape_pipe.analyses.density.estimate.stored import StoredDensity
from landscape_pipe.analyses.density.thermal import observables
from landscape_pipe.analyses.density.thermal.points import Averages, Evaluated
from landscape_pipe.analyses.density.thermal.quantities import QUANTITIES, Quantities
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.quadrature import RESOLUTION, bin_shape

SUM_ROUNDING = 1e-12  # the relative error of any value, from rounding in its sums
BIN_ROUNDING = 1e-14  # that of the energies within bins, relative to the largest energy


class Errors:
    """What statistics, bins and rounding leave uncertain in the averages over one density.

    Args:
        density: The estimate.
        quantities: Lays out the values and their errors.
        energies: The mean of each level of the points, which for an exact spectrum are not the bins.
    """

    def __init__(self, density: StoredDensity, quantities: Quantities, energies: np.ndarray) -> None:
        self.density = density
        self._quantities = quantities
        self.rounding = BIN_ROUNDING * np.abs(energies).max() if density.binned else 0.0
        """The error of an energy within its bin."""
        self.widths = np.zeros(len(energies)) if density.exact else density.widths
        """Of each of those levels."""
        if density.exact:
            self._curvatures = np.zeros(len(energies))
            self._scatter = np.zeros((0, len(energies), len(density.recorded)))
        else:
            shape = bin_shape(density.means.moments)
            # The root mean square by which x² departs from the best straight line in x, within each bin.
            self._curvatures = np.sqrt(shape.variance * shape.excess)
            self._scatter = observables.scatter(density.centres, density.means)

    def variance_without_bins(self, value: np.ndarray, replicas: np.ndarray) -> np.ndarray:
        """Find the squared errors where all levels are exact.

        Args:
            value: All quantities, as `Quantities` packs them, at one temperature or at many.
            replicas: The same for each replica.

        Returns:
            The squared error of each value.
        """
        return self._statistical_error(value, replicas) ** 2 + (SUM_ROUNDING * value) ** 2

    def measured(
        self, evaluated: Evaluated, near: slice, p: np.ndarray, temperature: float
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Find all quantities with their squared errors, those of binning included.

        Args:
            evaluated: The averages on each version of the density.
            near: The levels that have any weight.
            p: The probability of each of those.
            temperature: A positive one.

        Returns:
            Both as `Quantities` packs them; None if the bins are too wide for this temperature.
        """
        widths = self.widths[near] / temperature
        # How far the Boltzmann factor departs from a straight line over the energies in each bin.
        bends = self._curvatures[near] * widths**2
        # The variance of E/T that may hide in bins which seem to hold a single energy.
        blur = p @ (RESOLUTION * widths) ** 2
        if (
            p @ bends**2 > thresholds.LARGEST_BEND
            or evaluated.heaviest.ln_z - evaluated.whole.ln_z > thresholds.LARGEST_BINNING_ERROR
            or blur > thresholds.LARGEST_BLUR
            or temperature < thresholds.ABOVE_ROUNDING * self.rounding
        ):
            return None

        quantities = self._quantities
        value, replicas, heaviest = (quantities.pack(averages, temperature) for averages in evaluated)
        variance = (
            self._statistical_error(value, replicas) ** 2
            + (heaviest - value) ** 2
            + (SUM_ROUNDING * value) ** 2
            + self._resolution_error(value, blur, temperature) ** 2
            + self._scatter_variance(evaluated.whole, value, near, p * bends / 2, temperature)
        )
        return value, variance

    def _statistical_error(self, value: np.ndarray, replicas: np.ndarray) -> np.ndarray:
        """The error from the jackknife."""
        jackknife = self.density.jackknife
        error = jackknife.error(value, replicas)
        if jackknife.kind != "weighted":
            return error
        # At an extremum the first order vanishes. It cancels in the sum of the shifts, leaving the second.
        second_order = np.sum(replicas[: jackknife.blocks] - value, axis=0)
        return np.maximum(error, 2 * np.abs(second_order))

    def _resolution_error(self, value: np.ndarray, blur: np.ndarray, temperature: float) -> np.ndarray:
        """The error from differences of energy that are too small for a bin's moments, or for floats."""
        rounding = self.rounding / temperature
        one_less_a_ratio = ("binder_cumulant", "order_binder", "correlation_length")
        sizes = np.abs(value) + self._quantities.array(dict.fromkeys(one_less_a_ratio, 1))
        errors: dict[str, np.ndarray] = self._quantities.named(rounding * sizes)
        for name in QUANTITIES:
            unit = temperature if name in ("mean_energy", "free_energy") else 1
            errors[name] = (blur + rounding) * unit
        return self._quantities.array(errors)

    def _scatter_variance(
        self, averages: Averages, value: np.ndarray, near: slice, misplaced: np.ndarray, temperature: float
    ) -> np.ndarray:
        """The squared error from the scatter of the observables about their straight line in each bin.

        `misplaced` is the probability that the bend of the Boltzmann factor moves within each bin. The
        observables are shifted by that share of their scatter, one bin at a time.
        """
        if not self.density.observables:
            return np.zeros(len(value))
        moved = averages.thermal_mean + misplaced[:, None] * self._scatter[:, near]
        shifted = self._quantities.pack(averages._replace(thermal_mean=moved), temperature)
        return np.sum((shifted - value) ** 2, axis=(0, 1))
