"""`instances.zarr`: the arrays of all instances end to end, and a recipe for each."""

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from landscape_pipe.errors import LandscapeError
from landscape_pipe.problems.instance import Instance
from landscape_pipe.storage import stores
from landscape_pipe.variables import INSTANCES

LABELS = ("name", "size", "variables", "system_index")


@dataclass(frozen=True)
class Entry:
    """Where a stored instance is. Small enough to travel with every task."""

    folder: Path
    name: str
    size: int
    variables: int
    system_index: int
    system_name: str
    recipe: str

    def load(self) -> Instance:
        return _load(self.folder, self.recipe, self.name, self.size)


def save(folder: Path, systems: Iterable[Iterable[Instance]], attrs: dict[str, Any]) -> None:
    """Only one instance is in memory at a time."""
    rows = []
    with stores.drafting(folder, INSTANCES) as draft:
        for system, instances in enumerate(systems):
            members = []
            for instance in instances:
                name = instance.name
                recipe = {key: getattr(instance, key) for key in ("kind", "variables", "options", "index")}
                recipe["rows"] = {key: draft.append(key, array) for key, array in instance.arrays.items()}
                recipe |= {"fingerprint": instance.fingerprint, "system": name}
                members.append((instance.size, instance.variables, system, json.dumps(recipe)))
            rows += [(f"{name} #{k}" if len(members) > 1 else name, *row) for k, row in enumerate(members)]
        columns = dict(zip((*LABELS, "recipe"), zip(*rows, strict=True), strict=True))
        draft.finish(INSTANCES.dataset(**columns), attrs)


def entries(folder: Path) -> list[Entry]:
    table = stores.read(folder, INSTANCES)
    rows = zip(*(table[key].values.tolist() for key in (*LABELS, "recipe")), strict=True)
    return [Entry(folder, *row[:4], json.loads(row[4])["system"], row[4]) for row in rows]  # type: ignore[call-arg]


def labels(listed: list[Entry], *more: str) -> dict[str, list[Any]]:
    return {key: [getattr(entry, key) for entry in listed] for key in (*LABELS, *more)}


@functools.lru_cache(maxsize=4)
def _load(folder: Path, text: str, label: str, size: int) -> Instance:
    recipe, path = json.loads(text), folder / INSTANCES.store
    arrays = {
        name: np.asarray(zarr.open_array(path / name, mode="r", zarr_format=2)[start:stop])
        for name, (start, stop) in recipe["rows"].items()
    }
    instance = Instance(
        recipe["kind"], recipe["variables"], arrays, recipe["options"], recipe["index"], label, size
    )
    if instance.fingerprint != recipe["fingerprint"]:
        raise LandscapeError(f"{path} changed during the run; run the same command again")
    return instance
