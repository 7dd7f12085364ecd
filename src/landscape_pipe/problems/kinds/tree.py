"""The hierarchical tree of Heilmann (2005), section 3.4."""

from typing import Annotated

import numpy as np
from pydantic import Field

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.sections import Number
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Kind, Source


class Tree(Kind):
    """Nodes that each stand for many states, with `energies` listed level by level."""

    energies: Annotated[list[Annotated[float, Field(ge=-500, le=500), Number]], Field(min_length=3)]
    """The energies of the nodes of a binary tree, level by level from the root."""
    sources, only_analysis = ("nothing",), "control"

    @property
    def systems(self) -> dict[str, Source]:
        return {self.kind: None}

    def make(self, source: Source, seed: int, index: int) -> Instance:
        return Instance(self.kind, len(self.energies), {"energies": np.array(self.energies)})

    @staticmethod
    def build(instance: Instance) -> Problem:
        raise LandscapeError("a tree has nodes rather than states to walk on, so only control applies")
