"""Multicanonical and 1/k sampling: fixed weights in each round, and ln g from the histograms of visits."""

import dataclasses

import numpy as np

from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.histograms import solve_histograms
from landscape_pipe.science.density.ledger import Ledger, Solved
from landscape_pipe.science.density.legs import Anneal, Fixed, Leg, Orders
from landscape_pipe.science.density.plan import Plan
from landscape_pipe.science.density.weights import Weights


class Multicanonical(Ledger):
    burn_in = True

    def __init__(self, problem: Problem, plan: Plan, stream: str) -> None:
        super().__init__(problem, plan, stream)
        self.ensembles: list[Weights] = []

    @staticmethod
    def ln_weight(ln_g: np.ndarray) -> np.ndarray:
        return -ln_g

    def _weights(self) -> Weights:
        """From the histograms, continued by the anneal's shape where they have no visits."""
        if len(self.ensembles) < self.rounds:
            levels, ln_g = self.opening_profile.levels, self.opening_profile.ln_g
            if self.periods:
                solved, guess = self.solve(), Weights(levels, ln_g)
                levels = np.union1d(levels, solved.levels)
                ln_g = guess(levels) + np.interp(levels, solved.levels, solved.ln_g - guess(solved.levels))
            self.ensembles.append(Weights(levels, self.ln_weight(ln_g)))
        return self.ensembles[-1]

    def orders(self) -> list[Orders]:
        return [Fixed(self._weights()) if self.rounds else Anneal()] * self.walkers

    def add(self, legs: list[Leg]) -> None:
        if self.rounds:
            self._weights()
            exposure = legs[0].steps * (np.arange(self.rounds) == self.rounds - 1)
            legs = [
                dataclasses.replace(
                    leg, tally=leg.tally and dataclasses.replace(leg.tally, exposure=exposure)
                )
                for leg in legs
            ]
        super().add(legs)

    def solve(self) -> Solved:
        return solve_histograms(self, self.ensembles)


class OneOverK(Multicanonical):
    @staticmethod
    def ln_weight(ln_g: np.ndarray) -> np.ndarray:
        """1/k, with k the number of states up to E. Mirrored above the middle, to reach high energies too."""
        return -np.minimum(np.logaddexp.accumulate(ln_g), np.logaddexp.accumulate(ln_g[::-1])[::-1])
