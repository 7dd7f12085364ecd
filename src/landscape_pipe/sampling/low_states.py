"""A search for states of low energy by every cheap means: guesses, anneals, tabu search and basin hopping.

The attempts form a fixed sequence, which a budget only cuts off. Their cost is estimated, never measured.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives.best import Best
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.search.descent import descend
from landscape_pipe.kernels.search.tabu import step_nanoseconds, tabu_search
from landscape_pipe.problems.base import Problem, SmoothProblem
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.guesses import guesses
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.single_anneal import anneal_walker

ANNEAL, TABU, HOPPING, KNOWN = "anneal", "tabu", "basin hopping", "known_states"
SHORTEST_ANNEAL = 32  # sweeps; each later attempt of a kind is twice as long ...
LONGEST_ATTEMPT = 0.25  # ... until it takes so many seconds
TEMPERATURES = 32  # of an anneal
DESCENT_MOVES = 2 * 10**7  # to try on the way to a local minimum, or ten for each variable if that is more
SWEEPS_A_DESCENT = 50  # of particles, in cost
SHAKE = 0.4  # of a particle's diameter
TABU_STEPS_AT_ONCE = 1 << 16


@checkpointed
@dataclass(frozen=True)
class LowState:
    """A state, its raw energy, and how it was found."""

    state: np.ndarray
    energy: float
    found_by: str


class Attempt(NamedTuple):
    """One anneal or tabu search from a random state, or some hops from the lowest state so far."""

    found_by: str
    seconds: float


def attempts(problem: Problem, seconds: float) -> list[Attempt]:
    """List the attempts of a search. Their kinds take turns, and grow longer.

    Args:
        problem: It decides which kinds apply.
        seconds: What they may cost together, by a fixed estimate.

    Returns:
        The start of their sequence, as far as it fits; at least one anneal.
    """
    shortest = 1e-9 * problem.nanoseconds * SHORTEST_ANNEAL * problem.size
    kinds = [ANNEAL]
    if isinstance(problem, SpinModel):
        kinds.append(TABU)
    if isinstance(problem, SmoothProblem):
        kinds.append(HOPPING)

    def sequence() -> Iterator[Attempt]:
        length = shortest
        while True:
            yield from (Attempt(found_by, length) for found_by in kinds)
            length = max(min(2 * length, LONGEST_ATTEMPT), shortest)

    spent = itertools.accumulate(attempt.seconds for attempt in sequence())
    count = next(number for number, total in enumerate(spent) if total > seconds)
    return list(itertools.islice(sequence(), max(count, 1)))


def make_attempt(
    problem: Problem, scales: Scales, attempt: Attempt, found: Sequence[LowState], rng: np.random.Generator
) -> LowState:
    """Run one attempt.

    Args:
        problem: Any problem.
        scales: From its probe, for the temperatures of an anneal.
        attempt: Its kind and its length.
        found: The states so far, by rising energy. Basin hopping starts from the first.
        rng: The stream of this attempt.

    Returns:
        The local minimum that it leads to.
    """
    if isinstance(problem, SmoothProblem) and attempt.found_by == HOPPING:
        return _hop(problem, found[0], attempt.seconds, rng)
    walker = Walker.start(problem, rng)
    if attempt.found_by == TABU:
        state = _tabu(problem, scales, walker, attempt.seconds)
    else:
        steps = int(1e9 * attempt.seconds / problem.nanoseconds / TEMPERATURES)
        temperatures = np.geomspace(max(scales.step, scales.warm), scales.cold / 2, TEMPERATURES)
        anneal_walker(problem, walker, 1 / temperatures, steps)
        state = walker.state
    return minimum_below(problem, scales.rounding, state, attempt.found_by)


def _tabu(problem: Problem, scales: Scales, walker: Walker, seconds: float) -> np.ndarray:
    spins = problem.size
    steps = int(1e9 * seconds / step_nanoseconds(problem))
    record, best_state = np.array([walker.energy, 0, scales.rounding]), walker.state.copy()
    tenures, scores = np.zeros(spins + 1, np.int32), np.zeros(spins, np.float32)
    for done in range(0, steps, TABU_STEPS_AT_ONCE):
        best = Best(record, best_state, np.zeros((min(TABU_STEPS_AT_ONCE, steps - done), 1)))
        walker.energy = walker.bind(tabu_search, problem)(done, tenures, scores, best)
    return best_state


def disturbed(
    problem: SmoothProblem, state: np.ndarray, rng: np.random.Generator, shakes_all: bool
) -> np.ndarray:
    """Disturb a cluster, so that a descent may lead to another minimum.

    Args:
        problem: The particles.
        state: Their positions, which stay as they are.
        rng: The source of all random numbers.
        shakes_all: Whether all move a little. Otherwise a loosely bound one moves to a place on the surface.

    Returns:
        The new positions.
    """
    particles = state.reshape(problem.size, -1).copy()
    if shakes_all:
        particles += rng.uniform(-SHAKE, SHAKE, particles.shape)
    else:
        loose = rng.choice(np.argsort(problem.shares(state))[-3:])
        direction, centre = rng.standard_normal(particles.shape[1]), particles.mean(axis=0)
        radius = np.linalg.norm(particles - centre, axis=1).max()
        particles[loose] = centre + radius * direction / np.linalg.norm(direction)
    return particles.ravel()


def _hop(problem: SmoothProblem, lowest: LowState, seconds: float, rng: np.random.Generator) -> LowState:
    """Disturb the lowest cluster in both ways by turns, and descend."""
    for hop in range(int(1e9 * seconds / (SWEEPS_A_DESCENT * problem.size * problem.nanoseconds))):
        state = problem.settle(disturbed(problem, lowest.state, rng, shakes_all=hop % 2 == 1))
        if problem.raw_energy(state) < lowest.energy:
            lowest = LowState(state, problem.raw_energy(state), HOPPING)
    return lowest


def minimum_below(problem: Problem, rounding: float, state: np.ndarray, found_by: str) -> LowState:
    """Descend to a local minimum.

    Args:
        problem: Any problem.
        rounding: The fall in raw energy below which a move is no improvement.
        state: From where to descend. It stays as it is.
        found_by: How that state was found.

    Returns:
        The minimum.
    """
    walker = Walker.at(problem, state)
    descend(problem, walker, rounding, max(DESCENT_MOVES, 10 * problem.size))
    settled = problem.settle(walker.state)
    return LowState(settled, problem.raw_energy(settled), found_by)


def guessed_minima(problem: Problem, rounding: float, stream: str, seconds: float) -> list[LowState]:
    """Guess states, such as uniform ones and leading eigenvectors, and descend from each to a minimum.

    Args:
        problem: Any problem.
        rounding: The fall in raw energy below which a move is no improvement.
        stream: Names the random numbers.
        seconds: What the guessing may cost.

    Returns:
        The lowest minimum of each kind of guess, by rising energy.
    """
    states = guesses(problem, generator(stream, "guesses"), seconds)
    return lowest_of_each_kind(
        minimum_below(problem, rounding, state, found_by) for found_by, state in states
    )


def lowest_of_each_kind(found: Iterable[LowState]) -> list[LowState]:
    """Keep one state for each way in which states were found.

    Args:
        found: Any states.

    Returns:
        The lowest of each kind, by rising energy.
    """
    lowest: dict[str, LowState] = {}
    for low in sorted(found, key=lambda low: low.energy):
        lowest.setdefault(low.found_by, low)
    return list(lowest.values())


def suspects(found: Sequence[LowState], rounding: float) -> list[LowState]:
    """Pick the states that may belong to a phase which cooling misses.

    Args:
        found: Any states.
        rounding: Raw energies closer than this are equal, and only one state of them is kept.

    Returns:
        The lowest, the user's, and all below the best anneal; by rising energy.
    """
    annealed = min((low.energy for low in found if low.found_by == ANNEAL), default=np.inf)
    kept: list[LowState] = []
    for low in sorted(found, key=lambda low: low.energy):
        is_new = not kept or low.energy > kept[-1].energy + rounding
        if not kept or (is_new and (low.found_by == KNOWN or low.energy < annealed)):
            kept.append(low)
    return kept
