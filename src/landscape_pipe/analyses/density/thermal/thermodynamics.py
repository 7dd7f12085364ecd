"""ln Z, U, C, S and F with error bars, withheld where the density cannot support them.

`Points.at` has the formulas, and `Errors` the error bars. A value is withheld here if it depends on levels
that are unreliable or missing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from landscape_pipe.analyses.density.estimate.stored import StoredDensity
from landscape_pipe.analyses.density.thermal import order
from landscape_pipe.analyses.density.thermal.errors import Errors
from landscape_pipe.analyses.density.thermal.points import (
    Averages,
    Evaluated,
    Points,
    omitted_states,
    versions_of,
)
from landscape_pipe.analyses.density.thermal.quantities import QUANTITIES, Quantities
from landscape_pipe.core.schema import Row
from landscape_pipe.sampling.melting import MISSED_PHASE
from landscape_pipe.statistics import thresholds

NEGLIGIBLE = 45  # a level whose Boltzmann weight is lower by this in its logarithm is left out of the sums
VANISHING = 1e-9  # an observable that is smaller at a level counts as 0 there
FEW_LEVELS = 64  # up to which a sum over all levels costs less than picking those that matter
MOST_AT_ONCE = 256  # temperatures in such a sum, which bounds its memory

UNRELIABLE = "levels that are unreliable or unreached carry too much weight; raise the budget"
TOO_COLD = "this is colder than the walk went; give a temperature_range that reaches it"
TOO_HOT = "the energies above the ceiling, which are not resolved, carry too much weight"
RELATIVE = "the number of states is unknown, so ln Z, S and F are"
TOO_COARSE = "the bins are too wide for this temperature; lower bin_width"
VANISHES = "a Binder cumulant or ξ would divide by a mean that vanishes at this temperature"
SOUND_REASONS = ("", RELATIVE)
"""The reasons under which nothing is withheld for want of data."""


class Thermal(NamedTuple):
    """The results at one temperature, by their names in `density.zarr`. Withheld ones are NaN."""

    values: dict[str, np.ndarray]
    errors: dict[str, np.ndarray]
    reason: str
    """Why any are withheld, but for those from `order.quantities`."""
    order_reason: str
    """Why any of those are."""

    def gives(self, name: str) -> bool:
        """Say whether a quantity is given.

        Args:
            name: That of the quantity.

        Returns:
            False if it is withheld.
        """
        return bool(np.isfinite(self.values[name]).any())

    @property
    def gives_any(self) -> bool:
        """Whether anything at all is given."""
        return any(map(self.gives, self.values))


class Canonical:
    """The canonical ensemble of an estimate of g, at any temperature.

    Args:
        density: The estimate.
    """

    def __init__(self, density: StoredDensity) -> None:
        self.density = density
        self.points = versions_of(density)
        self._omitted = omitted_states(density, self.points.whole)
        self._quantities = Quantities(density.observables, density.variables, density.record)

        # These arrays run over the levels of the points, which for an exact spectrum are not the bins.
        whole = self.points.whole
        self._ln_g = np.logaddexp.reduce(whole.ln_weights, axis=1)
        self._energies = np.sum(np.exp(whole.ln_weights - self._ln_g[:, None]) * whole.energies, axis=1)
        self._lowest_energies = self.points.heaviest.energies.min(axis=1)
        count = len(self._ln_g)
        self._reliable = np.ones(count, bool) if density.exact else density.reliable
        self._open = np.zeros(count, bool) if density.exact else density.open
        self._errors = Errors(density, self._quantities, self._energies)

        # The first excited level by which each observable has been other than 0, if it ever is.
        first_nonzero = (np.abs(whole.observables) > VANISHING).all(axis=1).argmax(axis=0)
        self._excited = min(int(first_nonzero.max(initial=1)), count - 1)

    def at(self, temperature: float) -> Thermal:
        """Compute all quantities with their errors, and withhold those that cannot be trusted.

        Args:
            temperature: A positive one.

        Returns:
            The values, their errors, and the reason for any that are NaN.
        """
        near = self._levels_that_matter(temperature)
        if not self._reliable[near].any():
            return self._withheld(self._doubt(near, temperature))
        p = self._probabilities(near, temperature)
        measured = self._errors.measured(self.evaluate(temperature), near, p, temperature)
        return self._checked(near, temperature, *measured) if measured else self._withheld(TOO_COARSE)

    def unchecked(self, temperature: float) -> Averages:
        """Compute the values alone, which is much quicker than `at`.

        Args:
            temperature: A positive one.

        Returns:
            The averages of the best estimate, whether or not they can be trusted.
        """
        return self.points.whole[self._levels_that_matter(temperature)].at(temperature)

    def evaluate(self, temperature: float) -> Evaluated:
        """Compute the averages on each version of the density.

        Args:
            temperature: A positive one.

        Returns:
            The averages, whether or not they can be trusted.
        """
        near = self._levels_that_matter(temperature)
        whole = self.points.whole[near].at(temperature)

        def averages(points: Points) -> Averages:
            return whole if points is self.points.whole else points[near].at(temperature)

        return Evaluated(whole, averages(self.points.replicas), averages(self.points.heaviest))

    def curves(self, temperatures: np.ndarray) -> Row:
        """Tabulate `at` over temperatures.

        Args:
            temperatures: Positive ones.

        Returns:
            Each quantity with its `_err`, and the reasons, as variables of `density.zarr`.
        """
        if not self.density.binned and len(self._ln_g) <= FEW_LEVELS:
            starts = range(0, len(temperatures), MOST_AT_ONCE)
            thermals = [one for k in starts for one in self._at_all(temperatures[k : k + MOST_AT_ONCE])]
        else:
            thermals = [self.at(temperature) for temperature in temperatures]
        row: Row = {"reason": np.array([thermal.reason for thermal in thermals], object)}
        if self.density.observables:
            row["order_reason"] = np.array([thermal.order_reason for thermal in thermals], object)
        for name in thermals[0].values:
            row[name] = np.array([thermal.values[name] for thermal in thermals])
            row[f"{name}_err"] = np.array([thermal.errors[name] for thermal in thermals])
        return row

    def distributions(self, temperatures: np.ndarray) -> Row:
        """Compute the probability of each level, P(E) = g(E) exp(−E/T) / Z.

        Args:
            temperatures: Positive ones.

        Returns:
            `energy`, `probability` with its error over (temperature, level), and `reason`. A probability is
            withheld if its level is unreliable, or if the mean energy is withheld.
        """
        probabilities, errors, reasons = [], [], []
        for temperature in temperatures:
            thermal = self.at(temperature)
            p, error = self._distribution(temperature)
            given = self.density.reliable & thermal.gives("mean_energy")
            probabilities.append(np.where(given, p, np.nan))
            errors.append(np.where(given, error, np.nan))
            reasons.append("" if thermal.gives("mean_energy") else thermal.reason)
        return {
            "energy": self.density.energy,
            "probability": np.array(probabilities),
            "probability_err": np.array(errors),
            "reason": reasons,
        }

    def reliable_energy(self, temperatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute the energy from the reliable levels alone, for comparison with heated walkers.

        Args:
            temperatures: Positive ones.

        Returns:
            The mean energy at each, and its standard deviation, which includes half the width of the bins.
        """
        energies = self._energies[self._reliable]
        heights = energies - energies[0]
        p = softmax(self._ln_g[self._reliable] - heights / temperatures[:, None], axis=1)
        mean = p @ heights
        squares = (heights - mean[:, None]) ** 2 + (self._errors.widths[self._reliable] / 2) ** 2
        return energies[0] + mean, np.sqrt(np.sum(p * squares, axis=1))

    def open_weight(self, temperature: float) -> float:
        """Compute the weight of the open bins at the ends of a continuous spectrum.

        Args:
            temperature: A positive one.

        Returns:
            Their probability; 0 if there are none.
        """
        if not self._open.any():
            return 0.0
        return float(self._probabilities(slice(None), temperature) @ self._open)

    def _levels_that_matter(self, temperature: float) -> slice:
        """The levels that have any weight. Even when frozen, the next ones make up C and some observables."""
        ln_p = self._ln_g - (self._energies - self._energies[0]) / temperature
        most_ln_p = self._ln_g - (self._lowest_energies - self._energies[0]) / temperature
        is_frozen = ln_p.argmax() <= self._excited
        reference = ln_p[self._excited] if is_frozen else ln_p.max()
        matter = np.flatnonzero(most_ln_p > reference - NEGLIGIBLE)
        return slice(matter[0], matter[-1] + 1)

    def _probabilities(self, near: slice, temperature: float) -> np.ndarray:
        """The probability of each of these levels, with all its states at its mean energy."""
        ln_p = self._ln_g[near] - (self._energies[near] - self._energies[0]) / temperature
        return np.exp(ln_p - np.logaddexp.reduce(ln_p))

    def _withheld(self, reason: str) -> Thermal:
        nothing = self._quantities.named(np.full(self._quantities.size, np.nan))
        return Thermal(nothing, nothing, reason, self._order_reason(reason))

    def _order_reason(self, withheld: str) -> str:
        """Join why the model lacks a quantity of its order to why others are withheld."""
        return "; ".join(filter(None, [self.density.record.reason, withheld]))

    def _at_all(self, temperatures: np.ndarray) -> list[Thermal]:
        """Do as `at` for many temperatures. With few exact levels, that takes little longer than for one."""
        quantities = self._quantities
        value, replicas = (
            quantities.pack(points.for_many_temperatures().at(temperatures), temperatures)
            for points in (self.points.whole, self.points.replicas)
        )
        variances = self._errors.variance_without_bins(value, replicas)
        thermals = []
        for temperature, one_value, variance in zip(temperatures, value, variances, strict=True):
            near = self._levels_that_matter(temperature)
            if self._reliable[near].any():
                thermals.append(self._checked(near, temperature, one_value, variance))
            else:
                thermals.append(self._withheld(self._doubt(near, temperature)))
        return thermals

    def _checked(self, near: slice, temperature: float, value: np.ndarray, variance: np.ndarray) -> Thermal:
        """Withhold what depends on levels that are unreliable or missing, or on a phase that was missed."""
        quantities = self._quantities
        # An error in the normalisation of g reaches ln Z, S and F alone, and in these proportions.
        by_normalisation = quantities.array({"ln_z": 1, "entropy": 1, "free_energy": temperature})
        error = np.maximum(np.sqrt(variance), self.density.least_error * by_normalisation)

        given = self._shift(near, temperature, value) <= thresholds.LARGEST_SHIFT * error
        # Omitted states only borrow their observables, which therefore pass even far beyond the walk's reach.
        given[len(QUANTITIES) :] &= given[QUANTITIES.index("mean_energy")]
        basic, of_order = slice(quantities.of_order.start), quantities.of_order
        if not given[basic].any():
            return self._withheld(self._doubt(near, temperature))

        def why(places: slice) -> str:
            if given[places].all():
                return ""
            return VANISHES if (given | np.isnan(value))[places].all() else self._doubt(near, temperature)

        reason, order_reason = why(basic), why(of_order)
        given &= quantities.is_defined
        if not self.density.normalised:
            given &= by_normalisation == 0
            reason = reason or RELATIVE
        values = quantities.named(np.where(given, value, np.nan))
        errors = quantities.named(np.where(given, error, np.nan))
        if self.density.record.length_unit:
            length = "correlation_length"
            values[length], errors[length] = order.root(values[length], errors[length])
        thermal = Thermal(values, errors, reason, self._order_reason(order_reason))
        if temperature < self.density.melting_temperature and thermal.gives_any:
            return self._withheld(MISSED_PHASE)
        return thermal

    def _doubt(self, near: slice, temperature: float) -> str:
        """Say why the unreliable levels matter. If most of their weight is in an open bin, that is why."""
        p = self._probabilities(near, temperature)
        if not p @ self._open[near] > p @ ~self._reliable[near] / 2:
            return UNRELIABLE
        is_at_floor = self._open[0] and near.start == 0 and p[0] > p[-1]
        return TOO_COLD if is_at_floor else TOO_HOT

    def _shift(self, near: slice, temperature: float, value: np.ndarray) -> np.ndarray:
        """By how much the values change without the unreliable levels, or with the omitted states."""
        points = self.points.whole[near]
        alternatives = [points + omitted for omitted in self._omitted]
        if not self._reliable[near].all():
            alternatives.append(points[self._reliable[near]])
        if not alternatives:
            return np.zeros(len(value))
        others = [self._quantities.pack(other.at(temperature), temperature) for other in alternatives]
        return np.abs(np.array(others) - value).max(axis=0)

    def _distribution(self, temperature: float) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each of the density's levels or bins, and its error."""
        density = self.density

        def probabilities(points: Points) -> np.ndarray:
            ln_p = points.ln_weights - (points.energies - self._energies[0]) / temperature
            return softmax(np.logaddexp.reduce(ln_p, axis=-1), axis=-1)

        p = probabilities(self.points.whole)
        if density.exact:  # its energies are gathered into the bins
            starts = np.searchsorted(
                self._energies, density.centres - density.widths / 2 - self._errors.rounding
            )
            return np.add.reduceat(p, starts), np.zeros(len(starts))
        statistical = density.jackknife.error(p, probabilities(self.points.replicas))
        return p, np.hypot(statistical, probabilities(self.points.heaviest) - p)
