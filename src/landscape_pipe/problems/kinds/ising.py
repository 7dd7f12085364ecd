"""Ising spins with couplings and fields from a file."""

from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kinds.files import PairsFile
from landscape_pipe.problems.spin_model import SpinModel


class Ising(PairsFile):
    """E = −Σ J s s − Σ h s, where an entry (i, i) is a field."""

    meaning = "ising"
    formula = "−Σ J s s − Σ h s, with each pair once and the entries (i, i) as the fields h"

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        arrays = instance.arrays
        return SpinModel(instance.variables, arrays["edges"], arrays["weights"], arrays["fields"])
