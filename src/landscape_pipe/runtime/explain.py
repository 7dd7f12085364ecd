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
"""The keys of `cluster`, by what Slurm calls them."""
# How much an unknown key must resemble a known one, from 0 to 1, to be taken for a misspelling of it.
SIMILAR = 0.6
SIMILAR_IF_KNOWN_ELSEWHERE = 0.8


def validate(
    model: type[Model], given: object, folder: Path = Path(), others: dict[str, type[Section]] | None = None
) -> Model:
    """Check what the user gave against the class of its section.

    Args:
        model: That class.
        given: Keys and values, from a config or from the keywords of a call.
        folder: What paths among them are relative to.
        others: Where a misplaced key may belong, besides kinds and analyses, by what to call each place.

    Returns:
        The checked section.

    Raises:
        LandscapeError: For the first fault. An unknown key goes first, since it often causes the others.
    """
    try:
        return model.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        faults = error.errors()
        first = next((fault for fault in faults if fault["type"] == "unknown_key"), faults[0])
        raise LandscapeError(_place(first) + _advice(first, others or {})) from None


def _place(fault: ErrorDetails) -> str:
    """The start of the message, such as `study 'glass': density.walkers: `."""
    text = ""
    match fault["loc"]:
        case ("studies", study, *location):
            text = f"study {str(study)!r}: "
        case _:
            location = list(fault["loc"])
    keys = [part for part in location if isinstance(part, str) and part != "[key]"]
    if fault["type"] == "unknown_key":
        keys.append(fault["ctx"]["key"])
    if keys:
        text += f"{'.'.join(keys)}: "
    return text


def _advice(fault: ErrorDetails, others: dict[str, type[Section]]) -> str:
    """What is wrong, in our words rather than Pydantic's."""
    details = fault.get("ctx", {})
    given = fault["input"]
    match fault["type"]:
        case "unknown_key":
            return _advice_on_unknown_key(details["key"], details["known"], others)
        case "missing":
            return "is missing; add it"
        case "literal_error":
            return not_among(given, re.findall("'(.*?)'", details["expected"]))
        case "value_error":
            return str(details["error"])
        case "model_type" | "dict_type":
            return f"should be a section of keys and values ({{}} for the defaults), not {given!r}"
        case "path_type":
            return f"should be a path, not {given!r}"
        case "too_short":
            return "is empty"
        case "int_from_float":
            return f"should be a whole number, not {given}"
        case _:
            return f"{fault['msg'].removeprefix('Input ')}, not {given!r}"


def _advice_on_unknown_key(key: str, known: list[str], others: dict[str, type[Section]]) -> str:
    """Name the key that was probably meant, or else the section where this one belongs."""
    if SLURMS_WORDS.get(key) in known:
        return f"unknown key; did you mean {SLURMS_WORDS[key]!r}?"
    sections = others | {name: analysis.options for name, analysis in ANALYSES.items()} | dict(KINDS)
    homes = [name for name, section in sections.items() if key in section.known_keys()]
    cutoff = SIMILAR_IF_KNOWN_ELSEWHERE if homes else SIMILAR
    if similar := difflib.get_close_matches(key, known, n=1, cutoff=cutoff):
        return f"unknown key; did you mean {similar[0]!r}?"
    if homes and homes[0] in KINDS:
        return f"unknown key here; it belongs under problem, for kind {' or '.join(homes)}"
    if homes:
        return f"unknown key here; it belongs under {' or '.join(homes)}"
    return f"unknown key; the keys here are {', '.join(known)}"
