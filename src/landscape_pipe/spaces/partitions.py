"""Splits of nodes into two sides whose sizes differ by at most one."""

import math

import numpy as np

from landscape_pipe.core.jit import U, inline
from landscape_pipe.spaces.base import Space, scramble


@inline
def partners(nodes: np.ndarray, a: int, b: int) -> tuple[int, int]:
    """Find the two nodes that the move (a, b) would exchange.

    Args:
        nodes: The state.
        a: A place within the first side.
        b: A place within the second side.

    Returns:
        The node of the first side, and that of the second.
    """
    half = U(len(nodes) >> 1)
    return nodes[a], nodes[half + b]


@inline
def exchange(nodes: np.ndarray, a: int, b: int) -> tuple[int, int]:
    """Make the move (a, b).

    Args:
        nodes: The state, which is changed.
        a: A place within the first side.
        b: A place within the second side.

    Returns:
        The node that left the first side, and the one that joined it.
    """
    half = U(len(nodes) >> 1)
    leaving, joining = partners(nodes, a, b)
    nodes[a] = joining
    nodes[half + b] = leaving
    return leaving, joining


def sides(nodes: np.ndarray) -> np.ndarray:
    """Write a state as spins.

    Args:
        nodes: The state.

    Returns:
        For each node, +1 if it is on the first side and −1 if it is on the second.
    """
    signs = np.full(len(nodes), -1.0)
    signs[nodes[: len(nodes) // 2]] = 1.0
    return signs


@inline
def _key_of_side(nodes: np.ndarray) -> int:
    """Hash the set of nodes on the first side, whatever their order."""
    key = U(0)
    for place in range(len(nodes) // 2):
        key += scramble(nodes[place])
    return key


class Partitions(Space):
    """A state lists the nodes, the `size // 2` of the first side first. A move swaps one node of each side.

    Args:
        size: The number of nodes.
    """

    key = staticmethod(_key_of_side)
    pairs = True
    undoes = True
    valid_samples = "0 or 1 for each node, with sides that differ by at most one node"

    def __init__(self, size: int) -> None:
        half = size // 2
        self.size = size
        self.moves = (half, size - half)
        # ln of the binomial coefficient "size over half".
        self.ln_states = math.lgamma(size + 1) - math.lgamma(half + 1) - math.lgamma(size - half + 1)
        if size % 2:
            # Either side may be the larger. Walkers see only one of two mirror images, of equal energy.
            self.ln_states += math.log(2)
            self.copies = 0.5

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self.size).astype(np.uint32)

    def accepts(self, sample: np.ndarray) -> bool:
        return set(sample) <= {0, 1} and abs(2 * sample.sum() - self.size) <= 1

    def state_of(self, sample: np.ndarray) -> np.ndarray:
        side = super().state_of(sample)
        first_side = 1 if 2 * side.sum() < self.size else 0  # the smaller one, if they differ
        return np.argsort(side != first_side, kind="stable").astype(np.uint32)

    def labels(self, states: np.ndarray) -> np.ndarray:
        """Label each node with 1 if it is on the first side, and else with 0."""
        on_first_side = np.zeros(states.shape, np.int8)
        np.put_along_axis(on_first_side, states[:, : self.size // 2], 1, axis=1)
        return on_first_side
