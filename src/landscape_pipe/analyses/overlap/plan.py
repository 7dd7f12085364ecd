"""What is asked of the overlap, and what is fixed before an instance is walked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landscape_pipe.analyses import forecasts
from landscape_pipe.analyses.base import Cost
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest
from landscape_pipe.kernels.populations import WALKERS, Sweeper, sweeper_for
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling.population import MOST_VARIABLES
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.rounds import CPU_SECONDS, default_budget
from landscape_pipe.spaces.spins import Spins

VERSION = 3  # raise when a change alters what the pairs count
TARGET_ERROR = 0.01  # of ⟨q²⟩, by default
BYTES = 1e6  # of checkpoints and results, roughly


@dataclass(frozen=True)
class Request:
    """What is asked for all instances of a study."""

    seed: int
    temperatures: np.ndarray
    """Rising."""
    target_error: float | None = None
    """Of ⟨q²⟩ at every temperature, if the user gave one."""
    max_proposals: int | None = None
    """For each instance, if the user gave a number."""


@dataclass(frozen=True)
class Walk:
    """The overlap of one instance."""

    request: Request
    instance: Instance

    def __post_init__(self) -> None:
        require_spins(self.instance)

    @property
    def seed(self) -> int:
        """The user's."""
        return self.request.seed

    @property
    def name(self) -> str:
        """Of its checkpoints. Budget and target are no part of it, so a longer run finds a shorter one's."""
        return digest("overlap", VERSION, self.instance.fingerprint, self.seed, self.request.temperatures)

    @property
    def problem(self) -> Problem:
        """The energy and the moves."""
        return self.instance.problem

    @property
    def target(self) -> float:
        """The error of ⟨q²⟩ at which to stop."""
        return self.request.target_error or TARGET_ERROR

    @property
    def budget(self) -> int:
        """The most proposals that it may make."""
        return self.request.max_proposals or default_budget(self.population_nanoseconds)

    @cached_property
    def population_nanoseconds(self) -> float:
        """The estimated cost of a proposal."""
        return sweeper_for(self.problem).nanoseconds(self.problem)

    @cached_property
    def stream(self) -> str:
        """Names the random streams."""
        return self.instance.stream(self.seed)

    @cached_property
    def betas(self) -> np.ndarray:
        """The wanted temperatures as rising raw β, which is the order in which an anneal meets them."""
        return self.problem.unit / self.request.temperatures[::-1]

    @cached_property
    def key(self) -> str:
        """With which the keys of its segments begin, and so the names of their random streams."""
        return f"overlap{VERSION}.{digest(self.betas)[:12]}"


@dataclass(frozen=True)
class Plan(Walk):
    """A walk, with the scales of its instance."""

    scales: Scales

    @property
    def proposals_a_sweep(self) -> int:
        """Of all walkers of a population together."""
        return WALKERS * self.problem.size

    @property
    def resolution(self) -> float:
        """The raw energy below which differences do not matter."""
        return 1.0 if self.problem.discrete else self.scales.cold

    def sweeper(self, walkers: int = WALKERS) -> Sweeper:
        """Make the kernel for the populations.

        Args:
            walkers: Their size.

        Returns:
            A new one. It works to the precision of the coldest temperature, however large a penalty is.
        """
        step = min(self.scales.step, 100 / self.betas[-1])
        return sweeper_for(self.problem)(self.problem, step, binned=True, walkers=walkers)


def require_spins(instance: Instance) -> None:
    """Refuse a problem that has no overlap, or one too large for its populations.

    Args:
        instance: Any.

    Raises:
        LandscapeError: With the reason.
    """
    if not isinstance(instance.problem.space, Spins):
        raise LandscapeError(f"overlap needs Ising spins, which the kind {instance.kind} does not have")
    if instance.variables > MOST_VARIABLES:
        raise LandscapeError(f"overlap takes up to {MOST_VARIABLES:,} spins")


def forecast(instance: Instance, max_proposals: int | None) -> Cost:
    """Estimate the cost of one instance's overlap.

    Args:
        instance: One with Ising spins; any other is refused.
        max_proposals: The user's budget, or None.

    Returns:
        CPU time and disk space.
    """
    require_spins(instance)
    problem = instance.problem
    seconds_a_proposal = 1e-9 * sweeper_for(problem).nanoseconds(problem)
    seconds = max_proposals * seconds_a_proposal if max_proposals else CPU_SECONDS
    walking = forecasts.proposals_to_target(problem) * seconds_a_proposal
    return Cost(seconds, BYTES, to_target=forecasts.STEERING_SECONDS + walking)
