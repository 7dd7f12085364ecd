"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi 1983)."""

from landscape_pipe.analyses.optimize.methods.tsallis import Tsallis
from landscape_pipe.analyses.optimize.optimiser import Request
from landscape_pipe.core.sections import Section


class SimulatedAnnealing(Tsallis):
    """A rise of ΔE is accepted with the chance exp(−ΔE/T)."""

    Keys = Section

    @classmethod
    def exponent(cls, request: Request) -> float:
        return 1.0
