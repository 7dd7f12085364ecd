"""What an analysis contributes to the report, and writing its figures and tables."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import pandas as pd
import xarray as xr
from fontTools import subset
from matplotlib.figure import Figure

from landscape_pipe.report import style
from landscape_pipe.report.contradictions import Claims

MOST_ROWS = 50  # of a table on the page; the CSV files have all

# Matplotlib has placed each glyph before it embeds a font in a PDF. So the font's tables for typesetting are
# of no use there, and cutting them down to the glyphs in use would take a third of a figure's time.
getattr(subset.Options, "_drop_tables_default", []).extend(["GDEF", "GPOS", "GSUB", "MATH", "kern"])

Table = list[dict[str, str]]
"""Rows of text by their column's heading."""
Draw = Callable[[xr.Dataset], Figure | None]
"""Draws one figure of a result, or returns None if the result has nothing to show in it."""


@dataclass(frozen=True)
class Chapter:
    """An analysis's part of the report. Each function gets the analysis's result, and nothing else."""

    title: str
    figures: tuple[Draw, ...]
    """A figure's file is named after its function, whose docstring is its caption."""
    tables: Callable[[xr.Dataset], dict[str, pd.DataFrame]]
    """The CSV files, by name. An empty one is not written."""
    findings: Callable[[xr.Dataset], list[str]]
    """A sentence or two for the top of the page."""
    caveats: Callable[[xr.Dataset], list[str]]
    """What a reader should know before quoting the result."""
    overviews: tuple[Callable[[xr.Dataset], Table], ...]
    """The tables on the page."""
    claims: Callable[[xr.Dataset], Claims] | None = None
    """What the result of one instance says that another analysis could contradict."""

    def writes(self, result: xr.Dataset, folder: Path) -> list[Callable[[], list[Path]]]:
        """Prepare the saving of the figures and tables, in steps that can run in any order.

        Args:
            result: The analysis's result.
            folder: The study's folder, in which `figures` and `tables` are made.

        Returns:
            A function for each figure, and one for all tables. Each saves its files and returns their paths.
        """
        figures, tables = folder / "figures", folder / "tables"
        figures.mkdir(exist_ok=True)
        tables.mkdir(exist_ok=True)
        save_figures = [functools.partial(_save_figure, draw, result, figures) for draw in self.figures]
        return [*save_figures, functools.partial(self._save_tables, result, tables)]

    def _save_tables(self, result: xr.Dataset, folder: Path) -> list[Path]:
        paths = []
        for name, table in self.tables(result).items():
            if len(table):
                path = folder / f"{name}.csv"
                _without_formulas(table).to_csv(path, index=False)
                paths.append(path)
        return paths


def _save_figure(draw: Draw, result: xr.Dataset, folder: Path) -> list[Path]:
    png, pdf = folder / f"{draw.__name__}.png", folder / f"{draw.__name__}.pdf"
    with mpl.rc_context(style.RC):
        figure = draw(result)
        if figure is None:
            return []
        # As long as a figure has a layout engine, each saving draws it twice. So it is laid out once, here.
        figure.set_dpi(style.RC["savefig.dpi"])
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        with mpl.rc_context({"figure.constrained_layout.use": False, "figure.autolayout": False}):
            figure.set_layout_engine(None)
            figure.savefig(png)
            figure.savefig(pdf, metadata={"CreationDate": None})  # so that equal results give equal files
    return [png, pdf]


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any name that a spreadsheet would run as a formula."""
    escaped = {
        column: table[column].astype(str).str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        for column in table
        if column.endswith(("name", "observable"))
    }
    return table.assign(**escaped)
