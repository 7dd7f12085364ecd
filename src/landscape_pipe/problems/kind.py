"""What a kind of problem must say: its config keys, how its instances arise, and its solution file."""

import dataclasses
import hashlib
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from landscape_pipe.core.identity import generator
from landscape_pipe.core.limits import MOST_INSTANCES, MOST_VARIABLES
from landscape_pipe.core.sections import Count, Distinct, Files, Section
from landscape_pipe.formats.text import in_full
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Arrays, Instance

Source = int | tuple[Path, int] | None
"""What one system is made from: a size, a file and which of its problems, or nothing."""


class Demand(NamedTuple):
    """How many of something a size needs, and the limit on that."""

    what: str
    needed: float
    limit: int


class Kind(Section):
    """The `problem` section of a study. A subclass adds its keys as fields and sorts them below."""

    kind: str
    """Which model or problem it is."""
    size: Distinct[Count] | None = None
    """Generate instances of this size, or of each size in a list."""
    file: Files | None = None
    """Read instances from a path, a list of paths or a glob."""
    instances: Annotated[Count, Field(le=MOST_INSTANCES)] | None = None
    """How many instances to generate of each size. Default: 16 with `relaxation`, else 2 with `pareto`, else
    1."""

    sources: ClassVar[tuple[str, ...]] = ("size",)
    """Which of "size", "shape", "file" and "nothing" an instance can be made from."""
    smallest: ClassVar[int] = 2
    generator_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that shape a generated instance."""
    reader_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that say how a file is read."""
    energy_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that apply to both, and reach `build` as the instance's `options`."""
    only_analysis: ClassVar[str | None] = None
    is_plugin: ClassVar[bool] = False
    """Whether its code comes from the user, and is to be checked before it is walked."""
    optimiser: ClassVar[str] = "sa"
    """The default of `optimize.methods`."""
    ising_scale: ClassVar[float] = 1.0
    """The factor from 1/T to the β of the Ising form that other annealers take."""
    suffix: ClassVar[str] = ".spins"
    """Of the file with the best state."""

    @staticmethod
    @abstractmethod
    def build(instance: Instance) -> Problem:
        """The energy and the moves of an instance of this kind."""

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        """The arrays of a random instance, under the names that `instances.zarr` declares."""
        return {}

    def read(self, path: Path, part: int = 0) -> Instance:
        """An instance in a file, for kinds with "file" among their `sources`."""
        raise NotImplementedError

    def parts(self, path: Path) -> int:
        """How many instances a file holds."""
        return 1

    def variables(self, size: int) -> int:
        """Of a generated instance."""
        return size

    def demands(self, size: int) -> list[Demand]:
        """What limits the size."""
        return [Demand("variables", self.variables(size), MOST_VARIABLES)]

    @staticmethod
    def sample(instance: Instance, states: np.ndarray) -> np.ndarray:
        """For each row of `states`, the variables' values as the user knows them."""
        return states

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        """The lines of the file with the best state. By default, each variable's label and value."""
        pairs = zip(instance.labels, KINDS[instance.kind].sample(instance, state[None])[0], strict=True)
        return [f"# energy {in_full(energy)}", *(f"{label} {value}" for label, value in pairs)]

    @staticmethod
    def read_solution(instance: Instance, lines: list[str]) -> dict[str, float] | list[float]:
        """The reverse of `solution`, as values by label or in order. Raises a `ValueError` if it is none."""
        rows = [line.split() for line in lines]
        if len(rows) == 1 or all(len(row) == 1 for row in rows):
            return [float(cell) for row in rows for cell in row]
        if len(values := {" ".join(row[:-1]): float(row[-1]) for row in rows}) < len(rows):
            raise ValueError("it lists a variable twice")
        return values

    @staticmethod
    def identity(options: dict[str, JsonValue]) -> JsonValue:
        """The part of an instance's `options` that its energies and its symmetric moves depend on."""
        return {key: value for key, value in options.items() if key != "keep_move"}

    @property
    def systems(self) -> dict[str, Source]:
        """The size or file of each system, by its name."""
        if not self.file:
            return {f"{self.kind} {size}": size for size in self.size or ()}
        depth = 1
        while len({file.parts[-depth:] for file in self.file}) < len(self.file):
            depth += 1
        return {
            "/".join(file.parts[-depth:]) + f" problem {part + 1}" * (count > 1): (file, part)
            for file, count in zip(self.file, map(self.parts, self.file), strict=True)
            for part in range(count)
        }

    @property
    def _given_move(self) -> dict[str, JsonValue]:
        """Optimisers choose their own moves, unless the user has named one."""
        return {"keep_move": True} if "move" in self.model_fields_set else {}

    def make(self, source: Source, seed: int, index: int) -> Instance:
        """A generated instance follows from the seed, the generator's keys and its index alone."""
        options = self.model_dump(include=set(self.energy_keys), exclude_none=True) | self._given_move
        if isinstance(source, tuple):
            made = self.read(*source)
            return dataclasses.replace(made, options=options | made.options)
        assert source
        keys = {"size": source} | self.model_dump(include=set(self.generator_keys), exclude_none=True)
        arrays = self.generate(generator(seed, self.kind, keys, index), source)
        return Instance(self.kind, self.variables(source), arrays, options, index, size=source)

    def settings(self) -> dict[str, JsonValue]:
        """All that the instances depend on. Files go by their content, wherever they lie."""
        unused = self.generator_keys if self.file else self.reader_keys
        settings = (
            self.model_dump(mode="json", exclude={"file", *unused}, exclude_none=True) | self._given_move
        )
        if self.file:
            sums = {file: sha256(file) for file in self.file}
            settings["file"] = {
                name: sums[own[0]] for name, own in self.systems.items() if isinstance(own, tuple)
            }
        return settings

    @property
    def places(self) -> list[str]:
        """The paths that its stored instances refer to. If they change, the instances are made again."""
        return []

    @model_validator(mode="after")
    def _possible(self) -> Self:
        given = [key for key in ("size", "shape", "file") if getattr(self, key, None)]
        if (len(given) != 1 or given[0] not in self.sources) and (given or "nothing" not in self.sources):
            instead = f", not {' and '.join(given)}" if given else ""
            raise ValueError(f"{self.kind} needs {' or '.join(self.sources[:2])}{instead}")
        unused = self.generator_keys if self.file else self.reader_keys
        if misplaced := sorted(self.model_fields_set & set(unused)):
            raise ValueError(f"{misplaced[0]} has no effect with {given[0]}; remove it")
        if self.file and (self.instances or 1) > 1:
            raise ValueError("a file is one instance; remove instances, or list more files")
        for size in self.size or ():
            if size < self.smallest:
                raise ValueError(f"size {size} is too small; {self.kind} needs at least {self.smallest}")
            for what, needed, limit in self.demands(size):
                if needed > limit:
                    raise ValueError(f"size {size} means {needed:.3g} {what}; the limit is {limit:,}")
        return self


def sha256(path: Path) -> str:
    """Of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_counted_from_one(instance: Instance, lines: list[str]) -> dict[str, float] | list[float]:
    """As `Kind.read_solution`, for colours, which files count from 1."""
    values = Kind.read_solution(instance, lines)
    return {k: v - 1 for k, v in values.items()} if isinstance(values, dict) else [v - 1 for v in values]
