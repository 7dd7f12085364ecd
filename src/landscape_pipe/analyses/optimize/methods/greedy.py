"""A quench: the baseline against which the thesis measures the other optimisers."""

import dataclasses
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.methods.ta import ThresholdAccepting
from landscape_pipe.analyses.optimize.optimiser import Request
from landscape_pipe.analyses.optimize.schedules import Schedule


class Greedy(ThresholdAccepting):
    """Accepts any move that does not raise the energy, which is a threshold of 0."""

    reads = frozenset({"order", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        frozen = Schedule("steps", np.zeros(1), request.sweeps)
        return dataclasses.replace(super().prepare(method, request), schedule=frozen)
