"""Polynomials of any order in spins or binary variables, and the p-spin glass (Derrida 1980)."""

import itertools
import math
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.core.sections import Count
from landscape_pipe.problems.higher_order import Conjunctions, Products, term_arrays
from landscape_pipe.problems.instance import Arrays, Instance, labelled
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.problems.kinds.bqm import BinaryQuadratic, agreed_vartype
from landscape_pipe.problems.kinds.files import account, lost_digits


class Polynomial(Kind):
    """E = Σ c Π v. Generated, all sets of `order` spins have Gaussian c of variance p! / (2 N^(p−1))."""

    order: Annotated[Count, Field(le=20)] = 3
    """The number p of spins in each generated term."""
    vartype: Literal["spin", "binary"] | None = None
    """Whether the file's variables are ±1, or 0 and 1. Needed unless the file says."""
    sources, generator_keys, reader_keys = ("size", "file"), ("order",), ("vartype",)

    def demands(self, size: int) -> list[Demand]:
        if size < self.order:
            raise ValueError(f"size {size} is too small for terms of order {self.order}")
        return [
            Demand("spins", size, MOST_VARIABLES),
            Demand("factors", math.comb(size, self.order) * self.order, 2 * MOST_EDGES),
        ]

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        p, count = self.order, math.comb(size, self.order)
        literals = np.fromiter(
            itertools.chain.from_iterable(itertools.combinations(range(1, size + 1), p)), np.int32
        )
        spread = math.sqrt(math.factorial(p) / (2 * size ** (p - 1)))
        return term_arrays(np.full(count, p), literals, spread * rng.standard_normal(count))

    def read(self, path: Path, part: int = 0) -> Instance:
        from landscape_pipe.formats import edge_list, terms
        from landscape_pipe.formats.text import Text

        found = terms.read_polynomial(text := Text(path))
        try:
            vartype = agreed_vartype(edge_list.declared_vartype(text), self.vartype)
        except ValueError as error:
            raise text.error(None, str(error)) from None
        if not 2 <= (size := len(found.labels)) <= MOST_VARIABLES:
            raise text.error(None, f"{size:,} variables; there must be from 2 to {MOST_VARIABLES:,}")
        contents = {
            f"{vartype} variables": size,
            f"terms of order up to {found.orders.max()}": len(found.orders),
        }
        ignored = [*found.ignored, *lost_digits(found.coefficients)]
        arrays, reading = term_arrays(*found[1:4]), account(found.form, contents, ignored, "+Σ c Π v")
        return Instance(
            self.kind, size, arrays | labelled(found.labels), {"vartype": vartype}, reading=reading
        )

    @staticmethod
    def build(instance: Instance) -> Conjunctions | Products:
        if instance.options.get("vartype") == "binary":
            return Conjunctions(instance.variables, instance.arrays, negate=False)
        return Products(instance.variables, instance.arrays)

    sample = staticmethod(BinaryQuadratic.sample)
