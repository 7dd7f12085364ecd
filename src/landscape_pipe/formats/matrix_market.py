"""A Matrix Market file as a graph: entries off the diagonal are edges."""

import io
import re
from array import array

import numpy as np
from scipy.io import mmread

from landscape_pipe.formats.edges import Graph, GraphFormat, Reading, graph
from landscape_pipe.formats.text import Text
from landscape_pipe.limits import MOST_EDGES, MOST_VARIABLES

BANNER = r"%+\s*MatrixMarket\W+matrix\W+(\w+)\W+(\w+)\W+([\w-]+)"


def read(text: Text, reading: Reading) -> Graph:
    """The matrix may be symmetric, general or a pattern; its diagonal is ignored."""
    weighted, signed = reading
    banner = text.head(BANNER)
    if not banner:
        raise text.error(1, "expected a first line such as `%%MatrixMarket matrix coordinate real symmetric`")
    layout, field, symmetry = (word.lower() for word in banner.groups())
    if field == "complex" or symmetry not in ("general", "symmetric"):
        raise text.error(1, f"a {field} {symmetry} matrix is no graph")
    lines, pairs, weights = _entries(text, layout, field, symmetry)
    size = int(pairs[-1, 0])
    kept = (pairs[:, 0] != pairs[:, 1]) & (weights != 0)
    lines, pairs, weights = lines[kept], pairs[kept], weights[kept] if weighted else np.ones(kept.sum())
    if not signed and (weights < 0).any():
        raise text.error(
            lines[weights < 0][0], "a negative entry; to count every entry as 1, set weighted: false"
        )
    both_halves = len(set(pairs[:, 0] < pairs[:, 1])) == 2 and (symmetry == "general" or layout == "array")
    repeats = "merge" if field == "pattern" or not weighted else "mirror" if both_halves else "refuse"
    return graph(text, (lines, pairs, weights), 1 + np.arange(size), repeats)


def _entries(text: Text, layout: str, field: str, symmetry: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lines, 1-based positions and values, followed by an empty entry in the matrix's last corner."""
    _, rows = text.table()
    header, fields = next(rows)
    shape = [text.whole(header, number, MOST_VARIABLES, "nodes") for number in fields[:2]]
    if len(fields) != (2 if layout == "array" else 3) or shape[0] != shape[1] or shape[0] < 2:
        raise text.error(header, "expected the size of a square matrix")
    count = shape[0] ** 2 if layout == "array" else text.whole(header, fields[2])
    if count > 2 * MOST_EDGES:
        raise text.error(header, f"more than the limit of {MOST_EDGES:,} edges")

    # SciPy gets a clean copy. Declared general, its entries stay in the order of their lines.
    symmetry = symmetry if layout == "array" else "general"
    kind = f"{layout} {'pattern' if field == 'pattern' else 'real'} {symmetry}"
    clean, lines = io.BytesIO(), array("q", [1, header])
    clean.write(f"%%MatrixMarket matrix {kind}\n{' '.join(fields)}\n".encode())
    width = 1 if layout == "array" else 2 if field == "pattern" else 3
    for line, fields in rows:
        if len(fields) != width:
            raise text.error(line, f"expected {width} fields, found {len(fields)}")
        places = [text.whole(line, place) for place in fields[: 2 * (width > 1)]]
        values = [text.number(line, value) for value in fields[len(places) :]]
        clean.write(f"{' '.join(map(repr, places + values))}\n".encode())
        lines.append(line)
    if layout != "array" and count != len(lines) - 2:
        raise text.error(header, f"the header announces {count} entries, but {len(lines) - 2} follow")
    try:
        matrix = mmread(io.BytesIO(clean.getvalue()), spmatrix=False)
    except ValueError as error:
        where = re.match(r"Line (\d+): (.*)", str(error))
        line = lines[min(int(where[1]), len(lines)) - 1] if where else header
        raise text.error(line, where[2] if where else str(error)) from None
    if layout == "array":
        pairs = np.argwhere(matrix)
        own_lines, values = np.full(len(pairs), header), matrix[tuple(pairs.T)]
    else:
        own_lines, pairs, values = np.array(lines[2:], int), np.column_stack(matrix.coords), matrix.data
    return np.append(own_lines, header), np.vstack([pairs + 1, shape]), np.append(values, 0.0)


FORMAT = GraphFormat(read, (".mtx",), "MatrixMarket")
