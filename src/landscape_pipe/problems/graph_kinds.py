"""What the kinds that take a graph have in common."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from landscape_pipe.formats import GRAPH_FORMATS, coo
from landscape_pipe.formats.edges import Reading
from landscape_pipe.formats.text import Text
from landscape_pipe.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.sections import Number, one_of


class GraphFile(Kind):
    """Reads a graph in any of the `GRAPH_FORMATS`."""

    format: Annotated[str, one_of(GRAPH_FORMATS)] | None = None
    weighted: bool = True
    sources, reader_keys = ("file",), ("format", "weighted")
    is_cut: ClassVar[bool] = False

    def read(self, path: Path) -> Instance:
        text = Text(path)
        coo.refuse(text, self.kind)
        name = self.format or next(name for name, own in GRAPH_FORMATS.items() if own.recognises(text))
        graph = GRAPH_FORMATS[name].read(text, Reading(self.weighted, self.is_cut))
        weights = graph.weights if self.weighted else graph.weights**0
        arrays = {"edges": graph.edges, "weights": weights, "labels": graph.labels}
        return Instance(self.kind, len(graph.labels), arrays)


class RandomGraph(GraphFile):
    """Reads a graph, or generates an Erdős–Rényi one."""

    edge_probability: Annotated[float, Field(gt=0, le=1), Number] = 0.1
    sources, generator_keys = ("size", "file"), ("edge_probability",)  # type: ignore[assignment]

    def demands(self, size: int) -> list[Demand]:
        edges = self.edge_probability * size * (size - 1) / 2
        return [Demand("nodes", size, MOST_VARIABLES), Demand("edges", edges, MOST_EDGES)]
