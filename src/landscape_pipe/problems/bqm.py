"""Binary quadratic models, as dimod defines them."""

from pathlib import Path
from typing import Literal, cast

import numpy as np
from pydantic import JsonValue

from landscape_pipe.problems.files import PairsFile
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.spin_model import SpinModel


def agreed_vartype(declared: str | None, configured: str | None) -> str:
    """Of a file and its config. Raises a `ValueError` if neither says, or they differ."""
    if not (vartype := declared or configured):
        raise ValueError("there is no `# vartype=` header; set vartype to spin or binary in the config")
    if configured not in (None, vartype):
        raise ValueError(f"the file is {declared}, but the config says vartype: {configured}")
    return vartype


class BinaryQuadratic(PairsFile):
    """E = offset + Σ w v v + Σ h v, with v = s for spins and v = (1 + s) / 2 for binary variables."""

    vartype: Literal["spin", "binary"] | None = None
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
            offset += float(weights.sum() / 4 + fields.sum() / 2)
            fields = fields / 2 + np.bincount(edges.ravel(), np.repeat(weights, 2), size) / 4
            weights = weights / 4
        return SpinModel(size, edges, -weights, -fields, offset)

    @staticmethod
    def sample(instance: Instance, states: np.ndarray) -> np.ndarray:
        return (states + 1) // 2 if instance.options.get("vartype") == "binary" else states
