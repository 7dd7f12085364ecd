"""Draw a barrier tree, also known as a disconnectivity graph."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from landscape_pipe.report import style

MOST_LEAVES = 200
HEADROOM = 0.05  # share of the range of energies by which the stem of a root rises above the highest node


def draw(axes: Axes, energy: np.ndarray, parent: np.ndarray, exact: np.ndarray) -> None:
    """Draw a line from each node up to its parent's energy, and from there across to the parent.

    Args:
        axes: Where to draw.
        energy: Of each node. Children come before their parents, and lower leaves first.
        parent: The node above each, or −1 for a root.
        exact: Whether each node's energy is exact. The lines up to any other are dashed.
    """
    # These arrays have one more entry, at the index −1, for a node above all roots.
    x, leaves_below = _positions(parent)
    height = np.append(energy, energy.max() + HEADROOM * (np.ptp(energy) or 1))
    has_one_root = np.count_nonzero(parent < 0) == 1
    is_exact = np.append(exact, has_one_root)

    for solid, colour, dashes in ((True, style.PALETTE[0], "-"), (False, style.PALETTE[1], "--")):
        lines = []
        for node, above in enumerate(parent):
            if leaves_below[node] and is_exact[above] == solid:
                end = x[above] if above >= 0 else x[node]
                lines.append([(x[node], height[node]), (x[node], height[above]), (end, height[above])])
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.8, linestyles=dashes))
    axes.autoscale()
    axes.set(xticks=[])


def _positions(parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre each node above its leaves, which are 1 apart. Returns its x, and the number of those leaves."""
    count = len(parent)
    shown_leaves = np.setdiff1d(np.arange(count), parent)[:MOST_LEAVES]
    width = np.zeros(count + 1)
    width[shown_leaves] = 1
    left_edge = np.zeros(count + 1)
    for node, above in enumerate(parent):
        left_edge[node] = width[above]  # for now, relative to the parent's
        width[above] += width[node]
    for node in reversed(range(count)):
        left_edge[node] += left_edge[parent[node]]
    return left_edge + width / 2, width
