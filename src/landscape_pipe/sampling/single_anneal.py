"""The quick anneal of one walker, with which an instance is explored before any counting begins.

The walker makes the same number of Metropolis steps at each temperature. It need not reach equilibrium, so
what it sees may choose temperatures and bins, but never enters an average.
"""

import numpy as np

from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.metropolis import trace, walk
from landscape_pipe.problems.base import Problem


def anneal_walker(
    problem: Problem, walker: Walker, betas: np.ndarray, steps: int, recorded: int = 0
) -> np.ndarray:
    """Lead one walker through a list of temperatures.

    Args:
        problem: The energy and the moves.
        walker: Is moved in place, and so holds the final state afterwards.
        betas: The inverse temperatures in raw units, in the order of the walk. Negative ones drive the walker
            towards the highest energy.
        steps: The proposals at each temperature.
        recorded: For how many of them, the last ones, the energy is kept. This does not change the walk.

    Returns:
        The raw energy after each recorded step, with a row for each temperature.
    """
    energies = np.empty((len(betas), recorded))
    for row, beta in enumerate(betas):
        walk(problem, walker, beta, steps - recorded)
        if recorded:
            energies[row] = trace(problem, walker, beta, recorded)
    return energies
