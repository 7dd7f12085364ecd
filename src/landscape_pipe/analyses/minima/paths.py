"""Upper bounds for the barriers that the flood has not reached, from direct paths (Morgan and Higgs 1998).

The highest energy along any path between two minima bounds their barrier from above. A direct path takes,
at each step, the lowest of the moves that lead nearer to its goal. Energies here are raw.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from landscape_pipe.core.identity import generator
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, copy, delta
from landscape_pipe.problems.base import Problem

# Work is counted in entries of states that are looked at.
MOST_WORK = 6e9  # of all paths together
STEP_OVERHEAD = 30_000  # what Python adds to each step
MOST_WORK_PER_STEP = 5e7  # above which no paths are tried
NEAREST = 3  # minima of other lakes to which each minimum gets a path
TRIES = 4  # of each path: there and back, and then both again with noise
NOISE = 0.25  # the most that is then added to a move's ΔE, in standard deviations of all moves' ΔE
LONGEST = 4  # times the distance, after which a path is given up
ASTRAY = 2  # by how much a step may add to the distance, if none leads nearer


class _Path(NamedTuple):
    height: float
    """The highest energy along it; infinite if it never arrived."""
    steps: int


def closure(barrier: np.ndarray) -> np.ndarray:
    """Combine known passes into the lowest way between every two minima.

    The way from i to j through k is as high as the higher of its two parts. As in the algorithm of Floyd and
    Warshall, each k is tried in turn.

    Args:
        barrier: Over (minimum, minimum), the height of a known way in either direction, or infinity.

    Returns:
        The symmetric matrix of the lowest heights.
    """
    barrier = np.minimum(barrier, barrier.T)
    for k in range(len(barrier)):
        barrier = np.minimum(barrier, np.maximum(barrier[:, [k]], barrier[k]))
    return barrier


def is_strict(problem: Problem, state: np.ndarray, tolerance: float) -> bool:
    """Tell a strict local minimum from a state of a plateau.

    Args:
        problem: The landscape.
        state: The state.
        tolerance: Up to which a change of energy counts as none.

    Returns:
        Whether all moves that change the state raise its energy.
    """
    affordable = _work_per_step(problem) <= MOST_WORK_PER_STEP
    changes, neighbours = _all_moves(problem, Walker.at(problem, state), with_states=affordable)
    does_not_rise = changes <= tolerance
    if len(neighbours):  # some moves lead to the same state, perhaps written in another way
        does_not_rise &= _distances(problem, neighbours, problem.space.labels(state[None])) > 0
    return not does_not_rise.any()


def bounded(problem: Problem, states: np.ndarray, barrier: np.ndarray, least: float) -> np.ndarray:
    """Bound the unknown barriers by paths between the nearest minima of different lakes.

    Args:
        problem: The landscape.
        states: The minima.
        barrier: Their barriers as far as the flood has found them, and else infinity.
        least: The lowest energy above the flood, below which no other barrier can lie.

    Returns:
        The barriers, with upper bounds wherever a path was found.
    """
    if np.isfinite(barrier).all() or _work_per_step(problem) > MOST_WORK_PER_STEP:
        return barrier
    labels = problem.space.labels(states)
    pairs = _pairs_to_connect(labels, barrier)
    barrier = barrier.copy()
    rng = generator("paths")
    work = 0.0
    for attempt in range(TRIES):
        for pair in pairs:
            if work >= MOST_WORK:
                break
            start, goal = pair if attempt % 2 == 0 else reversed(pair)
            path = _direct_path(problem, states[start], labels[goal], rng if attempt >= 2 else None)
            barrier[start, goal] = min(barrier[start, goal], max(path.height, least))
            work += path.steps * (_work_per_step(problem) + STEP_OVERHEAD)
    return closure(barrier)


def _pairs_to_connect(labels: np.ndarray, barrier: np.ndarray) -> list[tuple[int, int]]:
    """List pairs of minima in different lakes: first the shortest that join all lakes, then near ones."""
    lake = np.isfinite(barrier).argmax(axis=1)  # named by its first minimum
    apart = lake[:, None] != lake
    # To SciPy a distance of 0 is no link. So 1 is added, and within a lake the distance is a half.
    distances = np.array([np.count_nonzero(labels != label, axis=1) for label in labels]) + 1.0
    pairs = list(zip(*minimum_spanning_tree(np.where(apart, distances, 0.5)).nonzero(), strict=True))
    by_distance = np.argsort(np.where(apart, distances, np.inf), kind="stable")
    for partners in by_distance[:, :NEAREST].T:
        pairs += enumerate(partners)
    return [(i, j) for i, j in pairs if apart[i, j]]


def _work_per_step(problem: Problem) -> float:
    """Estimate the work of weighing all moves. Unless they are flips, each neighbour is built."""
    if problem.space.flips:
        return problem.space.ways
    return problem.space.ways * 4 * problem.size


def _distances(problem: Problem, states: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """Count the `Space.labels` in which each state differs from those of a goal."""
    return np.count_nonzero(problem.space.labels(states) != goal, axis=1)


def _direct_path(
    problem: Problem, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator | None
) -> _Path:
    """Walk from a state to the one with the labels `goal`. With an `rng`, the choice of moves has noise."""
    walker = Walker.at(problem, start)
    height = walker.energy
    (distance,) = _distances(problem, start[None], goal)
    for step in range(LONGEST * distance):
        changes, neighbours = _all_moves(problem, walker, with_states=True)
        if problem.space.flips:
            distance_after = distance + np.where(walker.state != goal, -1, 1)
        else:
            distance_after = _distances(problem, neighbours, goal)

        nearer = np.flatnonzero(distance_after < distance)
        if len(nearer):
            noise = rng.random(len(nearer)) * changes.std() * NOISE if rng else 0
            move = nearer[np.argmin(changes[nearer] + noise)]
        else:
            move = generator(step).choice(np.flatnonzero(distance_after <= distance + ASTRAY))

        a, b = divmod(int(move), problem.space.moves[1])
        walker.bind(_make_move, problem)(a, b)
        walker.energy += changes[move]
        height = max(height, walker.energy)
        distance = distance_after[move]
        if not distance:
            return _Path(height, step + 1)
    return _Path(np.inf, LONGEST * int(distance))


def _all_moves(problem: Problem, walker: Walker, with_states: bool) -> tuple[np.ndarray, np.ndarray]:
    """Give each move's ΔE; and, if wanted and the moves are no flips, the state that it leads to."""
    moves = problem.space.ways
    changes = np.zeros(moves)
    wanted_states = moves if with_states and not problem.space.flips else 0
    neighbours = np.zeros((wanted_states, len(walker.state)), walker.state.dtype)
    walker.bind(_weigh_moves, problem)(changes, neighbours, walker.cache.copy())
    return changes, neighbours


def _weigh_moves(walker: Position, changes: np.ndarray, neighbours: np.ndarray, scratch: np.ndarray) -> None:
    """Fill in the arrays of `_all_moves`. This is a kernel, and `scratch` has the shape of a cache."""
    data, moves, state, cache, _, _ = walker
    for move in range(len(changes)):
        a, b = U(move // moves[1]), U(move % moves[1])
        changes[move] = delta(data, state, cache, a, b)
        if len(neighbours):
            copy(state, cache, neighbours[move], scratch)
            apply(data, neighbours[move], scratch, a, b)


def _make_move(walker: Position, a: int, b: int) -> None:
    apply(walker.data, walker.state, walker.cache, U(a), U(b))
