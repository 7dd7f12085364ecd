"""Towns as a table of x, y and perhaps z, with an optional number or name; or as a matrix of distances."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

from landscape_pipe.core.limits import MOST_EDGES, MOST_TOWNS
from landscape_pipe.formats import matrix
from landscape_pipe.formats.file_table import FileTable
from landscape_pipe.formats.table import SUMMARIES, Table
from landscape_pipe.formats.text import Text
from landscape_pipe.formats.tsplib import FEWEST_TOWNS

NAMES = ["name", "town", "city", "label", "id"]  # of the column that labels the towns
HEIGHTS = {"z", "height", "altitude", "elevation", "2"}  # of a third coordinate; pandas numbers its columns
GEOGRAPHIC = re.compile(r"(?<![a-z])(lat|latitude|lon|lng|long|longitude)(?![a-z])")
SAME_DISTANCE = 1e-12  # relative difference up to which the ways there and back agree


class Towns(NamedTuple):
    """What a file says of a tour."""

    arrays: dict[str, np.ndarray]
    """Either `points` with three coordinates or `distances`, and perhaps `labels`."""
    form: str
    """The format in words."""
    ignored: list[str]
    """Notes on all that the file holds besides."""


class _Columns(NamedTuple):
    """Where in a table the towns' labels and coordinates are."""

    label: int | None
    coordinates: list[int]


def read(text: Text, given: Sequence[str] | None, form: str | None) -> Towns:
    """Read a table or an array of coordinates or distances.

    Args:
        text: The file.
        given: The user's `columns`: the header's names of the coordinates, or without a header the role of
            each column.
        form: "numpy", "matrix" or "table", if the format is known.

    Returns:
        The towns.
    """
    if form == "numpy":
        return _of_array(text, matrix.load(text))
    wanted = [name.lower() for name in given or ()]

    def is_header(cells: list[str]) -> bool:
        names = {cell.lower() for cell in cells}
        return {"x", "y"} <= names or (bool(wanted) and set(wanted) <= names)

    table = FileTable(text, is_header, long_names=True)
    may_be_matrix = table.width >= FEWEST_TOWNS and not (form or given or is_header(table.names))
    if form == "matrix" or (may_be_matrix and matrix.is_square(table)):
        labels, values, ignored = matrix.values_of(table, diagonal=False)
        # Four towns with a number and three coordinates make a square too.
        if form or table.width > FEWEST_TOWNS or _is_symmetric_or_triangular(values):
            return of_matrix(text, labels, values, ignored)
    return of_table(table, wanted)


def of_matrix(text: Text, labels: np.ndarray, values: np.ndarray, ignored: list[str]) -> Towns:
    """Take what `matrix.values_of` has read for distances.

    Args:
        text: The table's source, for errors.
        labels: Of the towns.
        values: A symmetric or triangular matrix, with NaN in empty cells.
        ignored: Notes on all that the table holds besides.

    Returns:
        The towns.
    """
    return Towns({"distances": _distances(text, values), "labels": labels}, "a matrix of distances", ignored)


def _is_symmetric_or_triangular(values: np.ndarray) -> bool:
    upper, lower = np.triu(values, 1), np.tril(values, -1).T
    return not ((upper > 0).any() and (lower > 0).any() and (np.abs(upper - lower) > 0).any())


def of_table(table: Table, given: list[str]) -> Towns:
    """Read a table with a row for each town.

    Args:
        table: The table.
        given: The user's `columns` in lower case, if any.

    Returns:
        The towns. If two have the same name, none has a label.
    """
    text, count = table.text, len(table.lines)
    for line, cells in table.counts:
        if len(cells) > 1 or text.whole(line, cells[0], MOST_TOWNS, "towns") != count:
            raise text.error(line, f"the header announces {' '.join(cells)} towns, but {count} follow")
    _check_count(text, count)
    label, coordinates = _given_columns(table, given) if given else _find_columns(table)
    if any(table.words(column)[-1].lower() in SUMMARIES for column in {0, label or 0}):
        raise text.error(table.lines[-1], "this row sums up the table and is no town; remove it")

    arrays = {"points": _in_space(np.column_stack([table.numbers(column) for column in coordinates]))}
    ignored = table.notes([label, *coordinates])
    if label is not None:
        labels = table.labels(label)
        if len(set(labels.tolist())) == count:
            arrays["labels"] = labels
        else:  # a tour could not be read back by these
            ignored.append(f"the names in column {table.describe([label])}, since some are equal")
    return Towns(arrays, f"a table of towns with the coordinates {table.describe(coordinates)}", ignored)


def _of_array(text: Text, values: np.ndarray | sparse.sparray) -> Towns:
    if (
        not isinstance(values, np.ndarray)
        or values.ndim != 2
        or values.dtype.kind not in "iuf"
        or not np.isfinite(values).all()
    ):
        raise text.error(None, "expected a dense array of finite coordinates or distances")
    count, width = values.shape
    labels = np.arange(count)
    if width == count:
        distances = _distances(text, values.astype(float))
        return Towns({"distances": distances, "labels": labels}, "a NumPy matrix of distances", [])
    if width not in (2, 3):
        cause = f"expected 2 or 3 coordinates or a square matrix, found the shape {values.shape}"
        raise text.error(None, cause)
    _check_count(text, count)
    return Towns({"points": _in_space(values.astype(float)), "labels": labels}, "NumPy coordinates", [])


def _in_space(points: np.ndarray) -> np.ndarray:
    """Give points in the plane z = 0."""
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])])


def _check_count(text: Text, towns: int) -> None:
    if not FEWEST_TOWNS <= towns <= MOST_TOWNS:
        raise text.error(None, f"there must be from {FEWEST_TOWNS} towns to the limit of {MOST_TOWNS:,}")


def _distances(text: Text, values: np.ndarray) -> np.ndarray:
    """Arrange a symmetric or triangular matrix, with NaN in empty cells, as its upper triangle row by row."""
    _check_count(text, len(values))
    if values.size / 2 > MOST_EDGES + len(values):
        raise text.error(None, f"more than the limit of {MOST_EDGES:,} distances")
    empty = np.isnan(values)
    unknown = np.triu(empty & empty.T, 1)
    if unknown.any():
        i, j = np.argwhere(unknown)[0]
        raise text.error(None, f"the distance between the towns {i + 1} and {j + 1} is missing")
    values = np.nan_to_num(np.where(empty, values.T, values))
    if not (np.triu(values, 1).any() and np.tril(values, -1).any()):  # one triangle is filled with zeros
        values = values + values.T
    uneven = ~np.isclose(values, values.T, rtol=SAME_DISTANCE, atol=0)
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        raise text.error(
            None,
            f"the matrix is asymmetric: {values[i, j]:g} from town {i + 1} to {j + 1}, {values[j, i]:g} back",
        )
    return scipy.spatial.distance.squareform(values, checks=False)


def _given_columns(table: Table, given: list[str]) -> _Columns:
    """Find the columns by the header's names of the coordinates, or without a header by the role of each."""
    if table.names:
        places = [table.column([name], "coordinate") for name in given if name not in NAMES]
        coordinates = [place for place in places if place is not None]
        if len(places) not in (2, 3) or len(coordinates) < len(places):
            cause = f"columns should name 2 or 3 coordinates among {', '.join(map(repr, table.names))}"
            raise table.text.error(None, cause)
        return _Columns(_label_column(table, coordinates), coordinates)
    if not {"x", "y"} <= set(given) or len(given) > table.width:
        cause = f"with no header, columns should say which of the {table.width} is x, y and name"
        raise table.text.error(None, cause)
    label = next((column for column, role in enumerate(given) if role in NAMES), None)
    return _Columns(label, [given.index(axis) for axis in "xyz" if axis in given])


def _label_column(table: Table, coordinates: list[int]) -> int | None:
    """Choose the column with a name such as `city`, or else the first of text, or else pandas' index."""
    others = [column for column in range(table.width) if column not in coordinates]
    named = table.column(NAMES, "name")
    if named in others:
        return named
    index = 0 if table.names[0] == "" and 0 in others else None
    filled = (column for column in others if not table.blanks(column).any())
    return next((column for column in filled if not table.is_numeric(column)), index)


def _find_columns(table: Table) -> _Columns:
    """Find the columns without the user's help. If there is any doubt, refuse."""
    error, first_line = table.text.error, table.lines[0]
    names = [name.lower() for name in table.names]
    if {"x", "y"} <= set(names):
        return _given_columns(table, [axis for axis in "xyz" if axis in names])
    if any(GEOGRAPHIC.search(name) for name in names):
        raise error(first_line, "degrees are no plane coordinates; project them, or use TSPLIB's GEO")
    if table.may_have_numbered_columns:
        roles = ", ".join("xyz"[: table.width])
        advice = f"set `columns: [{roles}]` for a town, or `[{', '.join(table.first_row)}]` for a header"
        raise error(first_line, f"this may be a town or the header of pandas; {advice}")

    has_labels = table.width > 2 and (not table.is_numeric(0) or _numbers_the_towns(table))
    coordinates = list(range(1 if has_labels else 0, table.width))
    if len(coordinates) != 2:
        coordinates = [column for column in coordinates if table.is_numeric(column)]
    if len(coordinates) not in (2, 3):
        found = f"{len(table.lines)} rows of {len(coordinates)} numbers"
        cause = f"{found} are neither coordinates nor a square matrix; name the columns x and y"
        raise error(first_line, cause)
    if len(coordinates) == 3:
        x, _, z = coordinates
        if names and names[z] not in HEIGHTS:
            cause = f"the column {table.names[z]!r} may be no coordinate; name the columns x, y and z"
            raise error(first_line, cause)
        if not names and not table.is_numeric(0) and table.counts_the_rows(x):
            advice = "set columns to [skip, name, x, y] or [name, x, y, z]"
            raise error(first_line, f"the second column may be a town's number or its x; {advice}")
    return _Columns(0 if has_labels else None, coordinates)


def _numbers_the_towns(table: Table) -> bool:
    """Tell whether a first column of numbers labels the towns, rather than placing them."""
    if table.counts_the_rows(0) or table.column(NAMES, "name") == 0 or table.names[:1] == [""]:
        return True
    values = table.numbers(0)
    if (values == np.rint(values)).all():
        cause = "the first column may be a town's number or its x; add a header such as `id x y`"
        raise table.text.error(table.lines[0], cause)
    return False
