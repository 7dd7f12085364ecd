"""Ising spins with couplings and fields from a file."""

from pathlib import Path

from landscape_pipe.formats import coo, edge_list
from landscape_pipe.formats.text import Text
from landscape_pipe.problems.graph import split_diagonal
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Kind
from landscape_pipe.problems.spin_model import SpinModel


class Ising(Kind):
    """E = −Σ J s s − Σ h s, from lines of `i j J` and `i i h`."""

    sources = ("file",)

    def read(self, path: Path) -> Instance:
        text = Text(path)
        coo.refuse(text, self.kind)
        graph = edge_list.read(text, fields=True)
        return Instance(self.kind, len(graph.labels), split_diagonal(graph))

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        arrays = instance.arrays
        return SpinModel(instance.variables, arrays["edges"], arrays["weights"], arrays["fields"])
