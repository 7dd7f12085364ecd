"""A table of delimited text, whose columns become numbers or names as a reader asks for them."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from landscape_pipe.core.limits import MOST_EDGES
from landscape_pipe.formats.cells import as_words, distinct_cells, read_cells
from landscape_pipe.formats.layout import MISSING, IsHeader, Layout
from landscape_pipe.formats.text import AMBIGUOUS_COMMAS, LINE_END, MOST_DIGITS, QUOTED, Text, is_number
from landscape_pipe.formats.tokens import title_note

_NUMBER_WITH_COMMAS = r"[-+−]?[\d.]+(,[\d.]+)+([eE][-+]?\d+)?"
_THOUSANDS = r"[-+−]?[1-9]\d{0,2}(,\d{3})+"
_NO_NAME = re.compile(r"(?m)^(#[A-Z/0]+[A!?])?$")  # an empty cell, or a spreadsheet's error such as #REF!


class Table:
    """Rows of cells below an optional title, header and counts. Empty columns without a name are left out.

    Args:
        text: The file.
        is_header: Recognises the header that the reader expects.
        long_names: Whether a row's first cell may hold spaces, even where spaces part the cells.
    """

    def __init__(self, text: Text, is_header: IsHeader, long_names: bool = False) -> None:
        # The layout holds all the text, so it is not kept, but made again in the rare case that needs it.
        self._lay_out = functools.partial(Layout, text, is_header, long_names)
        layout = self._lay_out()
        self.text = text
        self.separator = layout.separator
        self.title = layout.title
        self.counts = layout.counts
        self.is_triangle = layout.is_triangle
        self.has_blanks = bool(layout.padded_width) or layout.is_triangle
        """Whether a cell without a value was left so on purpose."""

        line_lengths = np.diff(np.flatnonzero(np.frombuffer(layout.rows, np.uint8) == LINE_END))
        self.lines = layout.first_line + np.flatnonzero(line_lengths > 1).astype(np.int32)
        """The line of each row."""
        self._longest_line = int(line_lengths.max())
        del line_lengths
        if len(self.lines) > 2 * MOST_EDGES:  # an edge may be listed from both ends
            raise text.error(None, f"more than the limit of {MOST_EDGES:,} edges")

        cells = self._read(layout, as_text=[k for k, numeric in enumerate(layout.numeric) if not numeric])
        names = layout.names or [""] * layout.width
        filled = [
            k for k in range(layout.width) if layout.numeric[k] or names[k] or cells[k].astype(bool).any()
        ]
        self._file_columns = filled or list(range(layout.width))
        self._cells = [cells[k] for k in self._file_columns]
        self._numeric = [layout.numeric[k] for k in self._file_columns]
        self.width = len(self._file_columns)
        self.names = [names[k] for k in self._file_columns] if layout.names else []
        """Of the columns; empty if there is no header."""
        self.first_row = [layout.first_row[k] for k in self._file_columns if k < len(layout.first_row)]
        self.is_indented = self._file_columns[0] > 0
        """Whether its first column was left out for being empty."""

    def _read(self, layout: Layout, as_text: Collection[int]) -> list[np.ndarray]:
        return read_cells(self.text, layout, as_text, len(self.lines), self._longest_line)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.lines), self.width

    def notes(self, used: Collection[int | None]) -> list[str]:
        """Describe what is ignored, for the account of how the file was read.

        Args:
            used: The columns that the reader uses.

        Returns:
            A note on any title, and one on any other columns.
        """
        notes = title_note([" ".join(cells) for cells in self.title])
        unused = [k for k in range(self.width) if k not in used]
        if unused:
            noun = "columns" if len(unused) > 1 else "column"
            notes.append(f"{noun} {self.describe(unused)}")
        return notes

    def column(self, names: Sequence[str], role: str) -> int | None:
        """Look up a column in the header, preferably in the same letter case.

        Args:
            names: What it may be called, the likeliest first.
            role: What it holds, for the error if two columns have its name.

        Returns:
            Its place, or None if the header has none of these names.
        """
        for fold in (str, str.lower):
            for name in names:
                places = [k for k, heading in enumerate(self.names) if fold(heading) == fold(name)]
                if len(places) > 1:
                    cause = f"two columns are named {name!r}; rename the one that is no {role}"
                    raise self.text.error(None, cause)
                if places:
                    return places[0]
        return None

    def describe(self, columns: Sequence[int]) -> str:
        """Refer to columns in a message.

        Args:
            columns: Their places.

        Returns:
            Their names, or else their places counted from 1.
        """
        return ", ".join(repr(self.names[k]) if self.names and self.names[k] else str(k + 1) for k in columns)

    def is_numeric(self, column: int) -> bool:
        """Tell a column of numbers from one of names.

        Args:
            column: Its place.

        Returns:
            Whether most of its cells in the last rows are numbers.
        """
        return self._numeric[column]

    def counts_the_rows(self, column: int) -> bool:
        """Tell whether a column only numbers the rows.

        Args:
            column: Its place.

        Returns:
            Whether it holds 0, 1, 2 … or 1, 2, 3 …, in any order.
        """
        cells = self._cells[column]
        if cells.dtype.kind not in "if" or cells.min() not in (0, 1):
            return False
        return bool((np.sort(cells) == cells.min() + np.arange(len(cells))).all())

    @property
    def may_have_numbered_columns(self) -> bool:
        """Whether the first row is 0, 1, …, as is the header that pandas writes by default."""
        if self.names or self.counts or self.separator == " ":
            return False
        return self.first_row == [str(k) for k in range(self.width)]

    def words(self, column: int) -> list[str]:
        """Read a column as text.

        Args:
            column: Its place.

        Returns:
            The text of each row.
        """
        return as_words(self._cells[column])

    def blanks(self, column: int) -> np.ndarray:
        """Find the empty cells of a column.

        Args:
            column: Its place.

        Returns:
            For each row, whether its cell is empty.
        """
        if self._cells[column].dtype.kind in "iuf":
            return np.zeros(len(self.lines), bool)
        return np.array([not word for word in self.words(column)])

    def numbers(self, column: int, skipped: np.ndarray | None = None) -> np.ndarray:
        """Read a column that must hold finite numbers.

        Args:
            column: Its place.
            skipped: For each row, whether its cell may hold anything.

        Returns:
            The number of each row; NaN for the skipped ones.
        """
        rows = slice(None) if skipped is None else ~skipped
        cells = self._cells[column][rows]
        values = np.full(len(self.lines), np.nan)
        if cells.dtype.kind in "iuf" and np.isfinite(cells).all():
            values[rows] = cells
            return values

        lines = self.lines[rows]
        words = pd.Series(as_words(cells), dtype=str)
        if column == self.width - 1 and (words == "").any():
            raise self.text.error(lines[words == ""][0], f"expected {self.width} fields, found fewer")
        plain = self._as_python_writes(words, lines)
        values[rows] = [
            self.text.number(line, word) for line, word in zip(lines.tolist(), plain, strict=True)
        ]
        return values

    def _as_python_writes(self, words: pd.Series, lines: np.ndarray) -> pd.Series:
        """Replace typographic minus signs, Fortran's exponents and decimal commas."""
        plain = words.str.replace("−", "-").str.replace(r"(?<=[\d.])[dD](?=[-+\d])", "e", regex=True)
        has_comma = words.str.fullmatch(_NUMBER_WITH_COMMAS)
        if not has_comma.any():
            return plain
        may_mark_thousands = words[has_comma].str.fullmatch(_THOUSANDS).all() and self.separator != ";"
        if may_mark_thousands or words.str.contains(".", regex=False).any():
            raise self.text.error(lines[has_comma][0], AMBIGUOUS_COMMAS)
        return plain.where(~has_comma, plain.str.replace(",", "."))

    def labels(self, column: int) -> np.ndarray:
        """Read a column that labels the rows.

        Args:
            column: Its place.

        Returns:
            Whole numbers if all its cells are such, and else names.
        """
        names, places = self.nodes([column], mixed=True)
        return places[:, 0] if names is None else names[places[:, 0]]

    def nodes(self, columns: Sequence[int], mixed: bool) -> tuple[np.ndarray | None, np.ndarray]:
        """Read columns whose cells stand for nodes, by number or by name.

        Args:
            columns: Their places.
            mixed: Whether a name among numbers is meant. Otherwise it is taken for a slip.

        Returns:
            None, and over (row, column) the nodes' numbers. Or else the names as they first appear, and each
            cell's place among them.
        """
        mixed = mixed or not all(map(self.is_numeric, columns))
        numbers = [self._node_numbers(column, mixed) for column in columns]
        numbered = [column for column in numbers if column is not None]
        if len(numbered) == len(columns):
            return None, np.column_stack(numbered)
        return self._node_names(columns)

    def _node_numbers(self, column: int, mixed: bool) -> np.ndarray | None:
        """Give a column's whole numbers, or None if it holds names. Numbers beyond 63 bits are names too."""
        cells = self._cells[column]
        if cells.dtype.kind == "i" and cells.min() >= 0:
            return cells
        if not self.is_numeric(column) or cells.dtype.kind == "u":
            return None
        if cells.dtype == object:
            words = self.words(column)
            if all(word.isdigit() for word in words) and max(map(len, words)) > MOST_DIGITS:
                return None
            named_rows = [row for row, word in enumerate(words) if word[:1].isalpha() and not is_number(word)]
            if named_rows and mixed:
                return None
            if named_rows and words[named_rows[0]].lower() not in MISSING:
                row = named_rows[0]
                cause = f"expected a number, found {words[row][:QUOTED]!r}"
                raise self.text.error(self.lines[row], f"{cause}; if it is a name, set format: edge-list")
        return self.text.wholes(self.lines, self.numbers(column))

    def _node_names(self, columns: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        cells = [self._cells[column] for column in columns]
        if any(map(self.is_numeric, columns)):  # read them again as they are written, since 007 is not 7
            file_columns = [self._file_columns[column] for column in columns]
            all_cells = self._read(self._lay_out(), as_text=file_columns)
            cells = [all_cells[k] for k in file_columns]
        written, places = distinct_cells(cells)

        joined = "\n".join(as_words(written))  # one long text is searched and normalised far faster
        slip = _NO_NAME.search(joined)
        if slip:
            place = joined.count("\n", 0, slip.start())
            line = self.lines[(places == place).any(axis=1)][0]
            raise self.text.error(line, f"expected a name, found {slip[0]!r}")
        # An accent may be encoded in two ways, which are one name.
        new_places, names = pd.factorize(np.array(unicodedata.normalize("NFC", joined).split("\n"), object))
        if len(names) == len(written):
            return names, places
        return names, new_places[places].astype(np.int32)


def folded(names: Iterable[str]) -> list[str]:
    """Bring names into a form in which near spellings are equal.

    Args:
        names: The names.

    Returns:
        The same text for those that differ only in letter case, width of characters or a full stop.
    """
    joined = unicodedata.normalize("NFKC", "\n".join(names)).casefold()
    return [name.strip(". ") for name in joined.split("\n")]
