"""A quench: accept a move if ΔE ≤ 0, and never go uphill.

It ends in a local minimum near its start, and so is the baseline for the other optimisers. It is threshold
accepting (Heilmann 2005, eq. 3.2) at T = 0. What section 2.2 there calls greedy is our `steepest`.
"""

import dataclasses
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.methods.ta import ThresholdAccepting
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.sampling.annealing import Schedule


class Greedy(ThresholdAccepting):
    """Keeps the threshold at 0 for the whole run."""

    reads = frozenset({"order", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        frozen = Schedule("steps", np.zeros(1), request.sweeps)
        return dataclasses.replace(super().prepare(method, request), schedule=frozen)
