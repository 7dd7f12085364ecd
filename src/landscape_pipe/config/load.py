"""Read a config file, or say in one line what is wrong with it."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError

from landscape_pipe.config.analyses import Density, Published, Relaxation
from landscape_pipe.config.cluster import Cluster, Tls
from landscape_pipe.config.control import Control
from landscape_pipe.config.optimize import Optimize
from landscape_pipe.config.problems import KINDS
from landscape_pipe.config.schema import Config, Study
from landscape_pipe.errors import LandscapeError

Model = TypeVar("Model", bound=BaseModel)

SECTIONS: dict[str, type[BaseModel]] = {
    "the top level": Config,
    "a study": Study,
    "density": Density,
    "relaxation": Relaxation,
    "optimize": Optimize,
    "control": Control,
    "published": Published,
    "cluster": Cluster,
    "tls": Tls,
    **KINDS,
}


def load(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """Later files, then `overrides`, are merged into earlier ones. Paths are relative to the first."""
    given: dict[str, Any] = {}
    for layer in [*map(_read, files), overrides or {}]:
        given = _merge(given, layer)
    try:
        return validate(Config, given, files[0].parent)
    except LandscapeError as error:
        raise LandscapeError(f"{', '.join(file.name for file in files)}: {error}") from None


def validate(model: type[Model], given: Any, folder: Path = Path()) -> Model:
    try:
        return model.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and is the more useful to hear of.
        first = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
        raise LandscapeError(_explain(first, model)) from None


def _read(file: Path) -> Mapping[str, Any]:
    try:
        given = YAML(typ="safe", pure=True).load(file)  # YAML 1.2, in which 1e6 is a number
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


def _merge(base: Any, layer: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(layer, Mapping)):
        return layer
    return {**base, **{key: _merge(base.get(key), value) for key, value in layer.items()}}


def _explain(error: Mapping[str, Any], model: type[BaseModel]) -> str:
    path = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    place = ""
    if path[:1] == ["studies"] and len(error["loc"]) > 1:
        place, model = f"study {str(error['loc'][1])!r}: ", Study
        path = [part for part in error["loc"][2:] if isinstance(part, str) and part != "[key]"]
    if path and path[0] in KINDS:  # a problem on its own, from the Python API
        path.insert(0, "problem")
    for part in path[:-1]:
        model = SECTIONS.get(part, model)
    keys = ".".join(part for k, part in enumerate(path) if not (k and path[k - 1] == "problem"))

    match error["type"]:
        case "extra_forbidden":
            advice = _unknown_key(path[-1], model)
        case "missing":
            advice = "is missing; add it"
        case "union_tag_not_found":
            advice = f"needs a kind, one of {', '.join(KINDS)}"
        case "union_tag_invalid":
            keys, advice = f"{keys}.kind", _choose(error["ctx"]["tag"], KINDS)
        case "literal_error":
            advice = _choose(error["input"], re.findall("'(.*?)'", error["ctx"]["expected"]))
        case "value_error":
            advice = str(error["ctx"]["error"])
        case "model_type" | "dict_type":
            advice = f"should be a section of keys and values ({{}} for the defaults), not {error['input']!r}"
        case "too_short":
            advice = "is empty"
        case "int_from_float":
            advice = f"should be a whole number, not {error['input']}"
        case _:
            advice = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}"
    return f"{place}{keys}: {advice}" if keys else f"{place}{advice}"


def _unknown_key(key: str, model: type[BaseModel]) -> str:
    homes = [name for name, section in SECTIONS.items() if key in section.model_fields]
    if close := difflib.get_close_matches(key, model.model_fields, 1, 0.8 if homes else 0.6):
        return f"unknown key; did you mean {close[0]!r}?"
    if homes and homes[0] in KINDS:
        return f"unknown key here; it belongs under problem, for kind {' or '.join(homes)}"
    if homes:
        return f"unknown key here; it belongs under {' or '.join(homes)}"
    return f"unknown key; the keys here are {', '.join(model.model_fields)}"


def _choose(given: Any, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(str(given), choices, 1)
    return f"{given!r} is not one of {', '.join(choices)}" + (
        f"; did you mean {close[0]!r}?" if close else ""
    )
