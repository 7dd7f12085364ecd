"""Terms of any order: the clauses of DIMACS cnf and wcnf, and lines of `i j k … coefficient`."""

import math
import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats.listing import WEIGHT_NAMES, occurring
from landscape_pipe.formats.text import LARGEST_WHOLE, Text, in_full, line_at
from landscape_pipe.formats.tokens import Tokens, below_problem_line, below_title

FORM = "p cnf variables clauses"
HARD_MARK = Decimal("1e300")  # the weight that is read in the place of the mark `h`
COEFFICIENT_NAMES = [*WEIGHT_NAMES, "coefficient", "coeff", "j"]


class Terms(NamedTuple):
    """Term t has the next `orders[t]` of the `literals`: variables from 1, negative if negated."""

    labels: np.ndarray
    """The user's number for each variable."""
    orders: np.ndarray
    literals: np.ndarray
    coefficients: np.ndarray
    form: str
    """The format in words."""
    ignored: list[str]
    """Notes on all that the file holds besides."""
    hard_weight: float | None = None
    """The coefficient of each hard clause, if there are any."""


class _Header(NamedTuple):
    """What a file of clauses announces. The wcnf of 2022 has no header, and the defaults stand for that."""

    kind: str = "wcnf"
    line: int = 0
    variables: int = 0
    clauses: int | None = None
    top: Decimal = HARD_MARK
    """The weight from which a clause is hard."""


def read_clauses(text: Text) -> Terms:
    """Read a file of DIMACS cnf or wcnf.

    A clause ends with 0, on whichever line. In wcnf it starts with its weight. The wcnf of 2022 has no line
    `p`, and marks hard clauses with `h`.

    Args:
        text: The file.

    Returns:
        A term for each clause. A hard one weighs 1 more than all soft ones together.
    """
    header, content = _header(text)
    weighted = header.kind == "wcnf"
    (values, lines), ends = _clause_ends(text, header, Tokens.of(text, content))
    starts = np.append(0, ends[:-1] + 1)

    is_literal = np.ones(len(values), bool)
    is_literal[ends] = False
    if weighted:
        is_literal[starts] = False
    literals = text.wholes(lines[is_literal], values[is_literal], least=-np.inf)
    most = header.variables or MOST_VARIABLES
    outside = np.abs(literals) > most
    if outside.any():
        cause = f"variable {abs(literals[outside][0])} is out of the range 1 to {most:,}"
        raise text.error(lines[is_literal][outside][0], cause)
    labels = 1 + np.arange(header.variables or np.abs(literals).max(initial=0))
    orders = ends - starts - 1 if weighted else ends - starts

    weights = values[starts] if weighted else np.ones(len(ends))
    if (weights < 0).any():
        raise text.error(lines[starts][weights < 0][0], "a clause has a negative weight")
    is_hard = _is_hard(weights, header.top, content, starts)
    hard_weight = _outweighing(text, weights[~is_hard], lines[starts][~is_hard])
    form = f"DIMACS {header.kind}"
    if not is_hard.any():
        return Terms(labels, orders, literals, weights, form, [])
    form += f" with {is_hard.sum():,} hard clauses of weight {in_full(hard_weight)}"
    return Terms(labels, orders, literals, np.where(is_hard, hard_weight, weights), form, [], hard_weight)


def _header(text: Text) -> tuple[_Header, str]:
    """Read the line `p`, if the file should have one. Returns what it says, and the clauses as numbers."""
    has_problem_line = text.head(r'^[ \t"]*p[^\w\n]+\w+\W+\d')
    if not has_problem_line and (text.suffix == ".wcnf" or text.head(r"^h\s")):
        content, _ = below_title(re.sub(r"\n *[hH] ", f"\n{HARD_MARK} ", text.spaced(dimacs=True)))
        return _Header(), content

    line, (kind, *numbers), content = below_problem_line(text, FORM)
    if (kind, len(numbers)) not in (("cnf", 2), ("wcnf", 2), ("wcnf", 3)):
        raise text.error(line, f"expected `{FORM}`, or `p wcnf variables clauses top`")
    fields = dict(zip(("variables", "clauses", "top"), numbers, strict=False))
    variables = text.whole(line, fields["variables"], MOST_VARIABLES, "variables")
    clauses = text.whole(line, fields["clauses"], MOST_EDGES, "clauses")
    if "top" in fields:
        text.number(line, fields["top"])  # only to check it, since a float may lack its last digits
    return _Header(kind, line, variables, clauses, Decimal(fields.get("top", "inf"))), content


def _clause_ends(text: Text, header: _Header, tokens: Tokens) -> tuple[Tokens, np.ndarray]:
    """Find the 0 that ends each clause. Returns the tokens up to the last of these, and their places."""
    if len(tokens.values) and tokens.values[-1]:  # the last 0 is often left out
        tokens = Tokens(np.append(tokens.values, 0), np.append(tokens.lines, tokens.lines[-1]))
    ends = np.flatnonzero(tokens.values == 0)
    if header.kind == "wcnf":
        # A 0 right after an end is a weight. So in a run of zeros, every other one is an end.
        index = np.arange(len(ends))
        start_of_run = np.maximum.accumulate(np.where(np.diff(ends, prepend=-1) > 1, index, -1))
        ends = ends[(index - start_of_run) % 2 == 0]
    elif len(ends) - 1 == header.clauses and (len(ends) < 2 or ends[-1] == ends[-2] + 1):
        ends = ends[:-1]  # the files of SATLIB end with the lines `%` and `0`

    if header.clauses not in (None, len(ends)) or not len(ends):
        if not header.line:
            raise text.error(None, "holds no clauses")
        raise text.error(
            header.line, f"the header announces {header.clauses} clauses, but {len(ends)} follow"
        )
    return tokens.between(0, ends[-1] + 1), ends


def _is_hard(weights: np.ndarray, top: Decimal, content: str, places: np.ndarray) -> np.ndarray:
    """Tell which weights reach `top`. Large ones are compared as the words at their `places`."""
    is_hard = weights >= float(top)
    large = np.flatnonzero(weights >= LARGEST_WHOLE // 2)
    if len(large):
        words = content.split()
        is_hard[large] = [Decimal(words[place]) >= top for place in places[large]]
    return is_hard


def _outweighing(text: Text, soft_weights: np.ndarray, lines: np.ndarray) -> float:
    """Give the weight of a hard clause, which must still be an exact floating-point number."""
    hard_weight = math.fsum(np.minimum(soft_weights, LARGEST_WHOLE)) + 1
    if hard_weight >= LARGEST_WHOLE:
        cause = "the soft weights add up to 2^53 − 1 or more, so costs would be rounded; scale them down"
        raise text.error(lines[soft_weights.argmax()], cause)
    return hard_weight


def read_polynomial(text: Text) -> Terms:
    """Read lines of `i j k … coefficient`. A coefficient alone is a constant.

    Args:
        text: The file.

    Returns:
        A term for each line. The variables are those that occur.
    """
    content, ignored = below_title(text.spaced())
    values, lines = Tokens.of(text, content)
    if not len(values):
        raise text.error(None, "holds no terms")
    is_coefficient = np.diff(lines, append=0) != 0  # the last number of each line
    orders = np.diff(np.flatnonzero(is_coefficient), prepend=-1) - 1
    indices = text.wholes(lines[~is_coefficient], values[~is_coefficient])
    _refuse_other_tables(text, lines[0], orders)
    if _may_start_with_counts(values, orders, indices):
        cause = "this may be a term or a line of counts; move a term further down, or remove the counts"
        raise text.error(lines[0], cause)
    labels, places = occurring(indices)
    return Terms(
        labels, orders, places + 1, values[is_coefficient], "lines of `i j k … coefficient`", ignored
    )


def _may_start_with_counts(values: np.ndarray, orders: np.ndarray, indices: np.ndarray) -> bool:
    """Tell whether the first line would be right as `variables` or as `variables terms`."""
    later = indices[orders[0] :]
    highest = later.max(initial=0)
    if values[0] not in {highest, highest + 1, len(np.unique(later))}:
        return False
    return orders[0] == 0 or (orders[0] == 1 and values[1] == len(orders) - 1)


def _refuse_other_tables(text: Text, first_line: int, orders: np.ndarray) -> None:
    """A header must not be read as a term, nor say that the columns are others than they are taken for."""
    *above, first_row = text.opening.lower().replace('"', "").split("\n")[: first_line + 1]
    header = next((line for line in reversed(above) if line.strip()), "")
    separator = next((character for character in first_row if character in ",;\t"), None)
    cells = first_row.split(separator)
    column_numbers = [str(k) for k in range(orders[0] + 1)]
    if separator and (orders == orders[0]).all() and cells == column_numbers:
        cause = "this may be a term or the header of pandas; move a term further down, or remove the header"
        raise text.error(first_line, cause)

    names = [name.strip() for name in header.split(separator)] if separator else header.lstrip("#% ").split()
    if len(names) != len(cells) or len(names) < 3:
        return
    first_name, *later_names = names
    last_name = names[-1]
    if first_name in ("", "id", "index") and any(names):
        raise text.error(first_line, "the first column seems to number the rows; save the table without it")
    # Such as i or s1. In `j k l`, the j is an index too.
    are_indices = (
        all(re.fullmatch(r"[a-z]|[a-z_]+\d", name) for name in later_names) and later_names[0] != "k"
    )
    if are_indices and first_name in COEFFICIENT_NAMES and last_name not in COEFFICIENT_NAMES:
        raise text.error(first_line, f"the coefficient must come last, not in the column {first_name!r}")
    if separator and last_name in COEFFICIENT_NAMES:
        content = text.whole_text()
        gap = re.search(rf"\d{separator}+\n", content)
        if gap:
            raise text.error(line_at(content, gap.start()), f"the column {last_name!r} is empty")
