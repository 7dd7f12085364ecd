"""All the numbers of a text with their lines, for formats whose lines differ in length."""

import io
import re
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from landscape_pipe.formats.text import NUMBER, Text, end_of, line_at


class Tokens(NamedTuple):
    """Numbers in the order of the file."""

    values: np.ndarray
    lines: np.ndarray

    @classmethod
    def of(cls, text: Text, content: str) -> Self:
        """From a part of `Text.spaced` that should hold nothing else."""
        lines = token_lines(text, content)
        if not len(lines):
            return cls(np.zeros(0), lines)
        column = io.BytesIO(content.encode().replace(b" ", b"\n"))
        try:
            values = pd.read_csv(column, header=None, dtype=float)[0].to_numpy()
        except ValueError:
            values = np.array([text.number(*own) for own in zip(lines, content.split(), strict=True)])
        if (bad := ~np.isfinite(values)).any():
            raise text.error(lines[bad][0], "a number is too large")
        return cls(values, lines)

    def rows(self, text: Text, width: int, expected: str) -> tuple[np.ndarray, np.ndarray]:
        """As a table of this width, and the line of each row."""
        check_widths(text, self.lines, width, expected)
        return self.values.reshape(-1, width), self.lines[::width]


def token_lines(text: Text, content: str) -> np.ndarray:
    """The line of each word, all of which must be made of the characters of numbers."""
    data = content.encode()
    if data.translate(None, b"0123456789 eE.+\n-") and (stray := re.search(r"[^0-9 eE.+\n-]", content)):
        start = max(content.rfind(mark, 0, stray.start()) for mark in " \n") + 1
        word = re.split("[ \n]", content[start : stray.end() + 40])[0]
        text.number(line := line_at(content, stray.start()), word)
        raise text.error(line, f"expected a number, found {word!r}")
    codes = np.frombuffer(data, np.uint8)
    starts = np.flatnonzero((codes[1:] > 32) & (codes[:-1] <= 32))
    before = np.searchsorted(starts, np.flatnonzero(codes == 10))  # words before each line
    return np.repeat(np.arange(1, len(before) + 1, dtype=np.int32), np.diff(before, append=len(starts)))


def check_widths(text: Text, lines: np.ndarray, width: int, expected: str) -> None:
    """Refuse a line with another number of words."""
    counts = np.bincount(lines)
    if len(wrong := np.flatnonzero((counts != width) & (counts > 0))):
        raise text.error(wrong[0], f"expected {expected}, found {counts[wrong[0]]} fields")


def below_title(content: str) -> tuple[str, list[str]]:
    """The text from the first line that starts with a number, and a note on any title above it."""
    first = re.search(rf"\n *{NUMBER}\s", content)
    title = content[: first.start()] if first else ""
    return "\n" * title.count("\n") + content[len(title) :], title_note(title.split("\n"))


def title_note(lines: list[str]) -> list[str]:
    """For the account of how a file was read."""
    kept = [line.strip() for line in lines if line.strip()]
    return [f"the title {kept[0][:40]!r}" + f" of {len(kept)} lines" * (len(kept) > 1)] if kept else []


def below_problem_line(text: Text, form: str) -> tuple[int, list[str], str]:
    """For DIMACS and its like: the number and fields of the line `p …`, and the rest without `c …`."""
    content = text.spaced(dimacs=True)
    found = list(re.finditer(r"\n *[pP] +(\w+ +\d[^\n]*)", content[: end_of(content, "pP")]))
    if len(found) != 1:
        raise text.error(line_at(content, found[1].end()) if found else None, f"expected one line `{form}`")
    line = line_at(content, found[0].end())
    if early := re.search(r"\n *(?:[eE] +)?-?\d+ +-?\d", content[: found[0].start()]):
        raise text.error(line_at(content, early.end()), f"data come before the line `{form}`")
    return line, found[0][1].lower().split(), "\n" * line + content[found[0].end() :]
