"""Variables by the rank of their fitness, with at most O(log N) for a change and for a draw.

They lie unsorted in buckets of a few each, between `edges` that follow the quantiles of the fitness. A value
that many share has a bucket to itself. Counts are summed in a tree with 16 branches.
"""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.intrinsics import mask
from landscape_pipe.jit import I64, U, inline
from landscape_pipe.kernels.rng import pick
from landscape_pipe.kernels.search import kth, last_at_most
from landscape_pipe.spaces.base import scramble

PER_BUCKET, BRANCH_BITS = 6, 4
SMALL = 16  # members of a bucket, up to which each is compared with each


class Ranking(NamedTuple):
    """Variables from `second` on are ranked among themselves, after all others."""

    keys: np.ndarray
    edges: np.ndarray
    """The least key of each bucket, and then ∞."""
    guide: np.ndarray
    """The bucket at which each of some even steps of the key begins, so that few edges need a look."""
    low: float
    scale: float
    second: int
    tree: tuple[np.ndarray, ...]
    """[level][k]: the variables in the k-th group of 16^level buckets."""
    starts: np.ndarray
    """Of each bucket in `pool`; and last, of the free part."""
    rooms: np.ndarray
    pool: np.ndarray
    buckets: np.ndarray
    """Of each variable."""
    places: np.ndarray
    """Of each variable in `pool`."""
    scratch: np.ndarray

    @classmethod
    def empty(cls, keys: np.ndarray, edges: np.ndarray, second: int) -> Self:
        """To be filled by `rebuild`."""
        n, count, cells = len(keys), (len(edges) - 1) * (1 + (second < len(keys))), 8 * len(edges)
        low, high = edges[[1, -2]] if len(edges) > 3 else (0.0, 0.0)
        scale = (cells - 2) / (high - low) if high - low > 1e-200 else 0.0
        own = np.clip((edges[1:-1] - low) * scale + 1, 0, cells - 1).astype(int)  # as in `_bucket`
        guide = np.searchsorted(own, np.arange(cells + 1)).astype(np.uint32)
        levels = max(-(-(count - 1).bit_length() // BRANCH_BITS), 2)
        tree = tuple(np.zeros((count >> BRANCH_BITS * k) + 1, np.int32) for k in range(levels))
        arrays = (np.zeros(length, np.uint32) for length in (count + 1, count, 12 * n + 16 * count, n, n))
        return cls(keys, edges, guide, float(low), float(scale), second, tree, *arrays, np.zeros(n + SMALL))  # type: ignore[call-arg]


def edges_for(keys: np.ndarray) -> np.ndarray:
    """From the fitnesses as they are now. A few ties are enough to give a value its own bucket."""
    values, counts = np.unique(keys, return_counts=True)
    tied = values if len(values) <= 64 else values[counts >= PER_BUCKET]
    return np.unique(
        np.concatenate([[-np.inf, np.inf], np.sort(keys)[::PER_BUCKET], tied, np.nextafter(tied, np.inf)])
    )


def has_ties(edges: np.ndarray) -> bool:
    """Whether a bucket holds a single value. Only there does a draw depend on the order of the members."""
    return bool((edges[2:-1] == np.nextafter(edges[1:-2], np.inf)).any())


@inline
def _bucket(ranking: Ranking, variable: int, key: float) -> int:
    edges, guide = ranking.edges, ranking.guide
    cell = U(I64(min(max((key - ranking.low) * ranking.scale + 1, 0.0), len(guide) - 2.0)))
    low, count = I64(guide[cell]), I64(guide[cell + U(1)]) - I64(guide[cell]) + 1
    if count > 3:
        low = last_at_most(edges, low, count, key)
    low += edges[U(low + 1)] <= key
    low += edges[U(low + 1)] <= key
    return U(low + ((len(edges) - 1) & mask(I64(variable) >= ranking.second)))


@inline
def _tally(tree: tuple[np.ndarray, ...], bucket: int, change: int) -> None:
    for counts in tree:
        counts[bucket] += change
        bucket = bucket >> U(BRANCH_BITS)


@inline
def rebuild(ranking: Ranking) -> None:
    """From `keys` alone, so that the order within a bucket does not depend on the past."""
    tree, starts, rooms, pool, buckets, places, _ = ranking[6:]
    for counts in tree:
        counts[:] = 0
    for variable in range(U(len(buckets))):
        bucket = buckets[variable] = _bucket(ranking, variable, ranking.keys[variable])
        places[variable] = tree[0][bucket]
        _tally(tree, bucket, 1)
    starts[0] = 0
    for k in range(U(len(rooms))):
        rooms[k] = 2 * tree[0][k] + 4
        starts[k + U(1)] = starts[k] + rooms[k]
    for variable in range(U(len(buckets))):
        places[variable] += starts[buckets[variable]]
        pool[places[variable]] = variable


@inline
def rerank(ranking: Ranking, variable: int, key: float) -> bool:
    """Give a variable a new fitness. False if there is no room, and the ranking must be rebuilt."""
    tree, starts, rooms, pool, buckets, places, _ = ranking[6:]
    v, ranking.keys[U(variable)] = U(variable), key
    old, new = U(buckets[v]), _bucket(ranking, variable, key)
    if tree[0][new] == rooms[new]:
        if starts[-1] + 2 * rooms[new] > len(pool):
            return False
        for k in range(rooms[new]):
            moved = pool[U(starts[-1] + k)] = pool[U(starts[new] + k)]
            places[moved] = starts[-1] + k
        starts[new], rooms[new] = starts[-1], 2 * rooms[new]
        starts[-1] += rooms[new]
    _tally(tree, old, -1)
    last = pool[U(starts[old] + tree[0][old])]
    pool[places[v]], places[last] = last, places[v]
    place = U(starts[new] + tree[0][new])
    pool[place], buckets[v], places[v] = v, new, place
    _tally(tree, new, 1)
    return True


@inline
def at_rank(ranking: Ranking, rank: int, bits: int) -> int:
    """The variable of this rank, from 0. Equal fitnesses share their ranks, and 32 of the `bits` choose."""
    keys, edges, tree, scratch, bucket = ranking.keys, ranking.edges, ranking.tree, ranking.scratch, U(0)
    for counts in tree[::-1]:
        bucket = bucket << U(BRANCH_BITS)
        while counts[bucket] <= rank:
            rank, bucket = rank - counts[bucket], bucket + U(1)
    pool, start, count = ranking.pool, U(ranking.starts[bucket]), I64(tree[0][bucket])
    if count > SMALL:
        k = I64(bucket) % (len(edges) - 1)
        if edges[k + 1] == np.nextafter(edges[k], np.inf):
            return pool[start + pick(bits, (count, 1))[0]]
    for j in range(U(max(count, SMALL))):
        scratch[j] = keys[pool[start + j]] if j < U(count) else np.inf
    if count <= SMALL:
        found, ties = U(0), 0
        for j in range(U(count)):
            below = at_most = 0
            for other in range(SMALL):
                below, at_most = (
                    below + (scratch[other] < scratch[j]),
                    at_most + (scratch[other] <= scratch[j]),
                )
            hit = (below <= rank) & (rank < at_most)
            found, ties = found | (j & U(mask(hit))), ties + hit
        if ties == 1:
            return pool[start + found]
    key, chosen, highest = kth(scratch, count, rank), I64(0), U(0)
    for member in pool[start : start + U(count)]:  # by lot, so that their order in the bucket does not matter
        lot = scramble(U(bits) + U(member))
        if keys[member] == key and lot >= highest:
            chosen, highest = I64(member), lot
    return chosen
