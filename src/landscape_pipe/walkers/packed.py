"""Multi-spin coding: annealing runs on a ±J lattice, 64 to a machine word.

The usual form shares one random number among the bits of a word, which correlates the runs. Here each bit
compares a random number of its own with the acceptance probability, one binary digit at a time, so runs
are independent. Sites are visited in order, and as in `lanes` one free flip in 32 is skipped.
"""

from typing import Any

import numpy as np

from landscape_pipe import jit
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spins import Spins
from landscape_pipe.walkers.annealing import BEST, VISITS
from landscape_pipe.walkers.rng import advance, peek
from landscape_pipe.walkers.wide import WORDS, get, put

U = np.uint64
RUNS = 64 * WORDS
DIGITS = 18  # of the acceptance probabilities
ONES = U(2**64 - 1)

DEGREE = 4  # bound by `anneal`


def suits(problem: Problem) -> bool:
    """Whether all spins have four neighbours, or all six, with couplings of one size and no fields."""
    if not isinstance(problem, Spins):
        return False
    starts, _, couplings, fields = problem.rows
    return set(np.diff(starts)) in ({4}, {6}) and set(np.abs(couplings)) == {1} and not fields.any()


def anneal(
    problem: Spins,
    spins: np.ndarray,
    words: np.ndarray,
    energies: np.ndarray,
    temperatures: np.ndarray,
    records: np.ndarray,
    best_spins: np.ndarray,
    history: np.ndarray,
) -> None:
    """As `lanes.anneal` under the Metropolis rule, for `RUNS` runs. One in 64 lends its generator."""
    _, neighbours, couplings, _ = problem.rows
    degree = len(neighbours) // problem.size
    with np.errstate(divide="ignore"):  # a flip with k broken bonds raises the raw energy by degree/2 − k
        chances = np.exp(-np.arange(degree // 2, degree // 2 - 3, -1).clip(1) / temperatures[:, None])
    odds = np.minimum(np.rint(chances * 2**DIGITS), 2**DIGITS - 1).astype(U)
    bits, best_bits = (
        np.packbits(a.T < 0, axis=1, bitorder="little").copy().view(U) for a in (spins, best_spins)
    )
    own, signs, depth = (
        words[::64].T.copy(),
        np.where(couplings < 0, ONES, U(0)),
        len(neighbours).bit_length() + 1,
    )
    forward = np.flatnonzero(neighbours > np.arange(len(neighbours)) // degree).astype(U)
    scratch = (
        np.zeros((DIGITS, 3), U),
        np.zeros((2 * depth, WORDS), U),
        np.zeros((1, WORDS), U),
        np.zeros(RUNS, U),
    )
    lattice = (neighbours, signs, forward)
    jit.run(_anneal, lattice, bits, best_bits, own, odds, energies, records, history, scratch, DEGREE=degree)
    words[::64] = own.T
    for array, result in ((spins, bits), (best_spins, best_bits)):
        array[:] = 1 - 2 * np.unpackbits(result.view(np.uint8), axis=1, bitorder="little").view(np.int8).T


@jit.inline
def _add_three(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    return a ^ b ^ c, (a & b) | (c & (a | b))


@jit.inline
def _broken(lattice: Any, bits: Any, own: Any, edge: int) -> Any:
    return own ^ get(bits, lattice[0][edge]) ^ lattice[1][edge]


@jit.inline
def _sweep(lattice: Any, bits: Any, digits: Any, rng: Any, degree: int) -> Any:
    for site in range(U(len(bits))):
        own, edge = get(bits, site), site * U(degree)
        b0, b1 = _broken(lattice, bits, own, edge), _broken(lattice, bits, own, edge + U(1))
        b2, b3 = _broken(lattice, bits, own, edge + U(2)), _broken(lattice, bits, own, edge + U(3))
        # Count the broken bonds in binary. With half of them a flip is free, with more it gains.
        ones, twos = _add_three(b0, b1, b2)
        if degree == 4:
            free, gains = twos | (ones & b3), twos & (ones | b3)
            ones, twos = ones ^ b3, ones & U(0)
        else:
            b4, b5 = _broken(lattice, bits, own, edge + U(4)), _broken(lattice, bits, own, edge + U(5))
            other_ones, other_twos = _add_three(b3, b4, b5)
            twos, fours = _add_three(twos, other_twos, ones & other_ones)
            ones = ones ^ other_ones
            free, gains = fours | (twos & ones), fours
        none, lucky, willing = (ones | twos) ^ ONES, own & U(0), own & U(0)
        for d in range(DIGITS):  # from the last digit to the first, each halves or mirrors the chance so far
            digit = (none & digits[d, 0]) | (ones & digits[d, 1]) | (twos & digits[d, 2])
            if d < 5:
                willing = willing | peek(rng)
            lucky, rng = _add_three(lucky, digit, peek(rng))[1], advance(rng)
        put(bits, site, own ^ (gains | (free & willing) | ((free ^ ONES) & lucky)))
    return rng


@jit.inline
def _count_broken(lattice: Any, bits: Any, planes: Any, counts: Any, degree: int) -> None:
    """Add up bonds in carry-save form: row 2l holds sums of weight 2^l, and row 2l + 1 one that waits."""
    forward, zero = lattice[2], get(bits, 0) & U(0)
    for row in range(len(planes)):
        put(planes, row, zero)
    for k in range(len(forward)):
        carry, row = _broken(lattice, bits, get(bits, forward[k] // U(degree)), forward[k]), 0
        while k >> (row // 2) & 1:
            total, carry = _add_three(get(planes, row), get(planes, row + 1), carry)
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


def _anneal(
    lattice: Any,
    bits: Any,
    best: Any,
    words: Any,
    odds: Any,
    energies: Any,
    records: Any,
    history: Any,
    scratch: Any,
) -> None:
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
            energies[run] = counts[run] / 2 - len(lattice[2]) / 4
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
