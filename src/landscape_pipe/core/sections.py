"""Building blocks of the config's sections, forgiving about how people type things."""

import difflib
import glob
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

T = TypeVar("T")


class Section(BaseModel):
    """Keys and choices may have any letter case, and a section may be left empty."""

    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_inf_nan="strings")

    @classmethod
    def known_keys(cls) -> list[str]:
        """All that it knows."""
        return list(cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: object) -> object:
        if not isinstance(given, dict):
            return {} if given is None else given
        tidy = lower_keys(given)
        for key, value in tidy.items():
            if key not in cls.model_fields and key not in (known := cls.known_keys()):
                raise PydanticCustomError("unknown_key", "unknown key", {"key": key, "known": known})
            if key in cls.model_fields and isinstance(value, str):
                annotation = cls.model_fields[key].annotation
                if any(get_origin(kind) is Literal for kind in (annotation, *get_args(annotation))):
                    tidy[key] = value.strip().lower()
        return tidy


def lower_keys(given: Mapping) -> dict[str, object]:
    """The same section with its keys in lower case."""
    lowered = {str(key).strip().lower(): value for key, value in given.items()}
    if len(lowered) < len(given):
        raise ValueError("a key appears twice, in different letter case")
    return lowered


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    if isinstance(value, str):
        try:
            return int(value) if re.fullmatch(r"\d+", value) else float(value.lower().replace(".inf", "inf"))
        except ValueError:
            raise ValueError(f"should be a number such as 20, 0.5 or 1e6, not {value!r}") from None
    return value


def _listed(value: object) -> list[object]:
    value = value.__array__().tolist() if hasattr(value, "__array__") else value  # from the Python API
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _distinct(values: list[T]) -> list[T]:
    if len(set(values)) < len(values):
        twice = next(value for value in values if values.count(value) > 1)
        raise ValueError(f"lists {twice} twice")
    return values


def sorted_pair(values: list[float]) -> list[float]:
    """For the two ends of a range."""
    if len(values) != 2:
        raise ValueError("should be two numbers, in any order")
    return sorted(values)


def not_among(given: object, choices: Collection[str]) -> str:
    """What to say about a name that is none of the choices."""
    close = difflib.get_close_matches(str(given), list(choices), 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    return f"{given!r} is not one of {', '.join(choices)}{hint}"


def one_of(choices: Collection[str]) -> BeforeValidator:
    """For a key whose value is a registered name, in any letter case."""

    def known(given: object) -> str:
        if (name := str(given).strip().lower()) not in choices:
            raise ValueError(not_among(name, choices))
        return name

    return BeforeValidator(known)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path()) / path.expanduser()).resolve()


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


def _expand(patterns: list[Path], info: ValidationInfo) -> list[Path]:
    """A name that exists is taken as it is; any other as a glob, whose matches go in natural order."""
    folder, files = _beside_config(Path(), info), []
    for pattern in (pattern.expanduser() for pattern in patterns):
        matches = [str(pattern)]
        if not (folder / pattern).is_file():
            matches = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
        found = [Path(os.path.normpath(folder / match)) for match in matches if (folder / match).is_file()]
        if not found:
            raise ValueError(f"no file matches {folder / pattern}")
        files += sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))
    return list(dict.fromkeys(files))


Number = BeforeValidator(_number)
Lowered = BeforeValidator(lambda name: str(name).strip().lower())
Whole = Annotated[int, Number]
Count = Annotated[int, Field(ge=1, le=10**18), Number]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), Number]
PositiveOrInfinite = Annotated[float, Field(gt=0), Number]
OneOrMore = Annotated[list[T], Field(min_length=1), BeforeValidator(_listed)]
Distinct = Annotated[OneOrMore[T], AfterValidator(_distinct)]
Located = Annotated[Path, AfterValidator(_beside_config)]
ExistingFile = Annotated[Located, AfterValidator(_existing)]
Files = Annotated[OneOrMore[Path], AfterValidator(_expand)]
