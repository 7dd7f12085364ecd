"""The curves that figures draw: one for each system."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from landscape_pipe.report import style

FEW_TEMPERATURES = 25  # a curve with fewer gets markers, and is shown in full


class Example(NamedTuple):
    """The result of the first method on the first instance of a system, which stands for it in a figure."""

    result: xr.Dataset
    label: str
    colour: ColorType


def first_instances(result: xr.Dataset) -> list[Example]:
    """Choose an instance to show for each system.

    Args:
        result: The contents of `density.zarr`.

    Returns:
        The examples, for as many systems as a figure can hold.
    """
    _, firsts = np.unique(result["system_index"], return_index=True)
    firsts = firsts[: style.MOST_CURVES]
    examples = []
    for first, colour in zip(firsts, style.colours(len(firsts)), strict=True):
        one = result.isel(instance=first, method=0)
        examples.append(Example(one, style.literal(one["name"].item()), colour))
    return examples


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
    """Get a variable's disorder average for each system. A system of one instance gets that one's error.

    Args:
        result: The contents of `density.zarr`.
        name: The variable, without `average_`.
        method: The position of the method.
        most: The largest number of systems to take, or None for all.

    Returns:
        A series for each system; none if the result lacks the variable.
    """
    if f"average_{name}" not in result:
        return []
    _, firsts, counts = np.unique(result["system_index"], return_index=True, return_counts=True)
    found = []
    for system, colour in enumerate(style.colours(len(firsts[:most]))):
        if counts[system] == 1 and f"{name}_err" in result:
            error = result[f"{name}_err"].values[firsts[system], method]
        else:
            error = result[f"average_{name}_err"].values[system, method]
        series = Series(
            label=style.literal(result["system_name"].values[system]),
            colour=colour,
            size=result["system_size"].values[system],
            variables=result["system_variables"].values[system],
            value=result[f"average_{name}"].values[system, method],
            error=error,
        )
        found.append(series)
    return found


def against_temperature(
    axes: Axes, temperature: np.ndarray, curves: list[Series], per_variable: bool
) -> None:
    """Draw curves with their error bands.

    Args:
        axes: Where to draw.
        temperature: The abscissa of all curves.
        curves: From `averaged`.
        per_variable: Whether to divide each by its system's number of variables.
    """
    marker = "o" if len(temperature) < FEW_TEMPERATURES else ""
    for curve in curves:
        divisor = curve.variables if per_variable else 1
        style.band(
            axes, temperature, curve.value / divisor, curve.error / divisor, curve.colour, curve.label, marker
        )
