"""Marker files, which stand for stores in Snakemake's graph.

Snakemake deletes the outputs of a job that fails, so a store cannot be one. A marker's name holds a
digest of the settings, and its content lists the files that the job left. If one of those has gone or
changed, the marker is void and the job runs again, reusing whatever checkpoints are sound.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path


def write(marker: Path, products: Iterable[Path]) -> None:
    files = [file for path in products for file in ([path] if path.is_file() else path.rglob("*"))]
    listing = {os.path.relpath(file, marker.parent): _stamp(file) for file in files if file.is_file()}
    marker.parent.mkdir(exist_ok=True)
    for outdated in marker.parent.glob(f"{marker.name.rpartition('-')[0]}-*"):
        outdated.unlink()
    marker.write_text(json.dumps(listing), encoding="utf-8")


def holds(marker: Path) -> bool:
    try:
        listing = json.loads(marker.read_bytes())
        return all(_stamp(marker.parent / name) == stamp for name, stamp in listing.items())
    except (OSError, ValueError):
        return False


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]
