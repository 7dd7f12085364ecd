"""The symmetric travelling salesman problem."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.spatial.distance import squareform

from landscape_pipe.core.jit import inline
from landscape_pipe.core.limits import MOST_EDGES, MOST_TOWNS
from landscape_pipe.formats.text import in_full
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Arrays, Instance, labelled
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.problems.kinds.files import Columns, account
from landscape_pipe.problems.metrics import TABLE, Towns, distance, path_length, prepare, tabulate
from landscape_pipe.problems.moves.tour_moves import NeighbourMoves, UnfitTowns
from landscape_pipe.problems.rounding import exact_grid
from landscape_pipe.problems.units import common_unit, rough_unit
from landscape_pipe.spaces.tours import ONE, Tours, around, positions, reverse, swap

GUIDED_FROM = 50  # towns
TABULATE_UP_TO = 1500  # towns; a larger table misses the CPU cache more than it saves


@inline
def _reversal_delta(towns: Towns, tour: np.ndarray, _: np.ndarray, a: int, b: int) -> float:
    i, j = positions(a, b)
    before, after = around(tour, i, j)
    if after == tour[i]:  # the whole tour
        return 0.0
    added = distance(towns, before, tour[j]) + distance(towns, tour[i], after)
    return added - (distance(towns, before, tour[i]) + distance(towns, tour[j], after))


@inline
def _swap_delta(towns: Towns, tour: np.ndarray, _: np.ndarray, a: int, b: int) -> float:
    i, j = positions(a + ONE, b + ONE)
    before, after = around(tour, i, j)
    x, y = tour[i], tour[j]
    added = distance(towns, before, y) + distance(towns, x, after)
    removed = distance(towns, before, x) + distance(towns, y, after)
    if j > i + ONE:
        added += distance(towns, y, tour[i + ONE]) + distance(towns, tour[j - ONE], x)
        removed += distance(towns, x, tour[i + ONE]) + distance(towns, tour[j - ONE], y)
    return added - removed


class TourLength(Problem):
    """From "points" under a `metric`, or from "distances" between pairs in `pdist` order."""

    data: Towns

    def __init__(self, arrays: Arrays, metric: str, move: str, keep_move: bool = False) -> None:
        self._points, self._keep_move = arrays.get("points"), keep_move or move == "swap"
        self.space = Tours(count_towns(arrays), move)
        self.delta, self.apply = (_swap_delta, swap) if move == "swap" else (_reversal_delta, reverse)
        self.nanoseconds = 45 + self.size / 15
        if "points" in arrays:
            self.data, self.discrete = prepare(arrays["points"], metric), metric != "euclidean"
            if self.size > TABULATE_UP_TO:
                return
        table = tabulate(self.data) if "points" in arrays else squareform(arrays["distances"].astype(float))
        unit = common_unit(table)
        self.unit, self.discrete = unit or rough_unit(table), bool(unit)
        self.data = Towns(np.rint(table / unit) if unit else table / self.unit, TABLE)

    def raw_energy(self, state: np.ndarray) -> float:
        return path_length(self.data, state)

    @cached_property
    def grid(self) -> float:
        if self.discrete or self.data.metric != TABLE:
            return super().grid
        return exact_grid(self.data.values)

    def mean_energy(self) -> float:
        return (
            self.data.values.sum() / (self.size - 1) if self.data.metric == TABLE else super().mean_energy()
        )

    @cached_property
    def guided(self) -> NeighbourMoves | None:
        return (
            None
            if self._keep_move or self.size < GUIDED_FROM
            else NeighbourMoves(self, self.data, self._points)
        )

    @cached_property
    def extremal(self) -> Problem:
        return self if self._keep_move else UnfitTowns(self, self.data, self._points)


def count_towns(arrays: Arrays) -> int:
    """From either "points" or "distances"."""
    return len(arrays["points"]) if "points" in arrays else math.isqrt(2 * len(arrays["distances"])) + 1


class Salesman(Kind):
    """E = the length of the tour."""

    distances: Literal["euclidean", "uniform"] = "euclidean"
    """Generate random points in a square, or independent random distances."""
    move: Literal["two-bond", "swap"] = "two-bond"
    """Reverse a stretch of the tour, or exchange two towns. Giving either turns off the optimisers' better
    moves for large tours."""
    format: Literal["tsplib", "table", "matrix", "numpy"] | None = None
    """The format of the file. Default: from its suffix or first lines."""
    columns: Columns | None = None
    """The columns of a table that hold the coordinates."""
    reader_keys = ("format", "columns")
    sources, smallest, suffix = ("size", "file"), 4, ".tour"
    generator_keys, energy_keys = ("distances",), ("move",)

    def demands(self, size: int) -> list[Demand]:
        pairs = size * (size - 1) / 2 * (self.distances == "uniform")
        return [Demand("towns", size, MOST_TOWNS), Demand("distances", pairs, MOST_EDGES)]

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        """Towns in the unit square, or independent distances in (0, 1]."""
        if self.distances == "euclidean":
            return {"points": np.pad(rng.random((size, 2)), [(0, 0), (0, 1)])}
        return {"distances": 1 - rng.random(size * (size - 1) // 2)}

    def read(self, path: Path, part: int = 0) -> Instance:
        from landscape_pipe.formats import coordinates, matrix, tsplib
        from landscape_pipe.formats.text import Text

        text, metric, ignored = Text(path), None, list[str]()
        name = self.format or (
            "numpy" if matrix.NUMPY.recognises(text) else "tsplib" if text.head(tsplib.SIGNATURE) else None
        )
        if self.columns and name not in (None, "table"):
            raise text.error(None, f"columns has no effect with the format {name}; it is for table")
        if name == "tsplib":
            (arrays, metric), form = tsplib.read(text), "TSPLIB"
        else:
            arrays, form, ignored = coordinates.read(text, self.columns, name)
        arrays |= labelled(arrays.pop("labels")) if "labels" in arrays else {}
        how = f", in {metric or 'unrounded Euclidean'} distances" * ("points" in arrays)
        reading = account(form, {"towns": count_towns(arrays)}, ignored, f"the length of the tour{how}")
        return Instance(
            self.kind, count_towns(arrays), arrays, {"metric": metric} if metric else {}, reading=reading
        )

    @staticmethod
    def build(instance: Instance) -> TourLength:
        options = instance.options
        return TourLength(
            instance.terms,
            str(options.get("metric", "euclidean")),
            str(options["move"]),
            "keep_move" in options,
        )

    @staticmethod
    def read_solution(instance: Instance, lines: list[str]) -> list[float]:
        """A TSPLIB tour, or the towns' labels alone."""
        places = {" ".join(str(label).split()): k for k, label in enumerate(instance.labels)}
        start = next((k + 1 for k, line in enumerate(lines) if "TOUR_SECTION" in line.upper()), 0)
        rows = [" ".join(line.split()) for line in lines[start:]]
        towns = [town for row in rows for town in ([row] if row in places else row.split())]
        if unknown := [town for town in towns if town not in places and town.upper() not in ("-1", "EOF")]:
            raise ValueError(f"there is no town {unknown[0][:40]!r}")
        return [places[town] for town in towns if town in places]

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        """A TSPLIB tour, with the towns' own numbers or names."""
        head = [
            "TYPE : TOUR",
            f"COMMENT : length {in_full(energy)}",
            f"DIMENSION : {len(state)}",
            "TOUR_SECTION",
        ]
        return [*head, *instance.labels[state], -1, "EOF"]
