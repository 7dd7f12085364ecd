"""Problems whose order lies behind a first-order transition, each with what is known of it for sure.

The sign of each spin is flipped at random, which changes no energy but hides the ordered state.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import dimod
import numpy as np
from scipy.special import gammaln, logsumexp

import landscape_pipe as lp


class Hidden(NamedTuple):
    instance: object
    state: np.ndarray
    energy: float
    """Of that ordered state, which is a ground state."""
    ln_z: Callable[[float], float] | None = None
    """Exact, as a function of β."""


def signs(size, seed):
    return np.random.default_rng([seed, 1]).choice([-1, 1], size)


def three_spin(size, seed, hide=True):
    """A ferromagnet of 3N random triples."""
    rng, state = np.random.default_rng(seed), signs(size, seed) if hide else np.ones(size, int)
    triples = set()
    while len(triples) < 3 * size:
        triples.add(tuple(sorted(rng.choice(size, 3, replace=False).tolist())))
    terms = {(k,): 0 for k in range(size)} | {t: -int(state[list(t)].prod()) for t in sorted(triples)}
    return Hidden(lp.from_dimod(dimod.BinaryPolynomial(terms, "SPIN")), state, -3.0 * size)


def wishart(size, alpha, seed):
    """The planted ensemble of Hamze et al. (2020): J = −W Wᵀ / N, with W normal to the state."""
    state, normal = signs(size, seed), np.random.default_rng(seed).normal(size=(size, round(alpha * size)))
    columns = np.sqrt(size / (size - 1)) * (normal - np.outer(state, state @ normal) / size)
    couplings = np.triu(-columns @ columns.T / size, 1)
    return Hidden(lp.ising(couplings), state, float(-state @ couplings @ state))


def _spin_one(graph, anisotropy, seed, ln_z):
    """Each site is the mean S of two Ising spins: E = −Σ J S S + D Σ (S² − 1/2)."""
    pairs = np.kron(graph, np.ones((2, 2))) / 4 - anisotropy / 2 * np.kron(np.eye(len(graph)), 1 - np.eye(2))
    state = np.ones(len(pairs), int) if seed is None else signs(len(pairs), seed)
    return Hidden(lp.ising(np.triu(pairs * np.outer(state, state))), state, -pairs.sum() / 2, ln_z)


def blume_capel(width, length, anisotropy, seed=None):
    """On a torus. Up to a width of 6 its ln Z comes from the transfer matrix."""

    def ring(sites):
        return np.roll(np.eye(sites), 1, 0) + np.roll(np.eye(sites), -1, 0)

    def ln_z(beta):
        rows = np.array(list(itertools.product([-1, 0, 1], repeat=width)))
        within = (rows * np.roll(rows, 1, 1) - anisotropy * (rows**2 - 0.5)).sum(1)
        half = (beta * within + np.log(2) * (rows == 0).sum(1)) / 2
        exponents = half[:, None] + half + beta * rows @ rows.T
        values = np.linalg.eigvalsh(np.exp(exponents - exponents.max()))
        return length * (exponents.max() + np.log(values[-1])) + np.log(
            np.sum((values / values[-1]) ** length)
        )

    graph = np.kron(ring(width), np.eye(length)) + np.kron(np.eye(width), ring(length))
    return _spin_one(graph, anisotropy, seed, ln_z if width <= 6 else None)


def mean_field_blume_capel(sites, anisotropy, seed):
    """With J = 4/N between all sites, so that the order wins at T = 0 if D is below about 2."""
    up, down = np.transpose([(a, b) for a in range(sites + 1) for b in range(sites + 1 - a)])
    empty = sites - up - down
    ln_g = gammaln(sites + 1) - gammaln(up + 1) - gammaln(down + 1) - gammaln(empty + 1) + empty * np.log(2)
    energies = -2 / sites * ((up - down) ** 2 - up - down) + anisotropy * (up + down - sites / 2)
    graph = 4 / sites * (1 - np.eye(sites))
    return _spin_one(graph, anisotropy, seed, lambda beta: logsumexp(ln_g - beta * energies))


def sigmas(hidden, result):
    """By how many error bars each given ln Z, U and ground state misses the truth or its bound."""
    one = result.isel(instance=0, method=0)
    beta, floor = 1 / one["temperature"].values, 1e-7 * abs(hidden.energy)
    ln_z, energy = one["ln_z"].values, one["mean_energy"].values
    ln_z_err, energy_err = one["ln_z_err"].values + floor * beta, one["mean_energy_err"].values + floor
    has_ln_z, has_energy = np.isfinite(ln_z), np.isfinite(energy)
    found = {"ground_energy": np.abs(one["ground_energy"].values.ravel() - hidden.energy) / floor}
    if hidden.ln_z:
        warmer, colder = (np.array([hidden.ln_z(b * (1 + step)) for b in beta]) for step in (-1e-5, 1e-5))
        found["ln_z"] = (np.abs(ln_z - (warmer + colder) / 2) / ln_z_err)[has_ln_z]
        found["mean_energy"] = (np.abs(energy - (warmer - colder) / (2e-5 * beta)) / energy_err)[has_energy]
        entropy, error = one["ground_entropy"].values.ravel(), one["ground_entropy_err"].item()
        found["ground_entropy"] = np.abs(entropy - np.log(2)) / (error + 1e-9)
    else:
        least = -beta * hidden.energy
        found["ln_z"] = ((least - ln_z) / ln_z_err)[has_ln_z]
        # ln Z is convex in β, so U lies below minus the slope of any chord from a warmer temperature.
        with np.errstate(divide="ignore", invalid="ignore"):
            chords = -(least[:, None] - ln_z - 5 * ln_z_err) / (beta[:, None] - beta)
        most = np.where((beta[:, None] > beta) & has_ln_z, chords, np.inf).min(axis=1)
        found["mean_energy"] = ((energy - most) / energy_err)[has_energy]
    return {name: values[~np.isnan(values)] if "ground" in name else values for name, values in found.items()}
