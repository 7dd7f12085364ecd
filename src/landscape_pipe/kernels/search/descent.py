"""Make improving moves until there is none."""

import numpy as np

from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, delta
from landscape_pipe.problems.base import Problem


def descend(problem: Problem, walker: Walker, tolerance: float, most: int) -> None:
    """Go through the moves in order, again and again, and make each that lowers the energy.

    Args:
        problem: What is walked.
        walker: Is moved in place, to a local minimum unless the descent gives up.
        tolerance: What a move must gain, in raw energy.
        most: The moves to try before giving up. If they are too few for one pass, nothing is done.
    """
    variables, choices = problem.space.moves
    if variables * choices <= most:
        walker.bind(_descend, problem)(float(tolerance), most)
        walker.refresh(problem)


def descend_state(problem: Problem, state: np.ndarray, tolerance: float, most: int) -> None:
    """Do as `descend` with a bare state, whose energy is then never computed.

    Args:
        problem: What is walked.
        state: Is changed in place.
        tolerance: What a move must gain, in raw energy.
        most: The moves to try before giving up.
    """
    variables, choices = problem.space.moves
    if variables * choices <= most:
        walker = Walker(state, problem.cache(state), 0.0, np.zeros(4, np.uint64))
        walker.bind(_descend, problem)(float(tolerance), most)


def _descend(walker: Position, tolerance: float, most: int) -> None:
    data, (variables, choices), state, cache, _, _ = walker
    idle = 0  # variables since the last improvement
    for turn in range(most // choices):
        a = U(turn % variables)
        idle += 1
        for b in range(U(choices)):
            if delta(data, state, cache, a, b) < -tolerance:
                apply(data, state, cache, a, b)
                idle = 0
        if idle == variables:
            return
