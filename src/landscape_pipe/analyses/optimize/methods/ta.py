"""Threshold accepting (Dueck and Scheuer 1990; Heilmann 2005, eq. 3.2).

It is annealing with a step in the place of the Boltzmann factor. A move is accepted with the chance

    P = 1 if ΔE ≤ T, and else 0,

and the threshold T is lowered as a temperature would be.
"""

import math

from landscape_pipe.analyses.optimize.methods.tsallis import Tsallis
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.core.sections import Section


class ThresholdAccepting(Tsallis):
    """The rule of Tsallis in its limit q = −∞."""

    Keys = Section  # q is not the user's to choose

    @classmethod
    def choose_q(cls, request: Request) -> float:
        return -math.inf
