"""What the first and last lines of a table say: its separator, title, header and counts."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice, pairwise

from landscape_pipe.formats.text import COMMENT_LINE, NUMBER, Text, is_number, line_at, without_comments

MISSING = {"", "na", "n/a", "#n/a", "null", "none", "nan", "?", "-"}
SAMPLE = 60  # lines
_TWO_NUMBERS = re.compile(r"[\d.]\s+[-+−.\d]+(\s|$)")
_NAME_WITH_SPACES = re.compile(rf'\n *([^\W\d][^\n"]*?) +(?={NUMBER}(?: +{NUMBER})+\n)')
_PARAMETER = re.compile(rf"\s*[^\W\d]\w*\s*=\s*{NUMBER}\s*")

IsHeader = Callable[[list[str]], bool]
"""Whether these cells name the columns that a reader wants."""


class Layout:
    """The lines above the rows, sorted; and the text of the rows."""

    def __init__(self, text: Text, is_header: IsHeader, long_names: bool) -> None:
        """With `long_names`, a row's first cell may hold spaces."""
        self.text, self._is_header, whole = text, is_header, text.whole_text()
        content = without_comments(whole)
        if not (last := _last_lines(content)):
            raise text.error(None, "holds no rows")
        opening = [found[0] for found in islice(re.finditer(r"[^\n]+", content), SAMPLE)]
        self.separator = _separator(last[len(last) // 2 :], opening)
        if self.separator == " ":
            content = content.replace("\t", " ")
            content = _NAME_WITH_SPACES.sub(r'\n"\1" ', content) if long_names else content
            last = _last_lines(content)
        self.names: list[str] = []
        """Of the columns, if there is a header."""
        self.counts: list[tuple[int, list[str]]] = []
        """Short lines of numbers above the rows, with their line numbers."""
        self.title: list[list[str]] = []
        self.width = 0
        self.numeric: list[bool] = []
        """For each column, whether most of its cells are numbers."""
        self._measure(list(map(self.split, last)), _last_lines(whole)[-(len(last) + 1) // 2 :])
        start = self._find_rows(content, whole)
        self.first_line = line_at(content, start)
        self._check_comments(whole)
        del whole
        self.width = max(self.width, self.padded, len(self.names))
        self.names += [""] * (self.width - len(self.names)) * bool(self.names)
        self.numeric += [False] * (self.width - len(self.numeric))
        self.rows = content[start - 1 :].encode()

    def split(self, line: str) -> list[str]:
        """The cells of one line."""
        return _split(line, self.separator)

    def _measure(self, last: list[list[str]], as_written: list[str]) -> None:
        """From the last lines, without and with the empty cells at their ends."""
        written, lengths = {len(self.split(line)) for line in as_written}, list(map(len, last))
        self.padded = written.pop() if len(written) == 1 and self.separator != " " else 0
        """The cells of every line, if empty ones are written out as by a spreadsheet; else 0."""
        self.is_triangle = len(last) > 3 and all(a + 1 == b for a, b in pairwise(lengths[-4:]))
        self._usual = Counter(lengths[::-1]).most_common(1)[0][0]
        self.width = max(own for own in lengths if own <= max(self.padded, self._usual))
        self.width = lengths[-1] if self.is_triangle and lengths[-1] > self.width else self.width
        full = [self._filled(cells) for cells in last if self._usual <= len(cells) <= self.width]
        self.sample = full[len(full) > 1 :]
        self.numeric = [
            2 * sum(map(is_number, column)) > sum(map(bool, column))
            for column in zip(*self.sample, strict=True)
        ]
        self._row_names = [cells[0] for cells in last[1:]]

    def _filled(self, cells: list[str]) -> list[str]:
        return cells + [""] * (self.width - len(cells))

    def _find_rows(self, content: str, whole: str) -> int:
        """Sort the opening lines, and return where the rows begin."""
        certain, width = False, self.width
        lines = zip(re.finditer(r"\n([^\n]*)", content), re.finditer(r"\n([^\n]*)", whole), strict=False)
        for found, written in islice((pair for pair in lines if pair[0][1]), 1000):
            cells = self.split(found[1])
            if len(cells) == 1 and all(map(is_number, cells[0].split() or [""])):  # counts, parted by spaces
                cells = cells[0].split()
            numbers = list(map(is_number, cells))
            if len(self.split(written[1])) == self.padded and (
                len(cells) >= self._usual or self._is_header(cells) or len(cells) == width - 1 > 2
            ):
                cells = self._filled(cells)
            around = content[found.start() : found.end() + 2]
            if not certain and self._is_surely_header(cells, around):
                self.title += [self.names] * bool(self.names)
                self.names, certain = [""] * self._lacks_index(cells, around) + cells, True
            elif not certain and _PARAMETER.fullmatch(found[1]):
                self.title.append(cells)
            elif all(numbers) and len(cells) < min(width, 3) and not certain and self._may_count(cells):
                self.counts.append((line_at(content, found.end()), cells))
            elif certain or self.counts or all(numbers) or self._is_row(cells):
                self.first_row = cells
                return found.start(1)
            elif len(cells) == width:
                self.title, self.names = self.title + [self.names] * bool(self.names), cells
            else:
                self.title.append(cells)
        raise self.text.error(None, "holds no rows of data")

    def _may_count(self, cells: list[str]) -> bool:
        return cells == [str(self.width)] if self.is_triangle else len(self.counts) < 2

    def _is_surely_header(self, cells: list[str], around: str) -> bool:
        """`around` is the line, and the first character of the next. Above row names it may lack a cell."""
        width, rows = self.width, self._row_names[1 - self.width :]
        if self._is_header(cells) and (self.separator != " " or len(cells) in (width, width - 1)):
            return True
        if width < 2 or len(cells) not in (width, width - 1):
            return False
        if len(cells) == width and not cells[0] and rows[-1:] != [""] and all(cells[1:]):  # pandas' index
            return True
        if len(cells) == width - 1 > 1 and re.fullmatch(r'\n("[^\W\d][^"]*".?)+\n"', around):  # R's
            return rows[-1:] != [""] and (self.numeric[0] or width > 3)
        if len(cells) == width - 1 > 1 and re.match(r"\n  +[^\W\d].*\n0", around) and self._is_counted():
            return True  # as pandas prints it
        # A matrix's repeats the first column; but so does the first row of any symmetric one.
        is_row = len(cells) == width and (is_number(cells[0]) or cells[0].lower() in MISSING)
        return not is_row and len(set(rows)) == len(rows) > 2 and cells[-len(rows) :] == rows

    def _is_counted(self) -> bool:
        """Whether the first column goes up by one from each of the last rows to the next."""
        firsts = [cells[0] for cells in self.sample]
        return all(map(str.isdecimal, firsts)) and all(int(a) + 1 == int(b) for a, b in pairwise(firsts))

    def _lacks_index(self, header: list[str], around: str) -> bool:
        """Whether a header is a cell short for the rows' names, rather than for their last column."""
        firsts = [cells[0] for cells in self.sample]
        if len(header) != self.width - 1 or len(set(firsts)) < len(firsts):
            return False
        is_printed = self.separator == " " and self._is_counted()
        if not (is_printed or around.endswith('"') or header[-1:] == self._row_names[-1:]):
            cause = f"the header has {len(header)} names for {self.width} columns; name them all"
            raise self.text.error(None, cause)
        return True

    def _is_row(self, cells: list[str]) -> bool:
        """A row with a slip or a missing value in it must not pass for a title or a header."""
        numbers = list(map(is_number, cells))
        if len(cells) == self.width:
            wanted = [cell for cell, numeric in zip(cells, self.numeric, strict=True) if numeric]
            missing = sum(cell.lower() in MISSING for cell in wanted)
            return 2 * missing >= len(wanted) or any(map(is_number, wanted))
        short = len(cells) == self.width - 1 > 1 and not self.numeric[0] and self.separator != " "
        return (
            all(numbers[:2])
            or (len(cells) > 2 and all(numbers[-2:]))
            or ((short or self.is_triangle) and numbers[-1])
        )

    def _check_comments(self, whole: str) -> None:
        """Under a header, refuse a comment that would do as a row. Else a comment may be the header."""
        if not ("#" in whole or "%" in whole or "/" in whole):
            return
        named = bool(self.names)
        for found in COMMENT_LINE.finditer(whole):
            cells = self.split(found[0].strip())
            if named and found[0].lstrip('\n\t "').startswith("#") and self._would_do(cells):
                cause = f"{cells[0][:40]!r} starts a comment that would do as a row; remove # or the line"
                raise self.text.error(line_at(whole, found.end()), cause)
            if not named:
                if line_at(whole, found.end()) > self.first_line:
                    return
                cells = self.split(found[0].lstrip("\n\t #%/"))
                self.names = cells if len(cells) == self.width and self._is_header(cells) else self.names

    def _would_do(self, cells: list[str]) -> bool:
        if not self._usual <= len(cells) <= max(self.width, self.padded) or cells[0] == "#":
            return False
        values = [is_number(cell) for cell, own in zip(cells[1:], self.numeric[1:], strict=False) if own]
        return all(values) if values else self.separator != " " and cells[0][1:2] != " "


def _last_lines(content: str) -> list[str]:
    start = len(content)
    for _ in range(4 * SAMPLE):
        start = max(content.rfind("\n", 0, start), 0)
    return [line for line in content[start:].split("\n") if line.strip()][-SAMPLE:]


def _split(line: str, separator: str) -> list[str]:
    try:
        line = line.strip() if separator == " " else line
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def _separator(lines: list[str], opening: list[str]) -> str:
    """The first mark that parts most of these lines into cells with at most one number each; else spaces."""
    for mark in "\t;|,":
        rows = [_split(line, mark) for line in lines]
        clean = [
            len(cells) > 1 and not any(is_number(c.split()[0]) and _TWO_NUMBERS.search(c) for c in cells if c)
            for cells in rows
        ]
        if 2 * sum(clean) > len(rows) and not (mark == "\t" and _tabs_only_align(rows, opening)):
            return mark
    return " "


def _tabs_only_align(rows: list[list[str]], opening: list[str]) -> bool:
    """Whether two tabs in a row are one gap. They enclose an empty cell if another line fills it."""
    filled = {tuple(map(bool, cells)) for cells in rows}
    if all(map(all, filled)) or len(set(map(sum, filled))) > 1:
        return False
    row = min(filled, key=len)
    others = [tuple(map(bool, _split(line, "\t"))) for line in opening]
    if len({own for own in others if sum(own) + 1 == len(own) == max(map(len, filled))}) > 2:
        return False  # one gap that wanders, as a matrix's empty diagonal does
    same_gaps = len(filled) == 1 and not all(row[1:])
    return not any(
        len(own) >= len(row) and (sum(own) > sum(row) or (same_gaps and all(own[1:]))) for own in others
    )
