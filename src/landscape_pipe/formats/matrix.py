"""A square matrix: as a table, or in NumPy's and SciPy's own files."""

import io

import numpy as np
from scipy import sparse

from landscape_pipe.core.limits import MOST_BYTES, MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats.listing import Blame, GraphFormat, Listing, Reading
from landscape_pipe.formats.table import Table, folded
from landscape_pipe.formats.text import Text


def _frame(table: Table) -> tuple[int, int]:
    """How many rows and columns only label the others."""
    rows, width = table.shape
    from_one = width > 3 and not table.names and table.first_row == [str(k + 1) for k in range(width)]
    named = not table.is_numeric(0) or bool(table.names) or (rows > 3 and table.counts_the_rows(0))
    top = rows == width + 1 and (from_one or table.may_have_numbered_columns())
    return int(top), int(width == rows + 1 and named)


def by_name(table: Table) -> list[int]:
    """If one column names the rows, and the header has a column for each of them: that one, then those."""
    names = folded(table.names)
    if not 2 <= len(table.lines) < len(names) or len(set(names)) < len(names):
        return []
    for own in (k for k, name in enumerate(names) if not (name and table.is_numeric(k))):
        rows = folded(table.words(own))
        if len(set(rows) & set(names) - {names[own]}) == len(rows):
            return [own, *map(names.index, rows)]
    return []


def _named_alike(table: Table) -> bool:
    """Whether the first column repeats the header. R puts a V or an X before a column's number."""
    return table.words(0) in (table.names[1:], [name.lstrip("VX") for name in table.names[1:]])


def is_square(table: Table) -> bool:
    """Whether a table is a matrix rather than a list. Up to three columns, it may be both."""
    (top, left), (rows, width) = _frame(table), table.shape
    if by_name(table):
        return True
    if rows - top != width - left or not (table.is_numeric(left) or table.blanks(left)[1:].all()):
        return False
    if sum(map(table.is_numeric, range(left, width))) < min(width - left, 3):
        return False
    if left and table.names:
        return width > 4 or _named_alike(table)
    if width > 3:
        return table.names[:1] != [""]  # which would be a list's index
    if left or any(cells != [str(rows)] for _, cells in table.counts):
        return False
    values = np.column_stack([table.numbers(k)[top:] for k in range(width)])
    if ((values[:, :2] < 0) | (values[:, :2] % 1 != 0)).any():
        return True
    if (values == values.T).all() or not np.tril(values, -1).any() or not np.triu(values, 1).any():
        raise table.text.error(
            table.lines[0], "this may be a matrix or a list; set format to matrix or edge-list"
        )
    return False


def values_of(table: Table, diagonal: bool = True) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The labels of the rows, the matrix, and what was ignored.

    Empty cells are NaN, and so is the diagonal unless it is wanted.
    """
    labels, columns, used = _outline(table)
    top, values = len(table.lines) - len(columns), np.empty((len(columns),) * 2)
    for k, column in enumerate(columns):
        skipped = table.blanks(column) & table.has_blanks
        skipped[top + k] |= not diagonal
        values[:, k] = table.numbers(column, skipped)[top:]
    is_triangle = table.is_triangle or (table.is_indented and table.blanks(0)[1:].all())
    if is_triangle and not table.names and set(table.words(columns[-1])[-1]) - set("0.,eE+-"):
        cause = "this triangle may lack its diagonal; write 0 there, or fill it up to a square"
        raise table.text.error(table.lines[0], cause)
    cornered = table.names[:1] == [""] and table.is_numeric(0) and not table.counts_the_rows(0)
    if cornered and (table.blanks(columns[0])[0] or len(set(table.names)) < table.width):
        cause = "the line above may be a header or a row; write 0 on the diagonal"
        raise table.text.error(table.lines[0], cause)
    return labels, values, table.notes(used)


def _outline(table: Table) -> tuple[np.ndarray, list[int], list[int]]:
    """The labels of the rows, the columns of the matrix, and those with the column of labels."""
    (top, left), (rows, width), error = _frame(table), table.shape, table.text.error
    if used := by_name(table):
        if others := [k for k in range(width) if k not in used and table.is_numeric(k)]:
            raise error(None, f"the matrix has no row for the column {table.describe(others[:1])}")
        return table.labels(used[0]), used[1:], used
    if rows - top != width - left:
        raise error(table.lines[0], f"a matrix must be square, not of {rows} rows and {width} columns")
    for line, cells in table.counts:
        if {table.text.whole(line, cell) for cell in cells} != {rows - top}:
            raise error(line, f"the header announces {cells[0]} rows, but {rows - top} follow")
    if left and table.names and not _named_alike(table):
        raise error(table.lines[0], "the rows and the columns of the matrix are named differently")
    labels = np.arange(width) + (int(table.first_row[0]) if top else 0)
    labels = table.labels(0) if left else np.array(table.names, object) if table.names else labels
    if len(set(labels)) < len(labels):
        labels = np.arange(len(labels))
    return labels, list(range(left, width)), list(range(width))


def of_table(table: Table) -> Listing:
    """Its entries that are neither zero nor empty."""
    labels, values, ignored = values_of(table)
    empty, upper = np.isnan(values), np.triu(np.ones(values.shape, bool), 1)
    # Where zeros are written out, an empty cell is a missing value, unless a whole triangle is empty.
    gaps = empty & (upper * ~empty[upper].all() | upper.T * ~empty[upper.T].all())
    if gaps.any() and (values[upper | upper.T] == 0).any():
        row, column = np.argwhere(gaps)[0]
        raise table.text.error(table.lines[row - len(values)], f"entry {column + 1} of this row is missing")
    listing = entries(np.where(empty, 0, values), "a matrix", table.text.error)
    listing.labels, listing.ignored = labels, ignored + [f"{empty.sum():,} empty cells"] * bool(empty.any())
    listing.lines = table.lines[-len(values) :][listing.pairs[:, 0]]
    return listing


def entries(values: np.ndarray | sparse.sparray, form: str, error: Blame) -> Listing:
    """Those of an array that are not zero. Rows count from 0."""
    if values.ndim != 2 or values.shape[0] != values.shape[1] or values.dtype.kind not in "biuf":
        raise error(
            None, f"expected a square matrix of real numbers, not {values.dtype} of shape {values.shape}"
        )
    if values.shape[0] > MOST_VARIABLES or (
        values.nnz if isinstance(values, sparse.sparray) else np.count_nonzero(values)
    ) > 2 * MOST_EDGES + len(values.diagonal()):
        raise error(None, f"more than the limit of {MOST_VARIABLES:,} nodes or {MOST_EDGES:,} edges")
    own = sparse.csr_array(values.astype(float), copy=True)
    own.sum_duplicates()
    own.eliminate_zeros()
    pairs = np.column_stack(own.tocoo().coords)
    return Listing(form, np.arange(own.shape[0]), pairs, own.data, np.zeros(len(pairs), np.int32), "matrix")


def load(text: Text) -> np.ndarray | sparse.sparray:
    """The one array of a file from `numpy.save`, `numpy.savez` or `scipy.sparse.save_npz`."""
    data = text.raw()
    with text.blamed("a NumPy or SciPy array"):
        found = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(found, np.ndarray):
            return found
        if sum(member.file_size for member in found.zip.infolist()) > MOST_BYTES:
            raise text.error(None, f"its arrays are larger than the limit of {MOST_BYTES:,} bytes")
        if "format" in found.files:
            return sparse.csr_array(sparse.load_npz(io.BytesIO(data)))
        if len(found.files) != 1:
            raise text.error(None, f"holds the arrays {', '.join(found.files)}; save just one")
        return found[found.files[0]]


def _read_table(text: Text, _: Reading) -> Listing:
    return of_table(Table(text, lambda cells: False))


FORMAT = GraphFormat(_read_table)
NUMPY = GraphFormat(lambda text, _: entries(load(text), "a NumPy matrix", text.error), (".npy", ".npz"))
