"""Cluster exchanges between the walkers of a population of Ising spins (Houdayer 2001).

The sites at which two walkers differ form connected clusters. If the two exchange some of those, each bond
and each field that one gains, the other loses. So the sum of their energies stays the same, and the move is
always accepted. It also leaves the differing sites as they are, so any choice of clusters that looks only at
those keeps detailed balance.

Here all walkers are paired at random. A few sites are seeds, and the clusters that hold a seed are exchanged.
They are grown for 512 pairs at once, one in each bit of a vector.
"""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.populations.base import Walkers
from landscape_pipe.kernels.primitives.rng import Words, advance, fraction, load, peek, store
from landscape_pipe.kernels.primitives.simd import WORDS, any_bit, get, put
from landscape_pipe.problems.spin_model import SpinModel

FEWEST_SEEDS = 3.0
MOST_SEEDED = 0.01
"""The number of seeds is drawn log-uniformly, from `FEWEST_SEEDS` to this share of the sites.

A cluster is exchanged about half the time if it has as many sites as there are for each seed. So clusters of
all sizes have their turn, but for the smallest, which single flips move as well.
"""
MEASURED_SITES = 1024
"""At most so many, evenly spread, tell what an exchange has achieved."""
FEWEST_WALKERS = 128
"""Words of 64 walkers are paired, so a smaller population makes no exchanges."""


class _Graph(NamedTuple):
    """Site i has the `neighbours` from `starts[i]` to the next."""

    starts: np.ndarray
    neighbours: np.ndarray
    is_symmetric: bool
    """Whether there are no fields. A walker may then be paired with the inverse of another."""


class _Words(NamedTuple):
    """The spins of a population, with 64 walkers in each word."""

    flat: np.ndarray
    """Flattened from (block, site, word)."""
    width: int
    """The words of a block."""
    blocks: np.ndarray
    """Their numbers, to be shuffled."""
    starts: np.ndarray
    """Scratch for the place of each full word at the first site. Spare bits are no walkers."""


class _Pairs(NamedTuple):
    """Up to `WORDS` pairs of words, with 64 pairs of walkers in each."""

    firsts: np.ndarray
    seconds: np.ndarray
    """Where those words begin in the flattened states."""
    turns: np.ndarray
    """By how many bits the second word is rotated."""
    inverted: np.ndarray
    """A bit set for each pair whose second walker counts as inverted."""
    differs: np.ndarray
    """Over (site, word): a bit set for each pair that differs there."""
    chosen: np.ndarray
    """Over (site, word): a bit set for each pair that exchanges that site."""


class Exchanger:
    """Makes exchanges in the populations of any `Sweeper` that keeps Ising spins as bits.

    Args:
        problem: Whose bonds connect the clusters.
    """

    def __init__(self, problem: SpinModel) -> None:
        starts, neighbours, _, fields = problem.couplings
        self._graph = _Graph(starts.astype(np.uint32), neighbours.astype(np.uint32), not fields.any())
        self._sites = problem.size
        of_words = np.zeros((4, WORDS), np.uint64)
        of_sites = aligned_zeros((2, problem.size, WORDS), np.uint64)
        self._pairs = _Pairs(*of_words, *of_sites)
        self._kernel = jit.compiled(_exchange)

    def exchange(self, walkers: Walkers, in_order: bool = False) -> None:
        """Pair the walkers at random, and let each pair exchange some clusters.

        Args:
            walkers: They are changed in place. Their energies are out of date until the next sweep.
            in_order: Whether to pair words 0 and 1, 2 and 3, and so on, bit by bit, instead of at random.
        """
        blocks = len(walkers.states)
        words = _Words(
            walkers.states.reshape(-1),
            width=walkers.states.size // (blocks * self._sites),
            blocks=np.arange(blocks),
            starts=np.empty(len(walkers.energies) // 64, np.uint64),
        )
        first_generator = walkers.rng.reshape(-1, 4, WORDS)[0, :, 0]
        self._kernel(self._graph, words, first_generator, self._pairs, in_order)

    def recombined(self) -> np.ndarray:
        """Measure what the last exchange has achieved. To exchange all clusters only swaps two walkers.

        Returns:
            For up to 512 pairs, the share of all spins by which a walker now differs from the nearer parent.
        """
        pairs = self._pairs
        used = pairs.firsts != pairs.seconds
        some = slice(None, None, math.ceil(self._sites / MEASURED_SITES))
        differing, exchanged = (
            np.unpackbits(np.ascontiguousarray(bits[some, used]).view(np.uint8), axis=1).mean(axis=0)
            for bits in (pairs.differs, pairs.chosen)
        )
        return np.minimum(exchanged, differing - exchanged)


@inline
def _rotated(word: int, turn: int) -> int:
    return (word << (turn & U(63))) | (word >> ((U(64) - turn) & U(63)))


@inline
def _below(rng: Words, limit: int) -> int:
    """A uniform whole number from 0 up to the limit."""
    return I64(fraction(peek(rng)) * limit)


@inline
def _shuffle(rng: Words, numbers: np.ndarray) -> Words:
    for last in range(len(numbers) - 1, 0, -1):
        other = _below(rng, last + 1)
        numbers[last], numbers[other] = numbers[other], numbers[last]
        rng = advance(rng)
    return rng


@inline
def _seed(rng: Words, pairs: _Pairs, word: int) -> Words:
    """Choose a few sites, in those pairs of one word that differ there."""
    sites = len(pairs.differs)
    most = max(MOST_SEEDED * sites, FEWEST_SEEDS)
    seeds = FEWEST_SEEDS * math.pow(most / FEWEST_SEEDS, fraction(peek(rng)))
    rng = advance(rng)
    for _ in range(I64(2 * seeds)):  # each for half of the pairs, so that they get different seeds
        site = _below(rng, sites)
        rng = advance(rng)
        pairs.chosen[site, word] |= pairs.differs[site, word] & peek(rng)
        rng = advance(rng)
    return rng


@inline
def _grow(graph: _Graph, pairs: _Pairs) -> None:
    """Let the chosen sites spread through the differing ones, forwards and backwards, until none is added."""
    sites = U(len(pairs.differs))
    site, direction = U(0), U(1)
    is_growing = True
    while is_growing:
        added = get(pairs.chosen, 0) & U(0)
        for _ in range(sites):
            before = reached = get(pairs.chosen, site)
            bond, last_bond = U(graph.starts[site]), U(graph.starts[site + U(1)])
            while bond < last_bond:
                reached = reached | get(pairs.chosen, graph.neighbours[bond])
                bond += U(1)
            reached = reached & get(pairs.differs, site)
            put(pairs.chosen, site, reached)
            added = added | (reached ^ before)
            site += direction
        direction = U(0) - direction
        site += direction
        is_growing = any_bit(added)


def _exchange(graph: _Graph, words: _Words, generator: np.ndarray, pairs: _Pairs, in_order: bool) -> None:
    """Make one exchange in a whole population."""
    flat, width, blocks, starts = words
    sites = len(pairs.differs)
    rng = load(generator)

    # The words of a block share cache lines, so they stay together. First the blocks are shuffled, and then
    # the words that are dealt with at once.
    rng = rng if in_order else _shuffle(rng, blocks)
    filled = 0
    for block in blocks:
        for word in range(min(width, len(starts) - block * width)):
            starts[filled] = block * sites * width + word
            filled += 1

    for first in range(0, len(starts) - 1, 2 * WORDS):
        at_once = starts[first : first + 2 * WORDS]
        rng = rng if in_order else _shuffle(rng, at_once)
        used = len(at_once) // 2
        for word in range(WORDS):  # a spare word pairs each walker with itself, which changes nothing
            is_used = word < used
            pairs.firsts[word] = at_once[2 * word if is_used else 0]
            pairs.seconds[word] = at_once[2 * word + 1 if is_used else 0]
            pairs.turns[word] = peek(rng) >> U(58) if is_used and not in_order else U(0)
            rng = advance(rng)
            pairs.inverted[word] = peek(rng) if is_used and graph.is_symmetric else U(0)
            rng = advance(rng)

        for site in range(U(sites)):
            place = site * U(width)
            for word in range(WORDS):
                second = _rotated(flat[pairs.seconds[word] + place], pairs.turns[word])
                pairs.differs[site, word] = flat[pairs.firsts[word] + place] ^ second ^ pairs.inverted[word]
            put(pairs.chosen, site, get(pairs.chosen, site) & U(0))
        for word in range(used):
            rng = _seed(rng, pairs, word)
        _grow(graph, pairs)
        for site in range(U(sites)):  # where two spins differ, to exchange them is to flip both
            place = site * U(width)
            for word in range(WORDS):
                chosen = pairs.chosen[site, word]
                flat[pairs.firsts[word] + place] ^= chosen
                flat[pairs.seconds[word] + place] ^= _rotated(chosen, U(64) - pairs.turns[word])
    store(rng, generator)
