"""Lines of `i j weight` or `i j`, below an optional line `nodes edges`. Gset and rudy files are such."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from landscape_pipe.formats.edges import Graph, GraphFormat, Listing, graph
from landscape_pipe.formats.text import Row, Text
from landscape_pipe.limits import MOST_EDGES, MOST_VARIABLES

END_NAMES = [("source", "target"), ("from", "to"), ("u", "v"), ("i", "j"), ("node1", "node2")]
ROW_NAMES = {"", "id", "index"}  # of a column that only numbers the rows
WEIGHT_NAMES = {"w", "weight", "coupling", "value", "bias", "jij", "j_ij"}


def _columns(names: list[str]) -> tuple[int, int, int | None]:
    """Where the two nodes are, and the weight if there is one."""
    lower = [name.lower() for name in names]
    weights = [k for k, name in enumerate(lower) if name in WEIGHT_NAMES]
    if {"i", "j", "J"} <= set(names):
        return names.index("i"), names.index("j"), names.index("J")
    for pair in END_NAMES:
        if set(pair) <= set(lower):
            i, j = map(lower.index, pair)
            others = [k for k, name in enumerate(lower) if k not in (i, j) and name not in ROW_NAMES]
            return i, j, next(iter(weights or others[-1:]), None)
    w = weights[0] if weights and len(names) == 3 else 2
    i, j = (k for k in range(3) if k != w)
    return i, j, w


def entries(text: Text, names: list[str], rows: Iterator[Row], width: int, largest: float) -> Listing:
    """Rows of `width` fields. Column `names` may put them in another order."""
    i, j, w = _columns(names if len(names) == width else [])
    listing, whole, number = Listing(text), text.whole, text.number
    for line, fields in rows:
        if len(fields) != width:
            expected = {2: "`i j`", 3: "`i j weight`"}.get(width, f"{width} fields")
            raise text.error(
                line, f"expected {expected}, found {len(fields)} fields: {' '.join(fields)[:40]!r}"
            )
        ends = whole(line, fields[i], largest, "nodes"), whole(line, fields[j], largest, "nodes")
        listing.add(line, *ends, number(line, fields[w]) if w is not None and w < width else 1.0)
    return listing


def read(text: Text, fields: bool = False, rudy: bool = False) -> Graph:
    """With `fields`, weights are required and `i i h` is allowed. With `rudy`, a header means 1-based."""
    names, rows = text.table()
    opening = list(islice(rows, 2))
    line, first = opening[0]
    width = 3 if fields or len(opening[-1][1]) >= 3 else 2
    if len(names) == len(first) > 3 and any(set(pair) <= {n.lower() for n in names} for pair in END_NAMES):
        width = len(first)
    elif len(names) == len(first) and names[0].lower() in ROW_NAMES and _columns(names) == (0, 1, 2):
        raise text.error(
            line, "the first column numbers the rows; remove it, or name the others source and target"
        )
    header = len(first) == 2 and width == 3
    if header:
        size = text.whole(line, first[0], MOST_VARIABLES, "nodes")
        count = text.whole(line, first[1], MOST_EDGES, "edges")
    largest = MOST_VARIABLES if width > 2 else MOST_EDGES  # the first pair may yet prove to be a header
    lines, pairs, weights = entries(text, names, chain(opening[header:], rows), width, largest).columns()
    if width == 2 and _is_header(text, line, pairs):
        header, (size, count) = True, pairs[0]
        lines, pairs, weights = lines[1:], pairs[1:], weights[1:]
    if not len(pairs):
        raise text.error(line, "there are no edges")

    base = 1 if pairs.min() > 0 or (header and rudy) else 0
    if header and count not in (len(pairs), np.count_nonzero(pairs[:, 0] != pairs[:, 1])):
        raise text.error(line, f"the header announces {count} edges, but {len(pairs)} follow")
    if not header:
        size = pairs.max() + 1 - base
        if 2 * len(np.unique(pairs)) < size:
            raise text.error(
                lines[pairs.max(axis=1).argmax()],
                f"most numbers up to node {pairs.max()} are unused; number the nodes consecutively, "
                "or give `nodes edges` on the first line",
            )
    if not 2 <= size <= MOST_VARIABLES:
        raise text.error(line, f"{size} nodes; there must be from 2 to {MOST_VARIABLES:,}")
    return graph(
        text, (lines, pairs, weights), base + np.arange(size), "refuse" if width > 2 else "merge", fields
    )


def _is_header(text: Text, line: int, pairs: np.ndarray) -> bool:
    """Whether the first of several unweighted pairs is `nodes edges`."""
    (size, count), rest = pairs[0], pairs[1:]
    if not len(rest) or size < rest.max():
        return False
    if count > size:
        return True
    if count == len(rest) or (size > rest.max() and 0 < count - len(rest) <= max(2, count / 10)):
        raise text.error(line, f"`{size} {count}` may be an edge or a header; add a weight to every edge")
    return False


FORMAT = GraphFormat(lambda text, reading: read(text, rudy=reading.is_cut))
