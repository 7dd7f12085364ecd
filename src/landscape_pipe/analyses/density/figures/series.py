"""The curves that figures draw: one for each system."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from landscape_pipe.report import style


def firsts(result: xr.Dataset) -> Iterator[tuple[xr.Dataset, str, ColorType]]:
    """The first instance of each system, with its label and colour."""
    rows = np.unique(result["system_index"], return_index=True)[1][: style.MOST_CURVES]
    for first, colour in zip(rows, style.colours(len(rows)), strict=True):
        one = result.isel(instance=first, method=0)
        yield one, style.literal(one["name"].item()), colour


class Series(NamedTuple):
    """One variable of one system."""

    label: str
    colour: ColorType
    size: int
    variables: int
    value: np.ndarray
    error: np.ndarray


def averaged(
    result: xr.Dataset, name: str, method: int = 0, most: int | None = style.MOST_CURVES
) -> list[Series]:
    """For each system the disorder average, or the value of its only instance. Empty if there is none."""
    if f"average_{name}" not in result:
        return []
    rows, counts = (
        own[:most] for own in np.unique(result["system_index"], return_index=True, return_counts=True)[1:]
    )
    mean, mean_error = (result[f"average_{name}{end}"].values[:, method] for end in ("", "_err"))
    names, sizes, variables = (result[f"system_{key}"].values for key in ("name", "size", "variables"))
    found = []
    for k, colour in enumerate(style.colours(len(rows))):
        alone = counts[k] == 1 and f"{name}_err" in result
        error = result[f"{name}_err"][rows[k], method].values if alone else mean_error[k]
        found.append(Series(style.literal(names[k]), colour, sizes[k], variables[k], mean[k], error))
    return found


def against_temperature(
    axes: Axes, temperature: np.ndarray, series: list[Series], per_variable: bool
) -> None:
    """With error bands. Few points get markers."""
    for own in series:
        n, marker = own.variables if per_variable else 1, "o" * (len(temperature) < 25)
        style.band(axes, temperature, own.value / n, own.error / n, own.colour, own.label, marker)
