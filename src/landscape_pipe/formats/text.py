"""The text of a file that may be compressed, with errors that name it and the line."""

import bz2
import gzip
import io
import lzma
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.limits import MOST_BYTES, MOST_LINES

OPENERS: dict[str, Callable[..., IO[bytes]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}  # type: ignore[dict-item]
HEAD = 1 << 16  # bytes in which a format shows itself
KEPT = 200_000_000  # bytes from which a file is measured before it is read

NUMBER = r"[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+−]?\d+)?"
# A line that starts with a mark, or the rest of a line from a mark that follows a value.
COMMENT_LINE = re.compile(r'\n[ \t"]*(?:#|%|//|```)[^\n]*')
_COMMENT_END = re.compile(r'(?:(?<=[\d.}"])[ \t,;]+"?(?:#(?![A-Z/]+[A!?0])|%|//)|[ \t]# )[^\n]*')
_EMPTY_CELLS = re.compile(r'[ \t,;|](?:[ \t,;|]|"")*+(?=\n)')


class Text:
    """One instance file."""

    def __init__(self, path: Path) -> None:
        self.path, packed = path, path.suffix.lower()
        self._open = OPENERS.get(packed, open)
        self.suffix = Path(path.stem).suffix.lower() if packed in OPENERS else packed

    def error(self, line: int | None, cause: str) -> LandscapeError:
        """To be raised by the reader."""
        return LandscapeError(f"{self.path}{f', line {line}' if line else ''}: {cause}")

    @contextmanager
    def blamed(self, what: str) -> Iterator[None]:
        """Turn a library's failure to read the file into a message."""
        try:
            yield
        except (LandscapeError, MemoryError):
            raise
        except Exception as error:
            raise self.error(None, f"cannot be read as {what}: {error}") from None

    def raw(self, most: int = MOST_BYTES) -> bytes:
        """Its bytes after unpacking: all of them, or the first few."""
        try:
            with self._open(self.path, "rb") as file:
                if len(data := file.read(min(most, KEPT))) < KEPT:
                    return data
                size = lines = 0
                while data:
                    size, lines, data = size + len(data), lines + data.count(b"\n"), file.read(1 << 24)
                    if size > MOST_BYTES or lines > MOST_LINES:
                        limit = f"{MOST_BYTES:,} bytes or {MOST_LINES:,} lines"
                        raise self.error(None, f"its text is larger than the limit of {limit}")
                file.seek(0)
                return file.read()
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise self.error(None, f"cannot be read: {getattr(error, 'strerror', None) or error}") from None

    @cached_property
    def opening(self) -> str:
        """The start of the text, whatever it holds."""
        return _decoded(self.raw(HEAD))

    def head(self, pattern: str) -> re.Match[str] | None:
        """The first match in the opening lines."""
        return re.search(pattern, self.opening, re.IGNORECASE | re.MULTILINE)

    def whole_text(self) -> str:
        """With a line end before the first line and after the last, so that line k follows the k-th."""
        content = _decoded(self.raw())
        if (place := content.find("\0")) >= 0:
            cause = (
                "this is not plain text; save it as UTF-8, or end a packed file's name with .gz, .bz2 or .xz"
            )
            raise self.error(line_at(content, place), cause)
        return content

    def spaced(self, dimacs: bool = False) -> str:
        """For formats of keywords and numbers: without comments, and with spaces for any other separator.

        In `dimacs` and its like, lines that start with c are comments too.
        """
        content = without_comments(self.whole_text())
        if dimacs:
            content = replaced(content, "cC", r'\n[ \t",;|]*[cC](?!\w)[^\n]*', "\n")[0]
        if re.search(r"\d;[ \"]*[-+−\d]", content) if ";" in content else "\t" in content and "," in content:
            content = re.sub(r"(?<=\d),(?=\d)", ".", content)
        elif "," in content and (
            mixed := re.search(r"\n[^\n:]*?(?:\d,\d[\d.]* +[-\d]|\d +-?[\d.]+,\d)", content)
        ):
            cause = "commas within numbers are ambiguous; use decimal points, no thousands marks"
            raise self.error(line_at(content, mixed.end()), cause)
        for mark, plain in (*((mark, " ") for mark in ',;|"\t'), ("−", "-")):
            content = content.replace(mark, plain)
        return replaced(content, "dD", r"(?<=[\d.])[dD](?=[-+]?\d+\s)", "e")[0]

    def number(self, line: int, field: str) -> float:
        """The field as a finite number."""
        try:
            value = float(field.replace("_", "?"))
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

    def wholes(self, lines: np.ndarray, values: np.ndarray, least: float = 0) -> np.ndarray:
        """The same for many numbers at once."""
        if (bad := (values != np.rint(values)) | (values < least) | (np.abs(values) > 2**53)).any():
            sign = ", not negative" * (least == 0)
            raise self.error(lines[bad][0], f"expected a whole number{sign}, found {values[bad][0]}")
        return values.astype(np.int64)


def _decoded(data: bytes) -> str:
    content = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="backslashreplace").read()
    content = content.replace("\xa0", " ").replace("\ufeff", "").rstrip("\x1a\n")
    return f"\n{content}\n"


def without_comments(content: str) -> str:
    """Nor empty cells at the ends of lines, nor a last `EOF`. Lines keep their numbers."""
    content = replaced(content, "#%/`", COMMENT_LINE, "\n")[0]
    content = replaced(content, "#%/", _COMMENT_END, "")[0]
    data = np.frombuffer(content.encode(), np.uint8)
    if np.isin(data[:-1][data[1:] == 10], list(b' \t,;|"')).any():
        content = _EMPTY_CELLS.sub("", content)
    ending = re.search(r'(?i)\n[ \t"]*EOF"?\n*$', content[-200:])
    return content[: -len(ending[0])] + "\n" if ending else content


def end_of(content: str, marks: str) -> int:
    """The end of the last line with any of these characters. Patterns that need one can stop there."""
    return content.find("\n", max(map(content.rfind, marks)) + 1) + 1


def replaced(content: str, marks: str, pattern: str | re.Pattern[str], new: str) -> tuple[str, int]:
    """As `re.subn`, for a pattern that needs one of the `marks`."""
    head, count = re.subn(pattern, new, content[: (end := end_of(content, marks))])
    return head + content[end:] if count else content, count


def line_at(content: str, place: int) -> int:
    """The number of the line that holds this character."""
    return content.count("\n", 0, place)


def in_full(value: float) -> str:
    """With no exponent, and all the digits that it takes to read the same number back."""
    return np.format_float_positional(value + 0.0, trim="-")  # the sum turns −0 into 0


def is_number(field: str) -> bool:
    """Whether it is written as one, with a decimal point or comma."""
    return bool(re.fullmatch(rf"{NUMBER}|[-+]?inf(inity)?|nan", field.replace(",", ".", 1), re.IGNORECASE))
