"""Multicanonical sampling (Berg and Neuhaus 1991): weights 1/g in each round, and ln g from the visits."""

import dataclasses

import numpy as np

from landscape_pipe.analyses.density.estimate.weights import Weights
from landscape_pipe.analyses.density.methods.histograms import histogram_extras, solve_histograms
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.segments import Dynamics, FixedWeights, LongWalker


class Multicanonical(LongWalkers):
    """Each round is an ensemble of its own, and all enter the multiple-histogram estimate."""

    burn_in, solve = True, staticmethod(solve_histograms)
    ensembles: tuple[Weights, ...] = ()
    """Of each round from 1 on, the next included."""

    @staticmethod
    def ln_weight(ln_g: np.ndarray) -> np.ndarray:
        """The weights that make the histogram flat."""
        return -ln_g

    def dynamics(self) -> list[Dynamics]:
        return [FixedWeights(self.ensembles[-1])] * self.walkers

    def add(self, states: list[LongWalker]) -> None:
        if self.rounds:
            exposure = states[0].steps * (np.arange(self.rounds) == self.rounds - 1)
            counts = [s.counts and dataclasses.replace(s.counts, exposure=exposure) for s in states]
            states = [dataclasses.replace(s, counts=own) for s, own in zip(states, counts, strict=True)]
        super().add(states)
        self.ensembles = (*self.ensembles, self._next_weights())

    def _next_weights(self) -> Weights:
        """From the histograms, continued by the anneal's shape where they have no visits."""
        levels, ln_g = self.opening_profile.levels, self.opening_profile.ln_g
        if self.periods:
            solved, guess = self.solve(self.sample()), Weights(levels, ln_g)
            levels = np.union1d(levels, solved.levels)
            ln_g = guess(levels) + np.interp(levels, solved.levels, solved.ln_g - guess(solved.levels))
        return Weights(levels, self.ln_weight(ln_g))

    def extras(self) -> dict[str, np.ndarray]:
        return histogram_extras(self, self.ensembles)
