"""Distances between towns: from a table, plain Euclidean, or by the rounded functions of TSPLIB."""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import inline

TABLE, EUCLIDEAN, EUC, CEIL, MAN, MAX, ATT, GEO, XRAY1, XRAY2 = range(10)
METRICS = {
    "euclidean": EUCLIDEAN,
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
GEO_RADIUS = 6378.388


class Towns(NamedTuple):
    """Coordinates and the code of their metric, or a table of distances with the code `TABLE`."""

    values: np.ndarray
    metric: int


def prepare(points: np.ndarray, metric: str) -> Towns:
    """Three coordinates a town, as `distance` reads them. GEO's degrees.minutes become radians."""
    points = np.asarray(points, dtype=float)
    if metric == "GEO":
        degrees = np.trunc(points)
        points = GEO_PI * (degrees + 5 * (points - degrees) / 3) / 180
    return Towns(np.ascontiguousarray(np.pad(points, [(0, 0), (0, 3 - points.shape[1])])), METRICS[metric])


@inline
def distance(data: Towns, a: int, b: int) -> float:
    """From town a to town b."""
    values, metric = data
    if metric == TABLE:
        return values[a, b]
    x = abs(values[a, 0] - values[b, 0])
    y = abs(values[a, 1] - values[b, 1])
    z = abs(values[a, 2] - values[b, 2])
    if metric == GEO:
        q1, q2, q3 = math.cos(y), math.cos(x), math.cos(values[a, 0] + values[b, 0])
        return np.floor(GEO_RADIUS * math.acos(min(1.0, ((1 + q1) * q2 - (1 - q1) * q3) / 2)) + 1)
    if metric >= XRAY1:  # the time that three motors take; the first turns a full circle
        x = min(x, abs(x - 360))
        return np.floor(100 * (max(x, y, z) if metric == XRAY1 else max(x / 1.25, y / 1.5, z / 1.15)) + 0.5)
    if metric == MAN:
        return np.floor(x + y + z + 0.5)
    if metric == MAX:
        return np.floor(max(x, y, z) + 0.5)
    if metric == ATT:
        return np.ceil(math.sqrt((x * x + y * y) / 10))
    length = math.sqrt(x * x + y * y + z * z)
    if metric == EUC:
        return np.floor(length + 0.5)
    return np.ceil(length) if metric == CEIL else length


def tabulate(data: Towns) -> np.ndarray:
    """The distances between all towns."""
    table = np.zeros((len(data.values),) * 2)
    jit.compiled(_fill_table)(data, table)
    return table


def path_length(data: Towns, tour: np.ndarray) -> float:
    """Of a closed tour."""
    return jit.compiled(_sum_path)(data, tour)


def _fill_table(data: Towns, table: np.ndarray) -> None:
    for a in range(len(table)):
        for b in range(a):
            table[a, b] = table[b, a] = distance(data, a, b)


def _sum_path(data: Towns, tour: np.ndarray) -> float:
    length = 0.0
    for k in range(len(tour)):
        length += distance(data, tour[k - 1], tour[k])
    return length
