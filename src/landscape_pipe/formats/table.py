"""A table of delimited text: pandas reads its rows, and its columns become numbers or names."""

import functools
import io
import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from landscape_pipe.core.limits import MOST_EDGES
from landscape_pipe.formats.layout import MISSING, IsHeader, Layout
from landscape_pipe.formats.text import Text, is_number
from landscape_pipe.formats.tokens import title_note

WIDEST = 128  # bytes up to which text is held at a fixed width, which pandas reads seven times as fast


class Table:
    """Rows of cells below an optional title, header and counts."""

    def __init__(self, text: Text, is_header: IsHeader, long_names: bool = False) -> None:
        """The arguments are those of `Layout`."""
        self._lay_out = functools.partial(Layout, text, is_header, long_names)
        layout = self._lay_out()
        self.text, self.separator, self.counts = text, layout.separator, layout.counts
        self.title, self.is_triangle = layout.title, layout.is_triangle
        self.has_blanks = bool(layout.padded) or layout.is_triangle
        """Whether a cell without a value was left so on purpose."""
        lengths = np.diff(np.flatnonzero(np.frombuffer(layout.rows, np.uint8) == 10))
        self.lines = layout.first_line + np.flatnonzero(lengths > 1).astype(np.int32)
        self._longest = int(lengths.max())
        del lengths
        if len(self.lines) > 2 * MOST_EDGES:  # an edge may be listed from both ends
            raise text.error(None, f"more than the limit of {MOST_EDGES:,} edges")
        cells = self._read(layout, [k for k, numeric in enumerate(layout.numeric) if not numeric])
        names = layout.names or [""] * layout.width
        used = [k for k, own in enumerate(cells) if layout.numeric[k] or names[k] or own.astype(bool).any()]
        self._kept = kept = used or list(range(layout.width))
        self.is_indented = kept[0] > 0
        """Whether its first column was left out for being empty."""
        self._cells, self._numeric = [cells[k] for k in kept], [layout.numeric[k] for k in kept]
        self.width, self.names = len(kept), [names[k] for k in kept if layout.names]
        self.first_row = [layout.first_row[k] for k in kept if k < len(layout.first_row)]

    def _read(self, layout: Layout, as_text: Collection[int]) -> list[np.ndarray]:
        """Text gets the room that the last rows suggest, and if that cuts a cell short, enough for any."""
        if (found := len(layout.first_row)) > layout.width:
            raise self.text.error(layout.first_line, f"expected {layout.width} fields, found {found}")
        seen = [len(cells[k].encode()) for cells in layout.sample for k in as_text if k < len(cells)]
        for room in (max(seen, default=0) + 6, self._longest):
            cells = self._parse(layout, dict.fromkeys(as_text, f"S{room}" if room <= WIDEST else "O"))
            if room > WIDEST or all(np.strings.str_len(cells[k]).max() < room for k in as_text):
                break
        return cells

    def _parse(self, layout: Layout, types: dict[int, str]) -> list[np.ndarray]:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                cells = pd.read_csv(
                    io.BytesIO(layout.rows),
                    sep=r"\s+" if self.separator == " " else self.separator,
                    names=range(layout.width),
                    index_col=False,
                    skipinitialspace=True,
                    keep_default_na=False,
                    true_values=[],
                    dtype=types,
                )
        except (pd.errors.ParserError, OverflowError) as error:
            if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
                cause = f"expected {layout.width} fields, found {found[2]}"
                raise self.text.error(layout.first_line + int(found[1]) - 2, cause) from None
            cells = pd.DataFrame()
        if len(cells) != len(self.lines):
            cause = "its rows cannot be told apart; look for a line break within quotation marks"
            raise self.text.error(None, cause)
        return [cells[k].to_numpy() for k in cells]

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self.lines), self.width

    def notes(self, used: Collection[int]) -> list[str]:
        """What is ignored, if these columns are used."""
        unused = [k for k in range(self.width) if k not in used]
        columns = [f"column{'s' * (len(unused) > 1)} {self.describe(unused)}"] * bool(unused)
        return title_note([" ".join(cells) for cells in self.title]) + columns

    def column(self, names: Sequence[str], role: str) -> int:
        """Of the first of these `names` that the header has, preferably in the same letter case; or −1."""
        for fold in (str, str.lower):
            for name in names:
                places = [k for k, own in enumerate(self.names) if fold(own) == fold(name)]
                if len(places) > 1:
                    cause = f"two columns are named {name!r}; rename the one that is no {role}"
                    raise self.text.error(None, cause)
                if places:
                    return places[0]
        return -1

    def describe(self, columns: Sequence[int]) -> str:
        """Their names, or else their places."""
        return ", ".join(repr(self.names[k]) if self.names and self.names[k] else str(k + 1) for k in columns)

    def is_numeric(self, column: int) -> bool:
        """Whether most of its cells are numbers."""
        return self._numeric[column]

    def counts_the_rows(self, column: int) -> bool:
        """Whether it holds 0, 1, 2 … or 1, 2, 3 …, in any order."""
        cells = self._cells[column]
        if cells.dtype.kind not in "if" or cells.min() not in (0, 1):
            return False
        return bool((np.sort(cells) == cells.min() + np.arange(len(cells))).all())

    def may_have_numbered_columns(self) -> bool:
        """Whether the first row is 0, 1, …, as is the header that pandas writes by default."""
        numbers = list(map(str, range(self.width)))
        return not (self.names or self.counts) and self.separator != " " and self.first_row == numbers

    def words(self, column: int) -> list[str]:
        """A column as text."""
        return _words(self._cells[column])

    def numbers(self, column: int, skipped: np.ndarray | None = None) -> np.ndarray:
        """A column that must hold finite numbers, but for the `skipped` rows, which are NaN."""
        rows = slice(None) if skipped is None else ~skipped
        cells, lines, values = self._cells[column][rows], self.lines[rows], np.full(len(self.lines), np.nan)
        if cells.dtype.kind in "iuf" and np.isfinite(cells).all():
            values[rows] = cells
            return values
        words = pd.Series(_words(cells), dtype=str)
        if column == self.width - 1 and (words == "").any():
            raise self.text.error(lines[words == ""][0], f"expected {self.width} fields, found fewer")
        plain = words.str.replace("−", "-").str.replace(r"(?<=[\d.])[dD](?=[-+\d])", "e", regex=True)
        if (commas := words.str.fullmatch(r"[-+−]?[\d.]+(,[\d.]+)+([eE][-+]?\d+)?")).any():
            thousands = words[commas].str.fullmatch(r"[-+−]?[1-9]\d{0,2}(,\d{3})+").all()
            if (thousands and self.separator != ";") or words.str.contains(".", regex=False).any():
                cause = "commas within numbers are ambiguous; use decimal points, no thousands marks"
                raise self.text.error(lines[commas][0], cause)
            plain = plain.where(~commas, plain.str.replace(",", "."))
        values[rows] = [self.text.number(*own) for own in zip(lines.tolist(), plain, strict=True)]
        return values

    def blanks(self, column: int) -> np.ndarray:
        """Which of its cells are empty."""
        if self._cells[column].dtype.kind in "iuf":
            return np.zeros(len(self.lines), bool)
        return np.array([not word for word in self.words(column)])

    def labels(self, column: int) -> np.ndarray:
        """A column of names, or of whole numbers."""
        names, places = self.nodes([column], mixed=True)
        return places[:, 0] if names is None else names[places[:, 0]]

    def nodes(self, columns: Sequence[int], mixed: bool) -> tuple[np.ndarray | None, np.ndarray]:
        """None, and their whole numbers; or the names as they first appear, and each cell's place in those.

        Unless `mixed`, a name in columns of numbers is taken for a slip.
        """
        mixed = mixed or not all(map(self.is_numeric, columns))
        wholes = [self._wholes(k, mixed) for k in columns]
        if all(own is not None for own in wholes):
            return None, np.column_stack([own for own in wholes if own is not None])
        cells = [self._cells[k] for k in columns]
        if any(map(self.is_numeric, columns)):  # as they are written, since 007 is not 7
            again = self._read(self._lay_out(), [self._kept[k] for k in columns])
            cells = [again[self._kept[k]] for k in columns]
        written, places = _distinct(cells)
        joined = "\n".join(_words(written))
        if slip := re.search(r"(?m)^(#[A-Z/0]+[A!?])?$", joined):
            line = self.lines[(places == joined.count("\n", 0, slip.start())).any(axis=1)][0]
            raise self.text.error(line, f"expected a name, found {slip[0]!r}")
        merged, names = pd.factorize(np.array(unicodedata.normalize("NFC", joined).split("\n"), object))
        return names, places if len(names) == len(written) else merged[places].astype(np.int32)

    def _wholes(self, column: int, mixed: bool) -> np.ndarray | None:
        """None for names. Numbers that are too long for 63 bits are names too."""
        cells = self._cells[column]
        if cells.dtype.kind == "i" and cells.min() >= 0:
            return cells
        if not self.is_numeric(column) or cells.dtype.kind == "u":
            return None
        if cells.dtype == object:
            words = self.words(column)
            if all(word.isdigit() for word in words) and max(map(len, words)) > 18:
                return None
            names = [k for k, word in enumerate(words) if word[:1].isalpha() and not is_number(word)]
            if names and mixed:
                return None
            if names and words[names[0]].lower() not in MISSING:
                found = f"expected a number, found {words[names[0]][:40]!r}"
                raise self.text.error(
                    self.lines[names[0]], f"{found}; if it is a name, set format: edge-list"
                )
        return self.text.wholes(self.lines, self.numbers(column))


def folded(names: Iterable[str]) -> list[str]:
    """The same for names that differ only in letter case, width or a full stop."""
    joined = unicodedata.normalize("NFKC", "\n".join(names)).casefold()
    return [name.strip(". ") for name in joined.split("\n")]


def _words(cells: np.ndarray) -> list[str]:
    if cells.dtype.kind == "S" and len(cells):
        return list(map(str.strip, b"\n".join(cells.tolist()).decode().split("\n")))
    return [str(cell).strip() for cell in cells.tolist()]


def _distinct(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The cells as they first appear row by row, and the place of each cell among those.

    Fixed-width text is told apart as integers, a few bytes at a time beside its place by the earlier bytes.
    """
    shape = len(columns[0]), len(columns)
    if columns[0].dtype == object:
        places, distinct = pd.factorize(np.column_stack(columns).ravel(), use_na_sentinel=False)
        return distinct, places.astype(np.int32).reshape(shape)
    longest = max(np.strings.str_len(own).max() for own in columns)
    places, count, done = np.zeros(shape, np.int32), 1, 0
    while done < longest:
        step = min((64 - (count - 1).bit_length()) // 8, longest - done)
        keys = places.astype("<u8")
        keys <<= np.uint64(8 * step % 64)
        for k, own in enumerate(columns):
            keys[:, k, None].view(np.uint8)[:, :step] = own[:, None].view(np.uint8)[:, done : done + step]
        places = pd.factorize(keys.ravel(), size_hint=count)[0].astype(np.int32).reshape(shape)
        count, done = int(places.max()) + 1, done + step
    distinct = np.zeros(count, columns[0].dtype)
    for k, own in enumerate(columns):
        distinct[places[:, k]] = own
    return distinct, places
