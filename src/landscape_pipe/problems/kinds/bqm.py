"""Binary quadratic models, as dimod defines them."""

from functools import cached_property
from pathlib import Path
from typing import Literal, cast

import numpy as np
from pydantic import JsonValue

from landscape_pipe.formats.text import Text
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kinds.files import PairsFile
from landscape_pipe.problems.rounding import LARGEST_WHOLE, exact_grid
from landscape_pipe.problems.spin_model import SpinModel


def agreed_vartype(declared: str | None, configured: str | None) -> str:
    """Decide whether the variables of a file are spins or binary.

    Args:
        declared: What the file says, if anything.
        configured: What the config says, if anything.

    Returns:
        "spin" or "binary".

    Raises:
        ValueError: If neither says, or they differ.
    """
    vartype = declared or configured
    if not vartype:
        raise ValueError("there is no `# vartype=` header; set vartype to spin or binary in the config")
    if configured not in (None, vartype):
        raise ValueError(f"the file is {declared}, but the config says vartype: {configured}")
    return vartype


class BinaryModel(SpinModel):
    """E = offset + Σ w x x + Σ h x, with x = 0 or 1.

    It is walked as spins, x = (1 + s) / 2. Its energy is computed from the binary terms, since few of them
    count in any state, whereas all the spins' terms do, and cancel.

    Args:
        size: The number of variables.
        edges: A row with the two variables of each quadratic term.
        weights: w of each quadratic term.
        biases: h of each variable.
        offset: A constant to add.
    """

    def __init__(
        self, size: int, edges: np.ndarray, weights: np.ndarray, biases: np.ndarray, offset: float
    ) -> None:
        # w x x′ = w (1 + s + s′ + s s′) / 4, and h x = h (1 + s) / 2.
        weight_at_variable = np.bincount(edges.ravel(), np.repeat(weights, 2), size)
        spin_biases = biases / 2 + weight_at_variable / 4
        spin_offset = offset + float(weights.sum() / 4 + biases.sum() / 2)
        super().__init__(size, edges, -weights / 4, -spin_biases, spin_offset)
        self._weights = weights
        self._biases = biases
        self._binary_offset = offset

    def _terms(self, state: np.ndarray) -> np.ndarray:
        is_one = state > 0
        tails, heads = self._edges.T
        both_one = is_one.take(tails) & is_one.take(heads)
        constant = [self._binary_offset]
        return np.concatenate([constant, self._weights[both_one], self._biases[is_one]], dtype=float)

    @cached_property
    def _is_exact(self) -> bool:
        terms = self._terms(np.ones(self.size, np.int8))
        # The change to spins divides by 4, which takes two more binary digits.
        return self.grid > 0 and 4 * np.abs(terms).sum() < LARGEST_WHOLE * exact_grid(terms)


class BinaryQuadratic(PairsFile):
    """E = offset + Σ w v v + Σ h v, with v = s for spins and v = (1 + s) / 2 for binary variables."""

    vartype: Literal["spin", "binary"] | None = None
    """Whether the variables are ±1, or 0 and 1. Needed unless the file says."""

    reader_keys = ("format", "columns", "vartype")
    meaning = "bqm"
    formula = "+Σ w v v + Σ h v"

    def parts(self, path: Path) -> int:
        if self.format != "or-library":
            return 1
        from landscape_pipe.formats import qubo  # only now, since the readers need pandas

        return qubo.problems_in(Text(path))

    def model_options(self, vartype: str | None, offset: float) -> dict[str, JsonValue]:
        options: dict[str, JsonValue] = {"vartype": agreed_vartype(vartype, self.vartype)}
        if offset:
            options["offset"] = offset
        return options

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        arrays = instance.arrays
        offset = cast(float, instance.options.get("offset", 0.0))
        if instance.options["vartype"] == "binary":
            return BinaryModel(
                instance.variables, arrays["edges"], arrays["weights"], arrays["fields"], offset
            )
        # dimod's signs are opposite to those of the Ising model.
        return SpinModel(instance.variables, arrays["edges"], -arrays["weights"], -arrays["fields"], offset)

    @staticmethod
    def sample(instance: Instance, states: np.ndarray) -> np.ndarray:
        if instance.options.get("vartype") == "binary":
            return (states + 1) // 2
        return states
