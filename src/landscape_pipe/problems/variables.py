"""The variables of `instances.zarr`."""

import numpy as np

from landscape_pipe.core.schema import INSTANCE, Schema, Variable

INSTANCES = Schema(
    "instances.zarr",
    INSTANCE
    | {
        "recipe": Variable("instance", str, "JSON: kind, options, checksum, and the instance's rows below"),
        "reading": Variable("instance", str, "how the instance's file was read"),
        "edges": Variable("edge end", np.int32, "the two nodes of each edge, numbered from 0"),
        "weights": Variable("edge", float, "coupling or weight of each edge"),
        "fields": Variable("spin", float, "field or linear bias of each spin"),
        "labels": Variable("node", int, "the number that a file gave each node"),
        "names": Variable("byte", np.uint8, "or else their names, as a JSON list"),
        "orders": Variable("term", np.int32, "number of literals in each clause or term"),
        "coefficients": Variable("term", float, "its weight or coefficient"),
        "literals": Variable("literal", np.int32, "its variables, from 1; negative if negated"),
        "energies": Variable("tree_node", float, "energy of each node of a hierarchical tree"),
        "points": Variable("town axis", float, "x, y and z of each town"),
        "distances": Variable("pair", float, "distances in the order of scipy.spatial.distance.pdist"),
    },
    long=("edge", "spin", "node", "tree_node", "town", "pair", "byte", "term", "literal"),
)
