"""What is fixed before the minima of an instance are counted."""

from dataclasses import dataclass
from functools import cached_property

from landscape_pipe.analyses.minima import METHOD_VERSION
from landscape_pipe.analyses.minima.options import MinimaOptions
from landscape_pipe.core.identity import digest
from landscape_pipe.kernels.populations import instability
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.rounds import default_budget

SEEDS_A_LEAF, MOST_SEEDS = 4, 4000  # the lowest minima that a population hands on to the barrier tree


@dataclass(frozen=True)
class Walk:
    """The settings for counting one instance's local minima."""

    seed: int
    options: MinimaOptions
    instance: Instance

    @property
    def problem(self) -> Problem:
        """The energy and the moves."""
        return self.instance.problem

    @property
    def seeds(self) -> int:
        """How many of the lowest minima are kept."""
        return min(SEEDS_A_LEAF * max(self.options.leaves, 1), MOST_SEEDS)

    @property
    def name(self) -> str:
        """Of its checkpoints. Budget and target are no part of it, so a longer run finds a shorter one's."""
        return digest(METHOD_VERSION, self.instance.fingerprint, self.seed, self.seeds)

    @cached_property
    def stream(self) -> str:
        """Names the random streams."""
        return self.instance.stream(self.seed)

    @cached_property
    def nanoseconds(self) -> float:
        """The estimated cost of a proposal, which weighs every move whose gain it could change."""
        a_move = 1 if self.problem.space.flips else 4
        return self.problem.nanoseconds + a_move * instability.touched(self.problem)

    @property
    def budget(self) -> int:
        """The user's most proposals, or the default."""
        return self.options.max_proposals or default_budget(self.nanoseconds)


@dataclass(frozen=True)
class Plan(Walk):
    """A walk, with the scales of its instance."""

    scales: Scales

    @property
    def penalty_shape(self) -> instability.PenaltyShape:
        """Any gain beyond rounding counts, and that of a typical step counts the most."""
        tolerance = self.problem.grid / 4 or 100 * self.scales.rounding
        return instability.PenaltyShape(tolerance, (instability.MOST - instability.LEAST) / self.scales.step)
