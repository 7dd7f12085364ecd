"""What an optimiser is asked to do on one instance, and the defaults that all methods share."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.optimize.shared_keys import PLAIN_SHAPES, SharedKeys
from landscape_pipe.core.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.annealing import (
    Schedule,
    excitations_of,
    scales_of,
    usual_sweeps,
    walking_tolerance,
)
from landscape_pipe.sampling.probe import Excitations, Scales
from landscape_pipe.sampling.spin_survey import Survey, survey


class Choice(NamedTuple):
    """What the race of `auto` came to."""

    method: str
    sweeps: int
    is_agreed: bool
    """Whether runs of that length agreed on the lowest energy. If not, the budget has set it."""


@dataclass(frozen=True)
class Request:
    """The problem and the user's options, from which `Optimiser.prepare` makes an optimiser."""

    problem: Problem
    stream: str
    """The name of the instance's random stream."""
    options: SharedKeys
    designed: Schedule | None = None
    """The landscape schedule in physical units, if that was asked for."""
    choice: Choice | None = None
    """For `auto`, if the user gave no length."""

    @property
    def scales(self) -> Scales:
        """The instance's typical energies and temperatures, in raw units."""
        return scales_of(self.problem, self.stream)

    @property
    def step(self) -> float:
        """The typical |ΔE| at T = ∞."""
        if isinstance(self.problem, SpinModel):
            return _survey_of(self.problem, self.stream).step
        return self.scales.step

    @property
    def excitations(self) -> Excitations:
        """The uphill ΔE of single moves from a few local minima."""
        if isinstance(self.problem, SpinModel):
            return _survey_of(self.problem, self.stream).excitations
        return excitations_of(self.problem, self.stream)

    @property
    def tolerance(self) -> float:
        """Raw energies closer than this count as equal while walking. Success is judged by a `Target`."""
        if isinstance(self.problem, SpinModel) and not self.problem.grid:
            return _survey_of(self.problem, self.stream).rounding
        return walking_tolerance(self.problem, self.stream)

    @property
    def sweeps(self) -> int:
        """The length of a run in sweeps of N proposals: the user's, or a default."""
        guided = self.problem.guided
        return self.length(self.problem.size) or (guided.sweeps if guided else usual_sweeps(self.problem))

    def length(self, sweep: int) -> int | None:
        """Express the user's length of a run in a method's sweeps.

        Args:
            sweep: The proposals of one such sweep.

        Returns:
            The number of sweeps, or None if the user gave no length. Of several lengths, the first.
        """
        if self.options.proposals:
            return max(1, self.options.proposals // sweep)
        return self.options.sweeps[0] if self.options.sweeps else None

    def between(self, start: float, end: float) -> Schedule:
        """Make a schedule in the shape that the user chose, or else a geometric one.

        Args:
            start: The control value of the first sweep.
            end: That of the last.

        Returns:
            The schedule, for a run of `sweeps`.
        """
        shape = self.options.schedule if self.options.schedule in PLAIN_SHAPES else "geometric"
        return Schedule(str(shape), np.array([start, end], float), self.sweeps)


@lru_cache(maxsize=4)
def _survey_of(problem: SpinModel, stream: str) -> Survey:
    return survey(problem, generator(stream, "survey"))
