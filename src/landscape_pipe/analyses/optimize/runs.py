"""One optimisation run, as far as it has got."""

import functools
from dataclasses import dataclass

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.kernels.primitives.best import Best
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.sampling.population import Population

TRACE_POINTS = 48


@checkpointed
@dataclass
class Run:
    """A walker, and the best that it has seen. Energies are raw."""

    walker: Walker
    record: np.ndarray
    """See `kernels.best.Best`."""
    best_state: np.ndarray
    trace: np.ndarray
    """The lowest energy after each of `trace_sweeps`."""
    order: np.ndarray
    """What the method remembers, such as the edges of a ranking or the tenures of a tabu search."""
    sweeps: int = 0
    proved: bool = False
    minimum: np.ndarray | None = None
    """Where a last descent from `best_state` has led."""
    stopped: int = 0
    """The sweeps after which it stopped at the target, if it did."""
    population: Population | None = None
    """Its walkers, while it is a population."""

    def best(self, history: np.ndarray) -> Best:
        """As kernels take it."""
        return Best(self.record, self.best_state, history)


@functools.lru_cache(maxsize=8)
def trace_sweeps(sweeps: int) -> np.ndarray:
    """Always `TRACE_POINTS`, some equal if there are few sweeps."""
    half = TRACE_POINTS // 2
    points = [*np.geomspace(1, sweeps, half), *np.linspace(1, sweeps, half + 1)[:-1]]
    return np.sort(np.rint(points)).astype(int)
