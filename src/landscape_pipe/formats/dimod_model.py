"""dimod's binary quadratic models: in memory, in its own files, and as its JSON."""

import json
from typing import TYPE_CHECKING, cast

import numpy as np

from landscape_pipe.formats.listing import GraphFormat, Listing, Reading, as_labels
from landscape_pipe.formats.text import Text

if TYPE_CHECKING:
    from dimod import BinaryQuadraticModel


def entries(model: "BinaryQuadraticModel") -> Listing:
    """The variables keep the model's order."""
    fields, (i, j, biases), offset = cast(tuple, model.to_numpy_vectors(list(model.variables)))
    pairs = np.vstack([np.column_stack([i, j]), np.arange(len(fields))[:, None].repeat(2, 1)]).astype(
        np.int32
    )
    weights, lines = np.concatenate([biases, fields]).astype(float), np.zeros(len(pairs), np.int32)
    vartype = model.vartype.name.lower()
    return Listing(
        "a dimod model",
        as_labels(model.variables),
        pairs,
        weights,
        lines,
        vartype=vartype,
        offset=float(offset),
    )


def read(text: Text, _: Reading) -> Listing:
    """From `to_file`, or from `to_serializable` as JSON."""
    from dimod import BinaryQuadraticModel  # slow to import

    data = text.raw()
    with text.blamed("a BinaryQuadraticModel of dimod"):
        if data.startswith(b"DIMOD"):
            return entries(BinaryQuadraticModel.from_file(data))
        if (found := json.loads(data)).get("type") != "BinaryQuadraticModel":
            raise text.error(None, "this JSON is no BinaryQuadraticModel from dimod's to_serializable")
        return entries(BinaryQuadraticModel.from_serializable(found))


FORMAT = GraphFormat(read, (".json",), r'\A\s*(DIMOD[A-Z]+|\{\s*")')
