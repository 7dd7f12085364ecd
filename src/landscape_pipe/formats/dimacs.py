"""DIMACS graphs: `p edge nodes edges`, then lines `e i j [weight]`."""

import re

import numpy as np

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats.listing import GraphFormat, Listing, Reading, numbered, pair_keys
from landscape_pipe.formats.text import Text, line_at, replaced
from landscape_pipe.formats.tokens import Tokens, below_problem_line

FORM = "p edge nodes edges"


def read(text: Text, _: Reading) -> Listing:
    """Many published files list each edge from both ends, and count either the lines or the edges."""
    header, fields, content = below_problem_line(text, FORM)
    if len(fields) != 3 or "cnf" in fields[0]:
        raise text.error(header, f"expected `{FORM}`" + "; clauses need kind: sat" * ("cnf" in fields[0]))
    size, count = (
        text.whole(header, fields[1], MOST_VARIABLES, "nodes"),
        text.whole(header, fields[2], 2 * MOST_EDGES, "edges"),
    )
    content, about_nodes = replaced(content, "nN", r"\n *[nN] [^\n]*", "\n")
    if stray := re.search(r"\n *+(?![eE] )(\S+)", content):
        raise text.error(
            line_at(content, stray.end()),
            f"expected a line that starts with e, n or c, found {stray[1][:40]!r}",
        )
    tokens = Tokens.of(text, content.replace("e ", "  ").replace("E ", "  "))
    weighted = len(tokens.lines) > 2 and tokens.lines[2] == tokens.lines[0]
    rows, lines = tokens.rows(text, 2 + weighted, "`e i j weight`" if weighted else "`e i j`")
    labels, pairs = numbered(
        text, lines, text.wholes(lines.repeat(2), rows[:, :2].ravel()).reshape(-1, 2), size, 1
    )
    if count != len(pairs) and count != np.count_nonzero(
        np.diff(np.sort(pair_keys(pairs, size)), prepend=-1)
    ):
        raise text.error(header, f"the header announces {count} edges, but {len(pairs)} follow")
    ignored = [f"{about_nodes:,} lines on nodes"] * bool(about_nodes)
    return Listing("a DIMACS graph", labels, pairs, rows[:, 2] if weighted else None, lines, ignored=ignored)


FORMAT = GraphFormat(read, (".col", ".clq"), r'^[ \t"]*p[^\w\n]+(edges?|col|w?cnf)\W+\d')
