"""Which columns of an edge list are its source, target and weight."""

import re
from collections.abc import Sequence

from landscape_pipe.formats.listing import WEIGHT_NAMES, Reading
from landscape_pipe.formats.table import Table
from landscape_pipe.formats.text import is_number

ROLES = ("source", "target", "weight")
END_NAMES = [("source", "target"), ("from", "to"), ("src", "dst"), ("fromnodeid", "tonodeid")]
END_NAMES += [("row", "col"), ("row", "column")]
DOUBTFUL_ENDS = [("u", "v"), ("i", "j"), ("node1", "node2")]  # nodes can have these names too
# A word for a node, with one of these marks before or after it, as in site1 and site2, or from_id and to_id.
NODE = r"(?:node|vertex|site|spin|atom|var|variable|qubit|city|town|user|v|x|col|column)?(?:id|name)?"
MARKS = [*END_NAMES[:3], ("start", "end"), ("left", "right"), ("first", "second")]
MARKS += [("0", "1"), ("1", "2"), ("a", "b"), ("i", "j"), ("i", "k"), ("u", "v")]
ROW_NAMES = {"id", "index", "unnamed:0", "no", "nr", "edge", "edgeid", "bond", "link"}
NO_WEIGHT = re.compile(r"(?i)time|date|year|day|id$|label|type|name")


def is_header(cells: list[str], given: Sequence[str]) -> bool:
    """Whether a line surely names the columns."""
    names = list(map(_plain, cells))
    if any(set(own) <= set(names) for own in [*END_NAMES, *[list(map(_plain, given))] * bool(given)]):
        return True
    if any(map(is_number, cells)):
        return False
    return any(set(own) <= set(names) for own in DOUBTFUL_ENDS) or bool(
        set(WEIGHT_NAMES) & set(names) and _pair(names)
    )


def as_given(table: Table, given: Sequence[str]) -> list[int]:
    """The header's names for source, target and weight; or without a header, the role of each column."""
    if table.names:
        columns = [table.column([name], role) for name, role in zip(given, ROLES, strict=False)]
        if len(given) in (2, 3) and min(columns) >= 0:
            return columns
        raise table.text.error(None, _to_name(table))
    if not set(ROLES[:2]) <= set(given) or len(given) > table.width:
        cause = f"with no header, columns should say which of the {table.width} is source, target and weight"
        raise table.text.error(None, cause)
    return [given.index(role) for role in ROLES if role in given]


def find(table: Table, reading: Reading) -> list[int]:
    """Where the two nodes are, and the weight if there is one."""
    if table.width < 2:
        raise table.text.error(table.lines[0], "expected rows of `i j` or `i j weight`")
    if _may_be_shifted(table) and table.counts_the_rows(0):
        raise table.text.error(None, "the header may be shifted by a column of row numbers; name all columns")
    if table.names:
        return _by_name(table, reading)
    if table.width == 2 or (table.width == 3 and table.is_numeric(2)):
        return list(range(table.width if reading.weighted else 2))
    raise table.text.error(
        table.lines[0],
        f"{table.width} columns without a header are neither `i j weight` nor a square matrix; "
        "give the role of each, as in `columns: [source, target, skip, weight]`",
    )


def _may_be_shifted(table: Table) -> bool:
    """Whether there is a header that is one name short."""
    if table.names:
        return bool(table.names[0]) and not (table.names[-1] or table.blanks(table.width - 1).any())
    return any(len(own) == table.width - 1 and _pair(list(map(_plain, own))) for own in table.title[-1:])


def _by_name(table: Table, reading: Reading) -> list[int]:
    names, needed = list(map(_plain, table.names)), reading.meaning in ("ising", "bqm")
    if names.count("j") == 2 and "i" in names:  # i, j and J
        first, second = (k for k, name in enumerate(names) if name == "j")
        cases = [table.names[k].isupper() for k in (names.index("i"), first, second)]
        swapped = cases[0] == cases[2] != cases[1]
        return [names.index("i"), *((second, first) if swapped else (first, second))]
    weight = table.column(WEIGHT_NAMES, "weight")
    if weight < 0 and "j" in names and _pair([name for name in names if name != "j"]):
        weight = names.index("j")
    pair = _pair([name for k, name in enumerate(names) if k != weight])
    others = [k for k in range(table.width) if k != weight and not _numbers_the_rows(table, k)]
    if pair:
        ends = [table.column([table.names[names.index(name)]], "node") for name in pair]
    else:
        ends = _unnamed_ends(table, others, weight)
    others = [k for k in others if k not in ends and table.is_numeric(k) and names[k] not in ROW_NAMES]
    if not reading.weighted or (weight < 0 and not others):
        return ends
    if weight >= 0:
        return [*ends, weight]
    name, is_title = names[others[0]], table.separator == " " and not pair
    plain = needed or is_title or name == "j" or re.fullmatch(r"(v|x|col|column)?\d*", name)
    if len(others) == 1 and plain and not NO_WEIGHT.search(name):
        return [*ends, *others]
    example = ", ".join(table.names[k] for k in [*ends, others[0]])
    raise table.text.error(
        table.lines[0],
        f"it is unclear whether column {table.describe(others[:1])} is the weight; set `columns: [{example}]`"
        + " if it is, and else leave out the last" * (not needed),
    )


def _unnamed_ends(table: Table, others: list[int], weight: int) -> list[int]:
    """The first two, if nothing speaks against that. With spaces, the header may also be a title."""
    spaced, columns = table.separator == " ", [*others, *[weight] * (weight >= 0)]
    if spaced and columns != [k for k, name in enumerate(table.names) if name]:
        fits = False
    elif len(others) == 3 and weight < 0:
        fits = table.is_numeric(others[2]) and (spaced or _plain(table.names[others[0]]) not in ROW_NAMES)
    else:
        fits = len(others) == 2
    if not fits:
        cause = f"it is unclear which columns are the nodes; {_to_name(table)}"
        raise table.text.error(table.lines[0], cause)
    return others[:2]


def _numbers_the_rows(table: Table, column: int) -> bool:
    name = _plain(table.names[column])
    if not name and not (column and table.is_numeric(column)):
        return table.width > 2
    return table.width > 2 and name in ("", *ROW_NAMES) and table.counts_the_rows(column)


def _pair(names: list[str]) -> tuple[str, ...] | None:
    """The names of source and target among these."""
    for pair in (*END_NAMES, *DOUBTFUL_ENDS):
        if set(pair) <= set(names):
            return pair
    for first, second in MARKS:
        for name in names:
            found = re.fullmatch(rf"({NODE}){first}({NODE})", name)
            if found and (other := found[1] + second + found[2]) in names:
                return name, other
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\s_]", "", name.lower())


def _to_name(table: Table) -> str:
    return f"columns should name source, target and any weight among {', '.join(map(repr, table.names))}"
