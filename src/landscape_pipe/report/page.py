"""`report.html`: one file that needs nothing else."""

import base64
import json
from pathlib import Path
from typing import NamedTuple

import jinja2
import xarray as xr

from landscape_pipe import __version__
from landscape_pipe.report import contradictions
from landscape_pipe.report.chapter import Chapter

MOST_ROWS = 50


class Entry(NamedTuple):
    """One analysis of one study."""

    chapter: Chapter
    store: str
    result: xr.Dataset
    figures: Path
    """The folder with its own figures, and no others."""


def render(studies: dict[str, list[Entry]], failures: dict[str, str], readings: dict[str, list[str]]) -> str:
    """The page. `failures` says why steps of the run gave no result, and `readings` how files were read."""
    described = {study: list(map(_describe, entries)) for study, entries in studies.items()}
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return templates.get_template("page.html").render(
        studies=described,
        contradictions={study: _contradictions(entries) for study, entries in studies.items()},
        failures=failures,
        readings=readings,
        version=__version__,
        most_rows=MOST_ROWS,
    )


def _contradictions(entries: list[Entry]) -> list[str]:
    if len(entries) < 2:
        return []
    claims = {}
    for chapter, _, result, _ in entries:
        if chapter.claims:
            names = enumerate(result["name"].values)
            claims[chapter.title] = {name: chapter.claims(result.isel(instance=k)) for k, name in names}
    return contradictions.between(claims)


def _describe(entry: Entry) -> dict[str, object]:
    chapter, result = entry.chapter, entry.result.load()
    files = {draw: entry.figures / f"{draw.__name__}.png" for draw in chapter.figures}
    return {
        "title": chapter.title,
        "store": entry.store,
        "settings": json.dumps(
            {"seed": result.attrs["seed"], **json.loads(result.attrs["config"])}, indent=1
        ),
        "findings": chapter.findings(result),
        "caveats": chapter.caveats(result),
        "overviews": [overview(result) for overview in chapter.overviews],
        "figures": [
            {"name": file.stem, "caption": draw.__doc__, "png": base64.b64encode(file.read_bytes()).decode()}
            for draw, file in files.items()
            if file.exists()
        ],
    }
