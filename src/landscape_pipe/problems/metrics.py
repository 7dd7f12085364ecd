"""Distances between towns: from a table, plain Euclidean, or by the rounded functions of TSPLIB."""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import inline

TABLE, EUCLIDEAN, EUC, CEIL, MAN, MAX, ATT, GEO, XRAY1, XRAY2 = range(10)
"""The codes by which kernels know the metrics."""
METRICS = {
    "euclidean": EUCLIDEAN,  # not rounded; all others are TSPLIB's, and give whole numbers
    "EUC_2D": EUC,
    "EUC_3D": EUC,
    "CEIL_2D": CEIL,
    "MAN_2D": MAN,
    "MAN_3D": MAN,
    "MAX_2D": MAX,
    "MAX_3D": MAX,
    "ATT": ATT,
    "GEO": GEO,
    "XRAY1": XRAY1,
    "XRAY2": XRAY2,
}
# TSPLIB defines its geographical distance with these two values, and its optima depend on them.
GEO_PI = 3.141592
GEO_RADIUS = 6378.388  # of the earth, in km
# The speeds of the three motors of a diffractometer, in the metric XRAY2.
X_SPEED = 1.25
Y_SPEED = 1.5
Z_SPEED = 1.15


class Towns(NamedTuple):
    """All that `distance` needs."""

    values: np.ndarray
    """A row of three coordinates for each town, or the square table of all distances."""
    metric: int
    """The code of the coordinates' metric, or `TABLE`."""


def prepare(points: np.ndarray, metric: str) -> Towns:
    """Put coordinates into the form that `distance` reads.

    Args:
        points: A row of two or three coordinates for each town. For GEO they are latitude and longitude,
            written as degrees.minutes.
        metric: One of the names in `METRICS`.

    Returns:
        The towns with three coordinates each. Those of GEO are in radians.
    """
    points = np.asarray(points, dtype=float)
    if metric == "GEO":
        degrees = np.trunc(points)
        points = GEO_PI * (degrees + 5 * (points - degrees) / 3) / 180  # 0.60 stands for a whole degree
    _, axes = points.shape
    return Towns(np.ascontiguousarray(np.pad(points, [(0, 0), (0, 3 - axes)])), METRICS[metric])


@inline
def distance(towns: Towns, a: int, b: int) -> float:
    """Compute the distance between two towns.

    Args:
        towns: The coordinates and their metric, or a table.
        a: One town, counted from 0.
        b: The other town.

    Returns:
        The distance, rounded as the metric demands.
    """
    values, metric = towns
    if metric == TABLE:
        return values[a, b]
    dx = abs(values[a, 0] - values[b, 0])
    dy = abs(values[a, 1] - values[b, 1])
    dz = abs(values[a, 2] - values[b, 2])
    if metric == GEO:  # along a great circle; x is the latitude and y the longitude
        cos_dy = math.cos(dy)
        cos_dx = math.cos(dx)
        cos_sum = math.cos(values[a, 0] + values[b, 0])
        cos_angle = ((1 + cos_dy) * cos_dx - (1 - cos_dy) * cos_sum) / 2
        return np.floor(GEO_RADIUS * math.acos(min(1.0, cos_angle)) + 1)
    if metric >= XRAY1:  # the time that the slowest of three motors takes, in hundredths
        dx = min(dx, abs(dx - 360))  # the first can turn a full circle
        time = max(dx, dy, dz) if metric == XRAY1 else max(dx / X_SPEED, dy / Y_SPEED, dz / Z_SPEED)
        return np.floor(100 * time + 0.5)
    if metric == MAN:
        return np.floor(dx + dy + dz + 0.5)
    if metric == MAX:
        return np.floor(max(dx, dy, dz) + 0.5)
    if metric == ATT:  # "pseudo-Euclidean"
        return np.ceil(math.sqrt((dx * dx + dy * dy) / 10))
    length = math.sqrt(dx * dx + dy * dy + dz * dz)
    if metric == EUC:
        return np.floor(length + 0.5)
    if metric == CEIL:
        return np.ceil(length)
    return length


def tabulate(towns: Towns) -> np.ndarray:
    """Compute the distances between all towns.

    Args:
        towns: The coordinates and their metric.

    Returns:
        The symmetric table of distances.
    """
    count = len(towns.values)
    table = np.zeros((count, count))
    jit.compiled(_fill_table)(towns, table)
    return table


def path_length(towns: Towns, tour: np.ndarray) -> float:
    """Compute the length of a closed tour.

    Args:
        towns: The coordinates and their metric, or a table.
        tour: The towns in the order in which they are visited.

    Returns:
        The sum of the distances, with that from the last town back to the first.
    """
    return jit.compiled(_sum_path)(towns, tour)


def _fill_table(towns: Towns, table: np.ndarray) -> None:
    for a in range(len(table)):
        for b in range(a):
            table[a, b] = table[b, a] = distance(towns, a, b)


def _sum_path(towns: Towns, tour: np.ndarray) -> float:
    length = 0.0
    for k in range(len(tour)):
        length += distance(towns, tour[k - 1], tour[k])
    return length
