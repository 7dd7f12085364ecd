"""A walker's complete state, and how kernels are run on it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from landscape_pipe import jit
from landscape_pipe.errors import LandscapeError
from landscape_pipe.problems.base import Problem

# Kernels import these names; `Walker.run` compiles them with the problem's functions in their place.
delta: Any = None
apply: Any = None
observe: Any = None
BRANCHLESS = False  # `apply` is the problem's `apply_if`
ONE_INDEX = False  # the second index of a move is always 0


@dataclass
class Walker:
    state: np.ndarray
    cache: np.ndarray
    energy: float
    rng: np.ndarray

    @classmethod
    def start(cls, problem: Problem, rng: np.random.Generator) -> Self:
        """At a random state, continuing the stream of `rng`, which must be an SFC64."""
        state = problem.random_state(rng)
        words = rng.bit_generator.state["state"]["state"].copy()
        return cls(state, problem.cache(state), problem.raw_energy(state), words)

    def copy(self) -> Self:
        return type(self)(self.state.copy(), self.cache.copy(), self.energy, self.rng.copy())

    def refresh(self, problem: Problem, tolerance: float = np.inf) -> None:
        """Shed the rounding errors that incremental updates have gathered, and refuse larger ones."""
        tracked = self.energy
        self.cache, self.energy = problem.cache(self.state), problem.raw_energy(self.state)
        if not abs(tracked - self.energy) <= tolerance + 1e-9 * abs(self.energy):
            raise LandscapeError(
                f"the sum of all delta is {tracked:.10g} where the energy is {self.energy:.10g}; "
                "delta or apply is wrong for some move"
            )

    def run(self, kernel: Callable[..., Any], problem: Problem, *arguments: Any, **constants: Any) -> Any:
        """Call a kernel whose first arguments are (data, moves, state, cache, words, energy)."""
        own = (problem.data, problem.moves, self.state, self.cache, self.rng, self.energy)
        constants |= {"apply": problem.apply_if or problem.apply, "BRANCHLESS": bool(problem.apply_if)}
        constants |= {"delta": problem.delta, "observe": problem.observe, "ONE_INDEX": problem.moves[1] == 1}
        return jit.run(kernel, *own, *arguments, **constants)


def strides(deadline: float) -> Iterator[int]:
    """Numbers of steps that each take a fraction of a second: one at least, then until `deadline`."""
    steps = 1 << 17
    while True:
        begun = time.monotonic()
        yield steps
        now = time.monotonic()
        if now >= deadline:
            return
        if now - begun < 0.05:
            steps = min(2 * steps, 1 << 24)
        elif now - begun > 0.5:
            steps = max(steps // 2, 1)
