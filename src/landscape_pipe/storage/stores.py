"""Write Zarr stores so that a reader never meets a half-written one."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import xarray as xr
import zarr

from landscape_pipe import __version__
from landscape_pipe.errors import LandscapeError
from landscape_pipe.storage.checkpoints import CHECKPOINTS
from landscape_pipe.variables import Schema

FORMAT_VERSION = 1
ZARR_FORMAT = 2  # the one whose consolidated metadata is stable
CHUNK_ROWS = 1 << 19
CODECS = {"compressors": [numcodecs.Blosc("zstd", 3)]}


def provenance(seed: int, config: dict[str, Any]) -> dict[str, Any]:
    """The attributes of every store."""
    versions = {"format_version": FORMAT_VERSION, "package_version": __version__}
    return versions | {"seed": seed, "config": json.dumps(config)}


class Draft:
    """A store in the making. Long variables stream in by `append`; the rest comes with `finish`."""

    def __init__(self, path: Path, schema: Schema) -> None:
        self.path, self.schema = path, schema
        self.rows: dict[str, int] = {}
        self._pending: dict[str, list[np.ndarray]] = {}
        self._arrays: dict[str, zarr.Array] = {}
        self._group = zarr.open_group(path, mode="w", zarr_format=ZARR_FORMAT)  # type: ignore[arg-type]

    def append(self, name: str, values: np.ndarray) -> tuple[int, int]:
        """Add to the first axis of a variable, and return the rows that `values` occupy."""
        start = self.rows.get(name, 0)
        self.rows[name] = start + len(values)
        self._pending.setdefault(name, []).append(values)
        if self.rows[name] // CHUNK_ROWS > start // CHUNK_ROWS:
            self._flush(name)
        return start, self.rows[name]

    def finish(self, dataset: xr.Dataset, attrs: dict[str, Any]) -> None:
        for name in list(self._pending):
            self._flush(name)
        dataset.assign_attrs(attrs).to_zarr(
            self.path,
            mode="a",
            zarr_format=ZARR_FORMAT,
            consolidated=True,
            write_empty_chunks=True,
            encoding=dict.fromkeys(dataset.variables, CODECS),
        )

    def _flush(self, name: str) -> None:
        values, declared = np.concatenate(self._pending.pop(name)), self.schema.variables[name]
        if name not in self._arrays:
            self._arrays[name] = self._group.create_array(
                name,
                shape=(0, *values.shape[1:]),
                chunks=(CHUNK_ROWS, *values.shape[1:]),
                dtype=np.dtype(declared.dtype),
                fill_value=np.nan if declared.dtype is float else None,
                attributes={"_ARRAY_DIMENSIONS": declared.dims.split(), "long_name": declared.meaning},
                config={"write_empty_chunks": True},
                compressors=CODECS["compressors"],
            )
        self._arrays[name].append(values)


@contextmanager
def drafting(folder: Path, schema: Schema) -> Iterator[Draft]:
    """Replace the store in `folder`, all but its checkpoints, once the draft is complete."""
    path, scratch = folder / schema.store, folder / f".{schema.store}.{uuid.uuid4().hex}"
    for abandoned in folder.glob(f".{schema.store}.*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    try:
        yield Draft(scratch / "new", schema)
        path.mkdir(exist_ok=True)
        # Without its metadata a store does not open, so those files go first and come last.
        for old in sorted(path.iterdir()):
            if old.name != CHECKPOINTS:
                old.rename(scratch / old.name)
        for new in sorted((scratch / "new").iterdir(), reverse=True):
            new.rename(path / new.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write(folder: Path, schema: Schema, dataset: xr.Dataset, attrs: dict[str, Any]) -> None:
    with drafting(folder, schema) as draft:
        draft.finish(dataset, attrs)


def read(folder: Path, schema: Schema) -> xr.Dataset:
    """Variables load when they are first used."""
    dataset = xr.open_zarr(folder / schema.store, chunks=None)
    if dataset.attrs["format_version"] > FORMAT_VERSION:
        raise LandscapeError(f"{folder / schema.store} was written by a newer landscape-pipe; upgrade")
    return dataset
