"""Write Zarr stores so that a reader never meets a half-written one."""

import json
import shutil
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numcodecs
import numpy as np
import xarray as xr
import zarr
from pydantic import JsonValue

from landscape_pipe import __version__
from landscape_pipe.errors import LandscapeError
from landscape_pipe.runtime.migration import FORMAT_VERSION
from landscape_pipe.schema import Row, Schema

ZARR_FORMAT: Literal[2] = 2  # the one whose consolidated metadata is stable
CHUNK_VALUES = 1 << 19
COMPRESSORS = [numcodecs.Blosc("zstd", 3)]
Attributes = dict[str, JsonValue]


def provenance(seed: int, config: Mapping[str, object]) -> Attributes:
    """The attributes of every store."""
    return {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "seed": seed,
        "config": json.dumps(config),
    }


@dataclass(frozen=True)
class Draft:
    """A store in the making, under a hidden name. Each step may be done twice."""

    path: Path
    schema: Schema

    @classmethod
    def begin(cls, folder: Path, schema: Schema) -> Self:
        """Also clears away the drafts of killed runs."""
        for abandoned in folder.glob(f".{schema.store}.*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        return cls(folder / f".{schema.store}.{uuid.uuid4().hex}", schema)

    def append(self, parts: Sequence[Row], lengths: Mapping[str, int]) -> tuple[list[Row], dict[str, int]]:
        """Write the parts' long variables, which have these `lengths` so far. Returns the rest, and those."""
        group, lengths = zarr.open_group(self.path, mode="a", zarr_format=ZARR_FORMAT), dict(lengths)
        for name in sorted({name for part in parts for name in part if self.schema.is_long(name)}):
            values, declared = (
                np.concatenate([p[name] for p in parts if name in p]),
                self.schema.variables[name],
            )
            start, rest = lengths.get(name, 0), values.shape[1:]
            lengths[name] = start + len(values)
            if start:
                array = zarr.open_array(self.path / name, mode="r+", zarr_format=ZARR_FORMAT)
                array.resize((lengths[name], *rest))
            else:
                array = group.create_array(
                    name,
                    shape=values.shape,
                    chunks=(CHUNK_VALUES // int(np.prod(rest)), *rest),
                    dtype=np.dtype(declared.dtype),
                    fill_value=np.nan if declared.dtype is float else None,
                    attributes={
                        "_ARRAY_DIMENSIONS": list(declared.dims.split()),
                        "long_name": declared.meaning,
                    },
                    compressors=COMPRESSORS,
                    overwrite=True,
                )
            # A chunk that is not written reads as the fill value, so a lost one would pass for zeros.
            array.with_config({"write_empty_chunks": True})[start:] = values
        return [{k: v for k, v in part.items() if not self.schema.is_long(k)} for part in parts], lengths

    def finish(self, dataset: xr.Dataset, attributes: Attributes) -> Path:
        """Add the other variables."""
        (self.path / ".zmetadata").unlink(missing_ok=True)
        for name in dataset.variables:
            shutil.rmtree(self.path / str(name), ignore_errors=True)
        dataset.assign_attrs(attributes).to_zarr(
            self.path,
            mode="a",
            zarr_format=ZARR_FORMAT,
            consolidated=True,
            write_empty_chunks=True,
            encoding={name: {"compressors": COMPRESSORS} for name in dataset.variables},
        )
        return self.path

    def commit(self) -> None:
        """Give the finished draft the store's name."""
        if self.path.exists():
            shutil.rmtree(self.path.with_name(self.schema.store), ignore_errors=True)
            self.path.rename(self.path.with_name(self.schema.store))


def read(folder: Path, schema: Schema) -> xr.Dataset:
    """Variables load when they are first used."""
    dataset = xr.open_zarr(folder / schema.store, chunks=None)
    if dataset.attrs["format_version"] > FORMAT_VERSION:
        raise LandscapeError(f"{folder / schema.store} was written by a newer landscape-pipe; upgrade")
    return dataset
