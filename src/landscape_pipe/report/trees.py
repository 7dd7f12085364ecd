"""Draw a barrier tree, also known as a disconnectivity graph."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from landscape_pipe.report import style

MOST_LEAVES = 200


def draw(axes: Axes, energy: np.ndarray, parent: np.ndarray, exact: np.ndarray) -> None:
    """Children come before their parents, and lower leaves first. Lines up to an inexact node are dashed."""
    leaves = np.setdiff1d(np.arange(len(energy)), parent)[:MOST_LEAVES]
    width, left = np.zeros(len(energy) + 1), np.zeros(len(energy) + 1)
    width[leaves] = 1
    for node, above in enumerate(parent):
        left[node] = width[above]  # relative to the parent's
        width[above] += width[node]
    left[-1] = 0
    for node in reversed(range(len(energy))):
        left[node] += left[parent[node]]
    x, height = left + width / 2, np.append(energy, energy.max() + 0.05 * (np.ptp(energy) or 1))
    sure = np.append(exact, np.count_nonzero(parent < 0) == 1)
    for solid in (True, False):
        lines = [
            [(x[k], height[k]), (x[k], height[above]), (x[above if above >= 0 else k], height[above])]
            for k, above in enumerate(parent)
            if width[k] and sure[above] == solid
        ]
        colour, dashes = style.PALETTE[not solid], "-" if solid else "--"
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.8, linestyles=dashes))
    axes.autoscale()
    axes.set(xticks=[])
