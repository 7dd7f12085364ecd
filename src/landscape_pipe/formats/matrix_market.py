"""Matrix Market files, by SciPy. It passes over surplus fields and slips in numbers, so we look first."""

import io
import re

import numpy as np
from scipy.io import mmread

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.formats import matrix
from landscape_pipe.formats.listing import GraphFormat, Listing, Reading
from landscape_pipe.formats.text import Text, line_at
from landscape_pipe.formats.tokens import below_title, check_widths, token_lines

BANNER = r"%+\s*MatrixMarket\W+matrix\W+(\w+)\W+(\w+)\W+([\w-]+)"
# As in 1-2, 1.2.3 or 1e.
SLIP = re.compile(r"[-+.eE](?:(?<=[\d.+-][-+])|(?<=\.)\d*\.|(?<=[eE])(?![-+]?\d+\s))")


def read(text: Text, reading: Reading) -> Listing:
    """The matrix may be symmetric, general or a pattern. Rows count from 1."""
    if not (banner := text.head(BANNER)):
        raise text.error(1, "expected a first line such as `%%MatrixMarket matrix coordinate real symmetric`")
    layout, field, symmetry = (word.lower() for word in banner.groups())
    if (
        field == "complex"
        or symmetry not in ("general", "symmetric")
        or layout not in ("array", "coordinate")
    ):
        raise text.error(1, f"a {field} {symmetry} {layout} is no matrix of weights")
    content, ignored = below_title(text.spaced())
    lines, dense = token_lines(text, content), layout == "array"
    first = re.search(r"\S[^\n]*", content)
    header, sizes = (lines[0], first[0].split()) if first else (None, [])
    if not first or len(sizes) != 3 - dense or sizes[0] != sizes[1]:
        raise text.error(header, "expected the size of a square matrix")
    size = text.whole(lines[0], sizes[0], MOST_VARIABLES, "nodes")
    count = size * (size + 1) // 2 if symmetry == "symmetric" else size**2
    count = count if dense else text.whole(lines[0], sizes[2])
    if count > 2 * MOST_EDGES + size:
        raise text.error(header, f"more than the limit of {MOST_EDGES:,} edges")
    width, body = 1 if dense else 2 if field == "pattern" else 3, content[first.end() :]
    check_widths(text, lines[len(sizes) :], width, f"{width} fields")
    if count != len(lines := lines[len(sizes) :: width]):
        raise text.error(header, f"the header announces {count} entries, but {len(lines)} follow")
    if slip := SLIP.search(body):
        raise text.error(line_at(content, first.end() + slip.end()), "this is no number")

    # Declared general, entries stay in the order of their lines.
    kind = f"{layout} {'pattern' if width == 2 else 'real'} {symmetry if dense else 'general'}"
    plain = f"%%MatrixMarket matrix {kind}\n{size} {size} {'' if dense else count}" + body.replace(
        " +", " "
    ).replace("\n+", "\n")
    try:
        values = mmread(io.BytesIO(plain.encode()), spmatrix=False)
    except (ValueError, OverflowError) as error:
        where = re.match(r"Line (\d+): (.*)", str(error))
        raise text.error(
            int(where[1]) - 2 + (header or 0) if where else header, where[2] if where else str(error)
        ) from None
    if dense:
        listing = matrix.entries(values, "", text.error)
    else:
        kept = values.data != 0
        pairs, weights, lines = np.column_stack(values.coords)[kept], values.data[kept], lines[kept]
        if symmetry == "symmetric" and reading.meaning == "bqm":
            weights = weights * np.where(pairs[:, 0] == pairs[:, 1], 1, 2)
        listing = Listing(
            "", np.zeros(0), pairs, weights, lines, "matrix" if symmetry == "general" else "list"
        )
        if width == 2 and reading.meaning != "bqm":
            listing.weights = None
    if reading.meaning == "graph" and reading.weighted and listing.weights is not None:
        negative = (listing.weights < 0) & (listing.pairs[:, 0] != listing.pairs[:, 1])
        if negative.any():
            cause = "a negative entry; to count every entry as 1, set weighted: false"
            raise text.error(listing.lines[negative][0], cause)
    listing.form, listing.labels, listing.ignored = (
        f"a {symmetry} Matrix Market matrix",
        1 + np.arange(size),
        ignored,
    )
    return listing


FORMAT = GraphFormat(read, (".mtx",), "MatrixMarket")
