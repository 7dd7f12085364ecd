"""Rows of `i j [weight]` below an optional line `nodes [edges]`, as in Gset, rudy and dimod's COO."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats import edge_columns, matrix
from landscape_pipe.formats.edge_columns import ROLES
from landscape_pipe.formats.listing import GraphFormat, Listing, Reading, numbered, occurring
from landscape_pipe.formats.table import Table, folded
from landscape_pipe.formats.text import Text, is_number

VARTYPE = r"#\W*vartype\W*(\w*)"
# Formats whose lines could pass for those of an edge list, by their opening lines.
UNREAD = {
    "Pajek": r"^\*vertices\s",
    "GEXF": r"<gexf\b",
    "an adjacency list": r"^#.*\n# GMT .*\n# ",
    "Graphviz": r"^\s*(strict\s+)?(di)?graph\b[^\n]*\{",
}


class Rows(NamedTuple):
    """The two `ends` of each are node numbers, or places among the `names`."""

    names: np.ndarray | None
    ends: np.ndarray
    weights: np.ndarray | None
    lines: np.ndarray


def declared_vartype(text: Text) -> str | None:
    """From a line `# vartype=SPIN` or `BINARY`, as dimod writes it."""
    if not (found := text.head(VARTYPE)):
        return None
    if found[1].lower() not in ("spin", "binary"):
        raise text.error(
            text.opening.count("\n", 0, found.end()), f"vartype must be SPIN or BINARY, not {found[1]!r}"
        )
    return found[1].lower()


def read(text: Text, reading: Reading) -> Listing:
    """Without a line of counts, the nodes are those that occur."""
    for form, signature in UNREAD.items():
        if not reading.named and text.head(signature):
            raise text.error(None, f"this is {form}, which is not read; networkx can convert it to GraphML")
    given = [name.lower() for name in reading.columns or ()]
    table = Table(text, lambda cells: edge_columns.is_header(cells, given))
    headed = edge_columns.is_header(table.names, given)
    lettered = table.width > 8 or matrix.by_name(table)  # a matrix can have the columns i and j too
    if not (reading.named or given or (headed and not lettered)) and matrix.is_square(table):
        return matrix.of_table(table)
    columns = edge_columns.as_given(table, given) if given else edge_columns.find(table, reading)
    if len(columns) < 3 and reading.meaning in ("ising", "bqm"):
        raise text.error(table.lines[0], "expected `i j weight`, but there is no column of weights")
    rows = Rows(
        *table.nodes(columns[:2], reading.named),
        table.numbers(columns[2]) if len(columns) > 2 else None,
        table.lines,
    )
    counts, form = table.counts, f"an edge list with the columns {table.describe(columns)}"
    if rows.names is not None and not reading.named:
        _refuse_doubtful_names(table, rows, rows.names, [table.names[k] for k in columns if table.names])
    if not given:
        _refuse_doubtful_start(table, rows)
    if not (given or table.names or counts) and rows.names is None:
        if text.head(r"^% *bip\b"):  # KONECT numbers each side from 1
            sides, ends = occurring(2 * rows.ends + [0, 1])
            names = np.array([f"{'LR'[own % 2]}{own // 2}" for own in sides.tolist()], object)
            rows, form = rows._replace(names=names, ends=ends), f"{form}, between the sides L and R"
        elif table.width == 2 and _is_counts(text, rows.lines[0], rows.ends):
            counts, rows = [(rows.lines[0], table.first_row)], Rows(None, rows.ends[1:], None, rows.lines[1:])
    labels, pairs = _nodes(text, counts, rows, reading)
    ignored, vartype = table.notes(columns), declared_vartype(text)
    return Listing(form, labels, pairs, rows.weights, rows.lines, ignored=ignored, vartype=vartype)


def _refuse_doubtful_start(table: Table, rows: Rows) -> None:
    """A header must not become an edge, nor an edge a title."""
    error, first, (names, ends, weights, _) = table.text.error, table.lines[0], rows
    roles = f"set `columns: [{', '.join(ROLES[: table.width])}]`"
    if table.may_have_numbered_columns() and len(ends) > 1:
        remarked = table.title or table.text.head(r"\A\s*[#%]")  # pandas writes nothing above its header
        repeated = names is None and (np.sort(ends[1:]) == [0, 1]).all(axis=1).any()
        if not (table.width == 2 and (remarked or repeated)):
            fix = f"{roles} for an edge, or `[{', '.join(table.first_row)}]` for a header"
            raise error(first, f"this may be an edge or the header of pandas; {fix}")
    if names is None:
        sizes = table.width == 3 and not (table.names or table.counts) and (ends[0] == ends.max()).all()
        if sizes and table.numbers(2)[0] == len(ends) - 1:
            raise error(first, f"this may be an entry or a matrix's sizes; remove it, or {roles}")
        return
    if weights is None and not table.names and len(ends) > 2 and not np.isin(ends[0], ends[1:]).any():
        raise error(first, "this may be an edge or a header; head the columns source and target")
    known = set(names) if table.title else set()
    for cells in table.title:
        spills = table.width < len(cells) <= table.width + 2 and is_number(cells[-1]) and known & set(cells)
        if spills or (len(cells) <= table.width + 1 and not is_number(cells[0]) and cells[0] in known):
            cause = f"{' '.join(cells)[:40]!r} has {len(cells)} fields, and the other rows {table.width}"
            raise error(None, cause)


def _refuse_doubtful_names(table: Table, rows: Rows, names: np.ndarray, header: list[str]) -> None:
    """Neither punctuation, a tag, a header nor a second spelling may become a node."""

    def refuse(name: str, cause: str) -> None:
        line = rows.lines[(rows.ends == names.tolist().index(name)).any(axis=1)][0]
        raise table.text.error(line, f"{cause}; if the names are as meant, set format: edge-list")

    for column, name in enumerate(names[rows.ends[0]]):
        if re.fullmatch(r"[\[({]'?\w+'?|'?\w+'?[\])}]|\d+:", name):
            refuse(name, f"{name!r} has a bracket or colon, which would be part of a node's name")
        between_numbers = table.width == 3 and not header and table.is_numeric(1 - column)
        if between_numbers and (rows.ends[:, column] == rows.ends[0, column]).all():
            roles = ", ".join([*ROLES[:column], "skip", *ROLES[column:2]])
            refuse(name, f"every row has {name!r}, which `columns: [{roles}]` would skip")
    common = [name for name in header if len(header) == 2 and (names == name).any()]
    if len(common) == 2 or (common and len(common[0]) == 1):
        refuse(common[0], f"{common[0]!r} names both a column and a node")
    plain = folded(names)
    if (again := pd.Index(plain, object).duplicated()).any():
        name, other = names[again.argmax()], names[plain.index(plain[again.argmax()])]
        refuse(name, f"{other!r} and {name!r} may be one node")


def _is_counts(text: Text, line: int, pairs: np.ndarray) -> bool:
    """Whether the first of several unweighted pairs is `nodes edges`."""
    (size, count), rest = pairs[0], pairs[1:]
    if not len(rest) or size < rest.max():
        return False
    if count > size and count <= 2 * len(rest) + 2:
        return True
    if count == len(rest) or (size > rest.max() and 0 < count - len(rest) <= max(2, count / 10)):
        raise text.error(
            line,
            f"`{size} {count}` may be an edge or a header; "
            "set `columns: [source, target]` for an edge, or remove it",
        )
    return False


def _nodes(
    text: Text, counts: list[tuple[int, list[str]]], rows: Rows, reading: Reading
) -> tuple[np.ndarray, np.ndarray]:
    names, ends, _, lines = rows
    if not counts:
        return occurring(ends) if names is None else (names, ends)
    line, (nodes, *edges) = counts[0]
    if reading.meaning == "bqm" and not (reading.named or declared_vartype(text)):
        cause = "the counts suggest Biq Mac or the OR-Library, which count each pair twice"
        raise text.error(line, f"{cause}; set format to biqmac, or-library or edge-list")
    size = text.whole(line, nodes, MOST_VARIABLES, "nodes")
    for count in (
        text.whole(line, own, MOST_EDGES, "edges")
        for own in [*edges, *(c for _, cells in counts[1:] for c in cells)]
    ):
        between = np.count_nonzero(ends[:, 0] != ends[:, 1])
        if count not in (len(ends), between, between / 2):
            raise text.error(line, f"the header announces {count} edges, but {len(ends)} follow")
    if names is None:
        return numbered(
            text, lines, ends, size, int(ends.min() > 0 or (reading.meaning == "cut" and bool(edges)))
        )
    if len(names) != size:
        raise text.error(line, f"the header announces {size} nodes, but {len(names)} are named")
    return names, ends


FORMAT = GraphFormat(read, signature="", has_columns=True)
