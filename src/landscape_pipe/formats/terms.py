"""Terms of any order: the clauses of DIMACS cnf and wcnf, and lines of `i j k … coefficient`."""

import math
import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats.listing import WEIGHT_NAMES, occurring
from landscape_pipe.formats.text import Text, in_full, line_at
from landscape_pipe.formats.tokens import Tokens, below_problem_line, below_title

FORM = "p cnf variables clauses"


class Terms(NamedTuple):
    """Term t has the next `orders[t]` of the `literals`: variables from 1, negative if negated."""

    labels: np.ndarray
    orders: np.ndarray
    literals: np.ndarray
    coefficients: np.ndarray
    form: str
    ignored: list[str]
    hard_weight: float | None = None
    """The coefficient of each hard clause, if there are any."""


def read_clauses(text: Text) -> Terms:
    """A clause ends with 0, on whichever line. A hard one weighs more than all soft ones together.

    The wcnf of 2022 has no line `p`, and marks hard clauses with `h`.
    """
    header, size, count, top = 0, 0, None, Decimal("inf")
    if text.head(r'^[ \t"]*p[^\w\n]+\w+\W+\d') or not (text.suffix == ".wcnf" or text.head(r"^h\s")):
        header, (kind, *numbers), content = below_problem_line(text, FORM)
        if (kind, len(numbers)) not in (("cnf", 2), ("wcnf", 2), ("wcnf", 3)):
            raise text.error(header, f"expected `{FORM}`, or `p wcnf variables clauses top`")
        size, count = (
            text.whole(header, numbers[0], MOST_VARIABLES, "variables"),
            text.whole(header, numbers[1], MOST_EDGES, "clauses"),
        )
        if numbers[2:]:
            text.number(header, numbers[2])
            top = Decimal(numbers[2])
    else:
        kind, top = "wcnf", Decimal("1e300")
        content = re.sub(r"\n *[hH] ", f"\n{top} ", text.spaced(dimacs=True))
        content, _ = below_title(content)
    values, lines = Tokens.of(text, content)
    if len(values) and values[-1]:  # the last 0 is often left out
        values, lines = np.append(values, 0), np.append(lines, lines[-1])
    ends, weighted = np.flatnonzero(values == 0), kind == "wcnf"
    if weighted:  # a 0 right after an end is a weight
        runs = np.arange(len(ends)) - np.maximum.accumulate(
            np.where(np.diff(ends, prepend=-1) > 1, np.arange(len(ends)), -1)
        )
        ends = ends[runs % 2 == 0]
    elif len(ends) - 1 == count and (
        len(ends) < 2 or ends[-1] == ends[-2] + 1
    ):  # SATLIB ends with `%` and `0`
        values, ends = values[:-1], ends[:-1]
    if count not in (None, len(ends)) or not len(ends):
        raise text.error(
            header,
            f"the header announces {count} clauses, but {len(ends)} follow" if header else "holds no clauses",
        )
    starts, kept = np.append(0, ends[:-1] + 1), np.ones(ends[-1] + 1, bool)
    kept[ends] = kept[starts[: len(starts) * weighted]] = False
    lines, weights = lines[: len(kept)], values[starts] if weighted else np.ones(len(ends))
    literals = text.wholes(lines[kept], values[: len(kept)][kept], -np.inf)
    if (outside := np.abs(literals) > (size or MOST_VARIABLES)).any():
        raise text.error(
            lines[kept][outside][0],
            f"variable {abs(literals[outside][0])} is out of the range 1 to {size or MOST_VARIABLES:,}",
        )
    if (weights < 0).any():
        raise text.error(lines[starts][weights < 0][0], "a clause has a negative weight")
    hard = weights >= float(top)
    if (large := np.flatnonzero(weights >= 2**52)).size:  # as floats, a weight and `top` may not differ
        words = content.split()
        hard[large] = [Decimal(words[start]) >= top for start in starts[large]]
    hard_weight = math.fsum(np.minimum(weights[~hard], 2**53)) + 1
    if hard_weight >= 2**53:
        raise text.error(
            lines[starts][~hard][weights[~hard].argmax()],
            "the soft weights add up to 2^53 − 1 or more, so costs would be rounded; scale them down",
        )
    labels = 1 + np.arange(size or np.abs(literals).max(initial=0))
    orders, weights = ends - starts - weighted, np.where(hard, hard_weight, weights)
    if not hard.any():
        return Terms(labels, orders, literals, weights, f"DIMACS {kind}", [])
    form = f"DIMACS {kind} with {hard.sum():,} hard clauses of weight {in_full(hard_weight)}"
    return Terms(labels, orders, literals, weights, form, [], hard_weight)


def read_polynomial(text: Text) -> Terms:
    """The variables are those that occur. A coefficient alone is a constant."""
    content, ignored = below_title(text.spaced())
    values, lines = Tokens.of(text, content)
    if not len(values):
        raise text.error(None, "holds no terms")
    last = np.diff(lines, append=0) != 0
    orders = np.diff(np.flatnonzero(last), prepend=-1) - 1
    indices = text.wholes(lines[~last], values[~last])
    _refuse_other_tables(text, lines[0], orders)
    others = indices[orders[0] :]
    sizes = {others.max(initial=0), others.max(initial=0) + 1, len(np.unique(others))}
    if values[0] in sizes and (orders[0] == 0 or (orders[0] == 1 and values[1] == len(orders) - 1)):
        raise text.error(
            lines[0], "this may be a term or a line of counts; move a term further down, or remove the counts"
        )
    labels, places = occurring(indices)
    return Terms(labels, orders, places + 1, values[last], "lines of `i j k … coefficient`", ignored)


def _refuse_other_tables(text: Text, first: int, orders: np.ndarray) -> None:
    """A header must not be read as a term, nor say that the columns are others than they are taken for."""
    *above, row = text.opening.lower().replace('"', "").split("\n")[: first + 1]
    header = next((line for line in above[::-1] if line.strip()), "")
    marks, width = re.findall(r"[,;\t]", row), orders[0] + 1
    if marks and (orders == orders[0]).all() and row.split(marks[0]) == list(map(str, range(width))):
        cause = "this may be a term or the header of pandas; move a term further down, or remove the header"
        raise text.error(first, cause)
    names = [name.strip() for name in header.split(marks[0])] if marks else header.lstrip("#% ").split()
    if len(names) != len(row.split(marks[0]) if marks else row.split()) or len(names) < 3:
        return
    if names[0] in ("", "id", "index") and any(names):
        raise text.error(first, "the first column seems to number the rows; save the table without it")
    known = [*WEIGHT_NAMES, "coefficient", "coeff", "j"]
    indices = all(re.fullmatch(r"[a-z]|[a-z_]+\d", name) for name in names[1:])
    if indices and names[0] in known and names[-1] not in known and names[1] != "k":
        raise text.error(first, f"the coefficient must come last, not in the column {names[0]!r}")
    if marks and names[-1] in known:
        content = text.whole_text()
        if gap := re.search(rf"\d{marks[0]}+\n", content):
            raise text.error(line_at(content, gap.start()), f"the column {names[-1]!r} is empty")
