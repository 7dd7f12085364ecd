"""Options whose values are states: a solution file, an earlier result, or the variables' values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import JsonValue, PlainValidator, TypeAdapter, ValidationInfo

from landscape_pipe.core.identity import digest
from landscape_pipe.core.sections import Located
from landscape_pipe.problems.kind import sha256

Start: TypeAlias = Path | dict[str, float] | list[float]
"""`starts.state` turns it into a state, once the instance is known."""


def _one_state(given: object, info: ValidationInfo) -> Start:
    if isinstance(given, str | Path):
        path = TypeAdapter(Located).validate_python(given, context=info.context)
        if not path.exists():
            raise ValueError(f"there is no {path}")
        return path
    try:
        if isinstance(given, Mapping):
            return {str(label): float(value) for label, value in given.items()}
        return np.array(given, float).ravel().tolist()
    except (TypeError, ValueError):
        raise ValueError("should be a file, an earlier result, or the variables' values") from None


def _several_states(given: object, info: ValidationInfo) -> list[Start]:
    """A list of numbers is one state. Any other list has a state in each entry."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    is_list = isinstance(given, Sequence) and not isinstance(given, str)
    if is_list and not any(isinstance(entry, int | float | np.number) for entry in given):  # type: ignore[attr-defined]
        return [_one_state(entry, info) for entry in given]  # type: ignore[attr-defined]
    return [_one_state(given, info)]


OneState = Annotated[Start, PlainValidator(_one_state)]
SeveralStates = Annotated[list[Start], PlainValidator(_several_states)]


def by_content(start: Start) -> JsonValue:
    """As a store's config records it. A file or folder is known by its content, wherever it lies."""
    if not isinstance(start, Path):
        return {**start} if isinstance(start, dict) else [*start]
    files = [start] if start.is_file() else sorted(start.rglob("[!.]*"))
    return {start.name: digest([sha256(file) for file in files if file.is_file()])}
