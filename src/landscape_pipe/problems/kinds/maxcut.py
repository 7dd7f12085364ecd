"""The maximum cut of a weighted graph, which is a spin problem in other words."""

from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kinds.graph_kinds import GraphFile
from landscape_pipe.problems.spin_model import SpinModel


class MaxCut(GraphFile):
    """E = −cut = Σ w (s s − 1) / 2."""

    meaning = "cut"
    formula = "−(the weight of the cut)"
    ising_scale = 0.5  # other annealers take Σ w s s, which changes twice as much

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        edges = instance.arrays["edges"]
        weights = instance.arrays["weights"]
        return SpinModel(instance.variables, edges, -weights / 2, offset=-float(weights.sum()) / 2)
