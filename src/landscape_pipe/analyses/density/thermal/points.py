"""A density of states as weighted points of energy, and the canonical sums over them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.density.estimate.level_means import LevelMeans
from landscape_pipe.analyses.density.estimate.stored import StoredDensity
from landscape_pipe.analyses.density.thermal import observables
from landscape_pipe.statistics.quadrature import Rule, lowest_heavy, quadrature

SECANT_LEVELS = 4  # the slope of ln g at its lower end is taken over at least so many levels,
SECANT_PARTS = 20  # or over one of so many parts of all reliable levels
HIGHEST = 1e100  # of E/T; such a point has no weight, and the square of a higher one could overflow
MISSED_VISITS = 3  # that a level may deserve, and yet get none by chance


class Averages(NamedTuple):
    """The canonical ensemble at one temperature, named as in `density.zarr`."""

    ln_z: np.ndarray
    mean_energy: np.ndarray
    heat_capacity: np.ndarray
    entropy: np.ndarray
    free_energy: np.ndarray
    thermal_mean: np.ndarray
    """Of each observable, along the last axis."""


@dataclass(frozen=True)
class Points:
    """An exact level is one point, and a bin three. Arrays are over (level, point), after any replicas."""

    ln_weights: np.ndarray
    """The logarithm of the number of states for which each point stands."""
    energies: np.ndarray
    observables: np.ndarray
    """With one more axis, for the observables."""

    def __getitem__(self, levels: np.ndarray | slice) -> "Points":
        """Select some levels."""
        return Points(
            self.ln_weights[..., levels, :],
            self.energies[..., levels, :],
            self.observables[..., levels, :, :],
        )

    def __add__(self, other: "Points") -> "Points":
        """Join the levels of two sets of points without replicas."""
        return Points(
            np.concatenate([self.ln_weights, other.ln_weights]),
            np.concatenate([self.energies, other.energies]),
            np.concatenate([self.observables, other.observables]),
        )

    def for_many_temperatures(self) -> "Points":
        """Add an axis before the levels, so that `at` takes a list of temperatures.

        Returns:
            The same points.
        """
        return Points(
            self.ln_weights[..., None, :, :],
            self.energies[..., None, :, :],
            self.observables[..., None, :, :, :],
        )

    def at(self, temperature: float | np.ndarray) -> Averages:
        """Sum over the points with Boltzmann's weights (thesis eqs. 4.2, 4.5 and 4.6).

        Z = Σ g exp(−E/T), U = ⟨E⟩, C = var(E) / T², S = ln Z + U/T and F = −T ln Z. Energies are counted from
        the lowest, and weights from the largest, so that nothing overflows.

        Args:
            temperature: A positive one, or an array that broadcasts against the axes before the levels.

        Returns:
            The averages, for each replica if the points have replicas.
        """
        all_points = (-2, -1)
        lowest = self.energies.min()
        heights = (self.energies - lowest) / np.asarray(temperature)[..., None, None]
        heights = np.minimum(heights, HIGHEST)
        ln_p = self.ln_weights - heights
        largest = ln_p.max(axis=all_points, keepdims=True)
        p = np.exp(ln_p - largest)
        norm = p.sum(axis=all_points, keepdims=True)
        p /= norm
        mean_height = (p * heights).sum(axis=all_points)
        ln_sum = (largest + np.log(norm)).squeeze(all_points)
        ln_z = ln_sum - lowest / temperature
        return Averages(
            ln_z=ln_z,
            mean_energy=temperature * mean_height + lowest,
            heat_capacity=(p * (heights - mean_height[..., None, None]) ** 2).sum(axis=all_points),
            entropy=ln_sum + mean_height,
            free_energy=-temperature * ln_z,
            thermal_mean=np.einsum("...lp,...lpk->...k", p, self.observables),
        )


class Versions(NamedTuple):
    """The versions of a density from whose differences its errors follow."""

    whole: Points
    """The best estimate."""
    replicas: Points
    """Its jackknife replicas, which give the statistical error."""
    heaviest: Points
    """With the states of each bin as low as its moments allow, which gives the error of binning."""


class Evaluated(NamedTuple):
    """The averages at one temperature on each of the `Versions`, before any check."""

    whole: Averages
    replicas: Averages
    heaviest: Averages


def versions_of(density: StoredDensity) -> Versions:
    """Turn a density into points.

    Args:
        density: The levels or bins. If it has an exact spectrum, that is taken instead.

    Returns:
        The points. A version that cannot differ from `whole` is the same object.
    """
    if exact := density.exact:
        whole = Points(exact.ln_g[:, None], exact.energy[:, None], exact.observables[:, None])
        return Versions(whole, whole, whole)
    means, means_replicas = density.means, density.means_replicas
    whole = _points(density, density.ln_g, quadrature(means.moments), means)
    replicas = _points(density, density.ln_g_replicas, quadrature(means_replicas.moments), means_replicas)
    if not density.binned:
        return Versions(whole, replicas, whole)
    # No state is taken to lie below the lowest energy found, even if its bin reaches further.
    best_position = (density.best_energy - density.centres) / np.where(density.open, np.inf, density.widths)
    rule = lowest_heavy(means.moments, np.clip(best_position, -0.5, 0.5))
    return Versions(whole, replicas, _points(density, density.ln_g, rule, means))


def _points(density: StoredDensity, ln_g: np.ndarray, rule: Rule, means: LevelMeans) -> Points:
    """Share out the states of each level among the points of a quadrature rule."""
    if not density.binned:
        rule = Rule(np.zeros((*ln_g.shape, 1)), np.ones(1))
    with np.errstate(divide="ignore"):
        ln_weights = ln_g[..., None] + np.log(rule.weights)
    energies = density.centres[:, None] + density.widths[:, None] * rule.positions
    return Points(ln_weights, energies, observables.at_points(density.centres, means, rule.positions))


def omitted_states(density: StoredDensity, whole: Points) -> list[Points]:
    """Guess the states that are known to exist, but are in no solved level.

    They enter no result. A result is withheld if they would change it.

    Args:
        density: The solved levels, and what is known beyond them.
        whole: The points of the solved levels. The omitted states get the observables of the nearest.

    Returns:
        Up to two sets of points: the unsolved levels, and a single state below all that the walk saw.
    """
    omitted = []
    if len(density.unsolved) and density.reliable.any():
        nearest = np.minimum(np.searchsorted(density.centres, density.unsolved), len(density.centres) - 1)
        omitted.append(_sharp_levels(density.unsolved, _generous_ln_g(density), whole[nearest]))
    if np.isfinite(density.unseen_energy):
        omitted.append(_sharp_levels(np.array([density.unseen_energy]), np.zeros(1), whole[:1]))
    return omitted


def _generous_ln_g(density: StoredDensity) -> np.ndarray:
    """Overestimate ln g of the unsolved levels.

    The entropy is concave, so a secant bounds it. And a level that walkers have passed on both sides, but
    never entered, has hardly more states than would have earned it the fewest visits that any level has.
    """
    energies = density.centres[density.reliable]
    ln_g = density.ln_g[density.reliable]
    inner = min(max(SECANT_LEVELS, len(energies) // SECANT_PARTS), len(energies) - 1)
    slope = (ln_g[inner] - ln_g[0]) / (energies[inner] - energies[0]) if inner else 0
    drop = max(slope, 0) * np.maximum(energies[0] - density.unsolved, 0)
    one_state = min(ln_g.min(), 0)
    by_neighbours = np.interp(density.unsolved, energies, ln_g) - drop
    ln_g_a_visit = ln_g - np.log(density.visits[density.reliable] / density.visits.min())
    by_visits = np.interp(density.unsolved, energies, ln_g_a_visit, np.inf, np.inf) + np.log(MISSED_VISITS)
    return np.maximum(np.minimum(by_neighbours, by_visits), one_state)


def _sharp_levels(energies: np.ndarray, ln_g: np.ndarray, like: Points) -> Points:
    """Make levels of one energy each, with as many points as those of `like`, and with their observables."""
    count = like.energies.shape[-1]
    ln_weights = np.repeat(ln_g[:, None] - np.log(count), count, axis=1)
    return Points(ln_weights, np.repeat(energies[:, None], count, axis=1), like.observables)
