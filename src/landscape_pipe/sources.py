"""From a `problem` section to instances."""

from collections.abc import Iterator
from typing import Any

from pydantic import RootModel

from landscape_pipe.config.load import validate
from landscape_pipe.config.problems import AnyKind, Kind
from landscape_pipe.errors import LandscapeError
from landscape_pipe.problems import instance
from landscape_pipe.problems.instance import Instance


def systems(spec: Kind, seed: int, count: int) -> Iterator[Iterator[Instance]]:
    """For each system its `count` instances, made when they are asked for."""
    for size in spec.size:
        yield (
            instance.generate(spec.kind, seed, k, spec.parameters(size), spec.options()) for k in range(count)
        )


def problem(kind: str, *, seed: int = 1, index: int = 0, **keys: Any) -> Instance:
    """The instance that a study with this `problem` section, and this seed, has at `index`."""
    spec = validate(RootModel[AnyKind], {"kind": kind, **keys}).root
    if len(spec.size) > 1:
        raise LandscapeError("give one size or one file")
    return instance.generate(spec.kind, seed, index, spec.parameters(spec.size[0]), spec.options())
