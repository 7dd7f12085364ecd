"""What an analysis contributes to the report, and writing its figures and tables."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.report import style
from landscape_pipe.report.contradictions import Claims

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
    claims: Callable[[xr.Dataset], Claims] | None = None
    """What the result of one instance says that another analysis could contradict."""

    def writes(self, result: xr.Dataset, folder: Path) -> list[Callable[[], list[Path]]]:
        """Steps that save the figures and tables in a study's folder, and list the files."""

        def save_figure(draw: Callable[[xr.Dataset], Figure | None]) -> list[Path]:
            paths = [folder / "figures" / f"{draw.__name__}.{suffix}" for suffix in ("png", "pdf")]
            with mpl.rc_context(style.RC):
                if not (figure := draw(result)):
                    return []
                figure.savefig(paths[0])
                figure.set_layout_engine("none")  # the second format can keep the layout
                figure.savefig(paths[1], metadata={"CreationDate": None})
            return paths

        def save_tables() -> list[Path]:
            tables = {
                folder / "tables" / f"{name}.csv": own
                for name, own in self.tables(result).items()
                if len(own)
            }
            for path, table in tables.items():
                _as_text(table).to_csv(path, index=False)
            return list(tables)

        for name in ("figures", "tables"):
            (folder / name).mkdir(exist_ok=True)
        return [*(functools.partial(save_figure, draw) for draw in self.figures), save_tables]


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Keep a spreadsheet from running a name as a formula."""
    names = [column for column in table if column.endswith(("name", "observable"))]
    return table.assign(
        **{n: table[n].astype(str).str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for n in names}
    )
