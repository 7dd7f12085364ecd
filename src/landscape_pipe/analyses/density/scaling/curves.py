"""The Binder cumulant and the susceptibility of one size, as smooth functions of the temperature.

With m the order parameter and [ ] the average over instances,

    U = 1 − [⟨m⁴⟩] / 3[⟨m²⟩]²   and   χ = [N ⟨m²⟩].

Both come from g(E) and the means at each level, on a grid that resolves them, with cubic splines in between.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from landscape_pipe.analyses.density.record import ORDER_MOMENTS
from landscape_pipe.analyses.density.thermal import peaks
from landscape_pipe.analyses.density.thermal.thermodynamics import Canonical
from landscape_pipe.problems.spin_model import MAGNETISATION
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.jackknife import Jackknife, leave_one_out

LARGEST_STEP = 0.08  # of ln χ from one temperature to the next; the splines then miss U by about 1e-6
MOST_HALVINGS = 12  # of an interval between two temperatures
SHAPE_THE_GRID = 4  # instances of the largest size


class Instances:
    """The densities of one size.

    Args:
        canonicals: Of each instance.
    """

    def __init__(self, canonicals: Sequence[Canonical]) -> None:
        self.canonicals = canonicals
        self.variables = np.array([canonical.density.variables for canonical in canonicals])

    def moments(self, temperatures: np.ndarray, most: int | None = None) -> np.ndarray:
        """Compute ⟨m²⟩ and ⟨m⁴⟩, whether or not they can be trusted.

        Args:
            temperatures: Positive ones.
            most: Take only so many instances.

        Returns:
            An array over (instance, temperature, moment).
        """
        return np.array(
            [
                [one.unchecked(t).thermal_mean[_columns(one)] for t in temperatures]
                for one in self.canonicals[:most]
            ]
        )

    def orders(self, temperatures: np.ndarray) -> bool:
        """Say whether χ ever rises far above that of a paramagnet or a glass.

        Args:
            temperatures: At which to look.

        Returns:
            Whether it does in the mean over the first few instances.
        """
        chi = self.variables[0] * self.moments(temperatures, SHAPE_THE_GRID)[..., 0].mean(axis=0)
        return bool(chi.max() > self.variables[0] ** thresholds.ORDERED_GROWTH)

    def are_given(self, temperature: float) -> bool:
        """Say whether the moments can be trusted.

        Args:
            temperature: A positive one.

        Returns:
            Whether no instance withholds them there.
        """
        return all(_gives(canonical, temperature) for canonical in self.canonicals)

    def given_range(self, temperatures: np.ndarray) -> np.ndarray:
        """Cut off the cold and the hot temperatures at which some instance withholds the moments.

        Args:
            temperatures: Rising ones.

        Returns:
            Those that remain.
        """
        for canonical in self.canonicals:
            while len(temperatures) and not _gives(canonical, temperatures[0]):
                temperatures = temperatures[1:]
            while len(temperatures) and not _gives(canonical, temperatures[-1]):
                temperatures = temperatures[:-1]
        return temperatures

    def resolving_temperatures(self) -> np.ndarray:
        """Go from frozen to T = ∞, in steps over which neither C nor χ changes much.

        Returns:
            Rising temperatures; none if the spectrum has only one level.
        """
        temperatures = peaks.temperature_at(peaks.scan(self.canonicals[0]).points)
        if not len(temperatures):
            return temperatures

        def ln_chi(some: np.ndarray) -> np.ndarray:
            # An order that vanishes on cooling is followed only down to the 1/N of a paramagnet.
            return np.log1p(self.variables[0] * self.moments(some, SHAPE_THE_GRID)[..., 0].mean(axis=0))

        heights = ln_chi(temperatures)
        for _ in range(MOST_HALVINGS):
            coarse = np.flatnonzero(np.abs(np.diff(heights)) > LARGEST_STEP)
            if not len(coarse):
                break
            middles = np.sqrt(temperatures[coarse] * temperatures[coarse + 1])
            temperatures = np.insert(temperatures, coarse + 1, middles)
            heights = np.insert(heights, coarse + 1, ln_chi(middles))
        return temperatures


def _gives(canonical: Canonical, temperature: float) -> bool:
    return canonical.at(temperature).gives("order_binder")


def _columns(canonical: Canonical) -> list[int]:
    """Where m² and m⁴ of the order parameter are among the thermal means."""
    recorded = canonical.density.recorded
    _, *powers = ORDER_MOMENTS if ORDER_MOMENTS[0] in recorded else MAGNETISATION
    return [recorded.index(name) for name in powers]


class Curves:
    """U and ln χ of one size, in several versions: first the best estimate, and then its replicas.

    The replicas of one instance leave out a block of its walkers, and the last places the states of each bin
    differently. Those of several instances leave out one instance.

    Args:
        instances: The densities of that size.
        temperatures: Rising ones that resolve both curves.
    """

    def __init__(self, instances: Instances, temperatures: np.ndarray) -> None:
        self._is_average = len(instances.canonicals) > 1
        self._jackknife = instances.canonicals[0].density.jackknife
        if self._is_average:
            moments = instances.moments(temperatures)
            terms = np.dstack([moments, instances.variables[:, None] * moments[..., 0]])
            versions = np.concatenate([terms.mean(axis=0)[None], leave_one_out(terms) / (len(terms) - 1)])
            second, fourth, chi = np.moveaxis(versions, -1, 0)
        else:
            (canonical,) = instances.canonicals
            means = [np.vstack([each.thermal_mean for each in canonical.evaluate(t)]) for t in temperatures]
            second, fourth = np.array(means)[..., _columns(canonical)].T
            chi = instances.variables[0] * second
        tiny = np.finfo(float).tiny ** 0.25  # a small size may freeze into a state without this order
        binder = 1 - fourth / (3 * np.maximum(second, tiny) ** 2)
        self.binder = scipy.interpolate.CubicSpline(temperatures, binder, axis=1, extrapolate=False)
        """Gives U over (version, temperature), or with a second argument one of its derivatives."""
        self.ln_chi = scipy.interpolate.CubicSpline(
            temperatures, np.log(np.maximum(chi, tiny)), axis=1, extrapolate=False
        )
        """The same for ln χ."""

    def error(self, value: np.ndarray, replicas: np.ndarray) -> np.ndarray:
        """Compute the error of any function of the curves.

        Args:
            value: The function of the best estimate.
            replicas: That of the other versions, along the first axis.

        Returns:
            Its standard error.
        """
        if self._is_average:
            return Jackknife("equal").error(value, replicas)
        return np.hypot(self._jackknife.error(value, replicas[:-1]), replicas[-1] - value)
