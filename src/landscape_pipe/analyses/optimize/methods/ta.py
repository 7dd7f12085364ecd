"""Threshold accepting (Dueck and Scheuer 1990)."""

from landscape_pipe.analyses.optimize.methods.tsallis import Tsallis
from landscape_pipe.analyses.optimize.optimiser import Request
from landscape_pipe.core.sections import Section


class ThresholdAccepting(Tsallis):
    """A move is accepted if ΔE ≤ T."""

    Keys = Section

    @classmethod
    def exponent(cls, request: Request) -> float:
        return -float("inf")
