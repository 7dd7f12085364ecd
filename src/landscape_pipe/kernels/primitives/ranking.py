"""Variables by the rank of their fitness, with at most O(log N) work for a change and for a draw.

Extremal optimisation asks at every step for the variable of some rank, and then changes a few fitnesses,
which are called keys here. A full sort is not needed for that. The variables lie unsorted in buckets of a few
each, between edges that follow the quantiles of the keys, and a value that many share has a bucket to itself.
A tree with 16 branches sums the sizes of the buckets. To find a rank, go down the tree to its bucket, and
sort out only that bucket.
"""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.intrinsics import mask
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.rng import pick
from landscape_pipe.kernels.primitives.selection import kth, last_at_most
from landscape_pipe.spaces.base import scramble

PER_BUCKET = 8
"""The usual number of variables in a bucket."""
BRANCH_BITS = 4
"""Each node of the tree has 2⁴ branches."""
SHARED = 6
"""A value that so many variables share gets a bucket to itself …"""
FEW_VALUES = 64
"""… and so does every value, if there are no more than these."""
SMALL = 16
"""The size of a bucket up to which each member is compared with each."""
CELLS_PER_EDGE = 6
"""How much finer the guide is than the buckets."""


class Ranking(NamedTuple):
    """The keys of all variables, sorted into buckets."""

    keys: np.ndarray
    """The fitness of each variable."""
    edges: np.ndarray
    """The least key of each bucket, and then ∞."""
    guide: np.ndarray
    """The bucket for each of many equal cells of the key. A lone edge within a cell moves to its start.

    If a cell holds several edges, or that of a shared value, this is ~k, and the search begins at edge k.
    """
    low: float
    """The key at which cell 1 begins. Cell 0 takes all below."""
    scale: float
    """Cells per unit of the key."""
    second: int
    """Variables from this one on have a second set of buckets, and so rank after all others."""
    tree: tuple[np.ndarray, ...]
    """`tree[level][k]` is the number of variables in the k-th group of 16^level buckets."""
    starts: np.ndarray
    """Where each bucket begins in `pool`; and last, where the free part does."""
    rooms: np.ndarray
    """How many places each bucket has there."""
    pool: np.ndarray
    """The members of all buckets."""
    buckets: np.ndarray
    """The bucket of each variable."""
    places: np.ndarray
    """The place of each variable in `pool`."""
    scratch: np.ndarray
    """For the keys of one bucket."""
    noted: np.ndarray
    """Variables with a new key, each followed by its new bucket."""

    @classmethod
    def empty(cls, keys: np.ndarray, edges: np.ndarray, second: int) -> Self:
        """Make room for a ranking, which `rebuild` must then fill.

        Args:
            keys: The fitness of each variable. The ranking keeps this array up to date.
            edges: Of the buckets, as `edges_for` gives them.
            second: The first variable of a second group that is ranked apart, or the number of variables.

        Returns:
            A ranking with empty buckets.
        """
        variables = len(keys)
        groups = 2 if second < variables else 1
        buckets = groups * (len(edges) - 1)
        guide, low, scale = _guide(edges)
        depth = max(-(-(buckets - 1).bit_length() // BRANCH_BITS), 2)
        return cls(
            keys=keys,
            edges=edges,
            guide=guide,
            low=low,
            scale=scale,
            second=second,
            tree=tuple(np.zeros((buckets >> BRANCH_BITS * level) + 1, np.int32) for level in range(depth)),
            starts=np.zeros(buckets + 1, np.uint32),
            rooms=np.zeros(buckets, np.uint32),
            pool=np.zeros(12 * variables + 16 * buckets, np.uint32),  # several times what `rebuild` takes
            buckets=np.zeros(variables, np.uint32),
            places=np.zeros(variables, np.uint32),
            scratch=np.zeros(variables),
            noted=np.zeros(4 * variables + 64, np.uint32),  # a swap may note each variable twice
        )


def _guide(edges: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The `guide`, `low` and `scale` of a ranking with these edges."""
    cells = CELLS_PER_EDGE * len(edges)
    low, high = edges[[1, -2]] if len(edges) > 3 else (0.0, 0.0)
    scale = (cells - 2) / (high - low) if high - low > 1e-200 else 0.0
    cell_of_edge = np.clip((edges[1:-1] - low) * scale + 1, 0, cells - 1).astype(int)  # as in `_bucket`
    edges_before = np.searchsorted(cell_of_edge, np.arange(cells + 2))
    must_search = np.diff(edges_before) > 1
    shared = np.flatnonzero(_single_valued(edges))
    must_search[cell_of_edge[shared]] = must_search[cell_of_edge[shared + 1]] = True
    guide = np.where(must_search, ~edges_before[:-1], edges_before[1:]).astype(np.int32)
    return guide, float(low), float(scale)


def _first_ranks(count: int) -> np.ndarray:
    """The rank at which each bucket begins.

    The lowest ranks are drawn far more often, so the buckets begin with 2 members and grow by one in 16.
    """
    sizes = np.clip(np.arange(count // PER_BUCKET + 16 * PER_BUCKET) // 16, 2, PER_BUCKET)
    ranks = sizes.cumsum() - sizes[0]
    return ranks[ranks < count]


def edges_for(keys: np.ndarray) -> np.ndarray:
    """Choose the edges of the buckets. Any edges give right ranks, but fitting ones give them faster.

    Args:
        keys: The fitnesses as they are now.

    Returns:
        Rising edges from −∞ to ∞.
    """
    values, counts = np.unique(keys, return_counts=True)
    quantiles = np.repeat(values, counts)[_first_ranks(len(keys))]
    shared = values if len(values) <= FEW_VALUES else values[counts >= SHARED]
    return np.unique(np.concatenate([[-np.inf, np.inf], quantiles, shared, np.nextafter(shared, np.inf)]))


def has_ties(edges: np.ndarray) -> bool:
    """Tell whether a draw can depend on the order of the members within a bucket, and so on the past.

    Args:
        edges: Of the buckets.

    Returns:
        True if some bucket holds a single value.
    """
    return bool(_single_valued(edges).any())


def _single_valued(edges: np.ndarray) -> np.ndarray:
    """For each bucket but the two open ones, whether it can hold only one value."""
    return edges[2:-1] == np.nextafter(edges[1:-2], np.inf)


@inline
def _bucket(ranking: Ranking, variable: int, key: float) -> int:
    """The bucket in which a variable with this key belongs."""
    edges, guide = ranking.edges, ranking.guide
    cell = U(I64(min(max((key - ranking.low) * ranking.scale + 1, 0.0), len(guide) - 2.0)))
    bucket = I64(guide[cell])
    if bucket < 0:
        bucket = ~bucket
        beyond = I64(guide[cell + U(1)])
        candidates = max(beyond, ~beyond) - bucket + 1
        if candidates > 3:
            bucket = last_at_most(edges, bucket, candidates, key)
        # Two steps settle up to three candidates, and adding booleans avoids branches.
        bucket += edges[U(bucket + 1)] <= key
        bucket += edges[U(bucket + 1)] <= key
    return U(bucket + ((len(edges) - 1) & mask(I64(variable) >= ranking.second)))


@inline
def _resize(tree: tuple[np.ndarray, ...], bucket: int, change: int) -> None:
    """Change the size of a bucket on all levels of the tree."""
    for counts in tree:
        counts[bucket] += change
        bucket = bucket >> U(BRANCH_BITS)


@inline
def rebuild(ranking: Ranking) -> None:
    """Sort all variables into their buckets anew, in an order that does not depend on the past.

    Args:
        ranking: Is filled from its `keys`.
    """
    tree, starts, rooms = ranking.tree, ranking.starts, ranking.rooms
    buckets, places = ranking.buckets, ranking.places
    sizes = tree[0]
    for counts in tree:
        counts[:] = 0
    for variable in range(U(len(buckets))):
        bucket = buckets[variable] = _bucket(ranking, variable, ranking.keys[variable])
        places[variable] = sizes[bucket]
        _resize(tree, bucket, 1)
    starts[0] = 0
    for k in range(U(len(rooms))):
        rooms[k] = 2 * sizes[k] + 4  # with space to grow
        starts[k + U(1)] = starts[k] + rooms[k]
    for variable in range(U(len(buckets))):
        places[variable] += starts[buckets[variable]]
        ranking.pool[places[variable]] = variable


@inline
def note(ranking: Ranking, count: int, variable: int, key: float) -> int:
    """Give a variable a new fitness. `rerank` moves it later, so that the next look-up need not wait.

    Args:
        ranking: The ranking.
        count: How many have been noted since the last `rerank`.
        variable: Whose fitness has changed.
        key: Its new fitness.

    Returns:
        count + 1.
    """
    ranking.keys[U(variable)] = key
    ranking.noted[U(2 * count)] = variable
    ranking.noted[U(2 * count + 1)] = _bucket(ranking, variable, key)
    return count + 1


@inline
def rerank(ranking: Ranking, count: int) -> bool:
    """Move the noted variables to their new buckets.

    Args:
        ranking: The ranking.
        count: How many have been noted.

    Returns:
        False if the pool has run out of room, and the ranking must be rebuilt.
    """
    for k in range(count):
        if not _move(ranking, U(ranking.noted[U(2 * k)]), U(ranking.noted[U(2 * k + 1)])):
            return False
    return True


@inline
def _move(ranking: Ranking, variable: int, new: int) -> bool:
    """Put a variable in the bucket `new`, and tell whether there was room."""
    tree, starts, rooms = ranking.tree, ranking.starts, ranking.rooms
    pool, buckets, places = ranking.pool, ranking.buckets, ranking.places
    sizes = tree[0]
    old = U(buckets[variable])
    if sizes[new] == rooms[new]:  # a full bucket moves to the free part of the pool, with twice the room
        if starts[-1] + 2 * rooms[new] > len(pool):
            return False
        for k in range(rooms[new]):
            moved = pool[U(starts[-1] + k)] = pool[U(starts[new] + k)]
            places[moved] = starts[-1] + k
        starts[new] = starts[-1]
        rooms[new] *= 2
        starts[-1] += rooms[new]
    _resize(tree, old, -1)
    last = pool[U(starts[old] + sizes[old])]  # the old bucket's last member fills the gap
    gap = places[variable]
    pool[gap] = last
    places[last] = gap
    place = U(starts[new] + sizes[new])
    pool[place] = variable
    buckets[variable] = new
    places[variable] = place
    _resize(tree, new, 1)
    return True


@inline
def at_rank(ranking: Ranking, rank: int, bits: int) -> int:
    """Find the variable of a rank. Variables of equal fitness share their ranks, and one is drawn.

    Args:
        ranking: The ranking, with no noted variable still to be moved.
        rank: From 0 for the lowest fitness.
        bits: 64 random bits for that draw.

    Returns:
        The variable.
    """
    keys, edges, tree, scratch = ranking.keys, ranking.edges, ranking.tree, ranking.scratch
    bucket = U(0)
    for counts in tree[::-1]:  # down the tree, after which `rank` counts within the bucket
        bucket = bucket << U(BRANCH_BITS)
        while counts[bucket] <= rank:
            rank -= counts[bucket]
            bucket += U(1)
    pool = ranking.pool
    start = U(ranking.starts[bucket])
    size = I64(tree[0][bucket])
    if size > SMALL:
        edge = I64(bucket) % (len(edges) - 1)
        if edges[edge + 1] == np.nextafter(edges[edge], np.inf):  # all members have the same key
            return pool[start + pick(bits, (size, 1))[0]]
    for j in range(U(size)):
        scratch[j] = keys[pool[start + j]]
    if size <= SMALL:
        for j in range(U(size)):
            below = at_most = 0
            other = U(0)
            while other < U(size):  # adding booleans avoids branches
                below += scratch[other] < scratch[j]
                at_most += scratch[other] <= scratch[j]
                other += U(1)
            if (below == rank) & (at_most == rank + 1):
                return pool[start + j]
    # The bucket is large, or the rank is shared. Draw lots, so that the bucket's order does not matter.
    key = kth(scratch, size, rank)
    chosen = I64(0)
    highest_lot = U(0)
    for member in pool[start : start + U(size)]:
        lot = scramble(U(bits) + U(member))
        if keys[member] == key and lot >= highest_lot:
            chosen = I64(member)
            highest_lot = lot
    return chosen
