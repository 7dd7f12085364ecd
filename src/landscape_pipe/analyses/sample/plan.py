"""What is fixed before the states of an instance are drawn."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landscape_pipe.analyses import starts
from landscape_pipe.analyses.sample import METHOD_VERSION
from landscape_pipe.analyses.sample.options import SampleOptions
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.kernels.populations import WALKERS, Sweeper, sweeper_for
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling.pilot import MOST_SWEEPS, usual_steps
from landscape_pipe.sampling.population import MOST_VARIABLES, kernel_width, proposal_nanoseconds
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.rounds import CPU_SECONDS, default_budget

GENERATION = 8  # populations that are alike
FIRST_EFFORTS = (1, 2)  # the sweeps of the generations in the first round, relative to the pilot's
FIRST_ROUND_COST = GENERATION * sum(FIRST_EFFORTS)  # in anneals such as the pilot's
FEWEST_WALKERS = 128
MOST_BYTES = 10**9  # of the states that are drawn for one instance


@dataclass(frozen=True)
class Walk:
    """The settings for drawing the states of one instance."""

    seed: int
    options: SampleOptions
    instance: Instance

    @property
    def problem(self) -> Problem:
        """The energy and the moves."""
        return self.instance.problem

    @cached_property
    def temperatures(self) -> np.ndarray:
        """The user's, rising."""
        return np.sort(self.options.temperatures)

    @property
    def name(self) -> str:
        """Of its checkpoints. Budget and count are no part of it, so a longer run finds a shorter one's."""
        return digest("sample", METHOD_VERSION, self.instance.fingerprint, self.seed, self.temperatures)

    @cached_property
    def stream(self) -> str:
        """Names the random streams."""
        return self.instance.stream(self.seed)

    @cached_property
    def first_size(self) -> int:
        """The walkers of the first populations: the usual number, or fewer if that would take too long."""
        problem, size = self.problem, WALKERS
        proposals_a_walker = FIRST_ROUND_COST * usual_steps(problem.size) * MOST_SWEEPS / 4 * problem.size
        smallest = max(FEWEST_WALKERS, kernel_width(problem))
        seconds_a_walker = 1e-9 * proposals_a_walker * proposal_nanoseconds(problem, WALKERS)
        while size > smallest and size * seconds_a_walker > CPU_SECONDS / 2:
            size //= 2
        return size

    @cached_property
    def population_nanoseconds(self) -> float:
        """The estimated cost of a proposal."""
        return proposal_nanoseconds(self.problem, self.first_size)

    @property
    def proposals_a_sweep(self) -> int:
        """Of all walkers of one of the first populations together."""
        return self.first_size * self.problem.size

    @property
    def budget(self) -> int:
        """The user's most proposals, or the default."""
        return self.options.max_proposals or default_budget(self.population_nanoseconds)

    @property
    def draw_bytes(self) -> int:
        """The size of all the states that are drawn."""
        state = self.problem.random_state(generator("state"))
        return len(self.temperatures) * self.options.count * state.nbytes


@dataclass(frozen=True)
class Plan(Walk):
    """A walk, with the scales of its instance."""

    scales: Scales

    @property
    def tolerance(self) -> float:
        """Raw energies that differ by no more than this belong to one level."""
        return self.problem.grid / 4 or 100 * self.scales.rounding

    @cached_property
    def betas(self) -> np.ndarray:
        """The raw β of each temperature. It is infinite if no excitation can matter, or be told apart."""
        frozen_beta = 1e3 / self.problem.grid if self.problem.grid else 1 / max(self.tolerance, 1e-300)
        with np.errstate(divide="ignore", over="ignore"):
            betas = self.problem.unit / self.temperatures
        return betas if self.problem.space.continuous else np.where(betas > frozen_beta, np.inf, betas)

    @property
    def resolution(self) -> float:
        """The raw energy below which differences do not matter to the pilot."""
        return 1.0 if self.problem.discrete else self.scales.cold

    def sweeper(self, size: int = 0) -> Sweeper:
        """Make the kernel for populations.

        Args:
            size: Their walkers; by default those of the first.

        Returns:
            A new one.
        """
        return sweeper_for(self.problem)(self.problem, self.scales.step, True, size or self.first_size)

    def rows_kept(self, size: int) -> int:
        """Say how many of its walkers a population hands on at each temperature.

        Args:
            size: Its walkers.

        Returns:
            All, unless they are far more than all draws together.
        """
        return min(size, max(2 * WALKERS, 2 ** math.ceil(math.log2(self.options.count))))


def checked_walk(seed: int, options: SampleOptions, instance: Instance) -> Walk:
    """Describe the walk of an instance, or refuse what cannot be done.

    Args:
        seed: The study's.
        options: The study's.
        instance: Any.

    Returns:
        The walk.

    Raises:
        LandscapeError: With the reason.
    """
    if instance.variables > MOST_VARIABLES:
        raise LandscapeError(f"sample takes up to {MOST_VARIABLES:,} variables")
    walk = Walk(seed, options, instance)
    if np.isnan(walk.problem.space.ln_states):
        raise LandscapeError(
            "sample starts from uniform states, so it needs the plug-in's ln_states, and a random_state that "
            "draws all states equally often"
        )
    if walk.problem.space.continuous and 0 in options.temperatures:
        raise LandscapeError(
            "temperatures: 0 needs discrete states, since no walker ever is in a continuous ground state; "
            "give a small temperature, or use optimize"
        )
    if walk.draw_bytes > MOST_BYTES:
        raise LandscapeError(
            f"count: the states of {instance.name} would take {walk.draw_bytes / 1e9:.3g} GB, and the limit "
            f"is {MOST_BYTES / 1e9:g} GB; draw fewer, or at fewer temperatures"
        )
    starts.known_states(instance, options.known_states)  # a wrong one is refused before the walk
    return walk
