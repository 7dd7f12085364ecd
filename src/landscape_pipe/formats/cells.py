"""The cells of a table as arrays, one for each column, read by pandas.

A column of numbers has a numeric type. Text is held as bytes of a fixed width where it is short, which pandas
reads seven times as fast as Python strings.
"""

import io
import re
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd

from landscape_pipe.formats.layout import Layout
from landscape_pipe.formats.text import Text

WIDEST = 128  # bytes up to which text is held at a fixed width
SPARE_BYTES = 6  # beyond the longest cell of the last rows, in the first try


def read_cells(
    text: Text, layout: Layout, as_text: Collection[int], rows: int, longest_line: int
) -> list[np.ndarray]:
    """Read the rows of a table.

    Text gets the room that the last rows suggest, and if that cuts a cell short, enough for any.

    Args:
        text: The file, for errors.
        layout: Its layout.
        as_text: The columns that are not to be read as numbers.
        rows: How many rows there should be.
        longest_line: The length of the longest row in bytes.

    Returns:
        The columns.
    """
    if len(layout.first_row) > layout.width:
        raise text.error(layout.first_line, f"expected {layout.width} fields, found {len(layout.first_row)}")
    seen = [len(cells[k].encode()) for cells in layout.sample for k in as_text if k < len(cells)]
    for room in (max(seen, default=0) + SPARE_BYTES, longest_line):
        text_type = f"S{room}" if room <= WIDEST else "O"
        columns = _parse(text, layout, dict.fromkeys(as_text, text_type), rows)
        if room > WIDEST or all(np.strings.str_len(columns[k]).max() < room for k in as_text):
            break
    return columns


def _parse(text: Text, layout: Layout, types: dict[int, str], rows: int) -> list[np.ndarray]:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(layout.rows),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                names=range(layout.width),
                index_col=False,
                skipinitialspace=True,
                keep_default_na=False,
                true_values=[],
                dtype=types,
            )
    except (pd.errors.ParserError, OverflowError) as error:
        located = re.search(r"in line (?P<line>\d+), saw (?P<fields>\d+)", str(error))
        if located:
            line = layout.first_line + int(located["line"]) - 2  # to pandas, the first row is on line 2
            raise text.error(line, f"expected {layout.width} fields, found {located['fields']}") from None
        frame = pd.DataFrame()
    if len(frame) != rows:
        raise text.error(None, "its rows cannot be told apart; look for a line break within quotation marks")
    return [frame[column].to_numpy() for column in frame]


def as_words(cells: np.ndarray) -> list[str]:
    """Convert cells to text.

    Args:
        cells: A column of any type.

    Returns:
        The text of each, without spaces around it.
    """
    if cells.dtype.kind == "S" and len(cells):
        return list(map(str.strip, b"\n".join(cells.tolist()).decode().split("\n")))
    return [str(cell).strip() for cell in cells.tolist()]


def distinct_cells(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Number the different texts in some columns.

    Args:
        columns: Columns of text, all of one type.

    Returns:
        The texts as they first appear row by row, and over (row, column) the place of each cell among them.
    """
    shape = len(columns[0]), len(columns)
    if columns[0].dtype == object:
        places, distinct = pd.factorize(np.column_stack(columns).ravel(), use_na_sentinel=False)
        return distinct, places.astype(np.int32).reshape(shape)

    # Integers are told apart far faster than strings. So each pass packs, into one key of 64 bits, a cell's
    # place by its earlier bytes and as many further bytes as there is room for.
    longest = max(np.strings.str_len(column).max() for column in columns)
    places = np.zeros(shape, np.int32)
    count = 1
    bytes_done = 0
    while bytes_done < longest:
        free_bits = 64 - (count - 1).bit_length()
        step = min(free_bits // 8, longest - bytes_done)
        keys = places.astype("<u8")
        keys <<= np.uint64(8 * step % 64)
        for k, column in enumerate(columns):
            next_bytes = column[:, None].view(np.uint8)[:, bytes_done : bytes_done + step]
            keys[:, k, None].view(np.uint8)[:, :step] = next_bytes
        places = pd.factorize(keys.ravel(), size_hint=count)[0].astype(np.int32).reshape(shape)
        count = int(places.max()) + 1
        bytes_done += step
    distinct = np.zeros(count, columns[0].dtype)
    for k, column in enumerate(columns):
        distinct[places[:, k]] = column
    return distinct, places
