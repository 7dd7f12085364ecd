"""A walker's complete state, and how kernels get at it and at its problem."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, NamedTuple, Self

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.jit import I64, P, R, U
from landscape_pipe.problems.base import Data, Problem
from landscape_pipe.spaces.base import RANDOM_BITS, scramble

# Kernels import the names from here to `ONE_INDEX`. `bindings` puts the problem's own in their place.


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


BRANCHLESS = False
ONE_INDEX = False  # the second index of a move is always 0


@jit.inline
def copy(state: np.ndarray, cache: np.ndarray, other_state: np.ndarray, other_cache: np.ndarray) -> None:
    """Overwrite the other two, for kernels that try a move."""
    for k in range(U(state.size)):
        other_state.flat[k] = state.flat[k]
    for k in range(U(cache.size)):
        other_cache.flat[k] = cache.flat[k]


class Position(NamedTuple):
    """The first argument of a kernel: the problem's data, and where the walker is."""

    data: Data
    moves: tuple[int, int]
    state: np.ndarray
    cache: np.ndarray
    words: np.ndarray
    """Of its random generator."""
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
        """At this state or a random one, continuing the stream of `rng`, which must be an SFC64."""
        state = problem.random_state(rng) if state is None else state
        words = rng.bit_generator.state["state"]["state"].copy()
        return cls(state, problem.cache(state), problem.raw_energy(state), words)

    @classmethod
    def at(cls, problem: Problem, state: np.ndarray) -> Self:
        """At a copy of this state, for kernels that draw no random numbers."""
        return cls(state.copy(), problem.cache(state), problem.raw_energy(state), np.zeros(4, np.uint64))

    def copy(self) -> Self:
        """One that shares no array with this."""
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

    def bind(
        self, kernel: Callable[Concatenate[Position, P], R], problem: Problem, **more: jit.Binding
    ) -> Callable[P, R]:
        """`kernel` compiled for the problem, with this walker's `Position` as its first argument."""
        own = Position(problem.data, problem.space.moves, self.state, self.cache, self.rng, self.energy)
        return functools.partial(jit.compiled(kernel, **bindings(problem), **more), own)


def bindings(problem: Problem) -> dict[str, jit.Binding]:
    """What the placeholders above stand for in this problem."""
    own: dict[str, jit.Binding] = {"observe": problem.observe, "ONE_INDEX": problem.space.moves[1] == 1}
    own |= {"fitness": problem.fitness} if problem.fitness else {}
    if ratio := problem.space.ln_ratio:
        assert problem.space.moves[1] == RANDOM_BITS
        return own | _balanced(problem.delta, problem.apply, ratio)
    own |= {"apply_if": problem.apply_if, "BRANCHLESS": True} if problem.apply_if else {}
    return own | {"delta": problem.delta, "apply": problem.apply}


@functools.cache
def _balanced(change: jit.Function, make: jit.Function, ratio: jit.Function) -> dict[str, jit.Binding]:
    """Turn asymmetric moves into symmetric ones, by dropping each with the chance of Hastings (1970).

    So no sampler needs to know the ratio, and counts of proposed moves remain those of a reversible walk.
    """
    return {
        "delta": jit.composed(_delta_if_kept, delta=change, ln_ratio=ratio),
        "apply": jit.composed(_apply_if_kept, apply=make, ln_ratio=ratio),
    }


@jit.inline
def _kept(ratio: float, b: int) -> bool:
    return I64(scramble(~b) >> U(11)) * 2.0**-53 < math.exp(ratio)


def _delta_if_kept(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    return delta(data, state, cache, a, b) if _kept(ln_ratio(data, state, cache, a, b), b) else 0


def _apply_if_kept(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> None:
    if _kept(ln_ratio(data, state, cache, a, b), b):
        apply(data, state, cache, a, b)
