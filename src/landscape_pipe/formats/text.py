"""Lines and fields of a text file, however it was saved."""

import csv
import gzip
import math
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from landscape_pipe.errors import LandscapeError
from landscape_pipe.limits import MOST_BYTES

Row = tuple[int, list[str]]
"""A line's number and its fields."""

_SPECIAL = re.compile(r'[,;|"#%/\0\x1a\ufeff−]')
_COMMENT = re.compile(r"(^|[\s,;|])\"?(#|%|//).*")
_SPACED = re.compile(r"[\d.]\s+[-+.\d]")
_NAME = re.compile(r'^("[^"]*"|[^\W\d][^,]*)')  # or the text of a title
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")


class Text:
    """A file that may be gzipped, with errors that name it and the line."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix

    def error(self, line: int | None, cause: str) -> LandscapeError:
        """To be raised by the reader."""
        return LandscapeError(f"{self.path}{f', line {line}' if line else ''}: {cause}")

    @cached_property
    def _size(self) -> int:
        """Of the text, as far as the limit."""
        if self.path.suffix.lower() != ".gz":
            return self.path.stat().st_size
        with gzip.open(self.path) as file:
            return file.seek(MOST_BYTES + 1)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each with its number, from 1."""
        try:
            opener = gzip.open if self.path.suffix.lower() == ".gz" else open
            if self._size > MOST_BYTES:
                raise self.error(None, f"its text is larger than the limit of {MOST_BYTES:,} bytes")
            with opener(self.path, "rt", encoding="utf-8-sig", errors="replace") as file:
                yield from enumerate(file, 1)
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(None, f"cannot be read: {getattr(error, 'strerror', None) or error}") from None

    def head(self, pattern: str) -> re.Match[str] | None:
        """The first match in the opening lines."""
        matches = (re.search(pattern, line, re.IGNORECASE) for _, line in islice(self.lines(), 200))
        return next(filter(None, matches), None)

    def rows(self) -> Iterator[Row]:
        """The lines that hold anything besides comments."""
        for number, line in self.lines():
            if fields := self.fields(number, line):
                yield number, fields

    def fields(self, number: int, line: str) -> list[str]:
        """Of one line, without its comment, whatever separates them."""
        if not _SPECIAL.search(line):
            return line.split()
        if "\0" in line:
            raise self.error(number, "this is not plain text; save it as UTF-8, or name a gzipped file *.gz")
        line = _COMMENT.sub("", line).replace("−", "-").strip("\x1a\ufeff \t\n")
        separator = next(
            (mark for mark in ";|" if mark in line), "\t" if "\t" in line and "," not in line else ","
        )
        if separator != ",":
            line = _DECIMAL_COMMA.sub(".", line)
        elif _DECIMAL_COMMA.search(line) and _SPACED.search(_NAME.sub("", line)):
            raise self.error(
                number, "commas within numbers are ambiguous; use decimal points, no thousands marks"
            )
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
        while cells and not cells[-1]:
            cells.pop()
        return cells[0].replace('"', "").split() if len(cells) == 1 else cells

    def number(self, line: int, field: str) -> float:
        """The field as a finite number."""
        try:
            value = float(field)
        except ValueError:
            raise self.error(line, f"expected a number, found {field[:40]!r}") from None
        if not math.isfinite(value):
            raise self.error(line, f"{field} is not a finite number")
        return value

    def whole(self, line: int, field: str, limit: float = 2**53, what: str = "") -> int:
        """The field as a count of `what`."""
        value = self.number(line, field)
        if not value.is_integer() or value < 0:
            raise self.error(line, f"expected a whole number, not negative, found {field!r}")
        if value > limit:
            raise self.error(line, f"{field} is above the limit of {limit:,} {what}".strip())
        return int(value)

    def table(self) -> tuple[list[str], Iterator[Row]]:
        """The last line of any title and column names, and the rows of data below it."""
        rows, above = self.rows(), list[Row]()
        for line, first in rows:
            if is_number(first[0]) or (len(first) > 2 and all(map(is_number, first[-2:]))):
                break
            above.append((line, first))
        else:
            raise self.error(None, "holds no rows of numbers")
        # A row of data with a slip in it must not pass for part of the title.
        named = not is_number(first[0])
        for place, fields in above:
            if any(map(is_number, fields)) and len(first) - named <= len(fields) <= len(first):
                self.number(place, next(f for f in [*fields[named:], ""] if not is_number(f)))
        return above[-1][1] if above else [], _until_eof((line, first), rows)


def is_number(field: str) -> bool:
    """Whether Python reads it as one."""
    try:
        float(field)
    except ValueError:
        return False
    return True


def _until_eof(first: Row, rows: Iterator[Row]) -> Iterator[Row]:
    yield first
    ending = None
    for row in rows:
        if ending:
            yield ending  # it was not the end after all, so the reader will object to it
        ending = row if len(row[1]) == 1 and row[1][0].upper() == "EOF" else None
        if not ending:
            yield row
