"""Binary quadratic models, as dimod defines them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, cast

import numpy as np

from landscape_pipe.formats import coo
from landscape_pipe.formats.text import Text
from landscape_pipe.problems.graph import split_diagonal
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Kind
from landscape_pipe.problems.spin_model import SpinModel


class BinaryQuadratic(Kind):
    """E = offset + Σ w v v + Σ h v, with v = s for spins and v = (1 + s) / 2 for binary variables."""

    vartype: Literal["spin", "binary"] | None = None
    sources, reader_keys = ("file",), ("vartype",)

    def read(self, path: Path) -> Instance:
        graph, vartype = coo.read(Text(path), self.vartype)
        return Instance(self.kind, len(graph.labels), split_diagonal(graph), {"vartype": vartype})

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
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        binary = instance.options["vartype"] == "binary"
        return Kind.solution(instance, (state + 1) // 2 if binary else state, energy)
