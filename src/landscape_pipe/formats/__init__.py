"""Readers of instance files: a path in, arrays out, or else an error with file, line and cause."""

from typing import TYPE_CHECKING

from landscape_pipe.registry import Registry

if TYPE_CHECKING:
    from landscape_pipe.formats.edges import GraphFormat

GRAPH_FORMATS: Registry["GraphFormat"] = Registry(
    __name__,
    {  # a file is read in the first format that recognises it
        "matrix-market": "matrix_market:FORMAT",
        "dimacs": "dimacs:FORMAT",
        "metis": "metis:FORMAT",
        "edge-list": "edge_list:FORMAT",
    },
)
