"""A walker's complete state, and how kernels get at it and at its problem.

A kernel imports the placeholders of this file, such as `delta` and `apply`, and takes a `Position` as its
first argument. `walker.bind(kernel, problem)` compiles it with the problem's functions in their place.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, NamedTuple, Self

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.jit import P, R, U
from landscape_pipe.kernels.primitives.rng import fraction
from landscape_pipe.kernels.primitives.waves import Meter, note_order, power, power_for
from landscape_pipe.problems.base import Data, Problem
from landscape_pipe.spaces.base import RANDOM_BITS, scramble

ROUNDING = 1e-9
"""The relative error that a tracked energy may always gather."""
LARGEST_DRIFT = 0.01
"""In units of the problem's |ΔE|. A tracked energy that is further off shows a wrong `delta`."""

# The placeholders. Their arguments are explained at the functions that they stand for.


def delta(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    """Placeholder for `Problem.delta`."""
    raise NotImplementedError


def apply(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> None:
    """Placeholder for `Problem.apply`."""
    raise NotImplementedError


def apply_if(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int, wanted: int) -> None:
    """Placeholder for `Problem.apply_if`, which exists if `BRANCHLESS`."""
    raise NotImplementedError


def fitness(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    """Placeholder for `Problem.fitness`."""
    raise NotImplementedError


def observe(data: Data, state: np.ndarray, values: np.ndarray) -> None:
    """Placeholder for `Problem.observe`."""
    raise NotImplementedError


def ln_ratio(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    """Placeholder for `Space.ln_ratio`."""
    raise NotImplementedError


BRANCHLESS = False  # a placeholder: whether the problem has `apply_if`
ONE_INDEX = False  # a placeholder: whether the second index of a move is always 0


def record(data: Data, state: np.ndarray, meter: Meter) -> None:
    """Fill in all values that are recorded of a state. This is both the template and the placeholder for it.

    Args:
        data: The problem's.
        state: The walker's.
        meter: Its `values` are filled in.
    """
    waves, values, _ = meter
    first = len(values) - waves.computed
    observe(data, state, values[:first])
    for number in range(len(waves.power_starts) - 1):
        values[first + number] = power(waves, number, state)
    note_order(waves, values)


@jit.inline
def copy(state: np.ndarray, cache: np.ndarray, other_state: np.ndarray, other_cache: np.ndarray) -> None:
    """Copy a state with its cache, for kernels that try a move.

    Args:
        state: What to copy.
        cache: Its cache.
        other_state: Receives the state.
        other_cache: Receives the cache.
    """
    for k in range(U(state.size)):
        other_state.flat[k] = state.flat[k]
    for k in range(U(cache.size)):
        other_cache.flat[k] = cache.flat[k]


class Position(NamedTuple):
    """The first argument of a kernel: the problem's data, and where the walker is.

    Kernels that walk several walkers in turn take a stack, whose `state` and `cache` have a row for each.
    """

    data: Data
    moves: tuple[int, int]
    """How many values each of the two indices of a move has."""
    state: np.ndarray
    cache: np.ndarray
    words: np.ndarray
    """The state of its random generator."""
    energy: float


@checkpointed
@dataclass
class Walker:
    """One Markov chain: its state, that state's cache and raw energy, and its random generator."""

    state: np.ndarray
    cache: np.ndarray
    energy: float
    rng: np.ndarray

    @classmethod
    def start(cls, problem: Problem, rng: np.random.Generator, state: np.ndarray | None = None) -> Self:
        """Make a walker with a random generator.

        Args:
            problem: What it walks.
            rng: An SFC64 generator. The walker continues its stream.
            state: Where it begins; this array becomes the walker's. Without it, a random state.

        Returns:
            The walker.
        """
        state = problem.random_state(rng) if state is None else state
        words = rng.bit_generator.state["state"]["state"].copy()
        return cls(state, problem.cache(state), problem.raw_energy(state), words)

    @classmethod
    def at(cls, problem: Problem, state: np.ndarray) -> Self:
        """Make a walker for kernels that draw no random numbers.

        Args:
            problem: What it walks.
            state: Where it begins. It is copied.

        Returns:
            The walker.
        """
        return cls(state.copy(), problem.cache(state), problem.raw_energy(state), np.zeros(4, np.uint64))

    def copy(self) -> Self:
        """Copy the walker.

        Returns:
            An equal one that shares no array with it.
        """
        return type(self)(self.state.copy(), self.cache.copy(), self.energy, self.rng.copy())

    def refresh(self, problem: Problem, tolerance: float = np.inf) -> None:
        """Compute the cache and the energy anew, to shed the rounding errors that updates have gathered.

        Args:
            problem: What it walks.
            tolerance: A larger error of the energy is not from rounding, and raises a `LandscapeError`.
        """
        tracked = self.energy
        self.cache = problem.cache(self.state)
        self.energy = problem.raw_energy(self.state)
        if not abs(tracked - self.energy) <= tolerance + ROUNDING * abs(self.energy):
            raise LandscapeError(
                f"the sum of all delta is {tracked:.10g} where the energy is {self.energy:.10g}; "
                "delta or apply is wrong for some move"
            )

    def bind(
        self, kernel: Callable[Concatenate[Position, P], R], problem: Problem, **more: jit.Binding
    ) -> Callable[P, R]:
        """Prepare a kernel to act on this walker. It is compiled at its first call.

        Args:
            kernel: A plain function whose first argument is a `Position`.
            problem: Whose functions fill the placeholders.
            **more: Values for further placeholders of the kernel.

        Returns:
            The kernel without its first argument. It sees the energy that the walker has now.
        """
        position = Position(problem.data, problem.space.moves, self.state, self.cache, self.rng, self.energy)
        return functools.partial(jit.compiled(kernel, **bindings(problem), **more), position)


def bindings(problem: Problem) -> dict[str, jit.Binding]:
    """Say what the placeholders of this file stand for.

    Args:
        problem: What is walked.

    Returns:
        Its functions and switches, by the names of the placeholders.
    """
    _, choices = problem.space.moves
    bound: dict[str, jit.Binding] = {"observe": problem.observe, "ONE_INDEX": choices == 1}
    bound["record"] = _record_with(problem.observe, power_for(problem.space))
    if problem.fitness:
        bound["fitness"] = problem.fitness
    if problem.space.ln_ratio:
        assert choices == RANDOM_BITS
        return bound | _balanced(problem.delta, problem.apply, problem.space.ln_ratio)
    if problem.apply_if:
        bound |= {"apply_if": problem.apply_if, "BRANCHLESS": True}
    return bound | {"delta": problem.delta, "apply": problem.apply}


@functools.cache
def _record_with(problem_observe: jit.Function, space_power: jit.Function) -> jit.Function:
    return jit.composed(record, observe=problem_observe, power=space_power)


@functools.cache
def _balanced(change: jit.Function, make: jit.Function, ratio: jit.Function) -> dict[str, jit.Binding]:
    """Turn asymmetric moves into symmetric ones, by dropping each with the chance of Hastings (1970).

    A move is kept with the chance min(1, exp(ln_ratio)), and else stands for staying, with ΔE = 0.
    So no sampler needs to know the ratio, and counts of proposed moves remain those of a reversible walk.
    """
    return {
        "delta": jit.composed(_delta_if_kept, delta=change, ln_ratio=ratio),
        "apply": jit.composed(_apply_if_kept, apply=make, ln_ratio=ratio),
    }


@jit.inline
def _kept(ln_chance: float, b: int) -> bool:
    """Decide by the move's random bits b, so that `delta` and `apply` agree."""
    return fraction(scramble(~b)) < math.exp(ln_chance)


def _delta_if_kept(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    return delta(data, state, cache, a, b) if _kept(ln_ratio(data, state, cache, a, b), b) else 0


def _apply_if_kept(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> None:
    if _kept(ln_ratio(data, state, cache, a, b), b):
        apply(data, state, cache, a, b)
