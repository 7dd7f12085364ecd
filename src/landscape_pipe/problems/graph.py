"""Weighted graphs in the forms that kernels use."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Rows(NamedTuple):
    """A sparse matrix by rows: node i has the `neighbours` and `weights` from `starts[i]` to the next."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray


def adjacency(size: int, edges: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """Build the symmetric matrix of a graph.

    Args:
        size: The number of nodes.
        edges: A row with the two nodes of each edge. An edge is listed from one end only.
        weights: The weight of each edge. Those of parallel edges add up.

    Returns:
        The matrix, with each node's neighbours in rising order.
    """
    tails, heads = edges.T
    from_both_ends = np.concatenate([heads, tails]), np.concatenate([tails, heads])
    matrix = sparse.coo_array(
        (np.concatenate([weights, weights]), from_both_ends), shape=(size, size)
    ).tocsr()
    matrix.eliminate_zeros()
    return matrix


def pattern(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """List which nodes are joined, without the weights.

    Args:
        matrix: The graph's matrix.

    Returns:
        `starts` and `neighbours` as in `Rows`. They are unsigned, which spares Numba its test for negative
        indices.
    """
    return matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)


def rows(matrix: sparse.csr_array, dtype: type) -> Rows:
    """Turn a sparse matrix into plain arrays, which a kernel can take.

    Args:
        matrix: The graph's matrix.
        dtype: The type that the weights are to have.

    Returns:
        The matrix by rows.
    """
    starts, neighbours = pattern(matrix)
    return Rows(starts, neighbours, matrix.data.astype(dtype))


def equal_rows(matrix: sparse.csr_array, dtype: type, least: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Turn a sparse matrix into rows of one length, so that a loop over a row has a fixed length.

    A node with fewer neighbours is padded with edges to itself, of weight zero.

    Args:
        matrix: The graph's matrix.
        dtype: The type that the weights are to have.
        least: The least length of the rows.

    Returns:
        The neighbours and the weights, each with a row for each node.
    """
    degrees = np.diff(matrix.indptr)
    length = max(least, degrees.max())
    used = np.arange(length) < degrees[:, None]
    nodes = np.arange(len(degrees), dtype=np.uint32)
    neighbours = np.repeat(nodes[:, None], length, axis=1)
    neighbours[used] = matrix.indices
    weights = np.zeros(used.shape, dtype)
    weights[used] = matrix.data
    return neighbours, weights


def random_edges(size: int, probability: float, rng: np.random.Generator) -> np.ndarray:
    """Draw an Erdős–Rényi graph, in which each pair of nodes is joined independently.

    Each node first draws how many of the later nodes it is joined to, and then which. So the memory goes with
    the number of edges, not of pairs.

    Args:
        size: The number of nodes.
        probability: The chance that a pair is joined.
        rng: The source of all random numbers.

    Returns:
        A row for each edge, with its lower node and its higher one.
    """
    later_nodes = np.arange(size - 1, 0, -1)
    later_neighbours = rng.binomial(later_nodes, probability)
    higher = [
        node + 1 + np.sort(rng.choice(later_nodes[node], later_neighbours[node], replace=False))
        for node in range(size - 1)
    ]
    lower = np.repeat(np.arange(size - 1), later_neighbours)
    return np.column_stack([lower, np.concatenate(higher)]).astype(np.int32)
