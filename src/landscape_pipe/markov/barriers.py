"""Coarse-grain a landscape into the tree of its minima and the barriers between them.

Picture water that rises through the landscape. A lake is a connected set of the states under water. Each
lake appears at a local minimum, and two lakes merge at the barrier between them.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import minimum_spanning_tree

from landscape_pipe.markov.model import Model


@dataclass(frozen=True)
class BarrierTree:
    """Leaves are local minima. Every other node is the lowest energy at which its children connect.

    A node lumps the states that are connected to it below its parent's energy. Children come first.
    """

    energies: np.ndarray
    parents: np.ndarray
    """The node above each, or −1 for a root."""
    degeneracies: np.ndarray
    """How many states each node lumps."""
    node_of_state: np.ndarray
    energy_rounding: float | None = None
    """That of the model from which it was made."""

    def model(self) -> Model:
        """Build the coarse-grained landscape, in which a walker hops between the nodes.

        Returns:
            A model with one state for each node.
        """
        return Model.tree(self.energies, self.parents, self.degeneracies, self.energy_rounding)


def barrier_tree(model: Model) -> BarrierTree:
    """Flood a landscape level by level, and note where lakes appear and where they merge.

    Args:
        model: The landscape.

    Returns:
        Its barrier tree, which is exact.
    """
    level_energies, level_of_state = model.levels
    passes = _passes_by_level(model)
    lakes = DisjointSet(range(len(level_of_state)))  # `lakes[state]` is the state that names its lake
    node_of_lake: dict[int, int] = {}
    node_of_state = np.zeros(len(level_of_state), int)
    node_energies: list[float] = []
    parents: list[int] = []

    rising = np.argsort(level_of_state, kind="stable").tolist()
    for level, members in groupby(rising, key=level_of_state.tolist().__getitem__):
        states = list(members)
        opened = passes.get(level, [])
        touched_lakes = {lakes[state] for pair in opened for state in pair} & node_of_lake.keys()
        nodes_before = {lake: node_of_lake.pop(lake) for lake in touched_lakes}
        for pair in opened:
            lakes.merge(*pair)

        children_of_lake: dict[int, list[int]] = {lakes[state]: [] for state in states}
        for lake, node in nodes_before.items():
            children_of_lake[lakes[lake]].append(node)
        for lake, children in children_of_lake.items():
            if len(children) == 1:  # the lake has only grown
                node_of_lake[lake] = children[0]
                continue
            # With no children, this is a new minimum. With several, it is the barrier between them.
            node_of_lake[lake] = len(node_energies)
            for child in children:
                parents[child] = node_of_lake[lake]
            node_energies.append(level_energies[level])
            parents.append(-1)
        node_of_state[states] = [node_of_lake[lakes[state]] for state in states]

    return BarrierTree(
        energies=np.array(node_energies),
        parents=np.array(parents),
        degeneracies=np.bincount(node_of_state, model.degeneracies),
        node_of_state=node_of_state,
        energy_rounding=model.energy_rounding,
    )


def _passes_by_level(model: Model) -> dict[int, list[tuple[int, int]]]:
    """Find the pairs of neighbours that ever join two lakes, by the level at which both are under water.

    They form the minimum spanning tree, if each pair weighs as much as its higher level.
    """
    level = model.levels.indices
    shape = (len(level), len(level))
    links = sparse.csr_array((np.ones(len(model.sources)), (model.sources, model.targets)), shape).tocoo()
    weights = 1.0 + np.maximum(level[links.row], level[links.col])  # to SciPy, a weight of 0 is no link
    tree = minimum_spanning_tree(sparse.coo_array((weights, links.coords), shape)).tocoo()
    passes: dict[int, list[tuple[int, int]]] = {}
    for one, other, weight in zip(tree.row.tolist(), tree.col.tolist(), tree.data.tolist(), strict=True):
        passes.setdefault(int(weight) - 1, []).append((one, other))
    return passes
