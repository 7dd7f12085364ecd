"""Check a section of a config, or say in one line what is wrong with it."""

import difflib
import re
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.sections import Section, not_among
from landscape_pipe.problems import KINDS

Model = TypeVar("Model", bound=BaseModel)

SLURMS_WORDS = {"partition": "queue", "time": "walltime", "mem": "memory", "cpus": "cores"}


def validate(
    model: type[Model], given: object, folder: Path = Path(), others: dict[str, type[Section]] | None = None
) -> Model:
    """Paths are relative to `folder`. A misplaced key is sought in kinds, analyses and `others`."""
    try:
        return model.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        first = min(error.errors(), key=lambda entry: entry["type"] != "unknown_key")
        raise LandscapeError(_explain(first, others or {})) from None


def _explain(error: ErrorDetails, others: dict[str, type[Section]]) -> str:
    place, location, details = "", error["loc"], error.get("ctx", {})
    if location[:1] == ("studies",) and len(location) > 1:
        place, location = f"study {str(location[1])!r}: ", location[2:]
    path = [part for part in location if isinstance(part, str) and part != "[key]"]
    match error["type"]:
        case "unknown_key":
            path, advice = [*path, details["key"]], _unknown_key(details["key"], details["known"], others)
        case "missing":
            advice = "is missing; add it"
        case "literal_error":
            advice = not_among(error["input"], re.findall("'(.*?)'", details["expected"]))
        case "value_error":
            advice = str(details["error"])
        case "model_type" | "dict_type":
            advice = f"should be a section of keys and values ({{}} for the defaults), not {error['input']!r}"
        case "path_type":
            advice = f"should be a path, not {error['input']!r}"
        case "too_short":
            advice = "is empty"
        case "int_from_float":
            advice = f"should be a whole number, not {error['input']}"
        case _:
            advice = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}"
    return f"{place}{'.'.join(path)}: {advice}" if path else f"{place}{advice}"


def _unknown_key(key: str, known: list[str], others: dict[str, type[Section]]) -> str:
    sections = others | {name: analysis.options for name, analysis in ANALYSES.items()} | dict(KINDS)
    homes = [name for name, section in sections.items() if key in section.known_keys()]
    if key in SLURMS_WORDS and SLURMS_WORDS[key] in known:
        return f"unknown key; did you mean {SLURMS_WORDS[key]!r}?"
    if close := difflib.get_close_matches(key, known, 1, 0.8 if homes else 0.6):
        return f"unknown key; did you mean {close[0]!r}?"
    if homes and homes[0] in KINDS:
        return f"unknown key here; it belongs under problem, for kind {' or '.join(homes)}"
    if homes:
        return f"unknown key here; it belongs under {' or '.join(homes)}"
    return f"unknown key; the keys here are {', '.join(known)}"
