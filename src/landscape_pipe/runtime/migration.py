"""The format of a study's folder, and the way from format 1.

Format 1 kept checkpoints inside its stores, which Snakemake now deletes before it writes them anew. So before
any job starts, the stores are copied aside and their checkpoints converted. Nothing is changed or removed.
"""

import json
import shutil
from pathlib import Path

import msgpack

from landscape_pipe.core.errors import LandscapeError

FORMAT_VERSION = 3
KEPT = "format-1"
"""The folder with the copies. The user may delete it."""
BEGUN = ".begun-in-format-1"
"""An empty file, which keeps the study's density on long walkers."""
ANALYSES = {
    "transitions.zarr": "density",
    "autocorrelation.zarr": "relaxation",
    "optimization.zarr": "optimize",
    "control.zarr": "control",
}
KINDS = {"density": {"Leg": "LongWalker", "Tally": "Counts"}, "relaxation": {"Run": "Series"}}
FIELDS = {"LongWalker": {"marks": "excursions", "tally": "counts"}}


def format_of(store: Path) -> int | None:
    """None if it is missing or unreadable. A format-1 store that was never finished has only checkpoints."""
    try:
        return int(json.loads((store / ".zattrs").read_bytes())["format_version"])
    except (OSError, ValueError, KeyError):
        return 1 if (store / "checkpoints").is_dir() else None


def migrate(study: Path) -> Path | None:
    """Keep and convert the study's format-1 stores. Returns the folder of the copies, if any are new."""
    formats = {store: format_of(store) for store in sorted(study.glob("[!.]*.zarr"))}
    if newer := [store for store, number in formats.items() if (number or 0) > FORMAT_VERSION]:
        raise LandscapeError(f"{newer[0]} was written by a newer landscape-pipe; upgrade")
    old = [
        store for store, number in formats.items() if number == 1 and not (study / KEPT / store.name).exists()
    ]
    for store in old:
        _convert(store)
        unfinished = study / KEPT / f".{store.name}"
        shutil.rmtree(unfinished, ignore_errors=True)
        shutil.copytree(store, unfinished).rename(study / KEPT / store.name)
    return study / KEPT if old else None


def _convert(store: Path) -> None:
    from landscape_pipe.runtime.checkpoints import (  # slow to import, and rarely needed
        CHECKPOINTS,
        Checkpoints,
    )

    if store.name in ("transitions.zarr", "density.zarr"):
        (store.parent / BEGUN).touch()
    if analysis := ANALYSES.get(store.name):
        source, target = Checkpoints(store / CHECKPOINTS), Checkpoints(store.parent / CHECKPOINTS / analysis)
        for file in source.folder.glob("*"):
            if (body := source.read(file.name)) and not target.read(file.name):
                target.write(file.name, _renamed(body, analysis))


def _renamed(body: bytes, analysis: str) -> bytes:
    def rename(fields: dict) -> dict:
        kind = KINDS.get(analysis, {}).get(fields.get("__kind__", ""))
        if kind == "Counts":
            rows = fields["arrivals"]["shape"]
            zeros = {"dtype": "<i8", "shape": rows, "packed": False, "data": bytes(8 * rows[0])}
            fields["samples"] = {"__kind__": "array", **zeros}
        return (
            {FIELDS.get(kind, {}).get(k, k): v for k, v in fields.items()} | {"__kind__": kind}
            if kind
            else fields
        )

    value = msgpack.unpackb(body, object_hook=rename)
    if analysis == "density" and "scales" in value:  # an instance's short segments, each encoded again
        value = {key: own if key == "scales" else _renamed(own, analysis) for key, own in value.items()}
        value["sampler"] = "long walkers"
    return msgpack.packb(value)
