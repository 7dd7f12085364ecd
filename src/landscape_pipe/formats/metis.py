"""METIS graphs: `nodes edges [format [constraints]]`, then a line of neighbours for each node."""

import numpy as np

from landscape_pipe.formats.edges import Graph, GraphFormat, Listing, Reading, graph
from landscape_pipe.formats.text import Text
from landscape_pipe.limits import MOST_EDGES, MOST_VARIABLES


def read(text: Text, reading: Reading) -> Graph:
    """Edge weights are used. Node weights must be equal."""
    _, rows = text.table()
    header, fields = next(rows)
    code = f"{text.whole(header, fields[2]) if len(fields) > 2 else 0:03}"
    if not 2 <= len(fields) <= 4 or len(code) > 3 or set(code) - {"0", "1"}:
        raise text.error(header, "expected `nodes edges`, and perhaps a format such as 001")
    size, count = (
        text.whole(header, fields[0], MOST_VARIABLES, "nodes"),
        text.whole(header, fields[1], MOST_EDGES, "edges"),
    )
    sizes, has_weights, stride = int(code[0]), int(code[1]), 1 + int(code[2])
    skip = sizes + has_weights * (text.whole(header, fields[3]) if len(fields) > 3 else 1)

    listing, listed, balance = Listing(text), 0, None
    for line, fields in rows:
        if len(fields) < skip or (len(fields) - skip) % stride:
            raise text.error(line, f"{len(fields)} fields do not fit the format {code}")
        own = [text.number(line, field) for field in fields[sizes:skip]]
        if own != (balance := own if balance is None else balance):
            raise text.error(
                line, "nodes have different weights, but sides are balanced by their number of nodes"
            )
        for k in range(skip, len(fields), stride):
            weight = text.number(line, fields[k + 1]) if stride == 2 else 1.0
            listing.add(line, listed, text.whole(line, fields[k]), weight)
        listed += 1

    lines, pairs, weights = listing.columns()
    if (outside := (pairs[:, 1] < 1) | (pairs[:, 1] > size)).any():
        raise text.error(lines[outside][0], f"node {pairs[outside][0, 1]} is out of the range 1 to {size}")
    # An empty line may be a node without neighbours or just an empty line. But the nodes that have
    # neighbours are those that are neighbours, so the lines with content belong to them.
    labels = 1 + np.arange(size)
    owners = labels if listed == size else np.unique(pairs[:, 1])
    if listed != len(owners) or (skip and listed != size) or size < 2:
        raise text.error(
            header, f"the header announces {size} nodes, but {listed} lists of neighbours follow"
        )
    pairs[:, 0] = owners[pairs[:, 0]]
    result = graph(text, (lines, pairs, weights), labels, "mirror")
    if len(result.edges) != count:
        raise text.error(header, f"the header announces {count} edges, but {len(result.edges)} follow")
    return result


FORMAT = GraphFormat(read, (".graph", ".metis", ".mgraph"))
