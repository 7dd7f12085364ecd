"""Runs in batches that are worth a task each. A run's result does not depend on its batch."""

import math

from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.lennard_jones import LennardJones
from landscape_pipe.science.optimize import proofs, runs
from landscape_pipe.science.optimize.runs import Recipe, Run
from landscape_pipe.walkers import packed

WORTHWHILE = 5e7  # proposals
MOST_LANES, LANE_BYTES = 128, 2e7


def cut(problem: Problem, recipe: Recipe, count: int) -> list[range]:
    if recipe.method == proofs.METHOD:
        return [range(1)]
    proposals = recipe.schedule.sweeps * problem.size
    size = 1 if isinstance(problem, LennardJones) else int(min(max(WORTHWHILE // proposals, 1), 1024))
    if recipe.sequential:  # whole vectors; fewer for long runs, so that more cores find work
        size = MOST_LANES if size > 2 else 64
        size = 8 if problem.size * size > LANE_BYTES else size
    if recipe.packed:
        size = packed.RUNS
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def advance(
    problem: Problem,
    recipe: Recipe,
    stream: str,
    numbers: range,
    batch: list[Run],
    deadline: float = math.inf,
) -> int:
    """Fill `batch` up with the runs of `numbers`, and continue those. Returns the sweeps made."""
    if recipe.packed:  # a word's bits come together; the surplus runs wait in the checkpoint
        numbers = range(numbers.start, numbers.start + packed.RUNS)
    batch += [runs.begin(problem, recipe, stream, number) for number in numbers[len(batch) :]]
    made = runs.advance(problem, recipe, batch[: len(numbers)], deadline)
    if made and recipe.method == proofs.METHOD and batch[0].sweeps == recipe.schedule.sweeps:
        proofs.prove(problem, batch[0])
    return made
