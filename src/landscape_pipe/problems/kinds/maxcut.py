"""The maximum cut of a weighted graph, which is a spin problem in other words."""

from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kinds.graph_kinds import GraphFile
from landscape_pipe.problems.spin_model import SpinModel


class MaxCut(GraphFile):
    """E = −cut = Σ w (s s − 1) / 2."""

    meaning, formula, ising_scale = "cut", "−(the weight of the cut)", 0.5

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        edges, weights = instance.arrays["edges"], instance.arrays["weights"]
        return SpinModel(instance.variables, edges, -weights / 2, offset=-float(weights.sum()) / 2)
