"""Multicanonical sampling (Berg and Neuhaus 1991; Heilmann 2005, equations 4.13 and 4.14).

Under the weights w(E) = 1 / g(E) all energies are visited alike, so a walker crosses the barriers that hold
it at a fixed temperature. Since g is what is sought, each round takes its weights from the histograms of the
rounds before it.
"""

import dataclasses

import numpy as np

from landscape_pipe.analyses.density.estimate.weights import Weights
from landscape_pipe.analyses.density.methods.dynamics import FixedWeights
from landscape_pipe.analyses.density.methods.histograms import histogram_extras, solve_histograms
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.segments import Dynamics, LongWalker


class Multicanonical(LongWalkers):
    """Each round is an ensemble of its own, and all enter the multiple-histogram estimate."""

    burn_in = True
    solve = staticmethod(solve_histograms)
    ensembles: tuple[Weights, ...] = ()
    """The weights of each round from 1 on, the next included."""

    @staticmethod
    def ln_weight(ln_g: np.ndarray) -> np.ndarray:
        """Choose the weights of the next round.

        Args:
            ln_g: The present estimate, by rising level.

        Returns:
            ln w at the same levels.
        """
        return -ln_g

    def dynamics(self) -> list[Dynamics]:
        return [FixedWeights(self.ensembles[-1])] * self.walker_count

    def add(self, states: list[LongWalker]) -> None:
        if self.rounds:
            states = [self._with_exposure(state) for state in states]
        super().add(states)
        self.ensembles = (*self.ensembles, self._next_weights())

    def extras(self) -> dict[str, np.ndarray]:
        return histogram_extras(self, self.ensembles)

    def _with_exposure(self, state: LongWalker) -> LongWalker:
        """The walker, with the note in its counts that all its steps were made in the latest ensemble."""
        if not state.counts:
            return state
        exposure = np.zeros(len(self.ensembles), np.int64)
        exposure[-1] = state.steps
        return dataclasses.replace(state, counts=dataclasses.replace(state.counts, exposure=exposure))

    def _next_weights(self) -> Weights:
        """Weights from the histograms, continued by the anneal's shape where those have no visits."""
        levels, ln_g = self.opening_profile.levels, self.opening_profile.ln_g
        if self.periods:
            guess = Weights(levels, ln_g)
            solved = self.solve(self.sample())
            levels = np.union1d(levels, solved.levels)
            correction = np.interp(levels, solved.levels, solved.ln_g - guess(solved.levels))
            ln_g = guess(levels) + correction
        return Weights(levels, self.ln_weight(ln_g))
