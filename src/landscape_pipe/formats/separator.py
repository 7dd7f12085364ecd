"""Which mark parts the cells of a table: a tab, a semicolon, a bar, a comma, or spaces."""

import csv
import re

from landscape_pipe.formats.text import is_number

MARKS = "\t;|,"  # the comma comes last, since beside the others it may be a decimal mark
_TWO_NUMBERS = re.compile(r"[\d.]\s+[-+−.\d]+(\s|$)")


def split(line: str, separator: str) -> list[str]:
    """Split a line into cells, which may be quoted.

    Args:
        line: The line.
        separator: One of `MARKS`, or a space for any number of spaces.

    Returns:
        The cells, without the spaces around them.
    """
    if separator == " ":
        line = line.strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def find_separator(last_lines: list[str], first_lines: list[str]) -> str:
    """Find a table's separator.

    Args:
        last_lines: Some lines from its end, which are surely rows.
        first_lines: Some lines from its start, which may hold a title or a header.

    Returns:
        The first mark that parts most of the last lines into cells of one number at most; else a space.
    """
    for mark in MARKS:
        rows = [split(line, mark) for line in last_lines]
        well_parted = sum(len(cells) > 1 and not any(map(_holds_several_numbers, cells)) for cells in rows)
        if 2 * well_parted > len(rows) and not (mark == "\t" and _tabs_only_align(rows, first_lines)):
            return mark
    return " "


def _holds_several_numbers(cell: str) -> bool:
    return bool(cell and is_number(cell.split()[0]) and _TWO_NUMBERS.search(cell))


def _tabs_only_align(rows: list[list[str]], first_lines: list[str]) -> bool:
    """Tell whether two tabs in a row are one gap. They enclose an empty cell if another line fills it.

    The pattern of a line says which of its cells are filled.
    """
    patterns = {_pattern(cells) for cells in rows}
    has_gaps = not all(all(pattern) for pattern in patterns)
    equally_filled = len({sum(pattern) for pattern in patterns}) <= 1
    if not (has_gaps and equally_filled):
        return False

    first_patterns = {_pattern(split(line, "\t")) for line in first_lines}
    longest = max(len(pattern) for pattern in patterns)
    with_one_gap = [pattern for pattern in first_patterns if sum(pattern) + 1 == len(pattern) == longest]
    if len(with_one_gap) > 2:
        return False  # one gap that wanders, as a matrix's empty diagonal does

    shortest = min(patterns, key=len)
    same_gaps = len(patterns) == 1 and not all(shortest[1:])
    for pattern in first_patterns:
        fills_a_gap = sum(pattern) > sum(shortest) or (same_gaps and all(pattern[1:]))
        if len(pattern) >= len(shortest) and fills_a_gap:
            return False
    return True


def _pattern(cells: list[str]) -> tuple[bool, ...]:
    return tuple(bool(cell) for cell in cells)
