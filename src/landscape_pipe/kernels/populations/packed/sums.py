"""Count, for each of 512 walkers, its spins with each rise and its spins that are down.

Each count is a sum over the sites of one bit, called a *feature*: "more than b bonds of this spin are
broken", or "this spin is down". The 512 sums of a feature are kept as binary numbers that lie across vectors:
*plane* p holds digit p of all of them. Adding is then bitwise logic too, and the digits are gathered into
ordinary integers only at the end.
"""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.populations.packed.graph import FEW_NEIGHBOURS, MOST_NEIGHBOURS, Graph, broken_in
from landscape_pipe.kernels.primitives.simd import BITS, WORDS, add_three, get, put

# Feature b, below `MOST_NEIGHBOURS`, is that more than b bonds are broken.
DOWN = MOST_NEIGHBOURS  # the feature that the spin is down
MIRROR_DOWN = DOWN + 1  # the feature that it is down in the mirror image
FEATURES = MIRROR_DOWN + 1

CHUNK_PLANES = 5
CHUNK = 1 << CHUNK_PLANES  # sites that are summed in one tree of adders


class Sums(NamedTuple):
    """What `measure` finds for one block, and its working arrays."""

    by_rise: np.ndarray
    """Over (`MOST_NEIGHBOURS` + rise, walker): the number of spins with that rise."""
    totals: np.ndarray
    """Over (feature, walker). After `measure`, only those of `DOWN` and `MIRROR_DOWN` cover all sites."""
    chunk: np.ndarray
    """Over (feature · `CHUNK` + site of the chunk, word): the bits that are to be added next."""
    planes: np.ndarray
    """Over (feature, plane, word): the running sums. They are 0 between measurements."""

    @classmethod
    def empty(cls, sites: int) -> Self:
        """Make room for the sums of one block.

        Args:
            sites: The number of spins.

        Returns:
            Arrays for `measure` to fill.
        """
        return cls(
            by_rise=aligned_zeros((2 * MOST_NEIGHBOURS + 1, BITS), np.int64),
            totals=aligned_zeros((FEATURES, BITS), np.uint64),
            chunk=aligned_zeros((FEATURES * CHUNK, WORDS), np.uint64),
            planes=aligned_zeros((FEATURES, max(sites.bit_length(), CHUNK_PLANES), WORDS), np.uint64),
        )


@inline
def measure(graph: Graph, bits: np.ndarray, sums: Sums, magnets: int, length: int) -> None:
    """Count the spins of each walker of one block by their rise.

    Args:
        graph: The couplings.
        bits: The spins, over (site, word).
        sums: Receives the counts.
        magnets: 1 to count the spins that are down too, 2 for those of the mirror image as well, else 0.
        length: Of the graph's rows, as a constant that the compiler knows.
    """
    by_rise, totals, chunk, planes = sums
    by_rise[:] = 0
    for degree in range(length + 1):  # the rise depends on the degree, so each is summed by itself
        first, last = graph.groups[degree], graph.groups[degree + 1]
        if first == last:
            continue
        for start in range(first, last, CHUNK):
            _write_features(graph, bits, graph.by_degree[start : min(start + CHUNK, last)], chunk, length)
            for feature in range(DOWN + magnets):
                if feature < degree or feature >= DOWN:
                    _add_chunk(chunk, feature * CHUNK, planes[feature])
        depth = 1  # planes that a sum over these sites can reach
        while (last - first) >> depth:
            depth += 1
        # Begin as if no bond were broken. Then move those with more than b broken bonds to the next rise.
        for walker in range(U(BITS)):
            by_rise[MOST_NEIGHBOURS + degree, walker] += last - first
        for b in range(degree):
            _read_out(planes[b], depth, totals[b])
            source = by_rise[MOST_NEIGHBOURS + degree - 2 * b]
            target = by_rise[MOST_NEIGHBOURS + degree - 2 * b - 2]
            moved = totals[b]
            for walker in range(U(BITS)):
                source[walker] -= I64(moved[walker])
                target[walker] += I64(moved[walker])
    for feature in range(DOWN, DOWN + magnets):
        _read_out(planes[feature], planes.shape[1], totals[feature])


@inline
def _write_features(
    graph: Graph, bits: np.ndarray, sites: np.ndarray, chunk: np.ndarray, length: int
) -> None:
    """Write the features of up to `CHUNK` sites to `chunk`, and zeros to the rest of it."""
    zero = get(bits, 0) & U(0)
    for k in range(len(sites)):
        site = U(sites[k])
        one = two = three = four = five = six = zero  # the walkers in which at least so many bonds are broken
        for bond in range(length):
            broken = broken_in(graph, bits, site, bond)
            six = six | (five & broken)
            five = five | (four & broken)
            four = four | (three & broken)
            three = three | (two & broken)
            two = two | (one & broken)
            one = one | broken
        spins = get(bits, site)
        put(chunk, k, one)
        put(chunk, CHUNK + k, two)
        put(chunk, 2 * CHUNK + k, three)
        put(chunk, 3 * CHUNK + k, four)
        if length > FEW_NEIGHBOURS:
            put(chunk, 4 * CHUNK + k, five)
            put(chunk, 5 * CHUNK + k, six)
        put(chunk, DOWN * CHUNK + k, spins)
        put(chunk, MIRROR_DOWN * CHUNK + k, spins ^ graph.mirror[site])
    for k in range(len(sites), CHUNK):
        for feature in range(FEATURES):
            put(chunk, feature * CHUNK + k, zero)


@inline
def _add_chunk(chunk: np.ndarray, first: int, planes: np.ndarray) -> None:
    """Add the `CHUNK` vectors from `first` on to the planes, by carry-save addition (Harley and Seal).

    Each plane takes in its vectors two at a time, and so hands half as many carries on to the next.
    """
    for plane in range(CHUNK_PLANES):
        total = get(planes, plane)
        for k in range(CHUNK >> (plane + 1)):
            total, carry = add_three(total, get(chunk, first + 2 * k), get(chunk, first + 2 * k + 1))
            put(chunk, first + k, carry)
        put(planes, plane, total)
    carry = get(chunk, first)
    for plane in range(CHUNK_PLANES, len(planes)):
        total = get(planes, plane)
        put(planes, plane, total ^ carry)
        carry = total & carry


@inline
def _read_out(planes: np.ndarray, depth: int, totals: np.ndarray) -> None:
    """Gather the first `depth` planes into one integer for each walker, and clear them."""
    for walker in range(U(BITS)):
        totals[walker] = 0
    for plane in range(U(depth)):
        for w in range(U(WORDS)):
            word = planes[plane, w]
            planes[plane, w] = 0
            for bit in range(U(64)):
                totals[U(64) * w + bit] += ((word >> bit) & U(1)) << plane
