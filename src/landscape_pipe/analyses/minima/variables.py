"""The variables of `minima.zarr`."""

import numpy as np

from landscape_pipe.core.schema import FINGERPRINT, INSTANCE, Schema, Variable, with_error

_LEVEL, _LEAF, _NODE = "instance level", "instance leaf", "instance node"
MINIMA = Schema(
    "minima.zarr",
    INSTANCE
    | FINGERPRINT
    | {
        **with_error("ln_minima", "instance", "logarithm of the number of states that no move improves"),
        "reason": Variable("instance", str, "why that is NaN, or has missed its target"),
        "energy": Variable(_LEVEL, float, "energy of the level, or mean energy of the minima in the bin"),
        "bin_low": Variable(_LEVEL, float, "lower edge of the bin; for an exact level, its energy"),
        "bin_high": Variable(_LEVEL, float, "upper edge of the bin; for an exact level, its energy"),
        **with_error("ln_g", _LEVEL, "logarithm of the number of those states at the level or in the bin"),
        "reliable": Variable(_LEVEL, bool, "whether enough populations carry the level; else ln_g is NaN"),
        "proposals": Variable("instance", int, "proposals made, those of the pilot included"),
        "settings": Variable("instance", str, "JSON: what the options that depend on the instance came to"),
        "leaf_energy": Variable(_LEAF, float, "energy of each of the lowest minima; a plateau is one"),
        "leaf_state": Variable(f"{_LEAF} entry", np.number, "one of its states, padded with 0"),
        "barrier": Variable(
            f"{_LEAF} other", float, "energy at which two leaves connect; ∞ if no path is known"
        ),
        "barrier_exact": Variable(f"{_LEAF} other", bool, "whether that is exact, or else an upper bound"),
        "lid": Variable("instance", float, "energy up to which the flood went; inexact barriers lie above"),
        "flooded": Variable("instance", int, "states below the lid that are connected to the leaves"),
        "tree_reason": Variable("instance", str, "why there is no tree"),
        "node_energy": Variable(_NODE, float, "energy of each leaf, and then of each fork of the tree"),
        "node_parent": Variable(_NODE, int, "the fork above it, or −1"),
        "node_exact": Variable(_NODE, bool, "whether its energy is exact, or else an upper bound"),
    },
)
