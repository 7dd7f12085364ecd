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
    """The symmetric matrix of `edges`, each listed once. Parallel edges add up."""
    half = sparse.coo_array((weights, (edges[:, 0], edges[:, 1])), shape=(size, size))
    matrix = sparse.csr_array(half + half.T)
    matrix.sort_indices()
    return matrix


def pattern(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Row starts and entries. They are unsigned, which spares Numba its test for negative indices."""
    return matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)


def rows(matrix: sparse.csr_array, dtype: type) -> Rows:
    """Its `pattern`, with the weights as this type."""
    return Rows(*pattern(matrix), matrix.data.astype(dtype))


def equal_rows(matrix: sparse.csr_array, dtype: type, least: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Neighbours and weights in rows of one length, padded with weightless loops."""
    degrees = np.diff(matrix.indptr)
    used = np.arange(max(least, degrees.max())) < degrees[:, None]
    neighbours = np.indices(used.shape, np.uint32)[0].copy()
    weights = np.zeros(used.shape, dtype)
    neighbours[used], weights[used] = matrix.indices, matrix.data
    return neighbours, weights


def random_edges(size: int, probability: float, rng: np.random.Generator) -> np.ndarray:
    """An Erdős–Rényi graph, in memory that goes with its edges."""
    later = np.arange(size - 1, 0, -1)
    degrees = rng.binomial(later, probability)
    ends = [i + 1 + np.sort(rng.choice(later[i], degrees[i], replace=False)) for i in range(size - 1)]
    return np.column_stack([np.repeat(np.arange(size - 1), degrees), np.concatenate(ends)]).astype(np.int32)
