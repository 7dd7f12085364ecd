"""What the kinds that read pairs of nodes have in common, and the account of how a file was read."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, JsonValue

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.sections import OneOrMore, one_of
from landscape_pipe.formats import GRAPH_FORMATS
from landscape_pipe.formats.text import in_full
from landscape_pipe.problems.instance import Instance, labelled
from landscape_pipe.problems.kind import Kind
from landscape_pipe.problems.rounding import LARGEST_WHOLE

Columns = OneOrMore[Annotated[str, BeforeValidator(lambda name: str(name).strip())]]


def account(form: str, contents: dict[str, int], ignored: list[str], energy: str) -> str:
    """One line on how a file was read."""
    counts = ", ".join(f"{count:,} {what}" for what, count in contents.items())
    return f"read as {form}: {counts}; ignored {' and '.join(ignored) or 'nothing'}; E = {energy}"


def lost_digits(*weights: np.ndarray) -> list[str]:
    """For the account's list of what was ignored, if any weight is too large to be kept as a whole number."""
    if any((np.abs(array) >= LARGEST_WHOLE).any() for array in weights):
        return ["the digits after about the 16th of weights above 2^53"]
    return []


class PairsFile(Kind):
    """Reads any of the `GRAPH_FORMATS`. They are imported only then, since they need pandas."""

    format: Annotated[str, one_of(GRAPH_FORMATS)] | None = None
    """The format of the file. Default: from its suffix or first lines."""
    columns: Columns | None = None
    """The header's names for source, target and weight; or, without a header, the role of each column."""
    sources: ClassVar[tuple[str, ...]] = ("file",)
    reader_keys: ClassVar[tuple[str, ...]] = ("format", "columns")
    meaning: ClassVar[Literal["graph", "cut", "ising", "bqm"]] = "graph"
    formula: ClassVar[str]
    """Of the energy."""

    @property
    def takes_weights(self) -> bool:
        """Or else every edge counts 1."""
        return True

    def model_options(self, vartype: str | None, offset: float) -> dict[str, JsonValue]:
        """From what a file says of its variables. Raises a `ValueError` if that does not fit."""
        if vartype:
            raise ValueError(
                f"this header marks a dimod model or QUBO, with other signs than {self.kind}; use kind: bqm"
            )
        return {}

    def read(self, path: Path, part: int = 0) -> Instance:
        from landscape_pipe.formats import edge_list, listing
        from landscape_pipe.formats.text import Text

        text = Text(path)
        name = self.format or next(name for name, own in GRAPH_FORMATS.items() if own.recognises(text))
        if self.columns and not GRAPH_FORMATS[name].has_columns:
            raise LandscapeError(f"{path}: columns has no effect with the format {name}; it is for edge-list")
        reading = listing.Reading(self.meaning, self.takes_weights, self.columns, bool(self.format), part)
        found = GRAPH_FORMATS[name].read(text, reading)
        arrays = listing.arrays(found, reading, text.error)
        try:
            options = self.model_options(found.vartype, found.offset)
        except ValueError as error:
            header = text.head(edge_list.VARTYPE)
            raise text.error(text.opening.count("\n", 0, header.end()) if header else 1, str(error)) from None
        if found.repeats == "matrix" and options.get("vartype") == "spin" and arrays["fields"].any():
            raise text.error(
                None, "with spins, a diagonal may mean fields or a constant; list `i j bias` instead"
            )
        contents = {"nodes": len(found.labels), "edges": len(arrays["edges"])}
        if "fields" in arrays:
            contents = {
                f"{options.get('vartype', 'spin')} variables": contents["nodes"],
                "couplings": contents["edges"],
            }
            contents["fields"] = int(np.count_nonzero(arrays["fields"]))
        formula = f"{in_full(found.offset)} + " * bool(found.offset) + self.formula
        ignored = [
            *found.ignored,
            *lost_digits(*(arrays[key] for key in ("weights", "fields") if key in arrays)),
        ]
        reading_line = account(found.form, contents, ignored, formula)
        return Instance(
            self.kind, len(found.labels), arrays | labelled(found.labels), options, reading=reading_line
        )
