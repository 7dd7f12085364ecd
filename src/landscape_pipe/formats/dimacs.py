"""DIMACS graphs: `p edge nodes edges`, then `e i j` lines."""

import numpy as np

from landscape_pipe.formats.edges import Graph, GraphFormat, Listing, Reading, graph
from landscape_pipe.formats.text import Text
from landscape_pipe.limits import MOST_EDGES, MOST_VARIABLES


def read(text: Text, _: Reading) -> Graph:
    """Many published files list each edge from both ends, and count either the lines or the edges."""
    header, size, count, listing = 0, 0, 0, Listing(text)
    for line, cells in text.rows():
        fields = " ".join(cells).split()
        key = fields[0].lower()
        if key == "p":
            if header or len(fields) != 4:
                raise text.error(line, "expected one line `p edge nodes edges`")
            header, size = line, text.whole(line, fields[2], MOST_VARIABLES, "nodes")
            count = text.whole(line, fields[3], 2 * MOST_EDGES, "edges")
        elif key == "e":
            if not header:
                raise text.error(line, "an edge comes before the line `p edge nodes edges`")
            if len(fields) != 3:
                raise text.error(line, "expected `e i j`, without a weight")
            listing.add(line, text.whole(line, fields[1]), text.whole(line, fields[2]), 1.0)
        elif header and key not in ("c", "eof"):
            raise text.error(line, f"expected a line that starts with e or c, found {fields[0][:40]!r}")
    if size < 2:
        raise text.error(header, "expected a line `p edge nodes edges`, with at least 2 nodes")
    result = graph(text, listing.columns(), 1 + np.arange(size), "merge")
    if count not in (len(listing), len(result.edges)):
        raise text.error(header, f"the header announces {count} edges, but {len(listing)} follow")
    return result


FORMAT = GraphFormat(read, (".col",), r'^[\s"]*p\W+\w+\W+\d')
