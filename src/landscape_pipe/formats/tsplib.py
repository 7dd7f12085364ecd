"""Symmetric TSPLIB instances (Reinelt 1991): lines `KEYWORD: value`, then sections of numbers."""

import re
from array import array
from typing import NamedTuple

import numpy as np
import scipy

from landscape_pipe.core.limits import MOST_EDGES, MOST_TOWNS
from landscape_pipe.formats.text import Text, is_number
from landscape_pipe.formats.tokens import spaced

METRICS = (
    "EUC_2D",
    "EUC_3D",
    "CEIL_2D",
    "MAN_2D",
    "MAN_3D",
    "MAX_2D",
    "MAX_3D",
    "ATT",
    "GEO",
    "XRAY1",
    "XRAY2",
)
SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION")
SIGNATURE = r"^[^\w\n#%]*(DIMENSION\W+\d+\W*$|(EDGE_WEIGHT_TYPE|NODE_COORD_SECTION)\b)"
KEYWORDS = (
    "NAME|TYPE|COMMENT|DIMENSION|CAPACITY|EDGE_WEIGHT_TYPE|EDGE_WEIGHT_FORMAT|EDGE_DATA_FORMAT|NODE_COORD_TYPE|"
    r"DISPLAY_DATA_TYPE|EOF|\w+_SECTION"
)
_KEYWORD_LINE = re.compile(rf'[\s"]*(?P<keyword>{KEYWORDS})\b[\s:=,;"]*(?P<rest>.*)', re.IGNORECASE)
# The triangle that a layout fills row by row. Of a symmetric matrix, one by columns is the other by rows.
TRIANGLES = {"UPPER_ROW": "upper", "LOWER_COL": "upper", "LOWER_ROW": "lower", "UPPER_COL": "lower"}
FEWEST_TOWNS = 4
MOST_WEIGHTS = 3 * MOST_EDGES  # room for a full matrix, with both triangles and the diagonal


class _Setting(NamedTuple):
    """The value of a keyword, and its line."""

    line: int
    value: str


class _File:
    """The keywords of a file, and the numbers in its sections."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.settings: dict[str, _Setting] = {}
        self.towns: list[tuple[int, list[str]]] = []
        """The line and the fields of each."""
        self.weights = array("d")
        self.weight_lines = array("q")
        section = ""
        for line, content in enumerate(spaced(text).split("\n")):
            match = _KEYWORD_LINE.match(content)
            if match:
                keyword = match["keyword"].upper()
                self._note_keyword(line, keyword, match["rest"])
                section = keyword if keyword in SECTIONS else ""
                content = match["rest"] if section else ""
            fields = content.split()
            if fields and section != "DISPLAY_DATA_SECTION":
                self._note_data(line, section, fields)

    def _note_keyword(self, line: int, keyword: str, rest: str) -> None:
        """Check a keyword and its value, which is the first word of the `rest` of its line, and keep them."""
        error = self.text.error
        value = re.split(r'[\s,;"(#]', rest.upper())[0]
        if keyword == "TYPE" and value not in ("TSP", "STSP"):
            kind = "an asymmetric TSP" if value == "ATSP" else f"TYPE {value}"
            raise error(line, f"{kind} is not supported, only the symmetric TSP")
        if keyword == "FIXED_EDGES_SECTION":
            raise error(line, "fixed edges are not supported: the moves would break them")
        if keyword.endswith("_SECTION") and keyword not in SECTIONS:
            raise error(line, f"{keyword} is not supported")
        if keyword == "DIMENSION" and self.text.whole(line, value, MOST_TOWNS, "towns") < FEWEST_TOWNS:
            raise error(line, f"a tour needs at least {FEWEST_TOWNS} towns")
        if keyword == "EDGE_WEIGHT_SECTION" and self.size * (self.size - 1) / 2 > MOST_EDGES:
            raise error(line, f"more than the limit of {MOST_EDGES:,} distances")
        if keyword == "COMMENT":
            self.text.comments.append(rest)
        elif keyword != "NAME":
            first = self.settings.setdefault(keyword, _Setting(line, value))
            if first.value != value:
                raise error(line, f"{keyword} contradicts line {first.line}")

    def _note_data(self, line: int, section: str, fields: list[str]) -> None:
        """Keep the fields of a line that has no keyword. Outside the sections, words count as a title."""
        if section == "NODE_COORD_SECTION":
            self.towns.append((line, fields))
        elif section == "EDGE_WEIGHT_SECTION":
            self.weights.extend(self.text.number(line, field) for field in fields)
            self.weight_lines.extend([line] * len(fields))
        elif is_number(fields[0]) and self.settings:
            raise self.text.error(line, "numbers outside any section, or after EOF")
        else:
            self.text.title.append(" ".join(fields))
        if len(self.towns) > MOST_TOWNS or len(self.weights) > MOST_WEIGHTS:
            cause = f"more than the limit of {MOST_TOWNS:,} towns or {MOST_EDGES:,} distances"
            raise self.text.error(line, cause)

    def setting(self, keyword: str) -> _Setting:
        """Look up a keyword that the file must have."""
        if keyword not in self.settings:
            raise self.text.error(None, f"{keyword} is missing")
        return self.settings[keyword]

    @property
    def size(self) -> int:
        """The number of towns."""
        return self.text.whole(*self.setting("DIMENSION"))


def read(text: Text) -> tuple[dict[str, np.ndarray], str | None, list[str]]:
    """Read a TSPLIB file.

    Args:
        text: The file.

    Returns:
        The arrays `points` and `labels`, and the name of the metric; or the array `distances`, and None.
        Then notes on the sections that were ignored.
    """
    file = _File(text)
    line, metric = file.setting("EDGE_WEIGHT_TYPE")
    ignored = ["the coordinates for display"] if "DISPLAY_DATA_SECTION" in file.settings else []
    if metric == "EXPLICIT":
        if file.towns:
            ignored.append("the coordinates, since distances are listed")
        return {"distances": _distances(file)}, None, ignored
    if metric not in METRICS:
        raise text.error(line, f"EDGE_WEIGHT_TYPE {metric} is not one of EXPLICIT, {', '.join(METRICS)}")
    if file.weights:
        raise text.error(file.weight_lines[0], f"distances are listed, but EDGE_WEIGHT_TYPE is {metric}")
    dimensions = 3 if metric.endswith("3D") or metric.startswith("XRAY") else 2
    return _points(file, dimensions), metric, ignored


def _points(file: _File, dimensions: int) -> dict[str, np.ndarray]:
    """Put the towns in the order of their numbers, with z = 0 in the plane."""
    text, size = file.text, file.size
    if len(file.towns) != size:
        cause = f"DIMENSION is {size}, but {len(file.towns)} towns follow"
        raise text.error(file.setting("DIMENSION").line, cause)
    has_town_zero = any(is_number(fields[0]) and float(fields[0]) == 0 for _, fields in file.towns)
    base = 0 if has_town_zero else 1
    points = np.zeros((size, 3))
    is_listed = np.zeros(size, bool)
    for line, (number, *coordinates) in file.towns:
        if len(coordinates) != dimensions:
            expected = f"a town's number and {dimensions} coordinates"
            raise text.error(line, f"expected {expected}, found {1 + len(coordinates)} fields")
        town = text.whole(line, number) - base
        if town >= size:
            raise text.error(line, f"town {number} is out of the range {base} to {size + base - 1}")
        if is_listed[town]:
            raise text.error(line, f"town {number} is listed twice")
        is_listed[town] = True
        points[town, :dimensions] = [text.number(line, field) for field in coordinates]
    return {"points": points, "labels": base + np.arange(size)}


def _distances(file: _File) -> np.ndarray:
    """Arrange the listed distances as the upper triangle of their matrix, row by row."""
    text, size = file.text, file.size
    line, layout = file.setting("EDGE_WEIGHT_FORMAT")
    triangle = TRIANGLES.get(layout.replace("_DIAG", ""))
    has_diagonal = "_DIAG" in layout
    if layout == "FULL_MATRIX":
        listed = np.ones((size, size), bool)
    elif triangle:
        lower = np.tri(size, k=0 if has_diagonal else -1, dtype=bool)
        listed = lower.T if triangle == "upper" else lower
    else:
        raise text.error(line, f"unknown EDGE_WEIGHT_FORMAT {layout}")
    if len(file.weights) != listed.sum():
        found = len(file.weights)
        raise text.error(line, f"{layout} of DIMENSION {size} has {listed.sum()} entries, but {found} follow")

    matrix = np.zeros((size, size))
    matrix[listed] = file.weights
    if has_diagonal and len(np.unique(matrix.diagonal())) > 1:
        raise text.error(line, f"the diagonal is not constant; is the matrix really {layout}?")
    if triangle:
        return scipy.spatial.distance.squareform(matrix + matrix.T, checks=False)
    uneven = np.tril(matrix != matrix.T)
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        raise text.error(
            file.weight_lines[i * size + j],
            f"the matrix is asymmetric: {matrix[i, j]:g} from town {i + 1} to {j + 1}, {matrix[j, i]:g} back",
        )
    return scipy.spatial.distance.squareform(matrix, checks=False)
