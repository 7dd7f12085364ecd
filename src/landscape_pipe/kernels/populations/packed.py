"""A population in the bits of one vector a site, for graphs with equal |J| and up to six neighbours a spin.

A spin with d bonds, b of them broken, raises the energy by (d − 2b)·2|J| when it flips. So a sweep needs
only bitwise logic, and counting all N flips of every walker is a sum of bits down each column.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from landscape_pipe.core import jit
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.populations.base import (
    WALKERS,
    Sweeper,
    Sweeps,
    Walkers,
    note_walker,
    willingness,
)
from landscape_pipe.kernels.primitives.counter import Counter, Tables, note_observation
from landscape_pipe.kernels.primitives.levels import Grid, jump_of
from landscape_pipe.kernels.primitives.rng import advance, peek
from landscape_pipe.kernels.primitives.simd import ONES, WORDS, Vector, add_three, any_bit, get, put, words_at
from landscape_pipe.kernels.search.packed import Generators
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.graph import equal_rows
from landscape_pipe.problems.spin_model import SpinModel, note_magnetisation

MOST_NEIGHBOURS = 6
DEGREE, BINNED = 4, False  # bound by the caller; the first is 4 or 6
EAGER_DIGITS = 12  # later digits of the random numbers that are drawn before asking whether more are needed
STRATUM_BITS = 3
"""One random number serves a walker in each of the eight words, each time in another eighth of [0, 1).

Every walker still gets a new, uniform number at every step, so its chain is exact. Without the strata, those
that share a number would be heated and cooled together, which triples the variance of ln g.
"""
STRATA = np.where(np.arange(WORDS) >> np.arange(STRATUM_BITS)[:, None] & 1, ONES, U(0))
"""[digit, word]: word w inverts the leading digits that are set in w."""
CHUNK_BITS = 5
CHUNK = 1 << CHUNK_BITS  # sites that are summed in one tree of adders
COLUMNS = MOST_NEIGHBOURS + 2  # sums that are kept: at least 1 to 6 broken bonds, spin down, mirror down


class _Graph(NamedTuple):
    neighbours: np.ndarray
    """Over (site, DEGREE), padded with the site itself, to which no bond is ever broken."""
    signs: np.ndarray
    """All bits set for an antiferromagnetic bond."""
    degrees: np.ndarray
    by_degree: np.ndarray
    """The sites in order of their degree …"""
    groups: np.ndarray
    """… and where each degree begins among them."""
    mirror: np.ndarray
    rises: np.ndarray
    """The values of max(d − 2b, 0) that occur."""
    quantum: float
    """The change of raw energy for d − 2b = 1."""


class _Scratch(NamedTuple):
    lucky: np.ndarray
    """[rise]: whether a random number's later digits are less than those of the chance to accept the rise."""
    leading: np.ndarray
    """[digit]: its first `STRATUM_BITS` digits."""
    digits: np.ndarray
    chunk: np.ndarray
    planes: np.ndarray
    sums: np.ndarray
    """[column, walker]"""
    flips: np.ndarray
    """[6 + d − 2b, walker]: the number of such spins."""
    values: np.ndarray


class PackedSweeper(Sweeper):
    """Multi-spin coding (Friedberg and Cameron 1970), with `states` over (site, word)."""

    name, interval, worthwhile_from = "multi-spin coded", 4, 100

    def __init__(self, problem: Problem, step: float, binned: bool) -> None:
        assert isinstance(problem, SpinModel)
        (starts, ends, weights, _), n = problem.couplings, problem.size
        matrix, degrees = sparse.csr_array((weights, ends, starts), (n, n)), np.diff(starts).astype(np.int64)
        self._step, self._degree = step, 4 if degrees.max() <= 4 else MOST_NEIGHBOURS
        neighbours, signed = equal_rows(matrix, np.int64, self._degree)
        self.mirror, order = None if binned else _sublattice(matrix), np.argsort(degrees, kind="stable")
        self._graph = _Graph(
            neighbours,
            np.where(signed < 0, ONES, U(0)),
            degrees,
            order,
            np.searchsorted(degrees[order], np.arange(MOST_NEIGHBOURS + 2)),
            np.zeros(n, np.uint64) if self.mirror is None else np.where(self.mirror, ONES, U(0)),
            np.unique(np.maximum(np.unique(degrees)[:, None] - 2 * np.arange(4), 0)),
            abs(float(weights[0])) / 2,
        )
        depth, length = max(n.bit_length(), CHUNK_BITS), (n // WORDS + 2) * WORDS
        self._scratch = _Scratch(
            np.zeros((MOST_NEIGHBOURS + 1, length), np.uint64),
            np.zeros((STRATUM_BITS, length), np.uint64),
            np.zeros((64, WORDS), np.uint64),
            np.zeros((COLUMNS * CHUNK, WORDS), np.uint64),
            np.zeros((COLUMNS, depth, WORDS), np.uint64),
            np.zeros((COLUMNS, WALKERS), np.uint64),
            np.zeros((2 * MOST_NEIGHBOURS + 1, WALKERS), np.int64),
            np.zeros(3 if self.mirror is None else 6),
        )

    @staticmethod
    def suits(problem: Problem) -> bool:
        if not (isinstance(problem, SpinModel) and problem.discrete):
            return False
        starts, _, weights, fields = problem.couplings
        few = np.diff(starts).max() <= MOST_NEIGHBOURS
        return bool(few and len(np.unique(np.abs(weights))) == 1 and weights.all() and not fields.any())

    @staticmethod
    def nanoseconds(problem: Problem) -> float:
        assert isinstance(problem, SpinModel)
        return (0.08 if np.diff(problem.couplings.starts).max() <= 4 else 0.11) + 24 / problem.size

    def start(self, rng: np.random.Generator) -> Walkers:
        bits, words = (rng.integers(0, 2**64, (n, WORDS), np.uint64) for n in (len(self._graph.degrees), 4))
        return Walkers(bits, np.zeros(0), np.zeros(WALKERS), words)

    def sweep(self, population: Walkers, sweeps: Sweeps, counter: Counter) -> None:
        graph, levels = self._graph, counter.levels
        reach, widest = graph.quantum * graph.degrees.sum() / 4, graph.quantum * graph.degrees.max()
        counter.grow(levels.index(-reach), levels.index(reach), levels.band(widest, -reach, reach) + 1)
        chances = np.exp(-abs(sweeps.beta) * graph.quantum * np.arange(MOST_NEIGHBOURS + 1))
        odds = (chances * (willingness(sweeps.beta, self._step) * 2.0**64)).astype(np.uint64)
        leading = np.where(
            odds[:, None] >> np.arange(63, 63 - STRATUM_BITS, -1, dtype=np.uint64) & U(1), ONES, U(0)
        )
        own = _Walkers(
            population.states, population.rng, population.energies, odds << U(STRATUM_BITS), leading, STRATA
        )
        kernel = jit.compiled(_sweep_and_count, DEGREE=self._degree, BINNED=levels.binned)
        lowest = kernel(graph, own, sweeps, counter.grid, counter.tables, self._scratch)
        counter.lowest = min(counter.lowest, lowest)

    def states(self, population: Walkers) -> np.ndarray:
        down = np.unpackbits(population.states.view(np.uint8), axis=1, bitorder="little")
        return 1 - 2 * down.view(np.int8)

    def copy(self, population: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        by_word = population.states.T.copy()  # so that the loop over sites vectorises
        jit.compiled(_copy)(by_word, by_word.copy(), parents, places)
        population.states = by_word.T.copy()


def _sublattice(matrix: sparse.csr_array) -> np.ndarray | None:
    """One of the two sublattices of a bipartite graph: each node has two unconnected copies in its cover."""
    links = abs(matrix).astype(float)
    labels = connected_components(sparse.block_array([[None, links], [links, None]]), directed=False)[1]
    first, second = labels.reshape(2, -1)
    return first < second if (first != second).all() else None


def _copy(words: np.ndarray, before: np.ndarray, parents: np.ndarray, places: np.ndarray) -> None:
    for k in range(len(places)):
        source, bit = before[parents[k] >> 6], U(parents[k] & 63)
        target, place = words[places[k] >> 6], U(places[k] & 63)
        for site in range(U(len(target))):
            target[site] ^= (((source[site] >> bit) ^ (target[site] >> place)) & U(1)) << place


class _Walkers(NamedTuple):
    bits: np.ndarray
    words: np.ndarray
    energies: np.ndarray
    odds: np.ndarray
    """[rise]: the later binary digits of the chance to accept it."""
    leading: np.ndarray
    """[rise, digit]: all bits set where one of its first digits is."""
    strata: np.ndarray


@inline
def _draw(rng: Generators, rises: np.ndarray, odds: np.ndarray, scratch: _Scratch) -> Generators:
    """Fill `lucky`: each bit compares a uniform number with the odds, digit by digit as needed."""
    digits = scratch.digits
    for k in range(scratch.lucky.shape[1] // WORDS):
        for d in range(STRATUM_BITS):
            put(scratch.leading[d], k, peek(rng))
            rng = advance(rng)
        for d in range(EAGER_DIGITS):
            put(digits, d, peek(rng))
            rng = advance(rng)
        drawn = EAGER_DIGITS
        for rise in rises:
            below, tied, d = rng[0] & U(0), rng[0] | ONES, 0
            while d < EAGER_DIGITS or (d < 64 and any_bit(tied)):
                if d == drawn:
                    put(digits, d, peek(rng))
                    rng, drawn = advance(rng), drawn + 1
                digit = U(I64(odds[rise] << U(d)) >> 63)
                differs = get(digits, d) ^ digit
                below, tied, d = below | (tied & differs & digit), tied & (differs ^ ONES), d + 1
            put(scratch.lucky[rise], k, below)
    return rng


@inline
def _broken(graph: _Graph, bits: np.ndarray, site: int, k: int) -> Vector:
    return get(bits, site) ^ get(bits, graph.neighbours[site, k]) ^ graph.signs[site, k]


@inline
def _accepts(
    walkers: _Walkers, lucky: np.ndarray, rise: int, site: int, leading: tuple[Vector, ...]
) -> Vector:
    """Whether each walker's number is below the chance. Word w reads the numbers of site + w."""
    below = words_at(lucky, U(rise) * U(lucky.shape[1]) + site)
    for d in range(STRATUM_BITS - 1, -1, -1):
        digit = walkers.leading[U(rise), d]
        below = (leading[d] & digit) | (below & (leading[d] | digit))
    return below


@inline
def _sweep(graph: _Graph, walkers: _Walkers, scratch: _Scratch, heating: int, degree: int) -> None:
    """At a negative temperature, `heating` has all bits set, and whole bonds count as broken."""
    bits, lucky, row = walkers.bits, scratch.lucky, U(scratch.leading.shape[1])
    for site in range(U(len(bits))):
        own, d = get(bits, site), graph.degrees[site]
        one = two = three = own & U(0)  # whether at least so many bonds are broken
        for k in range(degree):
            broken = _broken(graph, bits, site, k) ^ (heating if k < d else U(0))
            three, two, one = three | (two & broken), two | (one & broken), one | broken
        leading = (
            words_at(scratch.leading, site) ^ get(walkers.strata, 0),
            words_at(scratch.leading, row + site) ^ get(walkers.strata, 1),
            words_at(scratch.leading, row + row + site) ^ get(walkers.strata, 2),
        )
        # A number that accepts a rise accepts any lesser one.
        flip = _accepts(walkers, lucky, d, site, leading)
        flip = flip | (one & _accepts(walkers, lucky, max(d - 2, 0), site, leading))
        flip = flip | (two & _accepts(walkers, lucky, max(d - 4, 0) if degree > 4 else 0, site, leading))
        if degree > 4:
            flip = flip | (three & _accepts(walkers, lucky, 0, site, leading))
        put(bits, site, own ^ flip)


@inline
def _add_chunk(chunk: np.ndarray, first: int, planes: np.ndarray) -> None:
    """Add `CHUNK` vectors to a binary counter in each bit, by carry-save addition (Harley and Seal)."""
    for plane in range(CHUNK_BITS):
        total = get(planes, plane)
        for k in range(CHUNK >> (plane + 1)):
            total, carry = add_three(total, get(chunk, first + 2 * k), get(chunk, first + 2 * k + 1))
            put(chunk, first + k, carry)
        put(planes, plane, total)
    carry = get(chunk, first)
    for plane in range(CHUNK_BITS, len(planes)):
        total = get(planes, plane)
        put(planes, plane, total ^ carry)
        carry = total & carry


@inline
def _read_out(planes: np.ndarray, depth: int, sums: np.ndarray) -> None:
    """Move the counters to `sums`, which has one entry for each bit."""
    for k in range(U(WALKERS)):
        sums[k] = 0
    for plane in range(U(depth)):
        for w in range(U(WORDS)):
            word, planes[plane, w] = planes[plane, w], 0
            for bit in range(U(64)):
                sums[U(64) * w + bit] += ((word >> bit) & U(1)) << plane


@inline
def _stage(graph: _Graph, bits: np.ndarray, sites: np.ndarray, chunk: np.ndarray, degree: int) -> None:
    """Write the bits of up to `CHUNK` sites to the columns of `chunk`."""
    zero = get(bits, 0) & U(0)
    for j in range(len(sites)):
        site = U(sites[j])
        t1 = t2 = t3 = t4 = t5 = t6 = zero
        for k in range(degree):
            x = _broken(graph, bits, site, k)
            t6, t5, t4 = t6 | (t5 & x), t5 | (t4 & x), t4 | (t3 & x)
            t3, t2, t1 = t3 | (t2 & x), t2 | (t1 & x), t1 | x
        own = get(bits, site)
        put(chunk, j, t1)
        put(chunk, CHUNK + j, t2)
        put(chunk, 2 * CHUNK + j, t3)
        put(chunk, 3 * CHUNK + j, t4)
        if degree > 4:
            put(chunk, 4 * CHUNK + j, t5)
            put(chunk, 5 * CHUNK + j, t6)
        put(chunk, 6 * CHUNK + j, own)
        put(chunk, 7 * CHUNK + j, own ^ graph.mirror[site])
    for j in range(len(sites), CHUNK):
        for column in range(COLUMNS):
            put(chunk, column * CHUNK + j, zero)


@inline
def _survey(graph: _Graph, bits: np.ndarray, scratch: _Scratch, magnets: int, degree: int) -> None:
    """Fill in `flips`, and the first `magnets` of the two last columns of `sums`."""
    chunk, planes, sums, flips = scratch.chunk, scratch.planes, scratch.sums, scratch.flips
    flips[:] = 0
    for d in range(degree + 1):
        first, last = graph.groups[d], graph.groups[d + 1]
        if first == last:
            continue
        for start in range(first, last, CHUNK):
            _stage(graph, bits, graph.by_degree[start : min(start + CHUNK, last)], chunk, degree)
            for column in range(MOST_NEIGHBOURS + magnets):
                if column < d or column >= MOST_NEIGHBOURS:
                    _add_chunk(chunk, column * CHUNK, planes[column])
        depth = 1
        while (last - first) >> depth:
            depth += 1
        for k in range(U(WALKERS)):
            flips[MOST_NEIGHBOURS + d, k] += last - first
        for b in range(d):  # spins with more than b broken bonds move on to the next class
            _read_out(planes[b], depth, sums[b])
            fewer, more, moved = (
                flips[MOST_NEIGHBOURS + d - 2 * b],
                flips[MOST_NEIGHBOURS + d - 2 * b - 2],
                sums[b],
            )
            for k in range(U(WALKERS)):
                fewer[k] -= I64(moved[k])
                more[k] += I64(moved[k])
    for column in range(MOST_NEIGHBOURS, MOST_NEIGHBOURS + magnets):
        _read_out(planes[column], planes.shape[1], sums[column])


def _sweep_and_count(
    graph: _Graph, walkers: _Walkers, sweeps: Sweeps, grid: Grid, tables: Tables, scratch: _Scratch
) -> float:
    bits, words, energies, odds = walkers[:4]
    flips, values, band, lowest = scratch.flips, scratch.values, tables.counts.shape[1] // 2, np.inf
    magnets = len(values) // 3 if sweeps.weight else 0
    rng = get(words, 0), get(words, 1), get(words, 2), get(words, 3)
    for _ in range(sweeps.repeats):
        for _ in range(sweeps.interval):
            rng = _draw(rng, graph.rises, odds, scratch)
            _sweep(graph, walkers, scratch, ONES if sweeps.beta < 0 else U(0), DEGREE)
        _survey(graph, bits, scratch, magnets, DEGREE)
        for k in range(WALKERS):
            total = 0
            for j in range(-DEGREE, DEGREE + 1):
                total += j * flips[MOST_NEIGHBOURS + j, k]
            energy = energies[k] = -graph.quantum * total / 4
            lowest = min(lowest, energy)
            if not sweeps.weight:
                continue
            level, x, weight = note_walker(energy, sweeps, grid, tables)
            row = U(level - grid.first)
            for j in range(-DEGREE, DEGREE + 1):
                count = flips[MOST_NEIGHBOURS + j, k]
                if count:
                    jump = jump_of(BINNED, energy, j * graph.quantum, level, grid)
                    tables.counts[row, U(band + jump)] += weight * count
            for m in range(magnets):
                note_magnetisation(
                    1 - 2 * I64(scratch.sums[MOST_NEIGHBOURS + m, k]) / len(bits), values, 3 * m
                )
            note_observation(x, values, tables.observed[row], weight)
    for k in range(4):
        put(words, k, rng[k])
    return lowest
