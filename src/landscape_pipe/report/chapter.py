"""What an analysis contributes to the report, and writing its figures and tables."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.report import style

Table = list[dict[str, str]]
"""Rows of text by their column's heading."""


@dataclass(frozen=True)
class Chapter:
    """Each function gets the analysis's result, and nothing else."""

    title: str
    figures: tuple[Callable[[xr.Dataset], Figure | None], ...]
    """A figure's file is named after its function, whose docstring is its caption."""
    tables: Callable[[xr.Dataset], dict[str, pd.DataFrame]]
    """The CSV files, by name. An empty one is not written."""
    findings: Callable[[xr.Dataset], list[str]]
    """A sentence or two for the top of the page."""
    caveats: Callable[[xr.Dataset], list[str]]
    overviews: tuple[Callable[[xr.Dataset], Table], ...]
    """The tables on the page."""

    def write(self, result: xr.Dataset, folder: Path) -> list[Path]:
        """Save the figures and tables in a study's folder, and list the files."""
        written = []
        for name in ("figures", "tables"):
            (folder / name).mkdir(exist_ok=True)
        with mpl.rc_context(style.RC):
            for draw in self.figures:
                figure = draw(result)
                for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
                    path = folder / "figures" / f"{draw.__name__}.{suffix}"
                    path.unlink(missing_ok=True)
                    if figure:
                        figure.savefig(path, metadata=metadata)
                        figure.set_layout_engine("none")  # the second format can keep the layout
                        written.append(path)
        for name, table in self.tables(result).items():
            path = folder / "tables" / f"{name}.csv"
            path.unlink(missing_ok=True)
            if len(table):
                _as_text(table).to_csv(path, index=False)
                written.append(path)
        return written


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Keep a spreadsheet from running a name as a formula."""
    names = [column for column in table if column.endswith(("name", "observable"))]
    return table.assign(
        **{n: table[n].astype(str).str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for n in names}
    )
