"""`instances.zarr`: the arrays of all instances end to end, and a recipe for each."""

import collections
import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
import zarr

from landscape_pipe.analyses.job import Member
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.schema import INSTANCE, Row
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime import stores

BATCH_BYTES = 2e7


@dataclass(frozen=True)
class StoredInstance:
    """Where an instance is. Small enough to travel with every task."""

    folder: Path
    name: str
    size: int
    recipe: str

    @property
    def fingerprint(self) -> str:
        """That of the instance."""
        return json.loads(self.recipe)["fingerprint"]

    def load(self) -> Instance:
        """Each process keeps the last few."""
        return _load(self)


def append(
    store: stores.Draft,
    made: Iterable[tuple[int, str, Instance]],
    lengths: dict[str, int],
    deadline: Deadline,
) -> tuple[list[tuple], dict[str, int]]:
    """Write some instances after arrays of these `lengths`. Returns their rows, and the new lengths."""
    rows, ends, nbytes = [], collections.Counter(lengths), 0
    pending: list[Row] = []
    for system, name, instance in made:
        recipe = {key: getattr(instance, key) for key in ("kind", "variables", "options", "index")}
        recipe["rows"] = {key: (ends[key], ends[key] + len(a)) for key, a in instance.arrays.items()}
        recipe |= {"fingerprint": instance.fingerprint, "system": instance.name}
        rows.append((name, instance.size, instance.variables, system, json.dumps(recipe), instance.reading))
        ends.update({key: len(array) for key, array in instance.arrays.items()})
        pending.append(dict(instance.arrays))
        nbytes += sum(array.nbytes for array in instance.arrays.values())
        if nbytes > BATCH_BYTES or deadline.passed:
            break
    return rows, store.append(pending, lengths)[1]


def table(rows: list[tuple]) -> xr.Dataset:
    """The rest of the store."""
    return INSTANCES.dataset(
        dict(zip((*INSTANCE, "recipe", "reading"), zip(*rows, strict=True), strict=True))
    )


def readings(folder: Path) -> list[str]:
    """A line for each file of the study in this folder."""
    own = stores.read(folder, INSTANCES)
    return [
        f"{name} {line}" for name, line in zip(own["name"].values, own["reading"].values, strict=True) if line
    ]


def members(folder: Path) -> list[Member]:
    """The instances of the study in this folder."""
    table = stores.read(folder, INSTANCES)
    rows = zip(*(table[key].values.tolist() for key in (*INSTANCE, "recipe")), strict=True)
    return [
        Member(
            StoredInstance(folder, name, size, recipe), name, size, n, system, json.loads(recipe)["system"]
        )
        for name, size, n, system, recipe in rows
    ]


@functools.lru_cache(maxsize=8)
def _load(stored: StoredInstance) -> Instance:
    recipe, path = json.loads(stored.recipe), stored.folder / INSTANCES.store
    arrays = {
        name: np.asarray(zarr.open_array(path / name, mode="r", zarr_format=2)[start:stop])
        for name, (start, stop) in recipe["rows"].items()
    }
    kind, variables, options, index = (recipe[key] for key in ("kind", "variables", "options", "index"))
    instance = Instance(kind, variables, arrays, options, index, stored.name, stored.size)
    if instance.fingerprint != stored.fingerprint:
        raise LandscapeError(f"{path} changed during the run; run the same command again")
    return instance
