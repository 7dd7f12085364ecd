"""How the report sums up many instances: medians with bands, distributions, and outliers by name.

An outlier lies more than one and a half times the distance between the quartiles beyond them (Tukey 1977).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from landscape_pipe.report import groups, style
from landscape_pipe.report.chapter import Table
from landscape_pipe.report.groups import Group
from landscape_pipe.report.style import number
from landscape_pipe.statistics.errors import error_of_mean

QUANTILES = (0.1, 0.5, 0.9)  # the lower edge of a band, its line and its upper edge
LEAST_KNOWN = 0.9  # the share of instances that a median needs; it is then a quantile of 45 to 55% of all
FENCE = 1.5  # Tukey's, in distances between the quartiles
MOST_OUTLIERS = 3  # that are named, for one quantity of one group
LONGEST_NAME = 24  # characters, of an outlier in a figure
GRID_POINTS = 200  # on which curves with different abscissas are compared
GOLDEN = 0.618034  # its multiples scatter the points of a strip evenly, and always alike


class Quantity(NamedTuple):
    """One number for each instance, or for each system if the result has no instances."""

    words: str
    """What a sentence calls it."""
    label: str
    """What an axis calls it."""
    values: np.ndarray
    """NaN where it is withheld, and infinite where it is too large to be measured."""
    is_logarithmic: bool = False
    """Whether it varies by factors, as times do."""


def quantiles(values: np.ndarray) -> np.ndarray:
    """Find the median, and the band that holds the central 80% of the instances.

    Args:
        values: With the instances along the first axis. Some may be infinite.

    Returns:
        The lower edge, the median and the upper edge. They are NaN where over a tenth of the instances are.
    """
    is_known = ~np.isnan(values)
    count = is_known.sum(axis=0)
    ranked = np.sort(values, axis=0)  # NaN comes last
    places = np.multiply.outer(QUANTILES, np.maximum(count - 1, 0))
    below, above = (np.take_along_axis(ranked, end(places).astype(int), 0) for end in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        found = np.where(above == np.inf, np.inf, below + places % 1 * (above - below))
    return np.where(count >= LEAST_KNOWN * len(values), found, np.nan)


def outliers(quantity: Quantity, group: Group) -> np.ndarray:
    """Find the instances that stand out from a group.

    Args:
        quantity: By which to judge them.
        group: Of an ensemble.

    Returns:
        Their rows in the result, the furthest first.
    """
    rows = group.rows[~np.isnan(quantity.values[group.rows])]
    values = quantity.values[rows]
    if len(rows) < groups.ENSEMBLE:
        return rows[:0]
    if quantity.is_logarithmic:
        values = np.log(np.maximum(values, np.finfo(float).tiny))
    lower, upper = np.quantile(values, 0.25, method="lower"), np.quantile(values, 0.75, method="higher")
    if upper == np.inf:
        return rows[:0]
    beyond = np.maximum(lower - values, values - upper)
    order = np.argsort(-beyond, kind="stable")
    is_rounding = np.isclose(values, np.clip(values, lower, upper), rtol=1e-9, atol=0)
    return rows[order][((beyond > FENCE * (upper - lower)) & ~is_rounding)[order]]


def median_band(axes: Axes, x: np.ndarray, values: np.ndarray, group: Group, marker: str = "") -> None:
    """Draw the median of a group's curves, in a pale band that holds the central 80% of them.

    Args:
        axes: Where to draw.
        x: The abscissas.
        values: Over (instance of the group, abscissa).
        group: Gives the colour and the label.
        marker: Matplotlib's marker for each point, if any.
    """
    low, median, high = quantiles(values)
    axes.fill_between(x, low, high, color=group.colour, alpha=0.15, linewidth=0)
    label = f"{group.label}, median of {len(values):,}" if group.is_pooled else group.label
    axes.plot(x, median, color=group.colour, label=label, marker=marker)


def curve(
    axes: Axes, x: np.ndarray, values: np.ndarray, errors: np.ndarray, group: Group, marker: str = ""
) -> None:
    """Draw a group as one curve: an instance or a disorder average with its error, or else the median.

    Behind the average of an ensemble lie its band and, dashed, its median.

    Args:
        axes: Where to draw.
        x: The abscissas.
        values: Over (instance of the result, abscissa).
        errors: Their standard errors.
        group: The instances to draw.
        marker: Matplotlib's marker for each point, if any.
    """
    values = values[group.rows]
    if group.is_pooled:
        median_band(axes, x, values, group, marker)
        return
    if group.is_ensemble:
        low, median, high = quantiles(values)
        axes.fill_between(x, low, high, color=group.colour, alpha=0.12, linewidth=0)
        axes.plot(x, median, "--", color=group.colour, linewidth=0.6)
    error = error_of_mean(values) if len(values) > 1 else errors[group.rows[0]]
    style.band(axes, x, values.mean(axis=0), error, group.colour, group.label, marker)


def on_one_grid(x: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate curves that each have abscissas of their own, such as energy levels.

    Args:
        x: Over (instance, point), rising along each row, and padded with NaN.
        values: In the same shape.

    Returns:
        The grid, and the values over (instance, grid). They are NaN beyond the ends of a curve, and
        between the neighbours of a withheld value.
    """
    is_known = np.isfinite(x) & np.isfinite(values)
    if not is_known.any():
        return np.zeros(0), np.zeros((len(x), 0))
    grid = np.linspace(x[is_known].min(), x[is_known].max(), GRID_POINTS)
    interpolated = np.full((len(x), GRID_POINTS), np.nan)
    for row in np.flatnonzero(is_known.any(axis=1)):
        placed = np.isfinite(x[row])
        with_gaps = np.where(is_known[row], values[row], np.nan)
        interpolated[row] = np.interp(grid, x[row, placed], with_gaps[placed], np.nan, np.nan)
    return grid, interpolated


def distributions(result: xr.Dataset, quantities: Sequence[Quantity]) -> Figure | None:
    """Draw a panel for each quantity, with a strip of points for each ensemble."""
    shown = [group for group in groups.of(result) if group.is_ensemble]
    rows = np.concatenate([group.rows for group in shown]) if shown else np.zeros(0, int)
    quantities = [quantity for quantity in quantities if np.isfinite(quantity.values[rows]).any()]
    if not quantities:
        return None
    panel_height = 0.55 + 0.6 * len(shown)
    figure = Figure(figsize=(style.COLUMN[0], 0.2 + panel_height * len(quantities)))
    column = figure.subplots(len(quantities), squeeze=False).ravel()
    for axes, quantity in zip(column, quantities, strict=True):
        for place, group in enumerate(shown):
            _draw_strip(axes, place, quantity.values[group.rows], group)
        axes.set(xlabel=quantity.label, ylim=(len(shown) - 0.45, -0.55))
        axes.set_yticks(range(len(shown)), [group.label for group in shown], fontsize="small")
        axes.tick_params(axis="y", length=0)
        if quantity.is_logarithmic:
            axes.set_xscale("log")
            style.log_ticks(axes.xaxis)
        else:
            axes.locator_params(axis="x", nbins=5)
        for place, group in enumerate(shown):
            _name_outliers(axes, place, quantity, group, result["name"].values)
    return figure


def _draw_strip(axes: Axes, place: int, values: np.ndarray, group: Group) -> None:
    """Draw a point for each instance, over the band and the median."""
    values = values[~np.isnan(values)]
    if not np.isfinite(values).any():
        return
    low, median, high = np.minimum(quantiles(values), values[np.isfinite(values)].max())
    axes.fill_between([low, high], place - 0.2, place + 0.2, color=group.colour, alpha=0.15, linewidth=0)
    heights = place + 0.3 * (GOLDEN * np.arange(len(values)) % 1 - 0.5)
    axes.plot(values, heights, ".", color=group.colour, markersize=4 if len(values) < 100 else 1.5)
    if np.isfinite(quantiles(values)[1]):
        axes.plot([median, median], [place - 0.2, place + 0.2], color="black")


def _name_outliers(axes: Axes, place: int, quantity: Quantity, group: Group, names: np.ndarray) -> None:
    """Name the lowest outlier above the strip and the highest below it, where they cannot collide."""
    values = quantity.values
    rows = [row for row in outliers(quantity, group) if np.isfinite(values[row])]
    median = np.nanmedian(values[group.rows]) if rows else np.nan
    for side in (-1, 1):
        row = next((row for row in rows if side * (values[row] - median) > 0), None)
        if row is None:
            continue
        name = names[row] if len(names[row]) <= LONGEST_NAME else f"…{names[row][1 - LONGEST_NAME :]}"
        share_of_axis, _ = (axes.transScale + axes.transLimits).transform((values[row], place))
        axes.plot([values[row]] * 2, [place, place + 0.24 * side], color="0.5", linewidth=0.5)
        axes.text(
            values[row],
            place + 0.36 * side,
            style.literal(name),
            ha="left" if share_of_axis < 0.5 else "right",
            va="center",
            fontsize="x-small",
            in_layout=False,
        )


def overview(result: xr.Dataset, quantities: Sequence[Quantity]) -> Table:
    """Tabulate the ensembles of a result.

    Args:
        result: That of any analysis.
        quantities: What to tabulate.

    Returns:
        A row for each ensemble and each quantity that any of its instances has.
    """
    rows = []
    for group in groups.of(result):
        for quantity in quantities:
            known = _known(quantity, group)
            if group.is_ensemble and len(known):
                low, median, high = (_written(value, quantity) for value in quantiles(known))
                row = {
                    "Ensemble": group.name,
                    "Quantity": quantity.words,
                    "Known for": f"{len(known):,} of {len(group.rows):,}",
                    "Median": median,
                    "Central 80%": f"{low} to {high}",
                    "Outliers": _listed(result, quantity, group) or "none",
                }
                rows.append(row)
    return rows


def sentences(result: xr.Dataset, group: Group, quantities: Sequence[Quantity]) -> list[str]:
    """Sum up a group for the findings.

    Args:
        result: That of any analysis.
        group: Several of its instances.
        quantities: What to tell of them.

    Returns:
        A sentence for each quantity that any of them has.
    """
    told: list[str] = []
    for quantity in quantities:
        known = _known(quantity, group)
        if not len(known):
            continue
        low, median, high = (_written(value, quantity) for value in quantiles(known))
        which = f"{'with' if group.is_pooled else 'of'} {group.name}"
        opening = "The" if told else f"Over the {len(group.rows):,} instances {which}, the"
        text = f"{opening} {quantity.words} has the median {median} (central 80%: {low} to {high})"
        if len(known) < len(group.rows):
            text += f" among the {len(known):,} that give it"
        if listed := _listed(result, quantity, group):
            text += f"; outliers: {listed}"
        told.append(f"{text}.")
    return told


def _known(quantity: Quantity, group: Group) -> np.ndarray:
    values = quantity.values[group.rows]
    return values[~np.isnan(values)]


def _written(value: float, quantity: Quantity) -> str:
    if value == np.inf:
        return "beyond reach"
    return number(float(f"{value:.2g}"), 6) if quantity.is_logarithmic else number(value)


def _listed(result: xr.Dataset, quantity: Quantity, group: Group) -> str:
    """The furthest outliers with their values, or "" if there are none."""
    rows = outliers(quantity, group)
    names = result["name"].values
    text = ", ".join(
        f"{names[row]} ({_written(quantity.values[row], quantity)})" for row in rows[:MOST_OUTLIERS]
    )
    return f"{text} and {len(rows) - MOST_OUTLIERS:,} more" if len(rows) > MOST_OUTLIERS else text
