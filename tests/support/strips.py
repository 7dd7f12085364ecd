"""Glasses on long cylinders, and their exact answers from a transfer matrix that adds one spin at a time."""

from typing import NamedTuple

import exact
import numpy as np
from scipy import sparse

import landscape_pipe as lp


class Solved(NamedTuple):
    instance: lp.Instance
    ln_z: np.ndarray
    ground_energy: float
    ground_entropy: float


def glass(width, length, seed, temperatures, gaussian=False, field=0.0):
    """A ±J or Gaussian glass, with Gaussian random fields of the width `field`."""
    couplings, rng = exact.strip_couplings(width, length, seed), np.random.default_rng([seed, 1])
    if gaussian:
        upper = np.triu(couplings * np.abs(rng.normal(size=couplings.shape)))
        couplings = upper + upper.T
    fields = field * rng.normal(size=len(couplings))
    return Solved(lp.ising(couplings, fields), *_solve(couplings, fields, width, np.asarray(temperatures)))


def _solve(couplings, fields, width, temperatures):
    """Rows run over the last `width` spins. Bit k of a row's number is the spin added k + 1 steps ago."""
    last = 1 - 2 * (np.arange(2**width)[:, None] >> np.arange(width) & 1)
    is_start = np.arange(2**width) == 0
    weights, ln_z = np.outer(is_start, np.ones(len(temperatures))), np.zeros(len(temperatures))
    lowest, ways = np.where(is_start, 0.0, np.inf), is_start.astype(float)
    for site, field in enumerate(fields):
        earlier = np.flatnonzero(couplings[site, :site])
        local = last[:, site - earlier - 1] @ couplings[site, earlier] + field
        # Over (the oldest spin, which drops out; those that stay; the new one).
        added = np.stack([-local, local], axis=1).reshape(2, -1, 2)
        weights = weights.reshape(2, -1, 1, len(temperatures)) * np.exp(-added[..., None] / temperatures)
        weights = weights.sum(axis=0).reshape(2**width, -1)
        ln_z += np.log(weights.sum(axis=0))
        weights /= weights.sum(axis=0)
        energies = lowest.reshape(2, -1, 1) + added
        lowest = energies.min(axis=0)
        ways = (ways.reshape(2, -1, 1) * (energies <= lowest + 1e-9)).sum(axis=0)
    return ln_z, lowest.min(), np.log(ways[lowest <= lowest.min() + 1e-9].sum())


def gaussian_strip(length, field=0.3, seed=0, width=6):
    """A Gaussian glass in random fields, and its ground energy by dynamic programming over the rows."""
    rng = np.random.default_rng(seed)
    across, along, h = (rng.normal(size=(length, width)) for _ in range(3))
    across[:, -1] = along[-1] = 0
    h *= field
    rows = exact.all_spins(width)
    lowest = np.zeros(len(rows))
    for k in range(length):
        lowest = lowest - (rows * np.roll(rows, -1, axis=1)) @ across[k] - rows @ h[k]
        lowest = (lowest[:, None] - (rows * along[k]) @ rows.T).min(axis=0)
    couplings = sparse.diags_array([across.ravel()[:-1], along.ravel()[:-width]], offsets=[1, width])
    return lp.ising(couplings.tocoo(), h.ravel()), lowest.min()
