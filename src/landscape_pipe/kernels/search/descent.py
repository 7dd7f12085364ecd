"""Make improving moves until there is none."""

from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, delta
from landscape_pipe.problems.base import Problem


def descend(problem: Problem, walker: Walker, tolerance: float, most: int) -> None:
    """Go through the moves in order, and make each that gains more than `tolerance`.

    It gives up after trying `most` moves, and does not begin if that is too few for one pass.
    """
    if problem.space.moves[0] * problem.space.moves[1] <= most:
        walker.bind(_descend, problem)(float(tolerance), most)
        walker.refresh(problem)


def _descend(walker: Position, tolerance: float, most: int) -> None:
    data, moves, state, cache, _, _ = walker
    idle = 0  # values of a since the last improvement
    for turn in range(most // moves[1]):
        a, idle = U(turn % moves[0]), idle + 1
        for b in range(U(moves[1])):
            if delta(data, state, cache, a, b) < -tolerance:
                apply(data, state, cache, a, b)
                idle = 0
        if idle == moves[0]:
            return
