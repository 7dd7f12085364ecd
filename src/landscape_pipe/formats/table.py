"""A table of delimited text. Its first and last lines decide its layout, and pandas reads it."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from landscape_pipe.formats.text import COMMENT_LINE, NUMBER, Text, is_number, line_at, without_comments
from landscape_pipe.formats.tokens import title_note
from landscape_pipe.limits import MOST_EDGES

MISSING = {"", "na", "n/a", "#n/a", "null", "none", "?", "-"}
_TWO_NUMBERS = re.compile(r"[\d.]\s+[-+−.\d]+(\s|$)")
_NAME_WITH_SPACES = re.compile(rf'\n *([^\W\d][^\n"]*?) +(?={NUMBER}(?: +{NUMBER})+\n)')


class Table:
    """Rows of cells below an optional title, header and counts."""

    def __init__(self, text: Text, is_header: Callable[[list[str]], bool], long_names: bool = False) -> None:
        """`is_header` knows the reader's columns. With `long_names`, a row's first cell may hold spaces."""
        self.text, whole = text, text.whole_text()
        content = without_comments(whole)
        last = [line for line in content.rsplit("\n", 200)[1:] if line.strip()][-60:]
        if not last:
            raise text.error(None, "holds no rows")
        self.separator = _separator(last[len(last) // 2 :])
        if self.separator == " ":
            content = content.replace("\t", " ")
            content = _NAME_WITH_SPACES.sub(r'\n"\1" ', content) if long_names else content
            last = [line for line in content.rsplit("\n", 200)[1:] if line.strip()][-60:]
        self.names: list[str] = []
        """Of the columns, if there is a header."""
        self.counts: list[tuple[int, list[str]]] = []
        """Short lines of numbers above the rows, with their line numbers."""
        self.title: list[list[str]] = []
        start = self._find_rows(content, list(map(self.split, last)), is_header)
        self._check_comments(whole, start, content, is_header)
        del whole
        first, data = line_at(content, start), content[start - 1 :].encode()
        del content
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 10)
        self.lines = first + np.flatnonzero(np.diff(ends) > 1).astype(np.int32)
        if len(self.lines) > 2 * MOST_EDGES:  # an edge may be listed from both ends
            raise text.error(None, f"more than the limit of {MOST_EDGES:,} edges")
        self.cells = self._read(data, first)
        self._drop_empty_columns()

    def split(self, line: str) -> list[str]:
        """The cells of one line."""
        return _split(line, self.separator)

    @property
    def notes(self) -> list[str]:
        """What was ignored."""
        return title_note([" ".join(cells) for cells in self.title])

    def _find_rows(self, content: str, last: list[list[str]], is_header: Callable[[list[str]], bool]) -> int:
        """Sort the opening lines, and return where the rows begin."""
        width = self.width = Counter(map(len, last[::-1])).most_common(1)[0][0]
        full = [cells for cells in last if len(cells) == width]
        self._numeric = [
            2 * sum(map(is_number, column)) > len(column)
            for column in zip(*(full[len(full) > 1 :]), strict=True)
        ]
        certain = False
        for found in islice(re.finditer(r"[^\n]+", content), 1000):
            cells = self.split(found[0])
            numbers = list(map(is_number, cells))
            if not certain and (
                is_header(cells)
                or (len(cells) == width > 1 and not cells[0] and last[-1][0] and all(cells[1:]))
            ):
                self.title += [self.names] * bool(self.names)
                self.names, certain = [""] * (len(cells) == width - 1) + cells, True
                self.width = max(width, len(self.names))
            elif all(numbers) and len(cells) < min(width, 3) and not certain and len(self.counts) < 2:
                self.counts.append((line_at(content, found.start()), cells))
            elif certain or self.counts or all(numbers) or self._is_row(cells):
                self.first_row = cells
                return found.start()
            elif len(cells) == width:
                self.title, self.names = self.title + [self.names] * bool(self.names), cells
            else:
                self.title.append(cells)
        raise self.text.error(None, "holds no rows of data")

    def _is_row(self, cells: list[str]) -> bool:
        """A row with a slip or a missing value in it must not pass for a title or a header."""
        numbers = list(map(is_number, cells))
        if len(cells) == len(self._numeric):
            wanted = [cell for cell, numeric in zip(cells, self._numeric, strict=True) if numeric]
            return not wanted or any(is_number(cell) or cell.lower() in MISSING for cell in wanted)
        short = len(cells) == len(self._numeric) - 1 > 1 and not self._numeric[0] and self.separator != " "
        return all(numbers[:2]) or (len(cells) > 2 and all(numbers[-2:])) or (short and numbers[-1])

    def _check_comments(
        self, whole: str, start: int, content: str, is_header: Callable[[list[str]], bool]
    ) -> None:
        """Under a header, refuse a comment that would do as a row. Else a comment may be the header."""
        if not any(mark in whole for mark in ("#", "%", "//")):
            return
        named, first = bool(self.names), line_at(content, start)
        for found in COMMENT_LINE.finditer(whole):
            cells = self.split(found[0].strip())
            if named and found[0].lstrip('\n\t "').startswith("#") and len(cells) == len(self._numeric):
                values = [
                    is_number(cell)
                    for cell, numeric in zip(cells[1:], self._numeric[1:], strict=True)
                    if numeric
                ]
                if (all(values) if values else self.separator != " " and cells[0][1:2] != " ") and cells[
                    0
                ] != "#":
                    cause = f"{cells[0][:40]!r} starts a comment that would do as a row; remove # or the line"
                    raise self.text.error(line_at(whole, found.end()), cause)
            elif not named:
                if line_at(whole, found.end()) > first:
                    return
                cells = self.split(found[0].lstrip("\n\t #%/"))
                self.names = cells if len(cells) == self.width and is_header(cells) else self.names

    def _read(self, data: bytes, first: int) -> pd.DataFrame:
        if len(self.first_row) > self.width:
            raise self.text.error(first, f"expected {self.width} fields, found {len(self.first_row)}")
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                cells = pd.read_csv(
                    io.BytesIO(data),
                    sep=r"\s+" if self.separator == " " else self.separator,
                    names=range(self.width),
                    index_col=False,
                    skipinitialspace=True,
                    keep_default_na=False,
                    true_values=[],
                    dtype={k: object for k in range(self.width) if not [*self._numeric, *[False] * k][k]},
                )
        except (pd.errors.ParserError, OverflowError) as error:
            if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
                cause = f"expected {self.width} fields, found {found[2]}"
                raise self.text.error(first + int(found[1]) - 2, cause) from None
            cells = pd.DataFrame()
        if len(cells) != len(self.lines):
            raise self.text.error(
                None, "its rows cannot be told apart; look for a line break within quotation marks"
            )
        return cells

    def _drop_empty_columns(self) -> None:
        numeric, names = [self.is_numeric(k) for k in range(self.width)], self.names or [""] * self.width
        kept = [
            k for k in range(self.width) if numeric[k] or names[k] or any(map(bool, self.cells[k].to_numpy()))
        ]
        if 0 < len(kept) < self.width:
            self.cells, self.width = self.cells[kept].set_axis(range(len(kept)), axis=1), len(kept)
            self._numeric, self.names = [numeric[k] for k in kept], [names[k] for k in kept if self.names]
            self.first_row = [cell for k, cell in enumerate(self.first_row) if k in kept]

    def column(self, names: Sequence[str], role: str) -> int:
        """Of the first of these `names` that the header has, preferably in the same letter case."""
        for fold in (str, str.lower):
            for name in names:
                places = [k for k, own in enumerate(self.names) if fold(own) == fold(name)]
                if len(places) > 1:
                    raise self.text.error(
                        None, f"two columns are named {name!r}; rename the one that is no {role}"
                    )
                if places:
                    return places[0]
        return -1

    def describe(self, columns: Sequence[int]) -> str:
        """Their names, or else their places."""
        return ", ".join(repr(self.names[k]) if self.names and self.names[k] else str(k + 1) for k in columns)

    def is_numeric(self, column: int) -> bool:
        """Whether most of its cells are numbers."""
        return column < len(self._numeric) and self._numeric[column]

    def numbers(self, column: int) -> np.ndarray:
        """A column that must hold finite numbers."""
        cells = self.cells[column]
        if cells.dtype.kind in "iuf" and np.isfinite(values := cells.to_numpy(float)).all():
            return values
        words = cells.astype(str).fillna("").str.strip()
        if column == self.width - 1 and (words == "").any():
            raise self.text.error(self.lines[words == ""][0], f"expected {self.width} fields, found fewer")
        plain = words.str.replace("−", "-").str.replace(r"(?<=[\d.])[dD](?=[-+\d])", "e", regex=True)
        if (commas := words.str.fullmatch(r"[-+−]?[\d.]+(,[\d.]+)+([eE][-+]?\d+)?")).any():
            thousands = (
                words[commas].str.fullmatch(r"[-+−]?[1-9]\d{0,2}(,\d{3})+").all() and self.separator != ";"
            )
            if thousands or words.str.contains(".", regex=False).any():
                cause = "commas within numbers are ambiguous; use decimal points, no thousands marks"
                raise self.text.error(self.lines[commas][0], cause)
            plain = plain.where(~commas, plain.str.replace(",", "."))
        return np.array([self.text.number(*own) for own in zip(self.lines.tolist(), plain, strict=True)])

    def labels(self, column: int) -> np.ndarray:
        """A column of names, or of whole numbers."""
        cells = self.cells[column]
        if cells.dtype.kind == "i" and cells.min() >= 0:
            return cells.to_numpy()
        if self.is_numeric(column) and cells.dtype.kind != "u":
            return self.text.wholes(self.lines, self.numbers(column))
        places, distinct = pd.factorize(cells.to_numpy(object), use_na_sentinel=False)
        words = [unicodedata.normalize("NFC", str(own).strip()) for own in distinct]
        for k, word in enumerate(words):
            if not word or (word[0] == "#" and re.fullmatch(r"#[A-Z/0]+[A!?]", word)):
                raise self.text.error(self.lines[places == k][0], f"expected a name, found {word!r}")
        return np.array(words, object)[places]

    def may_have_numbered_columns(self) -> bool:
        """Whether the first row is 0, 1, …, as is the header that pandas writes by default."""
        return (
            not self.names and self.separator != " " and self.first_row == list(map(str, range(self.width)))
        )


def folded(name: object) -> str:
    """The same for names that differ only in letter case, width or a full stop."""
    return unicodedata.normalize("NFKC", str(name)).casefold().strip(". ")


def _split(line: str, separator: str) -> list[str]:
    try:
        line = line.strip() if separator == " " else line
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def _separator(lines: list[str]) -> str:
    """The first mark that parts most of these lines into cells with at most one number each; else spaces."""
    for mark in "\t;|,":
        rows = [_split(line, mark) for line in lines]
        clean = [
            len(cells) > 1 and not any(is_number(c.split()[0]) and _TWO_NUMBERS.search(c) for c in cells if c)
            for cells in rows
        ]
        if 2 * sum(clean) > len(rows) and (mark != "\t" or all(rows[-1])):
            return mark
    return " "
