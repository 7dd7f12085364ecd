"""Improve a bipartition by minimum cuts, which move whole clusters where single swaps cannot.

With the cores of both sides pinned, the cut less μ times the size of one side has an exact minimum, by
maximum flow (Picard and Queyranne 1982). μ is then bisected until the sides are equal.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra, maximum_flow

BISECTIONS = 10


def improved(matrix: sparse.csr_array, first: np.ndarray) -> np.ndarray:
    """`first` marks the nodes of one side. Cores are those held most firmly, or those deepest inside."""

    def cut(side: np.ndarray) -> float:
        return float((matrix @ side)[~side].sum())

    for by_depth, share in ((False, 0.03), (True, 0.3), (False, 0.1), (True, 0.6)):
        firmness = (matrix @ np.where(first, 1.0, -1.0)) * np.where(first, 1, -1)
        if by_depth and cut(first):
            edge = np.flatnonzero(first & (matrix @ ~first > 0))
            firmness = np.nan_to_num(dijkstra(matrix, indices=edge, unweighted=True, min_only=True), posinf=0)
        pinned = np.zeros(len(first), bool)
        for nodes in (np.flatnonzero(first), np.flatnonzero(~first)):
            pinned[nodes[np.argsort(-firmness[nodes], kind="stable")[: int(share * len(nodes)) + 1]]] = True
        first = min(first, _balanced_cut(matrix, first, pinned), key=cut)
    return first


def _balanced_cut(matrix: sparse.csr_array, first: np.ndarray, pinned: np.ndarray) -> np.ndarray:
    wanted, reach = first.sum(), 4 * float(matrix.data.mean())
    (low, high), inner, outer = (-reach, reach), first & pinned, first | ~pinned
    for _ in range(BISECTIONS):  # the sides are nested, so the undecided nodes get fewer
        if not (outer & ~inner).any():
            break
        side = _least(matrix, inner, outer, middle := (low + high) / 2)
        (low, inner), (high, outer) = (
            ((middle, side), (high, outer)) if side.sum() <= wanted else ((low, inner), (middle, side))
        )
    # At the last μ, each cluster between the two is as well off on either side.
    between, side = np.flatnonzero(outer & ~inner), inner.copy()
    clusters = connected_components(matrix[between][:, between])[1]
    sizes, missing = np.bincount(clusters), wanted - inner.sum()
    taken = np.zeros(len(sizes), bool)
    for k in np.argsort(-sizes, kind="stable"):
        taken[k] = sizes[k] <= missing
        missing -= sizes[k] * taken[k]
    side[between[taken[clusters]]] = True
    while missing:
        pulls, count = np.where(side, -np.inf, matrix @ np.where(side, 1.0, -1.0)), max(missing // 16, 1)
        side[np.argpartition(-pulls, count - 1)[:count]], missing = True, missing - count
    return side


def _least(matrix: sparse.csr_array, inner: np.ndarray, outer: np.ndarray, reward: float) -> np.ndarray:
    """The side between `inner` and `outer` with the least cut − reward · size."""
    free = np.flatnonzero(outer & ~inner)
    rows, n = matrix[free], len(free)
    pull, links = rows @ inner - rows @ ~outer + reward, rows[:, free].tocoo()
    tails = np.concatenate([links.row, np.where(pull > 0, n, np.arange(n))])
    heads = np.concatenate([links.col, np.where(pull > 0, np.arange(n), n + 1)])
    capacities = np.append(links.data, np.abs(pull))
    capacities = np.rint(capacities * (2**30 / (capacities.sum() or 1))).astype(np.int32)
    network = sparse.csr_array((capacities, (tails.astype(np.int32), heads.astype(np.int32))), (n + 2, n + 2))
    reached = breadth_first_order(
        (network - maximum_flow(network, n, n + 1).flow) > 0, n, return_predecessors=False
    )
    side = inner.copy()
    side[free[reached[1:]]] = True
    return side
