"""Rows of `i j [weight]` below an optional line `nodes [edges]`, as in Gset, rudy and dimod's COO."""

import re
from collections.abc import Sequence

import numpy as np

from landscape_pipe.formats import matrix
from landscape_pipe.formats.listing import GraphFormat, Listing, Reading, numbered, occurring
from landscape_pipe.formats.table import Table, folded
from landscape_pipe.formats.text import Text, is_number
from landscape_pipe.limits import MOST_EDGES, MOST_VARIABLES

ROLES = ("source", "target", "weight")
END_NAMES = [("source", "target"), ("from", "to"), ("u", "v"), ("i", "j"), ("node1", "node2"), ("src", "dst")]
END_NAMES += [("fromnodeid", "tonodeid"), ("row", "col"), ("row", "column")]
ROW_NAMES = {"", "id", "index"}  # of a column that only numbers the rows
WEIGHT_NAMES = [
    "weight",
    "weights",
    "w",
    "coupling",
    "bias",
    "jij",
    "j_ij",
    "q",
    "value",
    "data",
    "cost",
    "strength",
]
VARTYPE = r"#\W*vartype\W*(\w*)"
NO_WEIGHT = re.compile(r"(?i)time|date|year|day|id$|label|type|name")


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
    given = [name.lower() for name in reading.columns or ()]

    def is_header(cells: list[str]) -> bool:
        names = {_plain(cell) for cell in cells}
        return any(set(own) <= names for own in [*END_NAMES, *[list(map(_plain, given))] * bool(given)])

    table = Table(text, is_header)
    if not (reading.named or given or (table.names and is_header(table.names))) and matrix.is_square(table):
        return matrix.of_table(table)
    columns = _given_columns(table, given) if given else _columns(table, reading)
    if len(columns) < 3 and reading.meaning in ("ising", "bqm"):
        raise text.error(table.lines[0], "expected `i j weight`, but there is no column of weights")
    i, j = map(table.labels, columns[:2])
    ends = np.column_stack(
        [i, j] if i.dtype == j.dtype else [i.astype(str).astype(object), j.astype(str).astype(object)]
    )
    weights, lines = table.numbers(columns[2]) if len(columns) > 2 else None, table.lines
    unused = [k for k in range(table.width) if k not in columns]
    ignored = table.notes + [f"column{'s' * (len(unused) > 1)} {table.describe(unused)}"] * bool(unused)
    counts = table.counts
    if not given:
        _refuse_doubtful_start(table, ends, weights)
        if (
            table.width == 2
            and not (table.names or counts)
            and ends.dtype != object
            and _is_counts(text, lines[0], ends)
        ):
            counts, ends, lines = [(lines[0], table.first_row)], ends[1:], lines[1:]
    labels, pairs = _nodes(text, counts, (lines, ends), reading)
    if labels.dtype == object and not reading.named:
        spellings: dict[str, str] = {}
        for name in labels:
            if (other := spellings.setdefault(folded(name), name)) != name:
                cause = f"{other!r} and {name!r} may be one node; if they are two, set format: edge-list"
                raise text.error(lines[(ends == name).any(axis=1)][0], cause)
    form = f"an edge list with the columns {table.describe(columns)}"
    return Listing(form, labels, pairs, weights, lines, ignored=ignored, vartype=declared_vartype(text))


def _plain(name: str) -> str:
    return re.sub(r"[\s_]", "", name.lower())


def _given_columns(table: Table, given: Sequence[str]) -> list[int]:
    """The header's names for source, target and weight; or without a header, the role of each column."""
    if table.names:
        columns = [table.column([name], role) for name, role in zip(given, ROLES, strict=False)]
        if len(given) in (2, 3) and min(columns) >= 0:
            return columns
        cause = f"columns should name source, target and any weight among {', '.join(map(repr, table.names))}"
        raise table.text.error(None, cause)
    if not set(ROLES[:2]) <= set(given) or len(given) > table.width:
        cause = f"with no header, columns should say which of the {table.width} is source, target and weight"
        raise table.text.error(None, cause)
    return [given.index(role) for role in ROLES if role in given]


def _columns(table: Table, reading: Reading) -> list[int]:
    """Where the two nodes are, and the weight if there is one."""
    names, width, needed = (
        [_plain(name) for name in table.names],
        table.width,
        reading.meaning in ("ising", "bqm"),
    )
    weight = table.column(WEIGHT_NAMES, "weight")
    if names.count("j") == 2 and "i" in names:  # i, j and J
        first, second = (k for k, name in enumerate(names) if name == "j")
        cases = [table.names[k].isupper() for k in (names.index("i"), first, second)]
        swapped = cases[0] == cases[2] != cases[1]
        return [names.index("i"), *((second, first) if swapped else (first, second))]
    pair = next((own for own in END_NAMES if set(own) <= set(names)), None)
    others = [k for k in range(width) if k != weight and not (names and names[k] in ROW_NAMES)]
    ends = [table.column([table.names[names.index(name)]], "node") for name in pair] if pair else others[:2]
    others = [k for k in others if k not in ends and (table.is_numeric(k) or not names)]
    if len(ends) < 2:
        raise table.text.error(table.lines[0], "expected rows of `i j` or `i j weight`")
    if not reading.weighted or (weight < 0 and not others):
        return ends
    if weight >= 0 and (pair or not others):
        return [*ends, weight]
    name = names[others[0]] if names else ""
    is_title = table.separator == " " and not pair
    plain = needed or is_title or name == "j" or re.fullmatch(r"(v|x|col|column)?\d*", name)
    if len(others) == 1 and weight < 0 and plain and not NO_WEIGHT.search(name):
        return [*ends, *others]
    example = ", ".join(table.names[k] for k in [*ends, others[0]]) if names else ", ".join(ROLES)
    raise table.text.error(
        table.lines[0],
        f"it is unclear whether column {table.describe(others[:1])} is the weight; set `columns: [{example}]`"
        + " if it is, and else leave out the last" * (not needed),
    )


def _refuse_doubtful_start(table: Table, ends: np.ndarray, weights: np.ndarray | None) -> None:
    """A header must not become an edge, nor an edge a title."""
    error, first = table.text.error, table.lines[0]
    if table.may_have_numbered_columns() and len(ends) > 1:
        real = (
            weights is not None
            and all("." in str(w) for w in table.cells[table.width - 1][1:9])
            and (weights % 1).any()
        )
        if real or not (ends[1:] == 0).any():
            numbers, roles = ", ".join(table.first_row), ", ".join(ROLES[: table.width])
            raise error(
                first,
                f"this may be an edge or the header of pandas; set `columns: [{roles}]` for an edge, "
                f"or `[{numbers}]` for a header",
            )
    if ends.dtype == object:
        doubtful = table.title or (weights is None and not table.names)
        known = set(ends[1:].ravel()) if doubtful else set()
        if weights is None and not table.names and len(ends) > 2 and known.isdisjoint(ends[0]):
            raise error(first, "this may be an edge or a header; head the columns source and target")
        for cells in table.title:
            if (
                len(cells) <= table.width + 1
                and not is_number(cells[0])
                and (cells[0] in known or cells[0] in ends[0])
            ):
                raise error(
                    None,
                    f"{' '.join(cells)[:40]!r} has {len(cells)} fields, and the other rows {table.width}",
                )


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
    text: Text, counts: list[tuple[int, list[str]]], rows: tuple[np.ndarray, np.ndarray], reading: Reading
) -> tuple[np.ndarray, np.ndarray]:
    lines, ends = rows
    if not counts:
        return occurring(ends)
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
    if ends.dtype != object:
        return numbered(
            text, lines, ends, size, int(ends.min() > 0 or (reading.meaning == "cut" and bool(edges)))
        )
    labels, pairs = occurring(ends)
    if len(labels) != size:
        raise text.error(line, f"the header announces {size} nodes, but {len(labels)} are named")
    return labels, pairs


FORMAT = GraphFormat(read, signature="", has_columns=True)
