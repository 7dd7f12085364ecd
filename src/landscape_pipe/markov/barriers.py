"""Coarse-grain a landscape into the tree of its minima and the barriers between them."""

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
    degeneracies: np.ndarray
    node_of_state: np.ndarray

    def model(self) -> Model:
        """The coarse-grained landscape, in which a walker hops between the nodes."""
        return Model.tree(self.energies, self.parents, self.degeneracies)


def barrier_tree(model: Model) -> BarrierTree:
    """Flood the landscape level by level, and note where lakes appear and where they merge."""
    energies, level = model.levels
    size, links = (
        len(level),
        sparse.csr_array(
            (np.ones(len(model.sources)), (model.sources, model.targets)), (len(level),) * 2
        ).tocoo(),
    )
    heights = sparse.coo_array(
        (1.0 + np.maximum(level[links.row], level[links.col]), links.coords), (size, size)
    )
    passes = minimum_spanning_tree(heights).tocoo()  # the only links that ever join two lakes
    joins: dict[int, list[tuple[int, int]]] = {}
    for a, b, height in zip(passes.row.tolist(), passes.col.tolist(), passes.data.tolist(), strict=True):
        joins.setdefault(int(height) - 1, []).append((a, b))

    lakes, node_of_state = DisjointSet(range(size)), np.zeros(size, int)
    node_of_lake: dict[int, int] = {}
    nodes, parents = list[float](), list[int]()
    for height, members in groupby(np.argsort(level, kind="stable").tolist(), level.tolist().__getitem__):
        states, pairs = list(members), joins.get(height, [])
        touched = {
            lake: node_of_lake.pop(lake)
            for lake in {lakes[x] for pair in pairs for x in pair} & node_of_lake.keys()
        }
        for pair in pairs:
            lakes.merge(*pair)
        children: dict[int, list[int]] = {lakes[state]: [] for state in states}
        for lake, node in touched.items():
            children[lakes[lake]].append(node)
        for lake, own in children.items():
            node_of_lake[lake] = own[0] if len(own) == 1 else len(nodes)
            if len(own) != 1:
                for child in own:
                    parents[child] = len(nodes)
                nodes.append(energies[height])
                parents.append(-1)
        node_of_state[states] = [node_of_lake[lakes[state]] for state in states]
    return BarrierTree(
        np.array(nodes),
        np.array(parents),
        np.bincount(node_of_state, model.start / model.start.min()),
        node_of_state,
    )
