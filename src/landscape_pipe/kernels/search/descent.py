"""Make improving moves until there is none."""

import numpy as np

from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, delta
from landscape_pipe.problems.base import Problem

LONGEST_DESCENT = 2 * 10**8
"""The moves that the last descent of a run may try. They are enough for some thousand towns."""


def descend(problem: Problem, walker: Walker, tolerance: float, most: int) -> None:
    """Go through the moves in order, again and again, and make each that lowers the energy.

    Args:
        problem: What is walked.
        walker: Is moved in place, to a local minimum unless the descent gives up.
        tolerance: What a move must gain, in raw energy.
        most: The moves to try before giving up. If they are too few for one pass, nothing is done.
    """
    if _fits_one_pass(problem, most):
        walker.bind(_descend, problem)(float(tolerance), most)
        walker.refresh(problem)


def descend_state(problem: Problem, state: np.ndarray, tolerance: float) -> None:
    """Make the last descent of a run. It takes a bare state, whose energy is then never computed.

    Args:
        problem: What is walked.
        state: Is changed in place.
        tolerance: What a move must gain, in raw energy.
    """
    if _fits_one_pass(problem, LONGEST_DESCENT):
        walker = Walker(state, problem.cache(state), 0.0, np.zeros(4, np.uint64))
        walker.bind(_descend, problem)(float(tolerance), LONGEST_DESCENT)


def _fits_one_pass(problem: Problem, tries: int) -> bool:
    variables, choices = problem.space.moves
    return variables * choices <= tries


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
