"""Improve a bipartition by minimum cuts, which move whole clusters where single swaps cannot.

With the cores of both sides pinned, the cut less μ times the size of one side has an exact minimum, by
maximum flow (Picard and Queyranne 1982). μ is then bisected until the sides are equal.

Here a side is an array of booleans, which marks the nodes that belong to it.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra, maximum_flow

ATTEMPTS = (("held", 0.03), ("deep", 0.3), ("held", 0.1), ("deep", 0.6))
"""Which nodes form a side's core, those held most firmly or those deepest inside, and which share of it."""
BISECTIONS = 10
LARGEST_REWARD = 4  # μ is sought between minus and plus this many mean weights
TOTAL_CAPACITY = 2**30  # SciPy's flows are 32-bit integers, so the capacities are scaled to this sum
GROWTH_DIVISOR = 16  # a side that is too small takes in one of so many missing nodes at a time


def improved(matrix: sparse.csr_array, first: np.ndarray) -> np.ndarray:
    """Try several minimum cuts in turn, and keep each that is better than the split before it.

    Args:
        matrix: The graph's weights, which must be positive.
        first: Whether each node is on the first side.

    Returns:
        A first side of the same size, whose cut is no larger.
    """
    for core, share in ATTEMPTS:
        if core == "deep" and _cut(matrix, first):
            firmness = _distance_from_boundary(matrix, first)
        else:
            signs = np.where(first, 1.0, -1.0)
            firmness = (matrix @ signs) * signs  # each node's pull to the side that it is on
        candidate = _balanced_cut(matrix, first, _cores(first, firmness, share))
        if _cut(matrix, candidate) < _cut(matrix, first):
            first = candidate
    return first


def _cut(matrix: sparse.csr_array, side: np.ndarray) -> float:
    return float((matrix @ side)[~side].sum())


def _distance_from_boundary(matrix: sparse.csr_array, first: np.ndarray) -> np.ndarray:
    """Count the edges from each node to the boundary. It is 0 for nodes that cannot reach it."""
    boundary = np.flatnonzero(first & (matrix @ ~first > 0))
    distances = dijkstra(matrix, indices=boundary, unweighted=True, min_only=True)
    return np.nan_to_num(distances, posinf=0)


def _cores(first: np.ndarray, firmness: np.ndarray, share: float) -> np.ndarray:
    """Mark the firmest nodes of each side: this share of them, and one more."""
    pinned = np.zeros(len(first), bool)
    for nodes in (np.flatnonzero(first), np.flatnonzero(~first)):
        firmest_first = nodes[np.argsort(-firmness[nodes], kind="stable")]
        pinned[firmest_first[: int(share * len(nodes)) + 1]] = True
    return pinned


def _balanced_cut(matrix: sparse.csr_array, first: np.ndarray, pinned: np.ndarray) -> np.ndarray:
    """Find a side as large as `first` with a small cut, without moving a pinned node.

    A larger μ gives a side that contains that of a smaller one. So the bisection closes in from an `inner`
    side, which is too small, and an `outer` one, and only the nodes between the two are still undecided.
    """
    wanted_size = first.sum()
    inner = first & pinned
    outer = first | ~pinned
    high = LARGEST_REWARD * float(matrix.data.mean())
    low = -high
    for _ in range(BISECTIONS):
        if not (outer & ~inner).any():
            break
        reward = (low + high) / 2
        side = _best_side(matrix, inner, outer, reward)
        if side.sum() <= wanted_size:
            low = reward
            inner = side
        else:
            high = reward
            outer = side
    side = _with_whole_clusters(matrix, inner, outer, wanted_size)
    return _grown(matrix, side, wanted_size)


def _with_whole_clusters(
    matrix: sparse.csr_array, inner: np.ndarray, outer: np.ndarray, wanted_size: int
) -> np.ndarray:
    """Add to the inner side those clusters of undecided nodes that fit, the largest first.

    At the last μ, each such cluster is as well off on either side.
    """
    undecided = np.flatnonzero(outer & ~inner)
    _, cluster_of_node = connected_components(matrix[undecided][:, undecided])
    sizes = np.bincount(cluster_of_node)
    missing = wanted_size - inner.sum()
    taken = np.zeros(len(sizes), bool)
    for cluster in np.argsort(-sizes, kind="stable"):
        if sizes[cluster] <= missing:
            taken[cluster] = True
            missing -= sizes[cluster]
    side = inner.copy()
    side[undecided[taken[cluster_of_node]]] = True
    return side


def _grown(matrix: sparse.csr_array, side: np.ndarray, wanted_size: int) -> np.ndarray:
    """Fill up a side with the nodes that are pulled to it most, a few at a time."""
    side = side.copy()
    missing = wanted_size - side.sum()
    while missing:
        pulls = matrix @ np.where(side, 1.0, -1.0)
        pulls[side] = -np.inf
        count = max(missing // GROWTH_DIVISOR, 1)
        side[np.argpartition(-pulls, count - 1)[:count]] = True
        missing -= count
    return side


def _best_side(matrix: sparse.csr_array, inner: np.ndarray, outer: np.ndarray, reward: float) -> np.ndarray:
    """Find the side between `inner` and `outer` that has the least cut − reward · size.

    The undecided nodes form a network. A source feeds those that the decided nodes and the reward pull in,
    and those that they pull out feed a sink. The side gains all that the source still reaches once the
    largest possible flow has used up its capacities.
    """
    undecided = np.flatnonzero(outer & ~inner)
    nodes = np.arange(len(undecided))
    source = len(undecided)
    sink = source + 1
    their_rows = matrix[undecided]
    pull = their_rows @ inner - their_rows @ ~outer + reward
    links = their_rows[:, undecided].tocoo()

    tails = np.concatenate([links.row, np.where(pull > 0, source, nodes)]).astype(np.int32)
    heads = np.concatenate([links.col, np.where(pull > 0, nodes, sink)]).astype(np.int32)
    capacities = np.append(links.data, np.abs(pull))
    capacities = np.rint(capacities * (TOTAL_CAPACITY / (capacities.sum() or 1))).astype(np.int32)
    network = sparse.csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))

    has_capacity_left = (network - maximum_flow(network, source, sink).flow) > 0
    reached = breadth_first_order(has_capacity_left, source, return_predecessors=False)
    side = inner.copy()
    side[undecided[reached[reached != source]]] = True
    return side
