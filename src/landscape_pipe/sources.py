"""From a `problem` section to instances."""

import dataclasses
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import RootModel

from landscape_pipe.config.load import validate
from landscape_pipe.config.problems import AnyKind, Custom, Kind, Tree
from landscape_pipe.errors import LandscapeError
from landscape_pipe.formats import files
from landscape_pipe.identity import digest
from landscape_pipe.problems import instance
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.plugin import Plugin
from landscape_pipe.walkers.audit import audit


def problem(kind: str, *, seed: int = 1, index: int = 0, **keys: Any) -> Instance:
    """The instance that a study with this `problem` section, and this seed, has at `index`.

    For example `problem("sk", size=40)` or `problem("tsp", file="berlin52.tsp")`.
    """
    spec = validate(RootModel[AnyKind], {"kind": kind, **keys}).root
    if len(spec.systems) > 1:
        raise LandscapeError("give one size or one file")
    return _make(spec, *next(iter(spec.systems.items())), seed, index, check=True)


def systems(spec: Kind, seed: int, count: int) -> Iterator[Iterator[Instance]]:
    """For each system its `count` instances, made when they are asked for."""
    for name, source in spec.systems.items():
        yield (_make(spec, name, source, seed, index, check=index == 0) for index in range(count))


def _make(spec: Kind, name: str, source: int | Path | None, seed: int, index: int, check: bool) -> Instance:
    if isinstance(spec, Custom):
        made = _plug_in(spec, source, seed, index, check)
    elif isinstance(spec, Tree):
        made = Instance("tree", len(spec.energies), {"energies": np.array(spec.energies)})
    elif isinstance(source, Path):
        made = files.read(spec.kind, source, name, spec.values("options"), **spec.values("hints"))
    else:
        made = instance.generate(
            spec.kind, seed, index, {"size": source} | spec.values("shape"), spec.values("options")
        )
    return dataclasses.replace(made, name=name)


def _plug_in(spec: Custom, source: int | Path | None, seed: int, index: int, check: bool) -> Instance:
    arguments = dict(spec.parameters)
    if source is not None:
        arguments |= {"file": str(source)} if isinstance(source, Path) else {"size": source}
    try:
        with tokenize.open(spec.module) as file:
            text = file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise LandscapeError(f"{spec.module}: cannot be read: {error}") from None
    stream = digest(seed, spec.parameters, arguments.get("size"), index)
    options: dict[str, Any] = {
        "path": str(spec.module),
        "source": text,
        "arguments": arguments,
        "stream": stream,
    }
    built = Plugin(**options)
    options["checksum"] = built.checksum
    if check:
        audit(Plugin(**options))  # a second build also shows whether setup is repeatable
    recipe = {"plugin": options, "version": digest(built.checksum, built.code_digest())}
    return Instance("custom", built.size, {}, recipe, index, size=source if isinstance(source, int) else 0)
