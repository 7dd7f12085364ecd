"""dimod's binary quadratic models: in memory, in its own files, and as its JSON."""

import json
from typing import TYPE_CHECKING, cast

import numpy as np

from landscape_pipe.formats.listing import GraphFormat, Listing, Reading, as_labels
from landscape_pipe.formats.text import Text

if TYPE_CHECKING:
    from dimod import BinaryQuadraticModel


def entries(model: "BinaryQuadraticModel") -> Listing:
    """List the biases of a model.

    Args:
        model: The model, whose variables keep their order.

    Returns:
        Its quadratic biases, then its linear ones as entries (i, i).
    """
    linear, (rows, columns, quadratic), offset = cast(tuple, model.to_numpy_vectors(list(model.variables)))
    variables = np.arange(len(linear))
    pairs = np.vstack([np.column_stack([rows, columns]), np.column_stack([variables, variables])])
    return Listing(
        form="a dimod model",
        labels=as_labels(model.variables),
        pairs=pairs.astype(np.int32),
        weights=np.concatenate([quadratic, linear]).astype(float),
        lines=np.zeros(len(pairs), np.int32),
        vartype=model.vartype.name.lower(),
        offset=float(offset),
    )


def read(text: Text, reading: Reading) -> Listing:
    """Read a model that was saved by `to_file`, or by `to_serializable` as JSON.

    Args:
        text: The file.
        reading: Unused, since this format leaves no choice.

    Returns:
        Its biases.
    """
    from dimod import BinaryQuadraticModel  # slow to import

    data = text.raw()
    with text.blamed("a BinaryQuadraticModel of dimod"):
        if data.startswith(b"DIMOD"):
            return entries(BinaryQuadraticModel.from_file(data))
        serialised = json.loads(data)
        if serialised.get("type") != "BinaryQuadraticModel":
            raise text.error(None, "this JSON is no BinaryQuadraticModel from dimod's to_serializable")
        return entries(BinaryQuadraticModel.from_serializable(serialised))


FORMAT = GraphFormat(read, suffixes=(".json",), signature=r'\A\s*(DIMOD[A-Z]+|\{\s*")')
