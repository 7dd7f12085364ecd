"""Symmetric TSPLIB instances (Reinelt 1991)."""

import re
from array import array

import numpy as np
from scipy.spatial.distance import squareform

from landscape_pipe.core.limits import MOST_EDGES, MOST_TOWNS
from landscape_pipe.formats.text import Text, is_number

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
SIGNATURE = r"^[^\w\n#%]*(DIMENSION|EDGE_WEIGHT_TYPE|NODE_COORD_SECTION)\b"
KEYWORDS = (
    "NAME|TYPE|COMMENT|DIMENSION|CAPACITY|EDGE_WEIGHT_TYPE|EDGE_WEIGHT_FORMAT|EDGE_DATA_FORMAT|NODE_COORD_TYPE|"
    r"DISPLAY_DATA_TYPE|EOF|\w+_SECTION"
)
_KEYWORD = re.compile(rf'[\s"]*({KEYWORDS})\b[\s:=,;"]*(.*)', re.IGNORECASE)
# Of a symmetric matrix, one triangle by columns is the other by rows.
TRIANGLES = {"UPPER_ROW": "U", "LOWER_COL": "U", "LOWER_ROW": "L", "UPPER_COL": "L"}


class _File:
    """The keywords of a file, and the numbers in its sections."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.keys: dict[str, tuple[int, str]] = {}
        self.towns: list[tuple[int, list[str]]] = []
        self.weights, self.weight_lines = array("d"), array("q")
        section = ""
        for line, content in enumerate(text.spaced().split("\n")):
            if match := _KEYWORD.match(content):
                section = self._keyword(line, match[1].upper(), match[2])
                content = match[2] if section else ""
            fields = content.split()
            if not fields or section == "DISPLAY_DATA_SECTION":
                continue
            if section == "NODE_COORD_SECTION":
                self.towns.append((line, fields))
            elif section == "EDGE_WEIGHT_SECTION":
                self.weights.extend(text.number(line, field) for field in fields)
                self.weight_lines.extend([line] * len(fields))
            elif is_number(fields[0]) and self.keys:
                raise text.error(line, "numbers outside any section, or after EOF")
            if len(self.towns) > MOST_TOWNS or len(self.weights) > 3 * MOST_EDGES:
                raise text.error(
                    line, f"more than the limit of {MOST_TOWNS:,} towns or {MOST_EDGES:,} distances"
                )

    def _keyword(self, line: int, key: str, rest: str) -> str:
        """Note a keyword, and return the section that it opens, if any."""
        value, error = re.split(r'[\s,;"(#]', rest.upper())[0], self.text.error
        if key == "TYPE" and value not in ("TSP", "STSP"):
            kind = "an asymmetric TSP" if value == "ATSP" else f"TYPE {value}"
            raise error(line, f"{kind} is not supported, only the symmetric TSP")
        if key == "FIXED_EDGES_SECTION":
            raise error(line, "fixed edges are not supported: the moves would break them")
        if key.endswith("_SECTION") and key not in (
            "NODE_COORD_SECTION",
            "EDGE_WEIGHT_SECTION",
            "DISPLAY_DATA_SECTION",
        ):
            raise error(line, f"{key} is not supported")
        if key == "DIMENSION" and self.text.whole(line, value, MOST_TOWNS, "towns") < 4:
            raise error(line, "a tour needs at least 4 towns")
        if key == "EDGE_WEIGHT_SECTION" and (n := self.size()) * (n - 1) / 2 > MOST_EDGES:
            raise error(line, f"more than the limit of {MOST_EDGES:,} distances")
        if key not in ("NAME", "COMMENT") and self.keys.setdefault(key, (line, value))[1] != value:
            raise error(line, f"{key} contradicts line {self.keys[key][0]}")
        return key if key.endswith("_SECTION") else ""

    def get(self, key: str) -> tuple[int, str]:
        if key not in self.keys:
            raise self.text.error(None, f"{key} is missing")
        return self.keys[key]

    def size(self) -> int:
        return self.text.whole(*self.get("DIMENSION"))


def read(text: Text) -> tuple[dict[str, np.ndarray], str | None]:
    """The arrays of a tour, and the metric if they are points."""
    file = _File(text)
    line, metric = file.get("EDGE_WEIGHT_TYPE")
    if metric == "EXPLICIT":
        return {"distances": _distances(file)}, None
    if metric not in METRICS:
        raise text.error(line, f"EDGE_WEIGHT_TYPE {metric} is not one of EXPLICIT, {', '.join(METRICS)}")
    if file.weights:
        raise text.error(file.weight_lines[0], f"distances are listed, but EDGE_WEIGHT_TYPE is {metric}")
    return _points(file, 3 if metric.endswith("3D") or metric.startswith("XRAY") else 2), metric


def _points(file: _File, dimensions: int) -> dict[str, np.ndarray]:
    text, size = file.text, file.size()
    if len(file.towns) != size:
        raise text.error(file.get("DIMENSION")[0], f"DIMENSION is {size}, but {len(file.towns)} towns follow")
    base = 0 if any(is_number(fields[0]) and float(fields[0]) == 0 for _, fields in file.towns) else 1
    points = np.full((size, 3), np.nan)
    for line, fields in file.towns:
        if len(fields) != 1 + dimensions:
            raise text.error(
                line, f"expected a town's number and {dimensions} coordinates, found {len(fields)} fields"
            )
        town = text.whole(line, fields[0]) - base
        if town >= size or not np.isnan(points[town, 0]):
            fault = "listed twice" if town < size else f"out of the range {base} to {size + base - 1}"
            raise text.error(line, f"town {fields[0]} is {fault}")
        points[town] = [text.number(line, field) for field in fields[1:]] + [0] * (3 - dimensions)
    return {"points": points, "labels": base + np.arange(size)}


def _distances(file: _File) -> np.ndarray:
    text, size, (line, layout) = file.text, file.size(), file.get("EDGE_WEIGHT_FORMAT")
    triangle, diagonal = TRIANGLES.get(layout.replace("_DIAG", "")), "_DIAG" in layout
    if layout == "FULL_MATRIX":
        listed = np.ones((size, size), bool)
    elif triangle:
        listed = np.tri(size, k=diagonal - 1, dtype=bool)
        listed = listed.T if triangle == "U" else listed
    else:
        raise text.error(line, f"unknown EDGE_WEIGHT_FORMAT {layout}")
    if len(file.weights) != listed.sum():
        found = len(file.weights)
        raise text.error(line, f"{layout} of DIMENSION {size} has {listed.sum()} entries, but {found} follow")
    matrix = np.zeros((size, size))
    matrix[listed] = file.weights
    if diagonal and len(np.unique(matrix.diagonal())) > 1:
        raise text.error(line, f"the diagonal is not constant; is the matrix really {layout}?")
    if triangle:
        matrix = matrix + matrix.T
    elif (uneven := np.tril(matrix != matrix.T)).any():
        i, j = np.argwhere(uneven)[0]
        raise text.error(
            file.weight_lines[i * size + j],
            f"the matrix is asymmetric: {matrix[i, j]:g} from town {i + 1} to {j + 1}, {matrix[j, i]:g} back",
        )
    return squareform(matrix, checks=False)
