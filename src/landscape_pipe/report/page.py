"""`report.html`: one file that needs nothing else."""

import base64
import json
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from landscape_pipe import __version__
from landscape_pipe.report.sections import SECTIONS

MOST_ROWS = 50


def render(output: Path, studies: dict[str, dict[str, xr.Dataset]]) -> str:
    """`studies` holds, for each study, the result of each analysis."""
    described = {
        study: [_describe(output / study, name, result.load()) for name, result in results.items()]
        for study, results in studies.items()
    }
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return templates.get_template("page.html").render(
        studies=described, version=__version__, most_rows=MOST_ROWS
    )


def _describe(folder: Path, analysis: str, result: xr.Dataset) -> dict[str, Any]:
    section = SECTIONS[analysis]
    files = {draw: folder / "figures" / f"{draw.__name__}.png" for draw in section.figures}
    return {
        "title": section.title,
        "store": f"{folder.name}/{section.schema.store}",
        "settings": json.dumps(
            {"seed": result.attrs["seed"], **json.loads(result.attrs["config"])}, indent=1
        ),
        **{part: getattr(section.module, part)(result) for part in ("findings", "caveats", "overview")},
        "details": getattr(section.module, "details", lambda _: [])(result),
        "figures": [
            {"name": file.stem, "caption": draw.__doc__, "png": base64.b64encode(file.read_bytes()).decode()}
            for draw, file in files.items()
            if file.exists()
        ],
    }
