"""Annealing-like walks at random sites: Tsallis's acceptance rule, its limits, and stochastic tunnelling."""

import math
from typing import Any

from landscape_pipe.jit import inline
from landscape_pipe.walkers.rng import accept, coin, load, peek, pick, store
from landscape_pipe.walkers.walker import BRANCHLESS, ONE_INDEX, apply, delta

BEST, VISITS, TOLERANCE = range(3)
"""Entries of a run's `record`: its lowest energy, how often it was seen, and what counts as equal."""
WATCH_STEPS_UP_TO = 5000  # variables; above, copying each new best state would cost more than the walk


@inline
def tsallis_cost(x: float, q: float) -> float:
    """−ln of the probability to accept a rise of x·T (thesis eqs. 3.3 and 3.4). q = −∞ is a threshold."""
    if q == 1 or x <= 0:
        return x
    if q == -math.inf:
        return 0.0 if x <= 1 else math.inf
    y = (1 - q) / (2 - q if q < 2 else 1) * x
    return -math.log1p(-y) / (1 - q) if y < 1 else math.inf


@inline
def note_best(energy: float, state: Any, record: Any, best_state: Any) -> None:
    if energy <= record[BEST] + record[TOLERANCE]:
        if energy < record[BEST] - record[TOLERANCE]:
            record[BEST], record[VISITS] = energy, 0
            for k in range(state.size):
                best_state.flat[k] = state.flat[k]
        record[VISITS] += 1


def anneal(
    data: Any,
    moves: Any,
    state: Any,
    cache: Any,
    words: Any,
    energy: float,
    size: int,
    temperatures: Any,
    q: float,
    gamma: float,
    record: Any,
    best_state: Any,
    history: Any,
) -> float:
    """One sweep at each temperature. With `gamma`, the walk is on (1 − exp(−γ (E − best))) / γ."""
    rng = load(words)
    for sweep, temperature in enumerate(temperatures):
        beta = 1 / max(temperature, 1e-300)
        for step in range(size):
            a, b = pick(peek(rng), moves)
            rng, bits = coin(rng, ONE_INDEX)
            change = delta(data, state, cache, a, b)
            rise = 1.0 * change
            if gamma and change > 0:
                rise = -math.exp(-gamma * (energy - record[BEST])) * math.expm1(-gamma * change) / gamma
            if accept(tsallis_cost(beta * rise, q), bits):
                if BRANCHLESS:
                    apply(data, state, cache, a, b, -1)
                else:
                    apply(data, state, cache, a, b)
                energy += change
            if size <= WATCH_STEPS_UP_TO or step == size - 1:
                note_best(energy, state, record, best_state)
        history[sweep, 0] = record[BEST]
    store(rng, words)
    return energy
