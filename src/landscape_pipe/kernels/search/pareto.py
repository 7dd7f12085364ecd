"""Walks under several energies at once, which offer every move that they weigh to an archive.

Each objective has its own copy of the state, since its `apply` changes state and cache together. They are
nested as (data, state, cache, the others), so that their types may differ.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.rng import accept, advance, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.selection import kth, last_at_most
from landscape_pipe.kernels.primitives.walker import apply, copy, delta
from landscape_pipe.problems.base import Problem

COUNT, BEATER = range(2)


class Archive(NamedTuple):
    """The states that no other seen so far is as good as in every raw energy."""

    energies: np.ndarray
    states: np.ndarray
    fresh: np.ndarray
    """Whether its neighbours are yet to be offered."""
    counts: np.ndarray
    """[`COUNT`] of the states, and the [`BEATER`] of the last offer, which is likely to beat the next."""
    tolerances: np.ndarray


class Joint(NamedTuple):
    """The first argument of a kernel."""

    objectives: tuple
    moves: tuple[int, int]
    energies: np.ndarray
    words: np.ndarray
    changes: np.ndarray
    trial: tuple[np.ndarray, np.ndarray]


@checkpointed
@dataclass
class JointWalker:
    """One state, with its cache and raw energy under each objective."""

    states: list[np.ndarray]
    caches: list[np.ndarray]
    energies: np.ndarray
    rng: np.ndarray

    @classmethod
    def at(cls, problems: Sequence[Problem], state: np.ndarray, words: np.ndarray) -> "JointWalker":
        """With these words of its random generator."""
        energies = np.array([own.raw_energy(state) for own in problems])
        return cls([state.copy() for _ in problems], [own.cache(state) for own in problems], energies, words)

    def bind(self, kernel: Callable[..., None], problems: Sequence[Problem]) -> Callable[..., None]:
        """As `Walker.bind`."""
        nested: tuple = ()
        for own in list(zip((problem.data for problem in problems), self.states, self.caches, strict=True))[
            ::-1
        ]:
            nested = (*own, nested)
        trial = self.states[0].copy(), self.caches[0].copy()
        joint = Joint(
            nested, problems[0].space.moves, self.energies, self.rng, np.zeros(len(problems)), trial
        )
        bindings = _bindings(tuple((own.delta, own.apply) for own in problems))
        return functools.partial(jit.compiled(kernel, **bindings), joint)


def others(*arguments: object) -> None:
    """Placeholder for the same function on the remaining objectives."""
    raise NotImplementedError


def changes_of(objectives: tuple, a: int, b: int, changes: np.ndarray, k: int) -> None:
    """Fill in each objective's `delta`."""
    changes[k] = delta(objectives[0], objectives[1], objectives[2], a, b)
    others(objectives[3], a, b, changes, k + 1)


def make(objectives: tuple, a: int, b: int, changes: np.ndarray, k: int) -> None:
    """Make the move under each objective."""
    apply(objectives[0], objectives[1], objectives[2], a, b)
    others(objectives[3], a, b, changes, k + 1)


def offer(joint: Joint, archive: Archive, a: int, b: int) -> None:
    """Fill in the `changes` of a move, and keep the state that it leads to unless that is beaten."""
    changes_of(joint.objectives, a, b, joint.changes, 0)
    slot = _admit(archive, joint.energies, joint.changes)
    if slot >= 0:
        copy(joint.objectives[1], joint.objectives[2], archive.states[slot], joint.trial[1])
        apply(joint.objectives[0], archive.states[slot], joint.trial[1], a, b)


@inline
def _no_more(objectives: tuple, a: int, b: int, changes: np.ndarray, k: int) -> None:
    pass


@functools.cache
def _bindings(functions: tuple[tuple[jit.Function, jit.Function], ...]) -> dict[str, jit.Binding]:
    weigh, move = _no_more, _no_more
    for change, do in functions[::-1]:
        weigh, move = (
            jit.composed(changes_of, delta=change, others=weigh),
            jit.composed(make, apply=do, others=move),
        )
    return {
        "make": move,
        "changes_of": weigh,
        "offer": jit.composed(offer, changes_of=weigh, apply=functions[0][1]),
    }


@inline
def _beats(archive: Archive, k: int, energies: np.ndarray, changes: np.ndarray, sign: int) -> bool:
    """Whether entry k is at least as good as the offer in all energies; with `sign` −1, at least as bad."""
    beats = True
    for m in range(U(len(changes))):
        beats &= sign * (archive.energies[U(k), m] - energies[m] - changes[m]) <= archive.tolerances[m]
    return beats


@inline
def _admit(archive: Archive, energies: np.ndarray, changes: np.ndarray) -> int:
    """Returns the place for the state, or −1."""
    counts, kept = archive.counts, 0
    count, last = counts[COUNT], counts[BEATER]
    for turn in range(count):  # outwards from the last beater, since the archive is sorted
        k = last + ((turn + 1) >> 1) * (1 - 2 * (turn & 1))
        k += count * ((k < 0) - (k >= count))
        if _beats(archive, k, energies, changes, 1):
            counts[BEATER] = k
            return -1
    for k in range(count):
        if not _beats(archive, k, energies, changes, -1):
            _shift(archive, k, kept)
            kept += 1
    if kept == len(archive.fresh):
        return -1
    slot = kept
    while slot and archive.energies[slot - 1, 0] > energies[0] + changes[0]:
        _shift(archive, slot - 1, slot)
        slot -= 1
    for m in range(len(changes)):
        archive.energies[slot, m] = energies[m] + changes[m]
    archive.fresh[slot], counts[COUNT], counts[BEATER] = True, kept + 1, slot
    return slot


@inline
def _shift(archive: Archive, old: int, new: int) -> None:
    if old != new:
        copy(archive.states[old], archive.energies[old], archive.states[new], archive.energies[new])
        archive.fresh[new] = archive.fresh[old]


@inline
def _weighted(joint: Joint, weights: np.ndarray) -> float:
    total = 0.0
    for m in range(U(len(weights))):
        total += weights[m] * joint.changes[m]
    return total


@inline
def _arrive(joint: Joint) -> None:
    for m in range(U(len(joint.changes))):
        joint.energies[m] += joint.changes[m]


def anneal(joint: Joint, archive: Archive, weights: np.ndarray, temperatures: np.ndarray, size: int) -> None:
    """A sweep of Metropolis steps on the weighted sum, for each temperature."""
    rng = load(joint.words)
    for temperature in temperatures:
        for _ in range(size):
            a, b = pick(peek(rng), joint.moves)
            rng, bits = coin(rng, False)
            offer(joint, archive, a, b)
            if accept(_weighted(joint, weights) / temperature, bits):
                make(joint.objectives, a, b, joint.changes, 0)
                _arrive(joint)
    store(rng, joint.words)


def evolve(
    joint: Joint, archive: Archive, weights: np.ndarray, below: np.ndarray, steps: int, scratch: np.ndarray
) -> None:
    """Extremal steps. A variable's fitness is the weighted change by its best move, which it then makes."""
    rng, (fitness, choices, spare), n = (
        load(joint.words),
        (scratch[0], scratch[1], scratch[2]),
        joint.moves[0],
    )
    for _ in range(steps):
        for a in range(U(n)):
            fitness[a], choices[a] = np.inf, 0
            for b in range(U(joint.moves[1])):
                offer(joint, archive, a, b)
                change = _weighted(joint, weights)
                if change < fitness[a] and (change != 0 or joint.moves[1] == 1):
                    fitness[a], choices[a] = change, b
            spare[a] = fitness[a]
        chance, rng = I64(peek(rng) >> U(11)) * 2.0**-53 * below[n], advance(rng)
        value, (a, _), rng = (
            kth(spare, n, last_at_most(below, 0, n, chance)),
            pick(peek(rng), (n, 1)),
            advance(rng),
        )
        while fitness[a] != value:  # of equal ones, the first from a random variable on
            a = (a + U(1)) % U(n)
        changes_of(joint.objectives, a, U(choices[a]), joint.changes, 0)
        make(joint.objectives, a, U(choices[a]), joint.changes, 0)
        _arrive(joint)
    store(rng, joint.words)


def explore(joint: Joint, archive: Archive) -> None:
    """Offer all neighbours."""
    for a in range(U(joint.moves[0])):
        for b in range(U(joint.moves[1])):
            offer(joint, archive, a, b)
