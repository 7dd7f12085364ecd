"""Variables by the rank of their fitness, with at most O(log N) for a change and for a draw.

They lie unsorted in buckets of a few each, between `edges` that follow the quantiles of the fitness. A value
that many share has a bucket to itself. Counts are summed in a tree with 16 branches.
"""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.intrinsics import mask
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.rng import pick
from landscape_pipe.kernels.primitives.selection import kth, last_at_most
from landscape_pipe.spaces.base import scramble

PER_BUCKET, BRANCH_BITS = 8, 4
SHARED = 6  # variables, from which a value gets a bucket of its own
SMALL = 16  # members of a bucket, up to which each is compared with each


class Ranking(NamedTuple):
    """Variables from `second` on are ranked among themselves, after all others."""

    keys: np.ndarray
    edges: np.ndarray
    """The least key of each bucket, and then ∞."""
    guide: np.ndarray
    """The bucket of each of some even steps of the key. A lone edge within a step moves to its start.

    If a step holds several edges, or that of a shared value, this is ~k, and the search begins at edge k.
    """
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
    noted: np.ndarray
    """Variables with a new fitness, each followed by its new bucket."""

    @classmethod
    def empty(cls, keys: np.ndarray, edges: np.ndarray, second: int) -> Self:
        """To be filled by `rebuild`."""
        n, count, cells = len(keys), (len(edges) - 1) * (1 + (second < len(keys))), 6 * len(edges)
        low, high = edges[[1, -2]] if len(edges) > 3 else (0.0, 0.0)
        scale = (cells - 2) / (high - low) if high - low > 1e-200 else 0.0
        own = np.clip((edges[1:-1] - low) * scale + 1, 0, cells - 1).astype(int)  # as in `_bucket`
        first = np.searchsorted(own, np.arange(cells + 2))
        mixed = np.diff(first) > 1
        tied = np.flatnonzero(_single_valued(edges))
        mixed[own[tied]] = mixed[own[tied + 1]] = True
        guide = np.where(mixed, ~first[:-1], first[1:]).astype(np.int32)
        levels = max(-(-(count - 1).bit_length() // BRANCH_BITS), 2)
        tree = tuple(np.zeros((count >> BRANCH_BITS * k) + 1, np.int32) for k in range(levels))
        arrays = (np.zeros(length, np.uint32) for length in (count + 1, count, 12 * n + 16 * count, n, n))
        spare = np.zeros(n), np.zeros(4 * n + 64, np.uint32)
        return cls(keys, edges, guide, float(low), float(scale), second, tree, *arrays, *spare)  # type: ignore[call-arg]


def _first_ranks(count: int) -> np.ndarray:
    """Of the buckets. Those of the lowest ranks are drawn far more often, and so are smaller."""
    sizes = np.clip(np.arange(count // PER_BUCKET + 128) // 16, 2, PER_BUCKET)
    ranks = sizes.cumsum() - sizes[0]
    return ranks[ranks < count]


def edges_for(keys: np.ndarray) -> np.ndarray:
    """From the fitnesses as they are now. A few ties are enough to give a value its own bucket."""
    values, counts = np.unique(keys, return_counts=True)
    quantiles = np.repeat(values, counts)[_first_ranks(len(keys))]
    tied = values if len(values) <= 64 else values[counts >= SHARED]
    return np.unique(np.concatenate([[-np.inf, np.inf], quantiles, tied, np.nextafter(tied, np.inf)]))


def has_ties(edges: np.ndarray) -> bool:
    """Whether a bucket holds a single value. Only there does a draw depend on the order of the members."""
    return bool(_single_valued(edges).any())


def _single_valued(edges: np.ndarray) -> np.ndarray:
    """For each bucket but the two open ones."""
    return edges[2:-1] == np.nextafter(edges[1:-2], np.inf)


@inline
def _bucket(ranking: Ranking, variable: int, key: float) -> int:
    edges, guide = ranking.edges, ranking.guide
    cell = U(I64(min(max((key - ranking.low) * ranking.scale + 1, 0.0), len(guide) - 2.0)))
    low = I64(guide[cell])
    if low < 0:
        beyond = I64(guide[cell + U(1)])
        low, count = ~low, max(beyond, ~beyond) - ~low + 1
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
    tree, starts, rooms, pool, buckets, places = ranking[6:12]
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
def note(ranking: Ranking, count: int, variable: int, key: float) -> int:
    """Give a variable a new fitness, after `count` others since the last `rerank`. Returns count + 1.

    It is not moved yet, since the next one's look-up would then have to wait for the move.
    """
    ranking.keys[U(variable)], ranking.noted[U(2 * count)] = key, variable
    ranking.noted[U(2 * count + 1)] = _bucket(ranking, variable, key)
    return count + 1


@inline
def rerank(ranking: Ranking, count: int) -> bool:
    """Move the noted variables. False if there is no room, and the ranking must be rebuilt."""
    for k in range(count):
        if not _move(ranking, U(ranking.noted[U(2 * k)]), U(ranking.noted[U(2 * k + 1)])):
            return False
    return True


@inline
def _move(ranking: Ranking, v: int, new: int) -> bool:
    tree, starts, rooms, pool, buckets, places = ranking[6:12]
    old = U(buckets[v])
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
    for j in range(U(count)):
        scratch[j] = keys[pool[start + j]]
    for j in range(U(count * (count <= SMALL))):
        below, at_most, other = 0, 0, U(0)
        while other < U(count):
            below, at_most = below + (scratch[other] < scratch[j]), at_most + (scratch[other] <= scratch[j])
            other += U(1)
        if (below == rank) & (at_most == rank + 1):
            return pool[start + j]
    key, chosen, highest = kth(scratch, count, rank), I64(0), U(0)
    for member in pool[start : start + U(count)]:  # by lot, so that their order in the bucket does not matter
        lot = scramble(U(bits) + U(member))
        if keys[member] == key and lot >= highest:
            chosen, highest = I64(member), lot
    return chosen
