"""The whole config, and reading it from files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    create_model,
    model_validator,
)
from ruamel.yaml import YAML, MappingNode, Node, SafeConstructor, ScalarNode, SequenceNode, YAMLError

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.base import Options
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.sections import Located, Section, Whole
from landscape_pipe.runtime.cluster_options import Cluster, Tls
from landscape_pipe.runtime.explain import validate
from landscape_pipe.runtime.sources import AnyKind


class _Study(Section):
    problem: AnyKind

    @property
    def analyses(self) -> dict[str, Options]:
        """The options of those that it asks for."""
        return {name: own for name in ANALYSES if (own := getattr(self, name)) is not None}

    @property
    def instances(self) -> int:
        """Of each system."""
        wanted = max(options.instances for options in self.analyses.values())
        generated = not self.problem.file and any(self.problem.systems.values())
        return self.problem.instances or (wanted if generated else 1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.analyses:
            raise ValueError(
                f"there is nothing to do; add any of {', '.join(ANALYSES)}, as in `density: {{}}`"
            )
        if (only := self.problem.only_analysis) and list(self.analyses) != [only]:
            raise ValueError(f"only {only} applies to the kind {self.problem.kind}")
        for options in self.analyses.values():
            options.check(self.problem, self.analyses)
        return self


_PRESENT = BeforeValidator(lambda section: {} if section is None else section)
_SECTIONS: dict = {name: (Annotated[own.options | None, _PRESENT], None) for name, own in ANALYSES.items()}


class Study(create_model("Study", __base__=_Study, **_SECTIONS), _Study):  # type: ignore[misc]
    """A problem, and a section for each analysis to run on it."""


def _study_name(name: object) -> str:
    name = str(name)
    if not re.fullmatch(r"\w([\w .+=,()±×-]{0,98}[\w)+])?", name) or name.lower() == "report.html":
        raise ValueError("the name becomes a folder, so use letters, digits, spaces and . + - _ only")
    return name


def _distinct_folders(studies: dict[str, Study]) -> dict[str, Study]:
    if len({name.casefold() for name in studies}) < len(studies):
        raise ValueError("two names differ only in letter case, so on some disks they share a folder")
    return studies


class Config(Section):
    """docs/configuration.md explains each key."""

    seed: Annotated[Whole, Field(ge=0)] = 1
    """All instances and walkers derive from it. Studies with the same problem share their instances."""
    output: Located = Field(default=Path("results"), validate_default=True)
    """The folder for all results."""
    cluster: Cluster = Cluster()
    """Where the work runs. Default: on this machine."""
    studies: Annotated[
        dict[Annotated[str, BeforeValidator(_study_name)], Study],
        Field(min_length=1),
        AfterValidator(_distinct_folders),
    ]
    """The studies by name. Each has a `problem`, and a section for each analysis to run on it."""

    @property
    def existing_output(self) -> Path:
        """`output`, or the nearest of its parents that is there."""
        return next(path for path in (self.output, *self.output.parents) if path.exists())

    @model_validator(mode="after")
    def _output_is_a_folder(self) -> Self:
        if not self.existing_output.is_dir():
            raise ValueError(f"output: {self.existing_output} is a file, where a folder is needed")
        return self

    @model_validator(mode="after")
    def _reads_no_result(self) -> Self:
        for name, study in self.studies.items():
            for path in (path for options in study.analyses.values() for path in options.paths()):
                if any(path.is_relative_to(self.output / other) for other in self.studies):
                    raise ValueError(
                        f"study {name!r} reads {path}, which this run may rewrite; copy it elsewhere"
                    )
        return self


def parse(given: Mapping[str, object], folder: Path, origin: str) -> Config:
    """Paths are relative to `folder`, and errors name the `origin`."""
    others: dict[str, type[Section]] = {
        "the top level": Config,
        "a study": Study,
        "cluster": Cluster,
        "tls": Tls,
    }
    try:
        return validate(Config, given, folder, others)
    except LandscapeError as error:
        raise LandscapeError(f"{origin}: {error}") from None


def load(files: Sequence[Path], overrides: Mapping[str, object] | None = None) -> Config:
    """Later files, then `overrides`, are merged into earlier ones. Paths are relative to the first."""
    given: dict[str, object] = {}
    for layer in [*map(_read, files), overrides or {}]:
        given = _merge(given, layer)
    return parse(given, files[0].parent, ", ".join(file.name for file in files))


class _NamesAsTyped(SafeConstructor):
    """YAML would make numbers or dates of names such as 2024_045, 007 and 2026-01-05."""

    def construct_document(self, node: Node) -> object:
        top = _entries(node)
        names = [
            top.get("output"),
            *map(_entries(top.get("cluster")).get, ("queue", "account", "interface", "host")),
        ]
        for name, study in _pairs(top.get("studies")):
            problem = _entries(_entries(study).get("problem"))
            names += [name, problem.get("file"), problem.get("module")]
        for own in names:
            for word in own.value if isinstance(own, SequenceNode) else [own]:
                if isinstance(word, ScalarNode) and not str(word.tag).endswith((":null", ":merge")):
                    word.tag = "tag:yaml.org,2002:str"
        return super().construct_document(node)


def _pairs(node: Node | None) -> list[tuple[Node, Node]]:
    return node.value if isinstance(node, MappingNode) else []


def _entries(node: Node | None) -> dict[str, Node]:
    return {str(key.value).strip().lower(): value for key, value in _pairs(node)}


def _read(file: Path) -> Mapping[str, object]:
    try:
        yaml = YAML(typ="safe", pure=True)  # YAML 1.2, in which 1e6 is a number
        yaml.Constructor = _NamesAsTyped
        given = yaml.load(file)
    except OSError as error:
        raise LandscapeError(f"cannot read {file}: {error.strerror}") from None
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f", line {mark.line + 1}" if mark else ""
        hint = "" if "duplicate" in str(problem) else "; check the indentation (no tabs), brackets and quotes"
        raise LandscapeError(f"{file.name}{where}: {problem or str(error).splitlines()[0]}{hint}") from None
    if not isinstance(given, dict):
        raise LandscapeError(f"{file.name}: should hold keys and values, starting with `studies:`")
    return given


def _merge(base: Mapping[str, object], layer: Mapping[str, object]) -> dict[str, object]:
    merged = {**base, **layer}
    for key, value in layer.items():
        if isinstance(below := base.get(key), Mapping) and isinstance(value, Mapping):
            merged[key] = _merge(below, value)
    return merged
