"""Readers of instance files: a path in, arrays out, or else an error with file, line and cause.

A file's format is decided once. Every line is then used, a comment, a title, or the cause of a message.

`text` opens a file. Formats of keywords and numbers build on `tokens`, and tables on `table`, which finds its
way through `separator`, `layout` and `cells`. Every graph format gives a `listing.Listing`. A new one is a
file with a `listing.GraphFormat`, and a line in `GRAPH_FORMATS`.
"""

from typing import TYPE_CHECKING

from landscape_pipe.core.registry import Registry

if TYPE_CHECKING:
    from landscape_pipe.formats.listing import GraphFormat

READER_VERSION = 2  # raise when a change alters the instances that files give

GRAPH_FORMATS: Registry["GraphFormat"] = Registry(
    __name__,
    {  # a file is read in the first format that recognises it
        "numpy": "matrix:NUMPY",
        "dimod": "dimod_model:FORMAT",
        "matrix-market": "matrix_market:FORMAT",
        "graphml": "networkx_graph:GRAPHML",
        "gml": "networkx_graph:GML",
        "networkx": "networkx_graph:EDGE_LIST",
        "qbsolv": "qubo:QBSOLV",
        "biqmac": "qubo:BIQMAC",
        "or-library": "qubo:OR_LIBRARY",
        "dimacs": "dimacs:FORMAT",
        "metis": "metis:FORMAT",
        "matrix": "matrix:FORMAT",
        "edge-list": "edge_list:FORMAT",
    },
)
