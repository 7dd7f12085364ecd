"""Edges as a file lists them, and the checks that all graph formats share."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.formats.text import Text
from landscape_pipe.limits import MOST_EDGES


@dataclass(frozen=True)
class Graph:
    """Nodes and weighted edges, as read from a file."""

    labels: np.ndarray
    """The file's number for each node."""
    edges: np.ndarray
    """Sorted pairs i ≤ j of nodes counted from 0, each once."""
    weights: np.ndarray


class Reading(NamedTuple):
    """What the problem wants of a graph."""

    weighted: bool
    is_cut: bool
    """For a cut, weights may be negative, and a header means that nodes count from 1, as in Gset."""


@dataclass(frozen=True)
class GraphFormat:
    """A reader, and how its files are told from others: by their suffix or by their opening lines."""

    read: Callable[[Text, Reading], Graph]
    suffixes: tuple[str, ...] = ()
    signature: str | None = None

    def recognises(self, text: Text) -> bool:
        """A format with neither suffixes nor a signature takes any file."""
        if text.suffix in self.suffixes or (self.signature and text.head(self.signature)):
            return True
        return not (self.suffixes or self.signature)


class Listing:
    """Entries (i, j, weight), each with the line it came from."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self._values = array("d")

    def add(self, line: int, i: float, j: float, weight: float) -> None:
        """Note an entry, unless that passes the limit."""
        self._values.extend((line, i, j, weight))
        if len(self._values) > 8 * MOST_EDGES:  # an edge may be listed from both ends
            raise self.text.error(line, f"more than the limit of {MOST_EDGES:,} edges")

    def __len__(self) -> int:
        return len(self._values) // 4

    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Lines, pairs of nodes, and weights."""
        table = np.frombuffer(self._values).reshape(-1, 4)
        return table[:, 0].astype(int), table[:, 1:3].astype(int), table[:, 3].copy()


def graph(
    text: Text, columns: tuple[np.ndarray, ...], labels: np.ndarray, repeats: str, loops: bool = False
) -> Graph:
    """Check and sort entries whose nodes must be among the sorted `labels`.

    `repeats` says what a pair that is listed more than once means: "add" up, "merge" into one,
    "mirror" (every edge is listed exactly once from each end), or "refuse".
    """
    lines, pairs, weights = columns
    ends = np.minimum(np.searchsorted(labels, pairs), len(labels) - 1)
    if (outside := labels[ends] != pairs).any():
        row, column = np.argwhere(outside)[0]
        raise text.error(
            lines[row], f"node {pairs[row, column]} is out of the range {labels[0]} to {labels[-1]}"
        )
    if not loops and (loop := pairs[:, 0] == pairs[:, 1]).any():
        raise text.error(lines[loop][0], f"an edge joins node {pairs[loop][0, 0]} to itself")

    keys = ends.min(axis=1) * len(labels) + ends.max(axis=1)
    unique, first, group, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    merged = weights[first]
    if repeats == "add":
        merged = np.bincount(group, weights, len(unique))
    elif repeats == "mirror":
        upward = np.bincount(group, ends[:, 0] < ends[:, 1], len(unique))
        if (lone := ((counts != 2) | (upward != 1))[group] | (weights != merged[group])).any():
            i, j = pairs[lone][0]
            raise text.error(
                lines[lone][0], f"edge {i}–{j} must be listed once from each end, with one weight"
            )
    elif repeats == "refuse" and (again := np.arange(len(keys)) != first[group]).any():
        (i, j), earlier = pairs[again][0], lines[first[group[again][0]]]
        raise text.error(
            lines[again][0],
            f"the pair {i} {j} is already on line {earlier}, and it is unclear whether the two add up; "
            "list each pair once",
        )
    return Graph(labels, np.column_stack(np.divmod(unique, len(labels))).astype(np.int32), merged)
