"""The runs of `DimodSampler`. The walkers of a batch lie in a few arrays, which spares a loop in Python."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives.best import LONGEST_HISTORY, Best
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.search import annealing, packed
from landscape_pipe.kernels.search.descent import descend_state
from landscape_pipe.kernels.search.ordered import Runs
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling import spin_kernels
from landscape_pipe.sampling.annealing import Schedule
from landscape_pipe.sampling.spin_kernels import SpinKernel

STRIDE_NANOSECONDS = 5e7  # the estimated cost of one kernel call, after which Ctrl-C is heard


@dataclass(frozen=True)
class Reads:
    """Independent runs of the Metropolis algorithm."""

    problem: SpinModel
    schedule: Schedule
    """In raw temperatures. It may have no sweeps."""
    count: int
    starts: np.ndarray | None
    """The first spins over (run, site); by default they are random."""
    kernel: SpinKernel | None
    """That makes the sweeps in order, or None to pick sites at random."""
    least_gain: float | None
    """If given, a read is the best state of its run, after all flips that gain this much. Else the last."""
    seed: int
    _cancelled: threading.Event = field(default_factory=threading.Event)

    def make(self, cores: int) -> np.ndarray:
        """Make the runs.

        Args:
            cores: How many batches may be swept at once. The result does not depend on it.

        Returns:
            Spins over (read, site).
        """
        firsts = range(0, self.count, self._batch_size)
        if len(firsts) == 1:
            return self._batch(0)
        pool = ThreadPoolExecutor(cores)
        try:
            return np.concatenate(list(pool.map(self._batch, firsts)))
        finally:
            self._cancelled.set()
            pool.shutdown(wait=False, cancel_futures=True)

    @property
    def _batch_size(self) -> int:
        return spin_kernels.batch_size(self.kernel or "in turn", self.problem, max(self.schedule.sweeps, 1))

    def _batch(self, first: int) -> np.ndarray:
        wanted = min(self._batch_size, self.count - first)
        count = packed.RUNS if self.kernel == "packed" else wanted
        starts = None if self.starts is None else self.starts[first : first + wanted]
        runs = Runs.start(self.problem, generator(self.seed, "reads", first), count, starts)

        sweeps = self.schedule.sweeps
        each = (
            spin_kernels.nanoseconds(self.kernel, self.problem) if self.kernel else self.problem.nanoseconds
        )
        stride = max(int(min(STRIDE_NANOSECONDS / (each * self.problem.size), LONGEST_HISTORY) / count), 1)
        best = Best.at(runs.spins, runs.energies, min(stride, sweeps))
        for done in range(0, sweeps, stride):
            if self._cancelled.is_set():
                break
            temperatures = self.schedule(np.arange(done, min(done + stride, sweeps)))
            self._sweep(runs, annealing.Cooling(temperatures, self.problem.size, 1.0), best)
        if self.least_gain is None or not sweeps:
            return runs.spins[:wanted]
        return self._minima(best.state[:wanted], self.least_gain)

    def _sweep(self, runs: Runs, cooling: annealing.Cooling, best: Best) -> None:
        if self.kernel:
            spin_kernels.anneal(self.kernel, self.problem, runs, cooling, best)
            return
        for k, energy in enumerate(runs.energies.tolist()):
            walker = Walker(runs.spins[k], runs.caches[k], energy, runs.words[k])
            kernel = walker.bind(annealing.anneal, self.problem)
            runs.energies[k] = kernel(cooling, Best(best.record[k], best.state[k], best.history))

    def _minima(self, states: np.ndarray, least_gain: float) -> np.ndarray:
        """Descend from the few states that are no minima yet."""
        changes = self.problem.flip_energies(states, self.problem.cache(states))
        for k in np.flatnonzero(changes.min(axis=1) < -least_gain):
            descend_state(self.problem, states[k], least_gain)
        return states
