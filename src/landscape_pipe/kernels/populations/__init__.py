"""Many walkers at one temperature, swept and counted together. There is one kernel to a file."""

from landscape_pipe.kernels.populations.base import WALKERS, Sweeper, Sweeps, Walkers
from landscape_pipe.kernels.populations.lanes import LaneSweeper
from landscape_pipe.kernels.populations.packed import PackedSweeper
from landscape_pipe.kernels.populations.scalar import ScalarSweeper
from landscape_pipe.problems.base import Problem

__all__ = ["WALKERS", "Sweeper", "Sweeps", "Walkers", "sweeper_for"]


def sweeper_for(problem: Problem) -> type[Sweeper]:
    """The fastest kernel that can walk this problem."""
    return next(kind for kind in (PackedSweeper, LaneSweeper, ScalarSweeper) if kind.suits(problem))
