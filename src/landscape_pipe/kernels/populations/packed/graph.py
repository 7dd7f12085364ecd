"""The couplings of a problem, in the form that the multi-spin coded kernel reads."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.simd import ONES, Vector, get
from landscape_pipe.problems.graph import equal_rows
from landscape_pipe.problems.spin_model import SpinModel

FEW_NEIGHBOURS = 4
MOST_NEIGHBOURS = 6
"""The kernel is compiled for rows of `FEW_NEIGHBOURS` or of so many neighbours."""


class Graph(NamedTuple):
    """Who is coupled to whom, and with which sign."""

    neighbours: np.ndarray
    """Over (site, bond). Short rows are padded with the site itself, to which no bond is ever broken."""
    signs: np.ndarray
    """Over (site, bond): a word with all bits set for an antiferromagnetic bond, else with none."""
    degrees: np.ndarray
    """The number of bonds of each site."""
    by_degree: np.ndarray
    """The sites in the order of their degrees."""
    groups: np.ndarray
    """The sites of degree d are `by_degree[groups[d] : groups[d + 1]]`."""
    mirror: np.ndarray
    """For each site: a word with all bits set if the mirror image flips it, else with none."""
    rises: np.ndarray
    """The values of max(d − 2b, 0) that can occur."""
    quantum: float
    """The change of raw energy for a rise of 1."""


def graph_of(problem: SpinModel, mirror: np.ndarray | None) -> Graph:
    """Build the tables of a problem.

    Args:
        problem: One that `PackedSweeper` suits.
        mirror: The sites that the mirror image flips, if there is one.

    Returns:
        Its graph.
    """
    degrees = np.diff(problem.couplings.starts).astype(np.int64)
    neighbours, weights = equal_rows(_matrix(problem), np.int64, row_length(problem))
    by_degree = np.argsort(degrees, kind="stable")
    broken_bonds = np.arange(MOST_NEIGHBOURS // 2 + 1)
    return Graph(
        neighbours=neighbours,
        signs=np.where(weights < 0, ONES, U(0)),
        degrees=degrees,
        by_degree=by_degree,
        groups=np.searchsorted(degrees[by_degree], np.arange(MOST_NEIGHBOURS + 2)),
        mirror=np.zeros(problem.size, np.uint64) if mirror is None else np.where(mirror, ONES, U(0)),
        rises=np.unique(np.maximum(np.unique(degrees)[:, None] - 2 * broken_bonds, 0)),
        quantum=abs(float(problem.couplings.weights[0])) / 2,
    )


def row_length(problem: SpinModel) -> int:
    """Choose the number of neighbours for which the kernel is compiled.

    Args:
        problem: One that `PackedSweeper` suits.

    Returns:
        `FEW_NEIGHBOURS` if no spin has more, else `MOST_NEIGHBOURS`.
    """
    return FEW_NEIGHBOURS if np.diff(problem.couplings.starts).max() <= FEW_NEIGHBOURS else MOST_NEIGHBOURS


def sublattice(problem: SpinModel) -> np.ndarray | None:
    """Find one of the two sublattices of a bipartite graph. Flipping it turns E into −E.

    Take two copies of every site, and let each bond lead from one copy to the other. The graph is bipartite
    exactly if no site is then connected to its second copy.

    Args:
        problem: Whose bonds make the graph.

    Returns:
        A mask over the sites, or None if the graph is not bipartite.
    """
    links = abs(_matrix(problem)).astype(float)
    _, labels = connected_components(sparse.block_array([[None, links], [links, None]]), directed=False)
    first, second = labels.reshape(2, -1)
    return first < second if (first != second).all() else None


def _matrix(problem: SpinModel) -> sparse.csr_array:
    starts, neighbours, weights, _ = problem.couplings
    return sparse.csr_array((weights, neighbours, starts), (problem.size, problem.size))


@inline
def broken_in(graph: Graph, bits: np.ndarray, site: int, bond: int) -> Vector:
    """Find the walkers in which a bond is broken.

    Args:
        graph: The couplings.
        bits: The spins of one block, over (site, word).
        site: One end of the bond.
        bond: Its place in that site's row.

    Returns:
        A set bit for each such walker.
    """
    return get(bits, site) ^ get(bits, graph.neighbours[site, bond]) ^ graph.signs[site, bond]
