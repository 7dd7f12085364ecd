"""Many walkers at one temperature, swept and counted together. There is one kernel to a file."""

from landscape_pipe.kernels.population.base import WALKERS, Population, Sweeper, Sweeps
from landscape_pipe.kernels.population.lanes import LaneSweeper
from landscape_pipe.kernels.population.packed import PackedSweeper
from landscape_pipe.kernels.population.scalar import ScalarSweeper
from landscape_pipe.problems.base import Problem

__all__ = ["WALKERS", "Population", "Sweeper", "Sweeps", "sweeper_for"]


def sweeper_for(problem: Problem) -> type[Sweeper]:
    """The fastest kernel that can walk this problem."""
    return next(kind for kind in (PackedSweeper, LaneSweeper, ScalarSweeper) if kind.suits(problem))
