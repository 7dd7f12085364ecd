"""Pairs of nodes with weights as a source lists them, and how they become edges."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats.text import Text

WEIGHT_NAMES = "weight weights w coupling bias jij j_ij q value data cost strength".split()  # noqa: SIM905
Blame = Callable[[int | None, str], LandscapeError]
"""Makes the error for a line, such as `Text.error`."""


class Reading(NamedTuple):
    """What the problem wants of a file."""

    meaning: Literal["graph", "cut", "ising", "bqm"]
    weighted: bool = True
    columns: Sequence[str] | None = None
    named: bool = False
    """Whether the user named the format."""
    part: int = 0
    """Which of the problems in one file."""


@dataclass
class Listing:
    """Entries (i, j, weight), with nodes counted from 0."""

    form: str
    """The format, and any columns, in words."""
    labels: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray | None
    lines: np.ndarray
    """Of each entry; 0 if unknown."""
    repeats: Literal["list", "matrix", "merge", "mirror"] = "list"
    """In a "list" or a "matrix" all pairs may come twice, once from each end. "mirror" demands that."""
    ignored: list[str] = field(default_factory=list)
    vartype: str | None = None
    """Of a format that says what its variables are. Such a model is for the kind bqm alone."""
    offset: float = 0.0


@dataclass(frozen=True)
class GraphFormat:
    """A reader, and how its files are told from others: by their suffix or by their opening lines."""

    read: Callable[[Text, Reading], Listing]
    suffixes: tuple[str, ...] = ()
    signature: str | None = None
    has_columns: bool = False

    def recognises(self, text: Text) -> bool:
        """Whether a file is in this format, unless an earlier one claims it."""
        return text.suffix in self.suffixes or bool(self.signature is not None and text.head(self.signature))


def as_labels(names: Iterable[Hashable]) -> np.ndarray:
    """Whole numbers if all are, and else text."""
    own = list(names)
    if all(isinstance(name, Integral) and 0 <= int(name) < 2**63 for name in own):
        return np.array(own, np.int64)
    return np.array(list(map(str, own)), object)


def occurring(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers that occur, in rising order, and each end's place among them."""
    places, labels = pd.factorize(ends.ravel(), sort=True)
    return labels, places.astype(np.int32).reshape(ends.shape)


def numbered(
    text: Text, lines: np.ndarray, ends: np.ndarray, size: int, base: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same for a file that says how many nodes there are."""
    if (outside := (ends < base) | (ends >= base + size)).any():
        cause = f"node {ends[outside][0]} is out of the range {base} to {base + size - 1}"
        raise text.error(lines[outside.any(axis=1)][0], cause)
    return base + np.arange(size), (ends - base).astype(np.int32)


def pair_keys(pairs: np.ndarray, size: int) -> np.ndarray:
    """One number for each pair, in whichever order it is given."""
    return np.minimum(*pairs.T).astype(np.int64) * size + np.maximum(*pairs.T)


def arrays(listing: Listing, reading: Reading, error: Blame) -> dict[str, np.ndarray]:
    """Sorted `edges`, each once, with their `weights`; for spins also the `fields`, from entries (i, i)."""
    size, pairs, lines, repeats = len(listing.labels), listing.pairs, listing.lines, listing.repeats
    if not 2 <= size <= MOST_VARIABLES:
        raise error(None, f"{size:,} nodes; there must be from 2 to {MOST_VARIABLES:,}")
    weights = listing.weights
    if weights is None or not reading.weighted:
        listing.ignored += ["the weights"] * (weights is not None)
        weights, repeats = np.ones(len(pairs)), "mirror" if repeats == "mirror" else "merge"
    if (bad := ~np.isfinite(weights)).any():
        raise error(lines[bad][0], f"{weights[bad][0]} is not a finite number")
    if not np.isfinite(listing.offset):
        raise error(None, f"the offset {listing.offset} is not a finite number")
    loops, spins = pairs[:, 0] == pairs[:, 1], reading.meaning in ("ising", "bqm")
    if not spins and loops.any():
        listing.ignored.append(f"{loops.sum():,} edges from a node to itself")
        pairs, weights, lines = pairs[~loops], weights[~loops], lines[~loops]

    keys = pair_keys(pairs, size)
    order = np.argsort(keys)
    keys = keys[order]
    new = np.diff(keys, prepend=-1) != 0
    if not new.all():  # repeats keep the file's order; two plain sorts are faster than a stable one
        order = np.sort(new.cumsum() * len(order) + order) % len(order)
    starts, weights = np.flatnonzero(new), weights[order]
    if reading.meaning == "bqm" and repeats in ("list", "matrix"):  # as in dimod, and in xᵀQx
        merged = np.add.reduceat(weights, starts) if len(starts) else weights
    else:
        merged = weights[starts]
        if repeats in ("matrix", "mirror") or (repeats == "list" and len(starts) < len(keys)):
            _check_repeats(
                listing.labels, (pairs.take(order, 0), weights, lines[order]), starts, repeats, error
            )
        if len(keys) > len(starts) and repeats != "mirror":
            listing.ignored.append(f"{len(keys) - len(starts):,} second listings of a pair")
    if len(starts) > MOST_EDGES + size * spins:
        raise error(None, f"more than the limit of {MOST_EDGES:,} edges")
    edges = np.column_stack(np.divmod(keys[starts], size)).astype(np.int32)
    loops = edges[:, 0] == edges[:, 1]
    fields = {"fields": np.bincount(edges[loops, 0], merged[loops], size).astype(float)} if spins else {}
    return {"edges": edges.compress(~loops, 0), "weights": merged[~loops], **fields}


def _check_repeats(
    labels: np.ndarray, entries: tuple[np.ndarray, ...], starts: np.ndarray, repeats: str, error: Blame
) -> None:
    """For entries in the order of their pairs."""
    pairs, weights, lines = entries
    counts, upward = np.diff(starts, append=len(pairs)), pairs[:, 0] < pairs[:, 1]
    loops, lasts = (pairs[:, 0] == pairs[:, 1])[starts], starts + counts - 1
    mirrored = (counts == 2) & (upward[starts] != upward[lasts])
    same = np.abs(weights[starts] - weights[lasts]) <= 1e-12 * np.abs(weights[starts])
    triangles = repeats == "matrix" and upward.any() and (pairs[:, 0] > pairs[:, 1]).any()
    if np.where(loops, counts == 1, mirrored & same).all() or not (
        counts.max() > 1 or triangles or repeats == "mirror"
    ):
        return
    if repeats == "list" or (repeats == "matrix" and ((counts > 1) & ~mirrored).any()):
        k = np.flatnonzero(counts > 1)[np.argmin((mirrored & same)[counts > 1])]
        (i, j), earlier = (
            labels[pairs[lasts[k]]],
            f"on line {lines[starts[k]]}" if lines[starts[k]] else "listed",
        )
        advice = "list each pair once, or all pairs in both directions with one weight"
        raise error(
            lines[lasts[k]],
            f"the pair {i} {j} is already {earlier}, and it is unclear whether the two add up; {advice}",
        )
    k = lasts[np.flatnonzero(~loops & ~(mirrored & same))[0]]
    cause = "edge {}–{} must be listed once from each end, with one weight".format(*labels[pairs[k]])
    raise error(
        lines[k], f"the matrix must be symmetric or triangular: {cause}" if repeats == "matrix" else cause
    )
