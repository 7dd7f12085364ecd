"""METIS graphs: `nodes edges [format [constraints]]`, then a line of neighbours for each node."""

import numpy as np

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats.listing import GraphFormat, Listing, Reading, numbered
from landscape_pipe.formats.text import Text
from landscape_pipe.formats.tokens import Tokens, below_title


def read(text: Text, reading: Reading) -> Listing:
    """Edge weights are used. Node weights must be equal, unless all weights are to be ignored."""
    content, ignored = below_title(text.spaced())
    values, lines = Tokens.of(text, content)
    del content
    header = lines[0] if len(lines) else 1
    fields = [f"{value:.17g}" for value in values[: np.count_nonzero(lines[:5] == header)]]
    code = f"{text.whole(header, fields[2]) if len(fields) > 2 else 0:03}"
    if not 2 <= len(fields) <= 4 or len(code) > 3 or set(code) - {"0", "1"}:
        raise text.error(header, "expected `nodes edges`, and perhaps a format such as 001")
    size = text.whole(header, fields[0], MOST_VARIABLES, "nodes")
    count = text.whole(header, fields[1], MOST_EDGES, "edges")
    sizes, stride = int(code[0]), 1 + int(code[2])
    skip = sizes + int(code[1]) * (
        text.whole(header, fields[3], 1000, "constraints") if len(fields) > 3 else 1
    )

    values, lines = values[len(fields) :], lines[len(fields) :]
    starts = np.flatnonzero(np.diff(lines, prepend=0))
    lengths = np.diff(starts, append=len(lines))
    if (unfit := (lengths < skip) | ((lengths - skip) % stride > 0)).any():
        raise text.error(lines[starts][unfit][0], f"{lengths[unfit][0]} fields do not fit the format {code}")
    balance = values[starts[:, None] + np.arange(sizes, skip)]
    if (other := (balance != balance[:1]).any(axis=1)).any():
        if reading.weighted and reading.meaning == "graph":
            cause = "nodes have different weights, but sides are balanced by their number of nodes"
            raise text.error(lines[starts][other][0], f"{cause}; to ignore all weights, set weighted: false")
        ignored.append("the weights of nodes")
    place = np.arange(len(lines), dtype=np.int32) - np.repeat(starts.astype(np.int32) + skip, lengths)
    taken = np.flatnonzero((place >= 0) & (place % stride == 0))
    lines, listed = (
        lines[taken],
        np.repeat(np.arange(len(starts), dtype=np.int32), (lengths - skip) // stride),
    )
    labels, neighbours = numbered(text, lines, text.wholes(lines, values[taken])[:, None], size, 1)
    # An empty line may be a node without neighbours or just an empty line. But the nodes that have
    # neighbours are those that are neighbours, so the lines with content belong to them.
    owners = np.arange(size) if len(starts) == size else np.flatnonzero(np.bincount(neighbours.ravel()))
    if len(starts) != len(owners) or (skip and len(starts) != size):
        raise text.error(
            header, f"the header announces {size} nodes, but {len(starts)} lists of neighbours follow"
        )
    pairs = np.column_stack([owners.astype(np.int32)[listed], neighbours])
    if (between := np.count_nonzero(pairs[:, 0] != pairs[:, 1])) != 2 * count:
        raise text.error(header, f"the header announces {count} edges, but {between / 2:g} follow")
    return Listing(
        "a METIS graph", labels, pairs, values[taken + 1] if stride == 2 else None, lines, "mirror", ignored
    )


FORMAT = GraphFormat(read, (".graph", ".metis", ".mgraph"))
