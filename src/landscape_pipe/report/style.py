"""How figures look and how numbers are written."""

import math
from collections.abc import Sequence
from typing import SupportsFloat

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

COLUMN = (3.6, 3.6)  # inches; one column of a journal
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito
MOST_CURVES = 12  # in one figure
PLAIN_TICKS = (1e-4, 2e4)  # the range within which a logarithmic axis has no powers of ten
LEGEND_WIDTH = 60  # characters
LEGEND_HANDLE = 6  # characters that the sample of a line takes
MOST_LEGEND_COLUMNS = 4
PLAIN_PLACES = range(-3, 7)  # decimal places to which a value and its error are written without an exponent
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
    """Choose colours that tell curves apart, also for colour-blind readers.

    Args:
        count: The number of curves.

    Returns:
        A colour for each.
    """
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.9, count)))  # its end is too pale


def literal(text: object) -> str:
    """Escape a name from the user for a label.

    Args:
        text: The name.

    Returns:
        Text that Matplotlib will neither read as a formula nor leave out of a legend.
    """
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
    """Draw a curve with its error band.

    Args:
        axes: Where to draw.
        x: The abscissas.
        y: The values, with NaN for a gap.
        error: Half the width of the band at each.
        colour: Of both.
        label: For the legend.
        marker: Matplotlib's marker for each point, if any.
    """
    axes.fill_between(x, y - error, y + error, color=colour, alpha=0.3, linewidth=0)
    axes.plot(x, y, color=colour, label=label, marker=marker)


def log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers, and more densely the less it spans.

    Args:
        axis: An axis whose limits are final.
    """
    low, high = axis.get_view_interval()
    lowest_plain, highest_plain = PLAIN_TICKS
    span = high / low
    if high > highest_plain or low < lowest_plain:
        if span > 10:  # labels between the powers of ten would collide
            axis.set_minor_formatter(ticker.NullFormatter())
        return
    plain = "%g"
    axis.set_minor_formatter(ticker.FormatStrFormatter(plain) if span <= 3 else ticker.NullFormatter())
    if 3 < span < 1000:
        are_crowded = isinstance(axis, XAxis) and span > 100 and high > 2000  # many labels, and long ones
        axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if are_crowded else (1, 2, 5)))
    axis.set_major_formatter(ticker.FormatStrFormatter(plain))


def legend(axes: Axes) -> None:
    """Put the legend above the figure, where it covers no data.

    Args:
        axes: Those whose labelled curves it lists.
    """
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        entry_width = max(map(len, labels)) + LEGEND_HANDLE
        columns = max(1, min(MOST_LEGEND_COLUMNS, LEGEND_WIDTH // entry_width))
        columns = math.ceil(len(labels) / math.ceil(len(labels) / columns))  # rows that are equally full
        # Matplotlib fills column after column, but a reader goes row by row.
        order = sorted(range(len(labels)), key=lambda entry: entry % columns)
        handles, labels = [handles[k] for k in order], [labels[k] for k in order]
        axes.figure.legend(handles, labels, loc="outside upper right", ncols=columns)


def note(axes: Axes, text: str, corner: str) -> None:
    """Write a result into a corner of the axes.

    Args:
        axes: Where to write.
        text: The result.
        corner: Such as "upper left".
    """
    height, side = corner.split()
    x = 0.05 if side == "left" else 0.95
    y, alignment = (0.93, "top") if height == "upper" else (0.07, "bottom")
    axes.text(x, y, text, ha=side, va=alignment, transform=axes.transAxes, fontsize="small")


def say_if_empty(axes: Axes, values: ArrayLike) -> bool:
    """Write on the axes that all values are withheld, if they are.

    Args:
        axes: Where the values would be drawn.
        values: The values.

    Returns:
        Whether there is nothing to draw.
    """
    if np.isfinite(values).any():
        return False
    axes.text(0.5, 0.5, "all values withheld", ha="center", va="center", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
    return True


def number(value: SupportsFloat, digits: int = 4) -> str:
    """Write a number for the report.

    Args:
        value: The number.
        digits: How many significant digits to give at most.

    Returns:
        The number with a true minus sign; a dash for NaN.
    """
    value = float(value)
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞"
    return f"{value:.{digits}g}".replace("-", "−")


def measured(value: SupportsFloat, error: SupportsFloat) -> str:
    """Write a value to as many places as two digits of its error warrant.

    Args:
        value: The value.
        error: Its standard error.

    Returns:
        Such as "1.234 ± 0.056"; the value alone if it has no error.
    """
    value, error = float(value), float(error)
    if not (math.isfinite(value) and error > 0):
        return number(value)
    places = 1 - math.floor(math.log10(error))
    if places in PLAIN_PLACES:
        both = [f"{round(part, places):.{max(places, 0)}f}" for part in (value, error)]
        return " ± ".join(both).replace("-", "−")
    digits_before_point = math.floor(math.log10(abs(value) or error)) + 1
    digits = min(max(digits_before_point + places, 2), 12)
    return f"{number(value, digits)} ± {number(error, 2)}"
