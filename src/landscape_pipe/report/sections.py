"""What each analysis contributes to the report, and writing its figures and tables."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import matplotlib as mpl
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from landscape_pipe.report import control, density, optimization, relaxation, style
from landscape_pipe.variables import CONTROL, DENSITY, OPTIMIZATION, RELAXATION, Schema


@dataclass(frozen=True)
class Section:
    title: str
    schema: Schema
    module: ModuleType
    """Has the functions `tables`, `overview`, `findings`, `caveats` and perhaps `details`."""
    figures: tuple[Callable[[xr.Dataset], Figure | None], ...]
    """A figure's file is named after its function, whose docstring is its caption."""

    def write(self, result: xr.Dataset, folder: Path) -> list[Path]:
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
        for name, table in self.module.tables(result).items():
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


SECTIONS = {
    "density": Section(
        "Density of states",
        DENSITY,
        density,
        (
            density.ln_g,
            density.heat_capacity,
            density.coverage,
            density.observables,
            density.methods,
            density.against_exact,
        ),
    ),
    "relaxation": Section(
        "Relaxation",
        RELAXATION,
        relaxation,
        (relaxation.correlation, relaxation.arrhenius, relaxation.scaling),
    ),
    "optimize": Section(
        "Optimisation", OPTIMIZATION, optimization, (optimization.best_so_far, optimization.schedule)
    ),
    "control": Section(
        "Optimal control",
        CONTROL,
        control,
        (control.optimal_schedules, control.objective, control.disconnectivity, control.flatness),
    ),
}
