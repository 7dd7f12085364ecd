"""ln Z, U, C, S and F with error bars, withheld where the density cannot support them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from landscape_pipe.analyses.density.estimate.quadrature import (
    RESOLUTION,
    bin_shape,
    lowest_heavy,
    quadrature,
)
from landscape_pipe.analyses.density.estimate.stored import StoredDensity
from landscape_pipe.analyses.density.thermal import observables
from landscape_pipe.core.schema import Row
from landscape_pipe.problems.spin_model import MAGNETISATION
from landscape_pipe.sampling.melting import MISSED_PHASE

QUANTITIES = ("ln_z", "mean_energy", "heat_capacity", "entropy", "free_energy")
ENERGY, HEAT_CAPACITY = 1, 2
NEED_NORMALISING = [0, 3, 4]
NEGLIGIBLE = 45  # in ln of the Boltzmann weight
LARGEST_BINNING_ERROR = 0.2  # of ln Z
UNRELIABLE = "levels that are unreliable or unreached carry too much weight; raise the budget"
TOO_COLD = "this is colder than the walk went; give a temperature_range that reaches it"
TOO_HOT = "the energies above the ceiling, which are not resolved, carry too much weight"
RELATIVE = "the number of states is unknown, so ln Z, S and F are"
TOO_COARSE = "the bins are too wide for this temperature; lower bin_width"


@dataclass(frozen=True)
class Points:
    """Levels as weighted points. Arrays are over (level, point), after any leading axes for replicas."""

    ln_weights: np.ndarray
    energies: np.ndarray
    observables: np.ndarray

    def __getitem__(self, levels: np.ndarray | slice) -> "Points":
        own = (
            self.ln_weights[..., levels, :],
            self.energies[..., levels, :],
            self.observables[..., levels, :, :],
        )
        return Points(*own)

    def at(self, temperature: float) -> np.ndarray:
        """`QUANTITIES` and then the means of the observables, along the last axis."""
        reference, points = self.energies.min(), (-2, -1)
        x = (self.energies - reference) / temperature
        exponent = self.ln_weights - x
        peak = exponent.max(axis=points, keepdims=True)
        p = np.exp(exponent - peak)
        norm = p.sum(axis=points, keepdims=True)
        p /= norm
        mean = (p * x).sum(axis=points)
        variance = (p * (x - mean[..., None, None]) ** 2).sum(axis=points)
        ln_sum = (peak + np.log(norm))[..., 0, 0]
        ln_z = ln_sum - reference / temperature
        own = [ln_z, temperature * mean + reference, variance, ln_sum + mean, -temperature * ln_z]
        return np.concatenate([np.stack(own, -1), np.einsum("...lp,...lpk->...k", p, self.observables)], -1)


class Thermal(NamedTuple):
    """At one temperature: `QUANTITIES`, the observables, and for spins what derives from those."""

    values: np.ndarray
    errors: np.ndarray
    reason: str
    """Why any are NaN."""


class Canonical:
    """An estimate of g, weighted for any temperature."""

    def __init__(self, density: StoredDensity) -> None:
        self.density = density
        self._magnetic = density.observables == MAGNETISATION
        self._columns = len(QUANTITIES) + len(density.observables) + 2 * self._magnetic
        self.sound_reasons = ["", RELATIVE]
        """Under which nothing is withheld for want of data."""
        if len(listed := density.spectrum):
            self.whole = self._heaviest = Points(listed[:, 1:2], listed[:, :1], listed[:, None, 2:])
            self._replicas, self._reliable = self.whole, np.ones(len(listed), bool)
            self._widths = self._curved = np.zeros(len(listed))
            self._scatter, self._open = np.zeros((0, *listed[:, 2:].shape)), ~self._reliable
        else:
            (moments, moments_without), (observed, observed_without) = density.moments, density.observed
            self.whole = self._heaviest = self._points(density.ln_g, quadrature(moments), observed)
            self._replicas = self._points(density.ln_g_without, quadrature(moments_without), observed_without)
            if density.binned:  # nothing lies below the lowest energy found
                floor = (density.best_energy - density.centres) / np.where(
                    density.open, np.inf, density.widths
                )
                heavy = lowest_heavy(moments, np.clip(floor, -0.5, 0.5))
                self._heaviest = self._points(density.ln_g, heavy, observed)
            _, variance, _, excess = bin_shape(moments)
            self._reliable, self._curved = density.reliable, np.sqrt(variance * excess)
            self._widths, self._open = density.widths, density.open
            self._scatter = observables.scatter(density.centres, observed)
        self._ln_g = np.logaddexp.reduce(self.whole.ln_weights, axis=1)
        self._means = np.sum(
            np.exp(self.whole.ln_weights - self._ln_g[:, None]) * self.whole.energies, axis=1
        )
        self._floors = self._heaviest.energies.min(axis=1)
        self._excited = min(
            max(int((np.abs(self.whole.observables) > 1e-9).all(axis=(1, 2)).argmax()), 1),
            len(self._means) - 1,
        )
        self._rounding = 1e-14 * np.abs(self._means).max() * density.binned
        self._omitted = []
        """Sets of states that are known to exist, but are in no solved level."""
        if len(density.unsolved) and density.reliable.any():
            self._omitted.append(self._guess())
        if np.isfinite(density.unseen_energy):
            self._omitted.append(self._one_state(density.unseen_energy))

    def _points(self, ln_g: np.ndarray, rule: tuple[np.ndarray, np.ndarray], observed: np.ndarray) -> Points:
        density, (positions, weights) = self.density, rule
        if not density.binned:
            positions, weights = 0 * positions[..., :1], np.ones(1)
        with np.errstate(divide="ignore"):
            ln_weights = ln_g[..., None] + np.log(weights)
        energies = density.centres[:, None] + density.widths[:, None] * positions
        return Points(ln_weights, energies, observables.at_points(density.centres, observed, positions))

    def _guess(self) -> Points:
        """The unsolved levels, with a generous ln g. The entropy is concave, so a secant bounds it."""
        density, unsolved = self.density, self.density.unsolved
        known, ln_g = density.centres[density.reliable], density.ln_g[density.reliable]
        inner = min(max(4, len(known) // 20), len(known) - 1)
        slope = (ln_g[inner] - ln_g[0]) / (known[inner] - known[0]) if inner else 0
        drop = max(slope, 0) * np.maximum(known[0] - unsolved, 0)
        generous, ones = (
            np.maximum(np.interp(unsolved, known, ln_g) - drop, min(ln_g.min(), 0)),
            np.ones(len(self.whole.energies.T)),
        )
        nearest = np.minimum(np.searchsorted(density.centres, unsolved), len(density.centres) - 1)
        return Points(
            generous[:, None] - np.log(len(ones)) * ones,
            unsolved[:, None] * ones,
            self.whole[nearest].observables,
        )

    def _one_state(self, energy: float) -> Points:
        """Its observables are taken to be those of the lowest level."""
        lowest = self.whole[:1]
        shape = lowest.energies.shape
        return Points(np.full(shape, -np.log(shape[1])), np.full(shape, energy), lowest.observables)

    def near(self, temperature: float) -> slice:
        """The levels that have any weight. Even when frozen, the next make up C and some observables."""
        ln_p = self._ln_g - (self._means - self._means[0]) / temperature
        most = self._ln_g - (self._floors - self._means[0]) / temperature
        enough = min(ln_p.max(), ln_p[self._excited]) if ln_p.argmax() <= self._excited else ln_p.max()
        matter = np.flatnonzero(most > enough - NEGLIGIBLE)
        return slice(matter[0], matter[-1] + 1)

    def variants(self, temperature: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All quantities: as they are, for each replica, and with each bin at its heaviest."""
        near = self.near(temperature)
        value = self._evaluate(self.whole[near], temperature)
        replicas, heaviest = (
            value if own is self.whole else self._evaluate(own[near], temperature)
            for own in (self._replicas, self._heaviest)
        )
        return value, np.atleast_2d(replicas), heaviest

    def _evaluate(self, points: Points, temperature: float) -> np.ndarray:
        return self._with_derived(points.at(temperature), temperature)

    def _with_derived(self, found: np.ndarray, temperature: float) -> np.ndarray:
        if not self._magnetic:
            return found
        spins = self.density.variables
        return np.concatenate([found, observables.derived(found[..., -3:], spins, temperature)], -1)

    def at(self, temperature: float) -> Thermal:
        """With errors from the jackknife and from the bins; withheld where a phase was missed."""
        thermal = self._from_levels(temperature)
        if temperature < self.density.melting_temperature and np.isfinite(thermal.values).any():
            nothing = np.full(self._columns, np.nan)
            return Thermal(nothing, nothing, MISSED_PHASE)
        return thermal

    def reliable_energy(self, temperatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean energy and its spread at each temperature, from the reliable levels with their widths."""
        energies, ln_g = self._means[self._reliable], self._ln_g[self._reliable]
        heights = energies - energies[0]
        shares = softmax(ln_g - heights / temperatures[:, None], axis=1)
        mean = shares @ heights
        squares = (heights - mean[:, None]) ** 2 + (self._widths[self._reliable] / 2) ** 2
        return energies[0] + mean, np.sqrt(np.sum(shares * squares, axis=1))

    def _from_levels(self, temperature: float) -> Thermal:
        near, nothing = self.near(temperature), np.full(self._columns, np.nan)
        p, widths = self._shares(near, temperature), self._widths[near] / temperature
        doubt = UNRELIABLE
        if p @ self._open[near] > p @ ~self._reliable[near] / 2:
            doubt = TOO_COLD if self._open[0] and not near.start and p[0] > p[-1] else TOO_HOT
        if not self._reliable[near].any():
            return Thermal(nothing, nothing, doubt)
        # How far the Boltzmann factor departs from a straight line over the energies in each bin.
        bent, blur = self._curved[near] * widths**2, p @ (RESOLUTION * widths) ** 2
        value, replicas, heaviest = self.variants(temperature)
        too_wide = p @ bent**2 > 1 or heaviest[0] - value[0] > LARGEST_BINNING_ERROR
        if too_wide or blur > 0.01 or temperature < 100 * self._rounding:
            return Thermal(nothing, nothing, TOO_COARSE)

        statistical = (jackknife := self.density.jackknife).error(value, replicas)
        if jackknife.kind == "weighted":  # at an extremum, only the second order is left
            second = np.sum(replicas[: jackknife.blocks] - value, axis=0)
            statistical = np.maximum(statistical, 2 * np.abs(second))
        squares = statistical**2 + (heaviest - value) ** 2 + (1e-12 * value) ** 2
        unresolved = blur + self._rounding / temperature
        squares[: len(QUANTITIES)] += (unresolved * np.array([1, temperature, 1, 1, temperature])) ** 2
        # The Binder cumulant, which comes last, is 1 less a ratio.
        sizes = np.abs(value) + self._magnetic * (np.arange(len(value)) == len(value) - 1)
        squares[len(QUANTITIES) :] += (self._rounding / temperature * sizes[len(QUANTITIES) :]) ** 2
        # Observables follow that straight line, and scatter about it.
        own = slice(len(QUANTITIES), len(QUANTITIES) + self._scatter.shape[-1])
        moved = np.tile(value[: own.stop], (*self._scatter[:, near].shape[:2], 1))
        moved[..., own] += (p * bent / 2)[:, None] * self._scatter[:, near]
        squares += np.sum((self._with_derived(moved, temperature) - value) ** 2, axis=(0, 1))

        error = np.sqrt(squares)
        least = self.density.least_error * np.array([1, 1, temperature])
        error[NEED_NORMALISING] = np.maximum(error[NEED_NORMALISING], least)
        sound = self._shift(near, temperature, value) <= error
        reason = doubt if not sound.all() else "" if self.density.normalised else RELATIVE
        sound[NEED_NORMALISING] &= self.density.normalised
        value, error = np.where(sound, [value, error], np.nan)
        return Thermal(value, error, reason)

    def curves(self, temperatures: np.ndarray) -> Row:
        """The same as variables of `density.zarr`."""
        values, errors, reasons = map(np.array, zip(*map(self.at, temperatures), strict=True))
        columns: dict[str, int | slice] = {name: k for k, name in enumerate(QUANTITIES)}
        if names := self.density.observables:
            columns["thermal_mean"] = slice(len(QUANTITIES), len(QUANTITIES) + len(names))
        if self._magnetic:
            columns |= {"susceptibility": -2, "binder_cumulant": -1}
        row: Row = {"reason": reasons.astype(object)}
        for name, column in columns.items():
            row |= {name: values[:, column], f"{name}_err": errors[:, column]}
        return row

    def distributions(self, temperatures: np.ndarray) -> Row:
        """The probability of each level. It is withheld where that level or the mean energy is."""
        density, rows, thermals = self.density, [], list(map(self.at, temperatures))
        starts = np.searchsorted(self._means, density.centres - density.widths / 2 - self._rounding)
        for temperature, thermal in zip(temperatures, thermals, strict=True):
            p, without, heaviest = (
                softmax(
                    np.logaddexp.reduce(own.ln_weights - (own.energies - self._means[0]) / temperature, -1),
                    -1,
                )
                for own in (self.whole, self._replicas, self._heaviest)
            )
            error = np.hypot(density.jackknife.error(p, without), heaviest - p)
            if len(density.spectrum):
                p, error = np.add.reduceat(p, starts), np.zeros(len(starts))
            rows.append(np.where(density.reliable & np.isfinite(thermal.values[ENERGY]), [p, error], np.nan))
        p, error = np.swapaxes(rows, 0, 1)
        reasons = [own.reason * bool(np.isnan(own.values[ENERGY])) for own in thermals]
        return {"energy": density.energy, "probability": p, "probability_err": error, "reason": reasons}

    def beyond(self, temperature: float) -> float:
        """The weight of the open bins at the ends of a continuous spectrum."""
        return float(self._shares(slice(None), temperature) @ self._open) if self._open.any() else 0.0

    def _shares(self, near: slice, temperature: float) -> np.ndarray:
        ln_p = self._ln_g[near] - (self._means[near] - self._means[0]) / temperature
        return np.exp(ln_p - np.logaddexp.reduce(ln_p))

    def _shift(self, near: slice, temperature: float, value: np.ndarray) -> np.ndarray:
        """By how much the values change without the unreliable levels, or with the omitted states."""
        own, others = self.whole[near], [value]
        if not self._reliable[near].all():
            others.append(self._evaluate(own[self._reliable[near]], temperature))
        for omitted in self._omitted:
            both = map(np.concatenate, zip(vars(own).values(), vars(omitted).values(), strict=True))
            others.append(self._evaluate(Points(*both), temperature))
        return np.abs(np.array(others) - value).max(axis=0)
