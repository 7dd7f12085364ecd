"""What the kinds that take a graph have in common."""

from typing import Annotated

from pydantic import Field

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.core.sections import Number
from landscape_pipe.problems.kind import Demand
from landscape_pipe.problems.kinds.files import PairsFile


class GraphFile(PairsFile):
    """A kind that reads a graph, with or without its weights."""

    weighted: bool = True
    """If false, every edge in the file counts as 1."""

    reader_keys = ("format", "columns", "weighted")

    @property
    def takes_weights(self) -> bool:
        return self.weighted


class RandomGraph(GraphFile):
    """A kind that reads a graph, or generates one in which each pair is joined with `edge_probability`."""

    edge_probability: Annotated[float, Field(gt=0, le=1), Number] = 0.1
    """The chance that a generated graph joins a given pair of nodes."""

    sources = ("size", "file")
    generator_keys = ("edge_probability",)

    def demands(self, size: int) -> list[Demand]:
        edges = self.edge_probability * size * (size - 1) / 2
        return [Demand("nodes", size, MOST_VARIABLES), Demand("edges", edges, MOST_EDGES)]
