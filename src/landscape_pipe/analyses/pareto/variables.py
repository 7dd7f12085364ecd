"""The variables of `pareto.zarr`."""

import numpy as np

from landscape_pipe.core.schema import INSTANCE, Schema, Variable

PARETO = Schema(
    "pareto.zarr",
    INSTANCE
    | {
        "method": Variable("method", str, "method of search", True),
        "energy": Variable("method point instance", float, "each objective at each point of the front"),
        "state": Variable("method point entry", np.number, "a state at that point, padded with 0"),
        "sample": Variable(
            "method point entry", np.number, "the same with 0 or 1 for binary variables and sides"
        ),
        "label": Variable("variable", np.number, "the user's number or name for each variable", True),
        "points": Variable("method", int, "number of points, without the padding"),
        "hypervolume": Variable("method", float, "volume that the front dominates, up to reference"),
        "reference": Variable("instance", float, "mean energy at T = ∞"),
        "closed": Variable("method", bool, "whether no single move from any point leads to a new one"),
        "settings": Variable("method", str, "JSON: what the options that depend on the instances came to"),
    },
)
