"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi 1983; Heilmann 2005, eq. 3.1).

A Metropolis walker is cooled slowly, as a melt is to grow a crystal. While it is warm it climbs barriers, and
as it cools it settles in a deep minimum. A move is accepted with the chance

    P = min(1, exp(−ΔE / T)).
"""

from landscape_pipe.analyses.optimize.methods.tsallis import Tsallis
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.core.sections import Section


class SimulatedAnnealing(Tsallis):
    """The rule of Tsallis in its limit q = 1."""

    Keys = Section  # q is not the user's to choose

    @classmethod
    def choose_q(cls, request: Request) -> float:
        return 1.0
