"""A square matrix: as a table, or in NumPy's and SciPy's own files."""

import io
from itertools import filterfalse

import numpy as np
from scipy import sparse

from landscape_pipe.formats.listing import Blame, GraphFormat, Listing, Reading
from landscape_pipe.formats.table import Table, folded
from landscape_pipe.formats.text import Text
from landscape_pipe.limits import MOST_BYTES, MOST_EDGES, MOST_VARIABLES


def _frame(table: Table) -> tuple[int, int]:
    """How many rows and columns only label the others."""
    rows, width = table.cells.shape
    top = int(rows == width + 1 and table.may_have_numbered_columns())
    return top, int(width == rows + 1 and (not table.is_numeric(0) or bool(table.names)))


def _by_name(table: Table) -> list[int]:
    """If one column names the rows, and the header has a column for each of them: that one, then those."""
    names = list(map(folded, table.names))
    if not 2 <= len(table.lines) < len(names) or len(set(names)) < len(names):
        return []
    for own in filterfalse(table.is_numeric, range(len(names))):
        rows = list(map(folded, table.cells[own]))
        if len(set(rows) & set(names) - {names[own]}) == len(rows):
            return [own, *map(names.index, rows)]
    return []


def is_square(table: Table) -> bool:
    """Whether a table is a matrix rather than a list. Up to three columns, it may be both."""
    (top, left), (rows, width) = _frame(table), table.cells.shape
    if _by_name(table):
        return True
    if rows - top != width - left or sum(map(table.is_numeric, range(left, width))) < min(width - left, 3):
        return False
    if left and table.names and width < 5 and list(map(str, table.cells[0])) != table.names[1:]:
        return False
    if width > 3 or (left and table.names):
        return True
    if left or table.counts:
        return False
    values = values_of(table)[1]
    if ((values[:, :2] < 0) | (values[:, :2] % 1 != 0)).any():
        return True
    if (values == values.T).all() or not np.tril(values, -1).any() or not np.triu(values, 1).any():
        raise table.text.error(
            table.lines[0], "this may be a matrix or a list; set format to matrix or edge-list"
        )
    return False


def values_of(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The labels of the rows, and the matrix."""
    (top, left), (rows, width) = _frame(table), table.cells.shape
    if columns := _by_name(table):
        others = [k for k in range(width) if k not in columns]
        if any(map(table.is_numeric, others)):
            raise table.text.error(None, f"the matrix has no row for the column {table.describe(others[:1])}")
        return table.labels(columns[0]), np.column_stack(list(map(table.numbers, columns[1:])))
    if rows - top != width - left:
        raise table.text.error(
            table.lines[0], f"a matrix must be square, not of {rows} rows and {width} columns"
        )
    for line, cells in table.counts:
        if {table.text.whole(line, cell) for cell in cells} != {rows - top}:
            raise table.text.error(line, f"the header announces {cells[0]} rows, but {rows - top} follow")
    labels = table.labels(0) if left else np.array(table.names, object) if table.names else np.arange(width)
    if left and table.names and list(map(str, labels)) != table.names[1:]:
        raise table.text.error(table.lines[0], "the rows and the columns of the matrix are named differently")
    if len(set(labels)) < len(labels):
        labels = np.arange(len(labels))
    return labels, np.column_stack([table.numbers(k)[top:] for k in range(left, width)])


def of_table(table: Table) -> Listing:
    """Its entries that are not zero."""
    labels, values = values_of(table)
    listing = entries(values, "a matrix", table.text.error)
    listing.labels, listing.ignored = labels, table.notes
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
