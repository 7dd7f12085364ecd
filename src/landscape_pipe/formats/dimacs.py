"""DIMACS graphs: `p edge nodes edges`, then lines `e i j [weight]`."""

import re

import numpy as np

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats.listing import GraphFormat, Listing, Reading, numbered, pair_keys
from landscape_pipe.formats.text import QUOTED, Text, line_at, replaced
from landscape_pipe.formats.tokens import Edges, Tokens, below_problem_line

FORM = "p edge nodes edges"


def read(text: Text, reading: Reading) -> Listing:
    """Read a DIMACS graph.

    Many published files list each edge from both ends, and count either the lines or the edges.

    Args:
        text: The file.
        reading: Unused, since this format leaves no choice.

    Returns:
        Its edges.
    """
    header, fields, content = below_problem_line(text, FORM)
    if "cnf" in fields[0]:
        raise text.error(header, f"expected `{FORM}`; clauses need kind: sat")
    if len(fields) != 3:
        raise text.error(header, f"expected `{FORM}`")
    _, node_count, edge_count = fields
    size = text.whole(header, node_count, MOST_VARIABLES, "nodes")
    announced = text.whole(header, edge_count, 2 * MOST_EDGES, "edges")

    content, node_lines = replaced(content, "nN", r"\n *[nN] [^\n]*", "\n")
    edges, weighted = _edge_lines(text, content)
    labels, pairs = numbered(text, edges.lines, edges.ends, size, base=1)
    if announced != len(pairs) and announced != _distinct_pairs(pairs, size):
        raise text.error(header, f"the header announces {announced} edges, but {len(pairs)} follow")
    ignored = [f"{node_lines:,} lines on nodes"] if node_lines else []
    weights = edges.weights if weighted else None
    return Listing("a DIMACS graph", labels, pairs, weights, edges.lines, ignored=ignored)


def _edge_lines(text: Text, content: str) -> tuple[Edges, bool]:
    """Read lines that all start with e. The first one tells whether they have weights."""
    stray = re.search(r"\n *+(?![eE] )(\S+)", content)
    if stray:
        cause = f"expected a line that starts with e, n or c, found {stray[1][:QUOTED]!r}"
        raise text.error(line_at(content, stray.end()), cause)
    tokens = Tokens.of(text, content.replace("e ", "  ").replace("E ", "  "))
    weighted = len(tokens.lines) > 2 and tokens.lines[2] == tokens.lines[0]
    return tokens.edges(text, weighted, "`e i j weight`" if weighted else "`e i j`"), weighted


def _distinct_pairs(pairs: np.ndarray, size: int) -> int:
    return int(np.count_nonzero(np.diff(np.sort(pair_keys(pairs, size)), prepend=-1)))


# It also claims files of clauses, so as to say which kind they need.
FORMAT = GraphFormat(read, suffixes=(".col", ".clq"), signature=r'^[ \t"]*p[^\w\n]+(edges?|col|w?cnf)\W+\d')
