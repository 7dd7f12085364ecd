"""Which instances share a curve or a sentence in the report, and what a legend calls them.

Usually a group is one system. But many files that are each a system by itself would give as many curves in
like colours, so they are pooled: by their numbers of variables, or all together if those differ too much.
"""

import re
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.typing import ColorType

from landscape_pipe.report import style

ENSEMBLE = 5  # the fewest instances for which a median and a spread are shown
MOST_SUBJECTS = 4  # groups that the findings describe one by one


class Group(NamedTuple):
    """Instances that the report shows together."""

    name: str
    """For sentences and tables."""
    label: str
    """For legends, such as "L = 8"."""
    colour: ColorType
    rows: np.ndarray
    """The positions of its instances in the result."""
    is_pooled: bool
    """Whether it joins several systems, over which the result has no average."""

    @property
    def is_ensemble(self) -> bool:
        """Whether it is summed up by a median and a spread."""
        return len(self.rows) >= ENSEMBLE


def largest(result: xr.Dataset) -> xr.Dataset:
    """Pick what a figure shows if it has room for one only.

    Args:
        result: That of any analysis.

    Returns:
        The instance with the most variables, or the system if the result has no instances.
    """
    variables = result["variables"]
    (dimension,) = variables.dims
    return result.isel({dimension: int(np.argmax(variables.values))})


def of(result: xr.Dataset) -> list[Group]:
    """Group the instances of a result, or its systems if it has no instances.

    Args:
        result: That of any analysis.

    Returns:
        As many groups as a figure can tell apart. Of more, they are spread from the first to the last.
    """
    names, rows = _systems(result)
    labels = _size_labels(result, names, rows)
    if not labels and _needs_pooling(result, rows):
        names, labels, rows = _pooled(result)
        is_pooled = [len(members) > 1 for members in rows]
    else:
        is_pooled = [False] * len(rows)
    labels = labels or [style.literal(name) for name in names]
    shown = np.linspace(0, len(rows) - 1, min(len(rows), style.MOST_CURVES)).round().astype(int)
    return [
        Group(names[k], labels[k], colour, rows[k], is_pooled[k])
        for k, colour in zip(shown, style.colours(len(shown)), strict=True)
    ]


def subjects(result: xr.Dataset) -> list[Group]:
    """Choose the groups that the findings describe.

    Args:
        result: That of any analysis.

    Returns:
        The largest, if the systems are sizes of one model. Else the largest few, in the order of the study.
    """
    groups = of(result)
    count = 1 if _size_labels(result, *_systems(result)) else MOST_SUBJECTS
    variables = np.array([result["variables"].values[group.rows].mean() for group in groups])
    return [groups[k] for k in np.sort(np.argsort(-variables, kind="stable")[:count])]


def size_symbol(result: xr.Dataset) -> str:
    """Name the configured size.

    Args:
        result: That of any analysis.

    Returns:
        "L" if it is a side, and "N" if it is the number of variables.
    """
    return "N" if (result["size"].values == result["variables"].values).all() else "L"


def _systems(result: xr.Dataset) -> tuple[list[str], list[np.ndarray]]:
    """The name of each system, and its rows."""
    names = result["name"].values
    index = result["system_index"].values if "system_index" in result else np.arange(len(names))
    rows = [np.flatnonzero(index == system) for system in np.unique(index)]
    if "system_name" in result:
        return list(result["system_name"].values), rows
    return [_shared_name(names[members]) for members in rows], rows


def _shared_name(names: np.ndarray) -> str:
    """Name a system from its instances. Generated ones differ only in a number at the end."""
    if len(names) == 1:
        return names[0]
    stems = {re.sub(r" #\d+$", "", name) for name in names}
    return stems.pop() if len(stems) == 1 else f"{names[0]} to {names[-1]}"


def _size_labels(result: xr.Dataset, names: list[str], rows: list[np.ndarray]) -> list[str]:
    """Labels such as "L = 8" if the names differ in nothing but the size; else none."""
    sizes = result["size"].values[[members[0] for members in rows]]
    models = set()
    for name, size in zip(names, sizes, strict=True):
        model, _, ending = name.rpartition(" ")
        if ending not in (f"{size}", f"N={size}"):
            return []
        models.add(model)
    return [f"${size_symbol(result)}$ = {size}" for size in sizes] if len(models) == 1 else []


def _needs_pooling(result: xr.Dataset, rows: list[np.ndarray]) -> bool:
    """Whether there are many systems of one instance each. A few that all differ in size stay apart."""
    if len(rows) < ENSEMBLE or any(len(members) > 1 for members in rows):
        return False
    return len(rows) > len(style.PALETTE) or len(set(result["variables"].values)) < len(rows)


def _pooled(result: xr.Dataset) -> tuple[list[str], list[str], list[np.ndarray]]:
    """The names, labels and rows of the pools."""
    variables = result["variables"].values
    sizes = np.unique(variables)
    if len(sizes) > len(style.PALETTE):
        span = f"{sizes[0]} to {sizes[-1]}"
        return [f"N = {span}"], [f"$N$ = {span}"], [np.arange(len(variables))]
    rows = [np.flatnonzero(variables == size) for size in sizes]
    names = [
        f"N = {size}" if len(members) > 1 else result["name"].values[members[0]]
        for size, members in zip(sizes, rows, strict=True)
    ]
    return names, [f"$N$ = {size}" for size in sizes], rows
