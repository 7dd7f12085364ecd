"""Towns as a table of x, y and perhaps z, with an optional number or name; or as a matrix of distances."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform

from landscape_pipe.core.limits import MOST_EDGES, MOST_TOWNS
from landscape_pipe.formats import matrix
from landscape_pipe.formats.table import Table
from landscape_pipe.formats.text import Text

HEIGHTS = {"z", "height", "altitude", "elevation"}
GEOGRAPHIC = re.compile(r"(?<![a-z])(lat|latitude|lon|lng|long|longitude)(?![a-z])")
NAMES = ["name", "town", "city", "label", "id"]
Towns = tuple[dict[str, np.ndarray], str, list[str]]
"""Their arrays, the format in words, and what was ignored."""


def read(text: Text, given: Sequence[str] | None, form: str | None) -> Towns:
    """`given` are the header's names of the coordinates, or without a header the role of each column."""
    if form == "numpy":
        return _of_array(text, matrix.load(text))
    wanted = [name.lower() for name in given or ()]

    def is_header(cells: list[str]) -> bool:
        return any(own and set(own) <= {cell.lower() for cell in cells} for own in (wanted, ["x", "y"]))

    table = Table(text, is_header, long_names=True)
    square = table.width > 3 and not (form or given or is_header(table.names)) and matrix.is_square(table)
    if form == "matrix" or square:
        labels, values, ignored = matrix.values_of(table, diagonal=False)
        sides = np.triu(values, 1), np.tril(values, -1).T
        if form or table.width > 4 or any(not (own > 0).any() for own in (*sides, abs(sides[0] - sides[1]))):
            return {"distances": _distances(text, values), "labels": labels}, "a matrix of distances", ignored

    count = len(table.lines)
    for line, cells in table.counts:
        if len(cells) > 1 or text.whole(line, cells[0], MOST_TOWNS, "towns") != count:
            raise text.error(line, f"the header announces {' '.join(cells)} towns, but {count} follow")
    _check_count(text, count)
    if table.words(0)[-1].lower() in ("total", "sum", "mean", "average"):
        raise text.error(table.lines[-1], "this row sums up the table and is no town; remove it")
    name, columns = _given_columns(table, wanted) if wanted else _columns(table)
    points = np.column_stack([table.numbers(k) for k in columns])
    arrays = {"points": np.pad(points, [(0, 0), (0, 3 - len(columns))])}
    ignored = table.notes([name, *columns])
    arrays |= {"labels": table.labels(name)} if name >= 0 else {}
    return arrays, f"a table of towns with the coordinates {table.describe(columns)}", ignored


def _check_count(text: Text, towns: int) -> None:
    if not 4 <= towns <= MOST_TOWNS:
        raise text.error(None, f"there must be from 4 towns to the limit of {MOST_TOWNS:,}")


def _distances(text: Text, values: np.ndarray) -> np.ndarray:
    _check_count(text, len(values))
    if values.size / 2 > MOST_EDGES + len(values):
        raise text.error(None, f"more than the limit of {MOST_EDGES:,} distances")
    empty = np.isnan(values)
    if (unknown := np.triu(empty & empty.T, 1)).any():
        i, j = np.argwhere(unknown)[0]
        raise text.error(None, f"the distance between the towns {i + 1} and {j + 1} is missing")
    values = np.nan_to_num(np.where(empty, values.T, values))
    if not (np.triu(values, 1).any() and np.tril(values, -1).any()):
        values = values + values.T
    if (uneven := ~np.isclose(values, values.T, 1e-12, 0)).any():
        i, j = np.argwhere(uneven)[0]
        raise text.error(
            None,
            f"the matrix is asymmetric: {values[i, j]:g} from town {i + 1} to {j + 1}, {values[j, i]:g} back",
        )
    return squareform(values, checks=False)


def _of_array(text: Text, values: np.ndarray | sparse.sparray) -> Towns:
    if (
        not isinstance(values, np.ndarray)
        or values.ndim != 2
        or values.dtype.kind not in "iuf"
        or not np.isfinite(values).all()
    ):
        raise text.error(None, "expected a dense array of finite coordinates or distances")
    labels = {"labels": np.arange(len(values))}
    if values.shape[1] == len(values):
        return (
            {"distances": _distances(text, values.astype(float))} | labels,
            "a NumPy matrix of distances",
            [],
        )
    if values.shape[1] not in (2, 3):
        raise text.error(
            None, f"expected 2 or 3 coordinates or a square matrix, found the shape {values.shape}"
        )
    _check_count(text, len(values))
    return (
        {"points": np.pad(values.astype(float), [(0, 0), (0, 3 - values.shape[1])])} | labels,
        "NumPy coordinates",
        [],
    )


def _name_column(table: Table, columns: list[int]) -> int:
    others = [k for k in range(table.width) if k not in columns]
    named = table.column(NAMES, "name")
    return named if named in others else next((k for k in others if not table.is_numeric(k)), -1)


def _given_columns(table: Table, given: list[str]) -> tuple[int, list[int]]:
    if table.names:
        columns = [table.column([name], "coordinate") for name in given if name not in NAMES]
        if len(columns) in (2, 3) and min(columns) >= 0:
            return _name_column(table, columns), columns
        raise table.text.error(
            None, f"columns should name 2 or 3 coordinates among {', '.join(map(repr, table.names))}"
        )
    if not {"x", "y"} <= set(given) or len(given) > table.width:
        raise table.text.error(
            None, f"with no header, columns should say which of the {table.width} is x, y and name"
        )
    return next((k for k, role in enumerate(given) if role in NAMES), -1), [
        given.index(axis) for axis in "xyz" if axis in given
    ]


def _columns(table: Table) -> tuple[int, list[int]]:
    """Where the names are, or −1, and the coordinates."""
    names, error, first = [name.lower() for name in table.names], table.text.error, table.lines[0]
    if {"x", "y"} <= set(names):
        return _given_columns(table, [axis for axis in "xyz" if axis in names])
    if any(map(GEOGRAPHIC.search, names)):
        raise error(first, "degrees are no plane coordinates; project them, or use TSPLIB's GEO")
    if table.may_have_numbered_columns():
        numbers, roles = ", ".join(table.first_row), ", ".join("xyz"[: table.width])
        raise error(
            first,
            f"this may be a town or the header of pandas; set `columns: [{roles}]` for a town, "
            f"or `[{numbers}]` for a header",
        )
    labelled = table.width > 2 and (not table.is_numeric(0) or _numbers_the_towns(table))
    columns = [k for k in range(labelled, table.width) if table.is_numeric(k) or table.width - labelled == 2]
    if len(columns) == 3 and names and names[columns[2]] not in HEIGHTS | {"2"}:
        raise error(
            first, f"the column {table.names[columns[2]]!r} may be no coordinate; name the columns x, y and z"
        )
    if len(columns) == 3 and not (names or table.is_numeric(0)) and table.counts_the_rows(columns[0]):
        fix = "set columns to [skip, name, x, y] or [name, x, y, z]"
        raise error(first, f"the second column may be a town's number or its x; {fix}")
    if len(columns) not in (2, 3):
        found = f"{len(table.lines)} rows of {len(columns)} numbers"
        raise error(first, f"{found} are neither coordinates nor a square matrix; name the columns x and y")
    return 0 if labelled else -1, columns


def _numbers_the_towns(table: Table) -> bool:
    """Whether the first column tells the towns apart, rather than placing them."""
    if table.counts_the_rows(0) or table.column(NAMES, "name") == 0:
        return True
    first = table.numbers(0)
    if (first == np.rint(first)).all():
        cause = "the first column may be a town's number or its x; add a header such as `id x y`"
        raise table.text.error(table.lines[0], cause)
    return False
