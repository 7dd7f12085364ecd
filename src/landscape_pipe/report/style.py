"""How figures look and how numbers are written."""

import math
from collections.abc import Sequence
from typing import SupportsFloat

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

COLUMN = (3.6, 3.6)  # inches; one column of a journal
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito
MOST_CURVES = 12
RC: dict = {
    "figure.figsize": COLUMN,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "font.size": 9,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.4,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "pdf.fonttype": 42,
}


def colours(count: int) -> Sequence[ColorType]:
    """That tell so many curves apart."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.9, count)))


def literal(text: object) -> str:
    """A name that Matplotlib will neither read as a formula nor leave out of a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def band(
    axes: Axes,
    x: np.ndarray,
    y: np.ndarray,
    error: np.ndarray,
    colour: ColorType,
    label: str = "",
    marker: str = "",
) -> None:
    """A curve with its error band."""
    axes.fill_between(x, y - error, y + error, color=colour, alpha=0.3, linewidth=0)
    axes.plot(x, y, color=colour, label=label, marker=marker)


def log_ticks(axis: Axis) -> None:
    """Plain numbers at 1, 2 and 5 on a logarithmic axis of a few decades."""
    low, high = axis.get_view_interval()
    if high > 2e4 or low < 1e-4:
        return
    if 3 < high / low < 1000:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_minor_formatter(ticker.NullFormatter())
    else:
        axis.set_minor_formatter(
            ticker.FormatStrFormatter("%g") if high / low <= 3 else ticker.NullFormatter()
        )
    axis.set_major_formatter(ticker.FormatStrFormatter("%g"))


def legend(axes: Axes) -> None:
    """Above the figure, where it covers no data."""
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        columns = max(1, min(4, 60 // (max(map(len, labels)) + 6)))
        axes.figure.legend(handles, labels, loc="outside upper right", ncols=columns)


def say_if_empty(axes: Axes, values: ArrayLike) -> bool:
    """Write on the axes that nothing is known, if that is so."""
    if np.isfinite(values).any():
        return False
    axes.text(0.5, 0.5, "all values withheld", ha="center", va="center", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
    return True


def number(value: SupportsFloat, digits: int = 4) -> str:
    """With a true minus sign, and a dash for NaN."""
    value = float(value)
    return "–" if math.isnan(value) else "∞" if math.isinf(value) else f"{value:.{digits}g}".replace("-", "−")


def measured(value: SupportsFloat, error: SupportsFloat) -> str:
    """The value to as many places as two digits of its error warrant."""
    value, error = float(value), float(error)
    if not (math.isfinite(value) and error > 0):
        return number(value)
    places = 1 - math.floor(math.log10(error))
    if not -4 < places < 7:
        digits = min(max(places + math.floor(math.log10(abs(value) or error)) + 1, 2), 12)
        return f"{number(value, digits)} ± {number(error, 2)}"
    return " ± ".join(f"{round(x, places):.{max(places, 0)}f}" for x in (value, error)).replace("-", "−")
