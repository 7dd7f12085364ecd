"""The variables of `instances.zarr`."""

import numpy as np

from landscape_pipe.schema import INSTANCE, Schema, Variable

INSTANCES = Schema(
    "instances.zarr",
    INSTANCE
    | {
        "recipe": Variable("instance", str, "JSON: kind, options, checksum, and the instance's rows below"),
        "edges": Variable("edge end", np.int32, "the two nodes of each edge, numbered from 0"),
        "weights": Variable("edge", float, "coupling or weight of each edge"),
        "fields": Variable("spin", float, "field or linear bias of each spin"),
        "labels": Variable("node", int, "the number that a file gave each node"),
        "energies": Variable("tree_node", float, "energy of each node of a hierarchical tree"),
        "points": Variable("town axis", float, "x, y and z of each town"),
        "distances": Variable("pair", float, "distances in the order of scipy.spatial.distance.pdist"),
    },
    long=("edge", "spin", "node", "tree_node", "town", "pair"),
)
