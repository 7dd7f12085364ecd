"""Write Zarr stores so that a reader never meets a half-written one.

A store grows as a `Draft` under a hidden name, and is renamed when it is complete.
"""

import functools
import itertools
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numcodecs
import numpy as np
import xarray as xr
import zarr
from zarr.abc.buffer import Buffer

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import ANY_UUID
from landscape_pipe.core.schema import Row, Schema
from landscape_pipe.core.version import FORMAT_VERSION
from landscape_pipe.runtime import shared_files
from landscape_pipe.runtime.provenance import Attributes

ZARR_FORMAT: Literal[2] = 2  # the one whose consolidated metadata is stable
CHUNK_VALUES = 1 << 19  # in a chunk of a long variable
PIECE_BYTES = 1e7  # any other variable that is larger is written in pieces, each a chunk
COMPRESSORS = [numcodecs.Blosc("zstd", 3)]


@dataclass(frozen=True)
class Draft:
    """A store in the making, under a hidden name. Each step may be done twice, as any task may."""

    path: Path
    schema: Schema

    @classmethod
    def begin(cls, folder: Path, schema: Schema) -> Self:
        """Name a new draft, and clear away those that killed runs left of the same store.

        Args:
            folder: The study's folder.
            schema: The store to be written.

        Returns:
            The draft, of which nothing is on disk yet.
        """
        for abandoned in folder.glob(f".{schema.store}.{ANY_UUID}"):
            shutil.rmtree(abandoned, ignore_errors=True)
        return cls(folder / f".{schema.store}.{uuid.uuid4().hex}", schema)

    def append(self, parts: Sequence[Row], lengths: Mapping[str, int]) -> tuple[list[Row], dict[str, int]]:
        """Add to the long variables, which are those that may be too long for memory.

        Args:
            parts: Values that follow each other along each variable's first dimension.
            lengths: How much of each long variable has been written so far.

        Returns:
            The parts without their long variables, and the new lengths.
        """
        group = zarr.open_group(self.path, mode="a", zarr_format=ZARR_FORMAT)
        lengths = dict(lengths)
        long_names = {name for part in parts for name in part if self.schema.is_long(name)}
        for name in sorted(long_names):
            pieces = [np.asarray(part[name]) for part in parts if name in part]
            values = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
            start = lengths.get(name, 0)
            if start:
                array = self._lengthen(name, start, values.shape)
            else:
                array = self._create(group, name, values.shape)
            _write_by_chunks(array, start, values)
            lengths[name] = start + len(values)
        rest = [{name: part[name] for name in part if name not in long_names} for part in parts]
        return rest, lengths

    def _create(self, group: zarr.Group, name: str, shape: tuple[int, ...]) -> zarr.Array:
        """Begin a long variable, with the attributes by which xarray knows its dimensions."""
        declared = self.schema.variables[name]
        row_shape = shape[1:]
        return group.create_array(
            name,
            shape=shape,
            chunks=(CHUNK_VALUES // int(np.prod(row_shape)), *row_shape),
            dtype=np.dtype(declared.dtype),
            fill_value=np.nan if declared.dtype is float else None,
            attributes={"_ARRAY_DIMENSIONS": list(declared.dims.split()), "long_name": declared.meaning},
            compressors=COMPRESSORS,
            overwrite=True,
        )

    def _lengthen(self, name: str, length: int, added_shape: tuple[int, ...]) -> zarr.Array:
        """Make room after the first `length` rows of a long variable, which another node may have written."""
        added_rows, *row_shape = added_shape
        shared_files.wait_for(self.path / name / ".zarray")
        array = zarr.open_array(self.path / name, mode="r+", zarr_format=ZARR_FORMAT)
        # If the last chunk could not be seen yet, Zarr would take it for empty and fill it up from zeros.
        last_chunk = ".".join([str((length - 1) // array.chunks[0])] + ["0"] * len(row_shape))
        shared_files.wait_for(self.path / name / last_chunk)
        array.resize((length + added_rows, *row_shape))
        return array

    def writes(self, dataset: xr.Dataset, attributes: Attributes) -> list[Callable[[], None]]:
        """Cut the writing of all other variables into short steps.

        Args:
            dataset: The variables that `append` has not written.
            attributes: Those of the store.

        Returns:
            Steps to take in order. The first writes the small variables, and each other one a piece of a
            large variable.
        """
        large = [
            str(name)
            for name, variable in dataset.data_vars.items()
            if variable.nbytes > PIECE_BYTES and variable.dtype != object
        ]
        steps: list[Callable[[], None]] = [
            functools.partial(self._begin_variables, dataset.assign_attrs(attributes), large)
        ]
        for name in large:
            values = dataset[name].values
            steps += [functools.partial(self._write_piece, name, values, piece) for piece in _pieces(values)]
        return steps

    def _begin_variables(self, dataset: xr.Dataset, large: list[str]) -> None:
        """Write the small variables, and describe the `large` ones."""
        (self.path / ".zmetadata").unlink(missing_ok=True)
        for name in dataset.variables:
            shutil.rmtree(self.path / str(name), ignore_errors=True)
        # Without `compute`, xarray writes only the description of a variable that is in Dask chunks.
        lazy = {}
        for name in large:
            variable = dataset[name].variable
            chunks = dict(zip(variable.dims, _piece_shape(variable.values), strict=True))
            lazy[name] = variable.chunk(chunks, name=name)
        # Zarr asks the disk many questions about each variable, so the files are made in memory first.
        files: dict[str, Buffer] = {}
        dataset.assign(lazy).to_zarr(
            zarr.storage.MemoryStore(files),
            zarr_format=ZARR_FORMAT,
            consolidated=False,
            write_empty_chunks=True,
            encoding={name: {"compressors": COMPRESSORS} for name in dataset.variables},
            compute=not large,  # type: ignore[call-overload]
        )
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.to_bytes())
        zarr.consolidate_metadata(self.path, zarr_format=ZARR_FORMAT)

    def _write_piece(self, name: str, values: np.ndarray, piece: tuple[slice, ...]) -> None:
        array = zarr.open_array(self.path / name, mode="r+", zarr_format=ZARR_FORMAT)
        array.with_config({"write_empty_chunks": True})[piece] = values[piece]

    def commit(self) -> None:
        """Give the finished draft the store's name, unless an earlier try of this task has done that."""
        if self.path.exists():
            store = self.path.with_name(self.schema.store)
            shutil.rmtree(store, ignore_errors=True)
            self.path.rename(store)


def _write_by_chunks(array: zarr.Array, start: int, values: np.ndarray) -> None:
    """Write rows from `start` on. All at once would take several times their memory."""
    # A chunk that is not written reads as the fill value, so a lost one would pass for zeros.
    array = array.with_config({"write_empty_chunks": True})
    rows = array.chunks[0]
    for first in range(0, len(values), rows):
        array[start + first : start + first + rows] = values[first : first + rows]


def _piece_shape(values: np.ndarray) -> tuple[int, ...]:
    """The shape of a piece of at most `PIECE_BYTES` that is whole along the last dimensions."""
    shape: list[int] = []
    room = int(PIECE_BYTES // values.itemsize)
    for length in reversed(values.shape):
        shape.insert(0, min(length, max(room, 1)))
        room //= length
    return tuple(shape)


def _pieces(values: np.ndarray) -> Iterator[tuple[slice, ...]]:
    """The indices of the pieces that tile an array."""
    slices_by_axis = [
        [slice(start, start + step) for start in range(0, length, step)]
        for length, step in zip(values.shape, _piece_shape(values), strict=True)
    ]
    return itertools.product(*slices_by_axis)


def read(folder: Path, schema: Schema) -> xr.Dataset:
    """Open a store, which another node may just have written.

    Args:
        folder: The study's folder.
        schema: Which of its stores to open.

    Returns:
        The store. Its variables load when they are first used.
    """
    path = folder / schema.store
    shared_files.wait_for(path / ".zmetadata")
    dataset = xr.open_zarr(path, chunks=None)
    if dataset.attrs["format_version"] > FORMAT_VERSION:
        raise LandscapeError(f"{path} was written by a newer landscape-pipe; upgrade")
    return dataset
