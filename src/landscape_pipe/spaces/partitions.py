"""Splits of nodes into two sides whose sizes differ by at most one."""

import math

import numpy as np

from landscape_pipe.core.jit import U, inline
from landscape_pipe.spaces.base import Space, scramble


@inline
def partners(nodes: np.ndarray, a: int, b: int) -> tuple[int, int]:
    """The two nodes that the move (a, b) exchanges."""
    return nodes[a], nodes[U(len(nodes) >> 1) + b]


@inline
def exchange(nodes: np.ndarray, a: int, b: int) -> tuple[int, int]:
    """Make the move, and return the node that left the first side and the one that joined it."""
    u, v = partners(nodes, a, b)
    nodes[a], nodes[U(len(nodes) >> 1) + b] = v, u
    return u, v


@inline
def _key_of_side(nodes: np.ndarray) -> int:
    key = U(0)
    for k in range(len(nodes) // 2):
        key += scramble(nodes[k])
    return key


class Partitions(Space):
    """A state lists the nodes, the `size // 2` of one side first. A move swaps one node of each side."""

    key, pairs, undoes = staticmethod(_key_of_side), True, True
    described = "0 or 1 for each node, with sides that differ by at most one node"

    def __init__(self, size: int) -> None:
        half = size // 2
        self.size, self.moves = size, (half, size - half)
        self.ln_states = math.lgamma(size + 1) - math.lgamma(half + 1) - math.lgamma(size - half + 1)
        if size % 2:  # either side may be the larger; the mirror images have the same energies
            self.ln_states, self.copies = self.ln_states + math.log(2), 0.5

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self.size).astype(np.uint32)

    def holds(self, sample: np.ndarray) -> bool:
        return set(sample) <= {0, 1} and abs(2 * sample.sum() - self.size) <= 1

    def state_of(self, sample: np.ndarray) -> np.ndarray:
        side = super().state_of(sample)
        return np.argsort(side != (2 * side.sum() < self.size), kind="stable").astype(np.uint32)

    def labels(self, states: np.ndarray) -> np.ndarray:
        """The side of each node."""
        own = np.zeros(states.shape, np.int8)
        np.put_along_axis(own, states[:, : self.size // 2], 1, axis=1)
        return own


def sides(nodes: np.ndarray) -> np.ndarray:
    """+1 for each node of the first side, and −1 for the others."""
    signs = np.full(len(nodes), -1.0)
    signs[nodes[: len(nodes) // 2]] = 1.0
    return signs
