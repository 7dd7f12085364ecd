"""Read a config file into plain keys and values, with names as they were typed."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ruamel.yaml import YAML, MappingNode, Node, SafeConstructor, ScalarNode, SequenceNode, YAMLError

from landscape_pipe.core.errors import LandscapeError

STRING_TAG = "tag:yaml.org,2002:str"


def read(file: Path) -> Mapping[str, object]:
    """Read a config file as YAML 1.2, in which 1e6 is a number.

    Args:
        file: Its path.

    Returns:
        Its keys and values, not yet checked.

    Raises:
        LandscapeError: If it cannot be read. For broken YAML, the message gives the line.
    """
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _NamesAsTyped
    try:
        given = yaml.load(file)
    except OSError as error:
        raise LandscapeError(f"cannot read {file}: {error.strerror}") from None
    except YAMLError as error:
        raise LandscapeError(_explain(error, file)) from None
    if not isinstance(given, dict):
        raise LandscapeError(f"{file.name}: should hold keys and values, starting with `studies:`")
    return given


def _explain(error: YAMLError, file: Path) -> str:
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None)
    where = f", line {mark.line + 1}" if mark else ""
    hint = "" if "duplicate" in str(problem) else "; check the indentation (no tabs), brackets and quotes"
    return f"{file.name}{where}: {problem or str(error).splitlines()[0]}{hint}"


class _NamesAsTyped(SafeConstructor):
    """YAML would make numbers or dates of names such as 2024_045, 007 and 2026-01-05."""

    def construct_document(self, node: Node) -> object:
        for name_or_list in _nodes_with_names(node):
            names = name_or_list.value if isinstance(name_or_list, SequenceNode) else [name_or_list]
            for name in names:
                if isinstance(name, ScalarNode) and not str(name.tag).endswith((":null", ":merge")):
                    name.tag = STRING_TAG
        return super().construct_document(node)


def _nodes_with_names(document: Node) -> Iterator[Node | None]:
    """The places in a config that hold a name or a path, or a list of them. None for a key that is absent."""
    top = _entries(document)
    yield top.get("output")
    cluster = _entries(top.get("cluster"))
    for key in ("queue", "account", "interface", "host"):
        yield cluster.get(key)
    for study_name, study in _pairs(top.get("studies")):
        yield study_name
        problem = _entries(_entries(study).get("problem"))
        yield problem.get("file")
        yield problem.get("module")


def _pairs(node: Node | None) -> list[tuple[Node, Node]]:
    """The keys and values of a section. Anything else has none."""
    return node.value if isinstance(node, MappingNode) else []


def _entries(node: Node | None) -> dict[str, Node]:
    """The values of a section, by their keys in lower case."""
    return {str(key.value).strip().lower(): value for key, value in _pairs(node)}
