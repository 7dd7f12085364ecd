"""dimod's COO format: `i j bias` lines, under an optional `# vartype=SPIN` or `BINARY`."""

import re

import numpy as np

from landscape_pipe.formats.edge_list import entries
from landscape_pipe.formats.edges import Graph, graph
from landscape_pipe.formats.text import Text
from landscape_pipe.limits import MOST_VARIABLES


def declared_vartype(text: Text) -> tuple[int, str] | None:
    """The header's line and value."""
    for number, line in text.lines():
        if match := re.search(r"#\W*vartype\W*(\w*)", line, re.IGNORECASE):
            return number, match[1].lower()
        if number > 200:
            break
    return None


def refuse(text: Text, kind: str) -> None:
    """Stop if the file is a dimod model, which another kind would read with the wrong signs."""
    if declared := declared_vartype(text):
        cause = f"this header marks a dimod model, whose signs differ from {kind}; use kind: bqm"
        raise text.error(declared[0], cause)


def read(text: Text, vartype: str | None) -> tuple[Graph, str]:
    """As in dimod, the variables are those that occur, and biases of the same pair add up."""
    line, declared = declared_vartype(text) or (None, vartype)
    if declared is None:
        raise text.error(1, "there is no `# vartype=` header; set vartype to spin or binary in the config")
    if declared not in ("spin", "binary"):
        raise text.error(line, f"vartype must be SPIN or BINARY, not {declared!r}")
    if vartype and vartype != declared:
        raise text.error(line, f"the file is {declared}, but the config says vartype: {vartype}")
    columns = entries(text, *text.table(), width=3, largest=2**53).columns()
    labels = np.unique(columns[1])
    if not 2 <= len(labels) <= MOST_VARIABLES:
        raise text.error(None, f"{len(labels)} variables; there must be from 2 to {MOST_VARIABLES:,}")
    return graph(text, columns, labels, "add", loops=True), declared
