"""From a `problem` section to instances."""

import dataclasses
from collections.abc import Iterator
from numbers import Integral
from typing import Annotated

from pydantic import PlainValidator, RootModel, ValidationInfo

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import Seed, seed_from
from landscape_pipe.core.sections import Section, lower_keys, one_of
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Kind, Source
from landscape_pipe.runtime.explain import validate


class _Named(Section):
    kind: Annotated[str, one_of(KINDS)]


def _of_its_kind(given: object, info: ValidationInfo) -> Kind:
    if not isinstance(given, dict):
        raise ValueError("should be a section such as {kind: sk, size: 20}")
    if "kind" not in (keys := lower_keys(given)):
        raise ValueError(f"needs a kind, one of {', '.join(KINDS)}")
    name = _Named.model_validate({"kind": keys["kind"]}).kind
    return KINDS[name].model_validate(keys | {"kind": name}, context=info.context)


AnyKind = Annotated[Kind, PlainValidator(_of_its_kind)]
"""A `problem` section, checked by the class that its `kind` names."""


def problem(kind: str, *, seed: Seed = 1, index: int = 0, **keys: object) -> Instance:
    """The instance that a study with this `problem` section, and this seed, has at `index`.

    For a file with several problems, `index` picks one.

    `keys` depend on the kind; docs/configuration.md lists them.

    >>> import landscape_pipe as lp
    >>> lp.problem("lattice", size=8, couplings="gaussian").variables
    64
    """
    section = validate(RootModel[AnyKind], {"kind": kind, **keys}).root
    if len(section.size or section.file or ()) > 1:
        raise LandscapeError("give one size or one file")
    if section.instances:
        raise LandscapeError(
            "instances has no effect here, since one problem is one instance; pick it with index"
        )
    names = list(section.systems.items())
    if not isinstance(index, Integral) or index < 0 or (section.file and index >= len(names)):
        below = f", and below the file's {len(names)} problems" * bool(section.file)
        raise LandscapeError(f"index: should be a whole number from 0{below}, not {index!r}")
    return _make(
        section, names[index if section.file else 0], seed_from(seed), 0 if section.file else int(index), True
    )


def instances(section: Kind, seed: int, count: int, first: int = 0) -> Iterator[tuple[int, str, Instance]]:
    """`count` of each system, from the `first` of all on: the system's number, a name, and the instance."""
    names = list(section.systems.items())
    for system, index in (divmod(k, count) for k in range(first, count * len(names))):
        name = names[system][0]
        yield (
            system,
            f"{name} #{index}" if count > 1 else name,
            _make(section, names[system], seed, index, index == 0),
        )


def _make(section: Kind, system: tuple[str, Source], seed: int, index: int, check: bool) -> Instance:
    made = dataclasses.replace(section.make(system[1], seed, index), name=system[0])
    if check and section.is_plugin:
        from landscape_pipe.kernels.walkers.audit import audit  # Snakemake starts faster without the kernels

        audit(section.build(made))  # type: ignore[arg-type]  # a second build also shows that setup is repeatable
    return made
