"""Multi-spin coding: annealing runs on a ±J lattice, 64 to a machine word.

The usual form shares one random number among the bits of a word, which correlates the runs. Here each bit
compares a random number of its own with the acceptance probability, one binary digit at a time, so runs
are independent. Sites are visited in order, and as in `lanes` one free flip in 32 is skipped.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.best import BEST, VISITS, Best
from landscape_pipe.kernels.primitives.rng import advance, peek
from landscape_pipe.kernels.primitives.simd import BITS, ONES, WORDS, Vector, add_three, get, put
from landscape_pipe.kernels.search.lanes import Runs
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spin_model import SpinModel

RUNS = BITS
DIGITS = 18  # of the acceptance probabilities

DEGREE = 4  # bound by `anneal`


Generators = tuple[Vector, Vector, Vector, Vector]


class _Lattice(NamedTuple):
    neighbours: np.ndarray
    signs: np.ndarray
    """All bits set for an antiferromagnetic bond."""
    forward: np.ndarray
    """The entries that list each bond once."""


class _Runs(NamedTuple):
    bits: np.ndarray
    words: np.ndarray
    energies: np.ndarray


class _Scratch(NamedTuple):
    digits: np.ndarray
    planes: np.ndarray
    improved: np.ndarray
    counts: np.ndarray


def pack(spins: np.ndarray) -> np.ndarray:
    """From ±1 over (run, site) to words over (site, word), with a set bit for a spin that is down."""
    return np.packbits(spins.T < 0, axis=1, bitorder="little").copy().view(np.uint64)


def unpack(bits: np.ndarray) -> np.ndarray:
    """The reverse of `pack`."""
    return 1 - 2 * np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little").view(np.int8).T


def suits(problem: Problem) -> bool:
    """Whether all spins have four neighbours, or all six, with couplings of one size and no fields."""
    if not isinstance(problem, SpinModel):
        return False
    starts, _, couplings, fields = problem.couplings
    return set(np.diff(starts)) in ({4}, {6}) and set(np.abs(couplings)) == {1} and not fields.any()


def anneal(problem: SpinModel, runs: Runs, temperatures: np.ndarray, best: Best) -> None:
    """As `lanes.anneal` under the Metropolis rule, for `RUNS` runs. One in 64 lends its generator."""
    _, neighbours, couplings, _ = problem.couplings
    degree = len(neighbours) // problem.size
    with np.errstate(divide="ignore"):  # a flip with k broken bonds raises the raw energy by degree/2 − k
        chances = np.exp(-np.arange(degree // 2, degree // 2 - 3, -1).clip(1) / temperatures[:, None])
    odds = np.minimum(np.rint(chances * 2**DIGITS), 2**DIGITS - 1).astype(np.uint64)
    own = _Runs(pack(runs.spins), runs.words[::64].T.copy(), runs.energies)
    own_best, depth = best._replace(state=pack(best.state)), len(neighbours).bit_length() + 1
    forward = np.flatnonzero(neighbours > np.arange(len(neighbours)) // degree).astype(np.uint64)
    shapes = (DIGITS, 3), (2 * depth, WORDS), (1, WORDS), RUNS
    scratch = _Scratch(*(np.zeros(shape, np.uint64) for shape in shapes))
    lattice = _Lattice(neighbours, np.where(couplings < 0, ONES, U(0)), forward)
    jit.compiled(_anneal, DEGREE=degree)(lattice, own, odds, own_best, scratch)
    runs.words[::64], runs.spins[:], best.state[:] = own.words.T, unpack(own.bits), unpack(own_best.state)


@jit.inline
def _broken(lattice: _Lattice, bits: np.ndarray, own: Vector, edge: int) -> Vector:
    return own ^ get(bits, lattice.neighbours[edge]) ^ lattice.signs[edge]


@jit.inline
def _sweep(
    lattice: _Lattice, bits: np.ndarray, digits: np.ndarray, rng: Generators, degree: int
) -> Generators:
    for site in range(U(len(bits))):
        own, edge = get(bits, site), site * U(degree)
        b0, b1 = _broken(lattice, bits, own, edge), _broken(lattice, bits, own, edge + U(1))
        b2, b3 = _broken(lattice, bits, own, edge + U(2)), _broken(lattice, bits, own, edge + U(3))
        # Count the broken bonds in binary. With half of them a flip is free, with more it gains.
        ones, twos = add_three(b0, b1, b2)
        if degree == 4:
            free, gains = twos | (ones & b3), twos & (ones | b3)
            ones, twos = ones ^ b3, ones & U(0)
        else:
            b4, b5 = _broken(lattice, bits, own, edge + U(4)), _broken(lattice, bits, own, edge + U(5))
            other_ones, other_twos = add_three(b3, b4, b5)
            twos, fours = add_three(twos, other_twos, ones & other_ones)
            ones = ones ^ other_ones
            free, gains = fours | (twos & ones), fours
        none, lucky, willing = (ones | twos) ^ ONES, own & U(0), own & U(0)
        for d in range(DIGITS):  # from the last digit to the first, each halves or mirrors the chance so far
            digit = (none & digits[d, 0]) | (ones & digits[d, 1]) | (twos & digits[d, 2])
            if d < 5:
                willing = willing | peek(rng)
            lucky, rng = add_three(lucky, digit, peek(rng))[1], advance(rng)
        put(bits, site, own ^ (gains | (free & willing) | ((free ^ ONES) & lucky)))
    return rng


@jit.inline
def _count_broken(
    lattice: _Lattice, bits: np.ndarray, planes: np.ndarray, counts: np.ndarray, degree: int
) -> None:
    """Add up bonds in carry-save form: row 2l holds sums of weight 2^l, and row 2l + 1 one that waits."""
    forward, zero = lattice.forward, get(bits, 0) & U(0)
    for row in range(len(planes)):
        put(planes, row, zero)
    for k in range(len(forward)):
        carry, row = _broken(lattice, bits, get(bits, forward[k] // U(degree)), forward[k]), 0
        while k >> (row // 2) & 1:
            total, carry = add_three(get(planes, row), get(planes, row + 1), carry)
            put(planes, row, total)
            put(planes, row + 1, zero)
            row += 2
        put(planes, row + 1, carry)
    for run in range(U(RUNS)):
        counts[run] = 0
    for row in range(len(planes)):
        for w in range(U(WORDS)):
            word = planes[row, w]
            for bit in range(U(64)):
                counts[U(64) * w + bit] += ((word >> bit) & U(1)) << U(row // 2)


def _anneal(lattice: _Lattice, runs: _Runs, odds: np.ndarray, found: Best, scratch: _Scratch) -> None:
    bits, words, energies = runs
    records, best, history = found
    digits, planes, improved, counts = scratch
    rng = get(words, 0), get(words, 1), get(words, 2), get(words, 3)
    for sweep in range(len(odds)):
        for d in range(DIGITS):
            for k in range(3):
                digits[d, k] = ONES if (odds[sweep, k] >> U(d)) & U(1) else U(0)
        rng = _sweep(lattice, bits, digits, rng, DEGREE)
        _count_broken(lattice, bits, planes, counts, DEGREE)
        put(improved, 0, rng[0] & U(0))
        for run in range(RUNS):
            energies[run] = counts[run] / 2 - len(lattice.forward) / 4
            if energies[run] < records[run, BEST]:
                records[run, BEST], records[run, VISITS] = energies[run], 0
                improved[0, run // 64] |= U(1) << U(run % 64)
            records[run, VISITS] += energies[run] == records[run, BEST]
            history[sweep, run] = records[run, BEST]
        which = get(improved, 0)
        for site in range(len(bits)):
            put(best, site, get(best, site) ^ ((get(best, site) ^ get(bits, site)) & which))
    for k in range(4):
        put(words, k, rng[k])
