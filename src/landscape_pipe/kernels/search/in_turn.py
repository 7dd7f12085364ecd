"""Annealing runs on one spin problem, one after another, with the sites in order (see `ordered`).

Each run keeps the local field of every spin. So a rejected flip costs one comparison, and only an accepted
one visits the neighbours. The allowances of a whole sweep are drawn beforehand, in vector instructions.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.best import BEST, Best, note_best
from landscape_pipe.kernels.primitives.lanes import exponential
from landscape_pipe.kernels.primitives.walker import apply, delta
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.kernels.search.ordered import SKIP_MASK, Runs, after_sweep, bits_of_pair, scale_allowances
from landscape_pipe.problems.base import Data
from landscape_pipe.problems.spin_model import SpinModel

SITES_A_VECTOR = 16  # whose random numbers fill one


class _Scratch(NamedTuple):
    bits: np.ndarray
    """The random bits of each site."""
    allowed: np.ndarray
    """The largest ΔE that is accepted at each site."""
    cache: np.ndarray
    """That of the run whose turn it is, aligned so that rows of a dense matrix are added to it quickly."""


def anneal(problem: SpinModel, runs: Runs, cooling: Cooling, best: Best) -> None:
    """Anneal any number of runs in place under Tsallis's rule.

    Args:
        problem: The couplings and fields.
        runs: Their walkers.
        cooling: The temperature of each sweep. Its `parameter` is q: 1 for Metropolis, −∞ for a threshold.
        best: Receives the lowest state of each run, and its history.
    """
    padded = problem.size + -problem.size % SITES_A_VECTOR
    scratch = _Scratch(
        bits=np.empty(padded, np.uint32),
        allowed=np.empty(padded, np.float32),
        cache=aligned_zeros(runs.caches.shape[1], runs.caches.dtype.type),
    )
    kernel = jit.compiled(_anneal, delta=problem.delta, apply=problem.apply)
    kernel(problem.data, runs, cooling, best, scratch)


def _anneal(data: Data, runs: Runs, cooling: Cooling, best: Best, scratch: _Scratch) -> None:
    bits, allowed, cache = scratch
    pairs = bits.view(np.uint64)
    widen_vectors()
    for run in range(len(runs.energies)):
        spins, energy = runs.spins[run], runs.energies[run]
        for site in range(U(len(cache))):
            cache[site] = runs.caches[run, site]
        best_of_run = Best(best.record[run], best.state[run], best.history)
        counter = runs.words[run, 0]
        for sweep, temperature in enumerate(cooling.temperatures):
            for pair in range(U(len(pairs))):
                pairs[pair] = bits_of_pair(counter, pair)
            counter = after_sweep(counter, len(spins))
            for site in range(U(len(bits))):
                allowed[site] = exponential(bits[site])
            scale_allowances(allowed, temperature, cooling.parameter, 1.0)
            for site in range(U(len(spins))):
                change = delta(data, spins, cache, site, 0)
                if change <= allowed[site] and (change != 0) | (bits[site] & SKIP_MASK != 0):
                    apply(data, spins, cache, site, 0)
                    energy += change
            note_best(energy, spins, best_of_run)
            best.history[sweep, run] = best_of_run.record[BEST]
        for site in range(U(len(cache))):
            runs.caches[run, site] = cache[site]
        runs.words[run, 0] = counter
        runs.energies[run] = energy
