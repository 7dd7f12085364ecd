"""Write Zarr stores so that a reader never meets a half-written one."""

import functools
import itertools
import json
import shutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numcodecs
import numpy as np
import xarray as xr
import zarr
from pydantic import JsonValue

from landscape_pipe import __version__
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import ANY_UUID
from landscape_pipe.core.schema import Row, Schema
from landscape_pipe.runtime import shared_files
from landscape_pipe.runtime.migration import FORMAT_VERSION

ZARR_FORMAT: Literal[2] = 2  # the one whose consolidated metadata is stable
CHUNK_VALUES = 1 << 19
PIECE_BYTES = 1e7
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


def resolved(options: dict[str, JsonValue], store: xr.Dataset) -> dict[str, JsonValue]:
    """The options, with defaults filled in from the store's `settings`. One that varies is a list."""
    each = [json.loads(text) for text in store["settings"].values.flat] if "settings" in store else []
    found: dict[str, JsonValue] = {}
    for key in dict.fromkeys(key for own in each for key in own):
        values = [own[key] for own in each if key in own]
        found[key] = values[0] if values.count(values[0]) == len(values) else values
    if "temperature" in store.coords:
        found["temperatures"] = [
            t if t < np.inf else "Infinity" for t in store["temperature"].values.tolist()
        ]
    return found | options


@dataclass(frozen=True)
class Draft:
    """A store in the making, under a hidden name. Each step may be done twice."""

    path: Path
    schema: Schema

    @classmethod
    def begin(cls, folder: Path, schema: Schema) -> Self:
        """Also clears away the drafts of killed runs."""
        for abandoned in folder.glob(f".{schema.store}.{ANY_UUID}"):
            shutil.rmtree(abandoned, ignore_errors=True)
        return cls(folder / f".{schema.store}.{uuid.uuid4().hex}", schema)

    def append(self, parts: Sequence[Row], lengths: Mapping[str, int]) -> tuple[list[Row], dict[str, int]]:
        """Write the parts' long variables, which have these `lengths` so far. Returns the rest, and those."""
        group, lengths = zarr.open_group(self.path, mode="a", zarr_format=ZARR_FORMAT), dict(lengths)
        for name in sorted({name for part in parts for name in part if self.schema.is_long(name)}):
            pieces, declared = [np.asarray(p[name]) for p in parts if name in p], self.schema.variables[name]
            values = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
            start, rest = lengths.get(name, 0), values.shape[1:]
            lengths[name] = start + len(values)
            if start:
                shared_files.wait_for(self.path / name / ".zarray")
                array = zarr.open_array(self.path / name, mode="r+", zarr_format=ZARR_FORMAT)
                last = ".".join([str((start - 1) // array.chunks[0])] + ["0"] * len(rest))
                shared_files.wait_for(self.path / name / last)  # unseen, it would be filled up from zeros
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
            array, step = array.with_config({"write_empty_chunks": True}), array.chunks[0]
            for k in range(0, len(values), step):  # all at once would take several times their memory
                array[start + k : start + k + step] = values[k : k + step]
        return [{k: v for k, v in part.items() if not self.schema.is_long(k)} for part in parts], lengths

    def writes(self, dataset: xr.Dataset, attributes: Attributes) -> list[Callable[[], None]]:
        """The steps that add the other variables: the small ones together, and large ones piece by piece."""
        large = [
            str(name)
            for name, own in dataset.data_vars.items()
            if own.nbytes > PIECE_BYTES and own.dtype != object
        ]
        steps = [functools.partial(self._begin_variables, dataset.assign_attrs(attributes), large)]
        for name in large:
            values = dataset[name].values
            chunks = _chunks(values)
            for corner in itertools.product(*map(range, [0] * values.ndim, values.shape, chunks)):
                piece = tuple(map(slice, corner, np.add(corner, chunks).tolist()))
                steps.append(functools.partial(self._write_piece, name, values, piece))
        return [*steps]

    def _begin_variables(self, dataset: xr.Dataset, large: list[str]) -> None:
        (self.path / ".zmetadata").unlink(missing_ok=True)
        for name in dataset.variables:
            shutil.rmtree(self.path / str(name), ignore_errors=True)
        # Without `compute`, xarray writes only the description of a variable that is in Dask chunks.
        lazy = {
            name: own.chunk(dict(zip(own.dims, _chunks(own.values), strict=True)), name=name)
            for name, own in ((name, dataset[name].variable) for name in large)
        }
        dataset.assign(lazy).to_zarr(
            self.path,
            mode="a",
            zarr_format=ZARR_FORMAT,
            consolidated=True,
            write_empty_chunks=True,
            encoding={name: {"compressors": COMPRESSORS} for name in dataset.variables},
            compute=not large,  # type: ignore[call-overload]
        )

    def _write_piece(self, name: str, values: np.ndarray, piece: tuple[slice, ...]) -> None:
        array = zarr.open_array(self.path / name, mode="r+", zarr_format=ZARR_FORMAT)
        array.with_config({"write_empty_chunks": True})[piece] = values[piece]

    def commit(self) -> None:
        """Give the finished draft the store's name."""
        if self.path.exists():
            shutil.rmtree(self.path.with_name(self.schema.store), ignore_errors=True)
            self.path.rename(self.path.with_name(self.schema.store))


def _chunks(values: np.ndarray) -> tuple[int, ...]:
    """Of `PIECE_BYTES` at most, and whole along the last dimensions."""
    chunks, room = list[int](), int(PIECE_BYTES // values.itemsize)
    for length in values.shape[::-1]:
        chunks.insert(0, min(length, max(room, 1)))
        room //= length
    return tuple(chunks)


def read(folder: Path, schema: Schema) -> xr.Dataset:
    """Variables load when they are first used."""
    shared_files.wait_for(folder / schema.store / ".zmetadata")
    dataset = xr.open_zarr(folder / schema.store, chunks=None)
    if dataset.attrs["format_version"] > FORMAT_VERSION:
        raise LandscapeError(f"{folder / schema.store} was written by a newer landscape-pipe; upgrade")
    return dataset
