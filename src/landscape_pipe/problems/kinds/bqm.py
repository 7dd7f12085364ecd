"""Binary quadratic models, as dimod defines them."""

from functools import cached_property
from pathlib import Path
from typing import Literal, cast

import numpy as np
from pydantic import JsonValue

from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kinds.files import PairsFile
from landscape_pipe.problems.rounding import LARGEST_WHOLE, exact_grid
from landscape_pipe.problems.spin_model import SpinModel


def agreed_vartype(declared: str | None, configured: str | None) -> str:
    """Of a file and its config. Raises a `ValueError` if neither says, or they differ."""
    if not (vartype := declared or configured):
        raise ValueError("there is no `# vartype=` header; set vartype to spin or binary in the config")
    if configured not in (None, vartype):
        raise ValueError(f"the file is {declared}, but the config says vartype: {configured}")
    return vartype


class BinaryModel(SpinModel):
    """E = offset + Σ w x x + Σ h x, with x = 0 or 1.

    It is walked as spins, x = (1 + s) / 2. Its energy is computed from the binary terms, since few of them
    count in any state, whereas all the spins' terms do, and cancel.
    """

    def __init__(
        self, size: int, edges: np.ndarray, weights: np.ndarray, biases: np.ndarray, offset: float
    ) -> None:
        fields = biases / 2 + np.bincount(edges.ravel(), np.repeat(weights, 2), size) / 4
        spin_offset = offset + float(weights.sum() / 4 + biases.sum() / 2)
        super().__init__(size, edges, -weights / 4, -fields, spin_offset)
        self._weights, self._biases, self._binary_offset = weights, biases, offset

    def _terms(self, state: np.ndarray) -> np.ndarray:
        ones = state > 0
        both = ones.take(self._edges[:, 0]) & ones.take(self._edges[:, 1])
        return np.concatenate([[self._binary_offset], self._weights[both], self._biases[ones]], dtype=float)

    @cached_property
    def _is_exact(self) -> bool:
        terms = self._terms(np.ones(self.size, np.int8))
        # The change to spins divides by 4, which takes two more binary digits.
        return self.grid > 0 and 4 * np.abs(terms).sum() < LARGEST_WHOLE * exact_grid(terms)


class BinaryQuadratic(PairsFile):
    """E = offset + Σ w v v + Σ h v, with v = s for spins and v = (1 + s) / 2 for binary variables."""

    vartype: Literal["spin", "binary"] | None = None
    """Whether the variables are ±1, or 0 and 1. Needed unless the file says."""
    reader_keys, meaning, formula = ("format", "columns", "vartype"), "bqm", "+Σ w v v + Σ h v"

    def parts(self, path: Path) -> int:
        if self.format != "or-library":
            return 1
        from landscape_pipe.formats import qubo
        from landscape_pipe.formats.text import Text

        return qubo.problems_in(Text(path))

    def model_options(self, vartype: str | None, offset: float) -> dict[str, JsonValue]:
        return {"vartype": agreed_vartype(vartype, self.vartype), **({"offset": offset} if offset else {})}

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        edges, weights, fields = (instance.arrays[name] for name in ("edges", "weights", "fields"))
        size, offset = instance.variables, cast(float, instance.options.get("offset", 0.0))
        if instance.options["vartype"] == "binary":
            return BinaryModel(size, edges, weights, fields, offset)
        return SpinModel(size, edges, -weights, -fields, offset)

    @staticmethod
    def sample(instance: Instance, states: np.ndarray) -> np.ndarray:
        return (states + 1) // 2 if instance.options.get("vartype") == "binary" else states
