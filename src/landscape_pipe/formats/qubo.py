"""The lists of `i j q` in which QUBO instances are published. Each has its own count of a pair, and sign."""

import re

import numpy as np

from landscape_pipe.core.limits import MOST_EDGES, MOST_INSTANCES, MOST_VARIABLES
from landscape_pipe.formats.listing import GraphFormat, Listing, Reading, numbered, occurring, pair_keys
from landscape_pipe.formats.text import Text
from landscape_pipe.formats.tokens import Tokens, below_problem_line, below_title

FORM = "p qubo topology largest nodes couplers"


def _entries(text: Text, tokens: Tokens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, lines = tokens.rows(text, 3, "`i j q`")
    return lines, text.wholes(lines.repeat(2), rows[:, :2].ravel()).reshape(-1, 2), rows[:, 2]


def read_qbsolv(text: Text, _: Reading) -> Listing:
    """Each pair is listed once, and the sum is minimised."""
    header, fields, content = below_problem_line(text, FORM)
    if len(fields) != 5 or fields[0] != "qubo":
        raise text.error(header, f"expected `{FORM}`")
    lines, ends, weights = _entries(text, Tokens.of(text, content))
    nodes, couplers = (text.whole(header, own, MOST_EDGES, "entries") for own in fields[3:])
    if (nodes, couplers) != (
        found := (int(np.sum(ends[:, 0] == ends[:, 1])), int(np.sum(ends[:, 0] != ends[:, 1])))
    ):
        raise text.error(
            header,
            "the header announces {} nodes and {} couplers, but {} and {} follow".format(
                nodes, couplers, *found
            ),
        )
    return Listing("qbsolv", *occurring(ends), weights, lines, vartype="binary")


def _half_of_symmetric(text: Text, tokens: Tokens, form: str, sign: int) -> tuple[Listing, Tokens]:
    """One problem, from its line `variables entries` on; and what follows it."""
    values, lines = tokens
    if len(lines) < 2 or np.count_nonzero(lines[:3] == lines[0]) != 2:
        raise text.error(lines[0] if len(lines) else None, "expected a line `variables entries`")
    size = text.whole(lines[0], f"{values[0]:.17g}", MOST_VARIABLES, "variables")
    end = 2 + 3 * text.whole(lines[0], f"{values[1]:.17g}", MOST_EDGES, "entries")
    if end > len(lines):
        raise text.error(lines[0], f"the header announces {values[1]:.0f} entries, but fewer follow")
    own, ends, weights = _entries(text, Tokens(values[2:end], lines[2:end]))
    labels, pairs = numbered(text, own, ends, size, 1)
    _, firsts, inverse = np.unique(pair_keys(pairs, size), True, True)
    if len(firsts) < len(pairs):
        raise text.error(
            own[firsts[inverse] != np.arange(len(pairs))][0],
            "this pair is listed twice, but the format lists half of the matrix",
        )
    weights = sign * weights * np.where(pairs[:, 0] == pairs[:, 1], 1, 2)
    return Listing(form, labels, pairs, weights, own, vartype="binary"), Tokens(values[end:], lines[end:])


def _read_some(text: Text, reading: Reading, form: str, several: bool) -> Listing:
    content, ignored = below_title(text.spaced())
    rest, count = Tokens.of(text, content), problems_in(text) if several else 1
    rest, found = Tokens(rest.values[several:], rest.lines[several:]), []
    for _ in range(count):
        listing, rest = _half_of_symmetric(text, rest, form, -1 if several else 1)
        found.append(listing)
    if len(rest.lines):
        raise text.error(rest.lines[0], "more entries follow than the header announces")
    found[reading.part].ignored = ignored
    return found[reading.part]


def problems_in(text: Text) -> int:
    """Of a file of the OR-Library, from its first number."""
    first = re.search(r'\n[ \t"]*(\d[^\n]*)', text.opening)
    if not (
        first
        and (alone := re.fullmatch(r'(\d+)[\s,;|"]*(#.*)?', first[1]))
        and 0 < int(alone[1][:9]) <= MOST_INSTANCES
    ):
        raise text.error(
            1, "expected a first line with the number of problems; without it, the format is biqmac"
        )
    return int(alone[1])


QBSOLV = GraphFormat(read_qbsolv, (), r'^[ \t"]*p[^\w\n]+qubo\W')
BIQMAC = GraphFormat(
    lambda text, reading: _read_some(text, reading, "Biq Mac, in which a pair counts twice", False),
    (".sparse",),
)
OR_LIBRARY = GraphFormat(
    lambda text, reading: _read_some(
        text, reading, "OR-Library, in which a pair counts twice; negated, since it is maximised", True
    )
)
