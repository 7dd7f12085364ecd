"""A table of towns: x, y and perhaps z, after an optional number or name."""

from itertools import islice

import numpy as np

from landscape_pipe.formats.text import Row, Text, is_number
from landscape_pipe.limits import MOST_TOWNS

HEIGHTS = {"z", "height", "altitude", "elevation"}
GEOGRAPHIC = {"lat", "latitude", "lon", "lng", "long", "longitude"}


def read(text: Text) -> np.ndarray:
    """Three coordinates for each town; z is 0 if the file has none."""
    heading, remaining = text.table()
    names, rows = [name.lower() for name in heading], list(islice(remaining, MOST_TOWNS + 2))
    if len(rows[0][1]) == 1:
        line, (count,) = rows.pop(0)
        if text.whole(line, count, MOST_TOWNS, "towns") != len(rows):
            raise text.error(line, f"the header announces {count} towns, but {len(rows)} follow")
    if not 4 <= len(rows) <= MOST_TOWNS:
        raise text.error(None, f"there must be from 4 towns to the limit of {MOST_TOWNS:,}")
    if GEOGRAPHIC & set(names) and not {"x", "y"} <= set(names):
        raise text.error(rows[0][0], "degrees are no plane coordinates; project them, or use TSPLIB's GEO")

    if rows[-1][1][0].lower() in ("total", "sum", "mean", "average"):
        raise text.error(rows[-1][0], "this row sums up the table and is no town; remove it")

    rows = [(line, _join_name(fields)) for line, fields in rows]
    width = len(rows[0][1])
    for line, fields in rows:
        if len(fields) != width:
            raise text.error(line, f"expected {width} fields as on line {rows[0][0]}, found {len(fields)}")
    if {"x", "y"} <= set(names) and len(names) == width:
        columns = [names.index(axis) for axis in "xyz" if axis in names]
    else:
        columns = list(range(_is_labelled(text, rows), width))
    if len(columns) == 3 and len(names) == width and names[columns[2]] not in HEIGHTS:
        raise text.error(
            rows[0][0],
            f"the column {heading[columns[2]]!r} may be no coordinate; name the columns x, y and z",
        )
    if len(columns) not in (2, 3):
        raise text.error(
            rows[0][0], f"expected 2 or 3 coordinates, found {len(columns)}; name the columns x and y"
        )
    points = np.array([[text.number(line, fields[k]) for k in columns] for line, fields in rows])
    return np.pad(points, [(0, 0), (0, 3 - len(columns))])


def _join_name(fields: list[str]) -> list[str]:
    """A name may have spaces in it."""
    words = next((k for k, field in enumerate(fields) if is_number(field)), 0)
    return [" ".join(fields[:words]), *fields[words:]] if words > 1 and len(fields) - words > 1 else fields


def _is_labelled(text: Text, rows: list[Row]) -> bool:
    """Whether the first column tells the towns apart, rather than placing them."""
    if len(rows[0][1]) == 2:
        return False
    if not any(is_number(fields[0]) for _, fields in rows):
        return True
    first = np.array([text.number(line, fields[0]) for line, fields in rows])
    if first.min() in (0, 1) and (np.sort(first) == first.min() + np.arange(len(first))).all():
        return True
    if (first == np.rint(first)).all():
        raise text.error(
            rows[0][0], "the first column may be a town's number or its x; add a header such as `id x y`"
        )
    return False
