"""Upper bounds for the barriers that the flood has not reached, from direct paths (Morgan and Higgs 1998)."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from landscape_pipe.core.identity import generator
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, copy, delta
from landscape_pipe.problems.base import Problem

WORK = 6e9  # entries of states that all paths together may look at; a step costs `OVERHEAD` more
OVERHEAD, LARGEST = 30_000, 5e7
NEAREST, TRIES = 3, 4


def closure(barrier: np.ndarray) -> np.ndarray:
    """From known passes between pairs, the lowest way between all of them."""
    barrier = np.minimum(barrier, barrier.T)
    for k in range(len(barrier)):
        barrier = np.minimum(barrier, np.maximum(barrier[:, [k]], barrier[k]))
    return barrier


def is_strict(problem: Problem, state: np.ndarray, tolerance: float) -> bool:
    """Whether all moves that change the state raise its energy."""
    changes, others = _around(problem, Walker.at(problem, state), _cost(problem) <= LARGEST)
    moved = (
        (problem.space.labels(others) != problem.space.labels(state[None])).any(axis=1)
        if len(others)
        else True
    )
    return not ((changes <= tolerance) & moved).any()


def bounded(problem: Problem, states: np.ndarray, barrier: np.ndarray, least: float) -> np.ndarray:
    """With paths between the nearest minima of different lakes. None is lower than `least`."""
    if np.isfinite(barrier).all() or _cost(problem) > LARGEST:
        return barrier
    labels, lakes = problem.space.labels(states), np.isfinite(barrier).argmax(axis=1)
    distances = np.array([np.count_nonzero(labels != own, axis=1) for own in labels]) + 1.0
    apart = lakes[:, None] != lakes
    spanning = minimum_spanning_tree(np.where(apart, distances, 0.5)).nonzero()
    nearest = np.argsort(np.where(apart, distances, np.inf), kind="stable")[:, :NEAREST]
    pairs = [*zip(*spanning, strict=True), *((i, j) for row in nearest.T for i, j in enumerate(row))]
    barrier, work, rng = barrier.copy(), 0.0, generator("paths")
    for attempt in range(TRIES):
        for i, j in (pair[:: (-1) ** attempt] for pair in pairs if apart[pair] and work < WORK):
            height, steps = _height(problem, states[i], labels[j], rng if attempt > 1 else None)
            barrier[i, j], work = (
                min(barrier[i, j], max(height, least)),
                work + steps * (_cost(problem) + OVERHEAD),
            )
    return closure(barrier)


def _cost(problem: Problem) -> float:
    return problem.space.ways * (1 if problem.space.flips else 4 * problem.size)


def _height(
    problem: Problem, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator | None
) -> tuple[float, int]:
    """Always the lowest move of those that lead nearer, or else of those that lead least astray."""
    walker, space = Walker.at(problem, start), problem.space
    height, left = walker.energy, np.count_nonzero(space.labels(start[None]) != goal)
    for step in range(4 * left):
        changes, others = _around(problem, walker, True)
        distances = (
            left + np.where(walker.state != goal, -1, 1)
            if space.flips
            else np.count_nonzero(space.labels(others) != goal, axis=1)
        )
        moves = np.flatnonzero(distances < left)
        if len(moves):
            noise = rng.random(len(moves)) * changes.std() / 4 if rng else 0
            move = moves[np.argmin(changes[moves] + noise)]
        else:
            move = generator(step).choice(np.flatnonzero(distances <= left + 2))
        walker.bind(_make, problem)(*map(int, divmod(move, space.moves[1])))
        walker.energy += changes[move]
        height, left = max(height, walker.energy), distances[move]
        if not left:
            return height, step + 1
    return np.inf, 4 * int(left)


def _around(problem: Problem, walker: Walker, with_states: bool) -> tuple[np.ndarray, np.ndarray]:
    """The change of energy by each move, and unless moves are flips, the state that it leads to."""
    ways = problem.space.ways
    changes, others = (
        np.zeros(ways),
        np.zeros((ways * (with_states and not problem.space.flips), len(walker.state)), walker.state.dtype),
    )
    walker.bind(_look, problem)(changes, others, walker.cache.copy())
    return changes, others


def _look(walker: Position, changes: np.ndarray, others: np.ndarray, scratch: np.ndarray) -> None:
    data, moves, state, cache, _, _ = walker
    for move in range(len(changes)):
        a, b = U(move // moves[1]), U(move % moves[1])
        changes[move] = delta(data, state, cache, a, b)
        if len(others):
            copy(state, cache, others[move], scratch)
            apply(data, others[move], scratch, a, b)


def _make(walker: Position, a: int, b: int) -> None:
    apply(walker.data, walker.state, walker.cache, U(a), U(b))
