"""From a `problem` section to instances.

A section describes one or more systems: one for each size to be generated, or for each problem in its files.
A generated system has as many instances as the study asks for.
"""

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


class _KindOnly(Section):
    """The key that must be checked first, since it decides which other keys there are."""

    kind: Annotated[str, one_of(KINDS)]


def _validate_as_its_kind(given: object, info: ValidationInfo) -> Kind:
    if not isinstance(given, dict):
        raise ValueError("should be a section such as {kind: sk, size: 20}")
    keys = lower_keys(given)
    if "kind" not in keys:
        raise ValueError(f"needs a kind, one of {', '.join(KINDS)}")
    name = _KindOnly.model_validate({"kind": keys["kind"]}).kind
    return KINDS[name].model_validate(keys | {"kind": name}, context=info.context)


AnyKind = Annotated[Kind, PlainValidator(_validate_as_its_kind)]
"""A `problem` section, checked by the class that its `kind` names."""


def problem(kind: str, *, seed: Seed = 1, index: int = 0, **keys: object) -> Instance:
    """Generate or read one instance: the same that a study with this `problem` section and seed has.

    >>> import landscape_pipe as lp
    >>> lp.problem("lattice", size=8, couplings="gaussian").variables
    64

    Args:
        kind: The kind of problem, such as "lattice", "sk" or "tsp".
        seed: The seed from which a generated instance is drawn.
        index: Which of a study's instances is meant, from 0. In a file with several problems, it picks one.
        **keys: The other keys of the section, such as `size` or `file`. They depend on the kind, and
            docs/reference/configuration.md lists them.

    Returns:
        The instance, which any analysis takes.
    """
    section = validate(RootModel[AnyKind], {"kind": kind, **keys}).root
    if len(section.size or section.file or ()) > 1:
        raise LandscapeError("give one size or one file")
    if section.instances:
        raise LandscapeError(
            "instances has no effect here, since one problem is one instance; pick it with index"
        )
    systems = list(section.systems.items())
    if not isinstance(index, Integral) or index < 0 or (section.file and index >= len(systems)):
        upper_limit = f", and below the file's {len(systems)} problems" if section.file else ""
        raise LandscapeError(f"index: should be a whole number from 0{upper_limit}, not {index!r}")
    # Each problem in a file is a system with one instance. A size is one system with many.
    name, source = systems[index if section.file else 0]
    instance_index = 0 if section.file else int(index)
    return _make(section, name, source, seed_from(seed), instance_index, audit_plugin=True)


def instances(section: Kind, seed: int, count: int, first: int = 0) -> Iterator[tuple[int, str, Instance]]:
    """Generate or read the instances of a study, system by system.

    Args:
        section: The study's `problem` section.
        seed: The seed of the config.
        count: How many instances each system has.
        first: How many instances to skip, counted over all systems.

    Yields:
        The number of an instance's system, the instance's name within the study, and the instance.
    """
    systems = list(section.systems.items())
    for position in range(first, count * len(systems)):
        system_index, index = divmod(position, count)
        system_name, source = systems[system_index]
        name = f"{system_name} #{index}" if count > 1 else system_name
        yield system_index, name, _make(section, system_name, source, seed, index, audit_plugin=index == 0)


def _make(section: Kind, name: str, source: Source, seed: int, index: int, audit_plugin: bool) -> Instance:
    """One instance under its system's name. With `audit_plugin`, a plug-in's functions are tested on it."""
    instance = dataclasses.replace(section.make(source, seed, index), name=name)
    if audit_plugin and section.is_plugin:
        from landscape_pipe.kernels.walkers.audit import audit  # Snakemake starts faster without the kernels

        # Building it a second time also shows that the plug-in's setup is repeatable.
        audit(section.build(instance))  # type: ignore[arg-type]
    return instance
