"""Binary quadratic models, as dimod defines them."""

from pathlib import Path
from typing import Literal, cast

import numpy as np
from pydantic import JsonValue

from landscape_pipe.formats.text import Text
from landscape_pipe.problems.binary_model import quadratic_model
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kinds.files import PairsFile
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
        vartype = cast(str, instance.options["vartype"])
        return quadratic_model(vartype, arrays["edges"], arrays["weights"], arrays["fields"], offset)

    @staticmethod
    def sample(instance: Instance, states: np.ndarray) -> np.ndarray:
        if instance.options.get("vartype") == "binary":
            return (states + 1) // 2
        return states
