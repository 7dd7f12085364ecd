"""Multi-spin coding: 512 annealing runs on a ±J lattice at once, one in each bit of a vector.

The spins of all runs at one site are the bits of one vector, with a set bit for a spin that is down. A bond
is broken if its two spins are not as it wants them, which is one exclusive or for all runs. The number of a
spin's broken bonds sets the ΔE of its flip, and is added up in bitwise logic too.

The usual form shares one random number among the bits of a word, which correlates the runs. Here each bit
compares a random number that is its alone with the acceptance probability, one binary digit at a time, so
runs are independent. Sites are visited in order, and some flips with ΔE = 0 are skipped (see `ordered`).
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.best import BEST, VISITS, Best
from landscape_pipe.kernels.primitives.rng import Generators, advance, load_vectors, peek, store_vectors
from landscape_pipe.kernels.primitives.simd import BITS, ONES, WORDS, Vector, add_three, get, put
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.kernels.search.ordered import SKIP_BITS, Runs
from landscape_pipe.problems.spin_model import SpinModel

RUNS = BITS
DIGITS = 18
"""The binary digits of the acceptance probabilities."""
UPHILL = 3
"""The cases in which a flip may cost energy: 0, 1 or 2 of the spin's bonds are broken."""

DEGREE = 4  # a placeholder for the number of neighbours of every spin, 4 or 6


class _Lattice(NamedTuple):
    """The bonds. Those of a site are the edges from site · `DEGREE` on."""

    neighbours: np.ndarray
    """The site to which each edge leads."""
    signs: np.ndarray
    """For each edge, a word with all bits set if it is antiferromagnetic, else with none."""
    forward: np.ndarray
    """The edges that lead to a higher site, and so list each bond once."""


class _Scratch(NamedTuple):
    digits: np.ndarray
    """Over (digit from the last one on, broken bonds): all bits set where the probability has a 1."""
    planes: np.ndarray
    """The running sums of `_count_broken`."""
    improved: np.ndarray
    """One vector, with a set bit for each run that has reached a new lowest energy."""
    broken: np.ndarray
    """The number of broken bonds in each run."""


def pack(spins: np.ndarray) -> np.ndarray:
    """Put the spins of many runs into bits.

    Args:
        spins: ±1 over (run, site).

    Returns:
        Words over (site, word), with a set bit for a spin that is down.
    """
    return np.packbits(spins.T < 0, axis=1, bitorder="little").copy().view(np.uint64)


def unpack(bits: np.ndarray) -> np.ndarray:
    """Undo `pack`.

    Args:
        bits: Words over (site, word).

    Returns:
        ±1 over (run, site).
    """
    return 1 - 2 * np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little").view(np.int8).T


def suits(problem: SpinModel) -> bool:
    """Tell whether this kernel can anneal a problem.

    Args:
        problem: What is to be annealed.

    Returns:
        True if all spins have four neighbours, or all six, with couplings of one size and no fields.
    """
    starts, _, couplings, fields = problem.couplings
    degrees = np.unique(np.diff(starts)).tolist()
    return degrees in ([4], [6]) and bool((np.abs(couplings) == 1).all()) and not fields.any()


def anneal(problem: SpinModel, runs: Runs, cooling: Cooling, best: Best) -> None:
    """Anneal `RUNS` runs in place under the Metropolis rule.

    Args:
        problem: One that this kernel `suits`.
        runs: Their walkers. Every 64th lends its generator to the runs of its word.
        cooling: The temperature of each sweep.
        best: Receives the lowest state of each run, and its history.
    """
    _, neighbours, couplings, _ = problem.couplings
    degree = len(neighbours) // problem.size
    # With b broken bonds a flip raises the raw energy by degree / 2 − b. Cases that cost nothing go unused.
    rises = (degree // 2 - np.arange(UPHILL)).clip(1)
    with np.errstate(divide="ignore"):
        chances = np.exp(-rises / cooling.temperatures[:, None])
    odds = np.minimum(np.rint(chances * 2**DIGITS), 2**DIGITS - 1).astype(np.uint64)

    forward = np.flatnonzero(neighbours > np.arange(len(neighbours)) // degree).astype(np.uint64)
    lattice = _Lattice(neighbours, np.where(couplings < 0, ONES, U(0)), forward)
    packed_runs = runs._replace(spins=pack(runs.spins), words=runs.words[::64].T.copy())
    packed_best = best._replace(state=pack(best.state))
    scratch = _Scratch(
        digits=np.zeros((DIGITS, UPHILL), np.uint64),
        planes=np.zeros((2 * (len(neighbours).bit_length() + 1), WORDS), np.uint64),
        improved=np.zeros((1, WORDS), np.uint64),
        broken=np.zeros(RUNS, np.uint64),
    )
    jit.compiled(_anneal, DEGREE=degree)(lattice, packed_runs, odds, packed_best, scratch)
    runs.words[::64] = packed_runs.words.T
    runs.spins[:] = unpack(packed_runs.spins)
    best.state[:] = unpack(packed_best.state)


@inline
def _broken(lattice: _Lattice, bits: np.ndarray, spins: Vector, edge: int) -> Vector:
    """The runs in which an edge is broken, given the `spins` at its start."""
    return spins ^ get(bits, lattice.neighbours[edge]) ^ lattice.signs[edge]


@inline
def _sweep(
    lattice: _Lattice, bits: np.ndarray, digits: np.ndarray, rng: Generators, degree: int
) -> Generators:
    """Offer each spin its flip, and return the generators afterwards."""
    for site in range(U(len(bits))):
        spins = get(bits, site)
        edge = site * U(degree)
        b0, b1 = _broken(lattice, bits, spins, edge), _broken(lattice, bits, spins, edge + U(1))
        b2, b3 = _broken(lattice, bits, spins, edge + U(2)), _broken(lattice, bits, spins, edge + U(3))
        # Count the broken bonds in binary. With half of them or more a flip is free, and with more it gains.
        # Where it is not free, `ones` and `twos` end up as the two digits of their number.
        ones, twos = add_three(b0, b1, b2)
        if degree == 4:
            free = twos | (ones & b3)
            gains = twos & (ones | b3)
            twos = ones & U(0)
            ones = ones ^ b3
        else:
            b4, b5 = _broken(lattice, bits, spins, edge + U(4)), _broken(lattice, bits, spins, edge + U(5))
            other_ones, other_twos = add_three(b3, b4, b5)
            twos, fours = add_three(twos, other_twos, ones & other_ones)
            ones = ones ^ other_ones
            free = fours | (twos & ones)
            gains = fours
        none = (ones | twos) ^ ONES
        # From the last digit of the probability to the first: a 0 takes `lucky` AND a random bit, which
        # halves its chance p, and a 1 takes OR, which makes it (1 + p) / 2. A full adder's carry does both.
        lucky = willing = spins & U(0)
        for place in range(DIGITS):
            digit = (none & digits[place, 0]) | (ones & digits[place, 1]) | (twos & digits[place, 2])
            if place < SKIP_BITS:
                willing = willing | peek(rng)
            lucky = add_three(lucky, digit, peek(rng))[1]
            rng = advance(rng)
        put(bits, site, spins ^ (gains | (free & willing) | ((free ^ ONES) & lucky)))
    return rng


@inline
def _count_broken(
    lattice: _Lattice, bits: np.ndarray, planes: np.ndarray, broken: np.ndarray, degree: int
) -> None:
    """Fill in the number of broken bonds of each run, by carry-save addition.

    Rows 2p and 2p + 1 of `planes` both hold bits that are worth 2^p. The second one waits for a third, and a
    full adder then turns the three into one and a carry for the next pair of rows.
    """
    forward = lattice.forward
    zero = get(bits, 0) & U(0)
    for row in range(len(planes)):
        put(planes, row, zero)
    for k in range(len(forward)):
        carry = _broken(lattice, bits, get(bits, forward[k] // U(degree)), forward[k])
        row = 0
        while k >> (row // 2) & 1:  # the binary digits of k tell in which rows a vector waits
            total, carry = add_three(get(planes, row), get(planes, row + 1), carry)
            put(planes, row, total)
            put(planes, row + 1, zero)
            row += 2
        put(planes, row + 1, carry)
    for run in range(U(RUNS)):
        broken[run] = 0
    for row in range(len(planes)):
        for w in range(U(WORDS)):
            word = planes[row, w]
            for bit in range(U(64)):
                broken[U(64) * w + bit] += ((word >> bit) & U(1)) << U(row // 2)


def _anneal(lattice: _Lattice, runs: Runs, odds: np.ndarray, best: Best, scratch: _Scratch) -> None:
    """`odds` has the acceptance probabilities over (sweep, broken bonds), in units of 2^−`DIGITS`."""
    bits, _, words, energies = runs
    records, best_bits, history = best
    digits, planes, improved, broken = scratch
    rng = load_vectors(words)
    for sweep in range(len(odds)):
        for place in range(DIGITS):
            for case in range(UPHILL):
                digits[place, case] = ONES if (odds[sweep, case] >> U(place)) & U(1) else U(0)
        rng = _sweep(lattice, bits, digits, rng, DEGREE)
        _count_broken(lattice, bits, planes, broken, DEGREE)
        put(improved, 0, rng[0] & U(0))
        for run in range(RUNS):
            energies[run] = broken[run] / 2 - len(lattice.forward) / 4  # a bond has the raw energy ±1/4
            if energies[run] < records[run, BEST]:
                records[run, BEST] = energies[run]
                records[run, VISITS] = 0
                improved[0, run // 64] |= U(1) << U(run % 64)
            records[run, VISITS] += energies[run] == records[run, BEST]  # counts without a branch
            history[sweep, run] = records[run, BEST]
        to_keep = get(improved, 0)
        for site in range(len(bits)):
            kept = get(best_bits, site)
            put(best_bits, site, kept ^ ((kept ^ get(bits, site)) & to_keep))
    store_vectors(rng, words)
