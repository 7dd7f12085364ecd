"""Steps of the master equation and of its adjoint, for the extended chain of thesis section 3.3.1.

The extended matrix is never formed. An array over (state, block) holds, in block r, the probability of not
having been absorbed at the r-th lowest energy. Only the first `alive[state]` blocks can be other than 0.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import U, reordered


class Transitions(NamedTuple):
    """The moves of each state by rows. One is made with the chance `base` times its `kind`'s factor."""

    starts: np.ndarray
    targets: np.ndarray
    base: np.ndarray
    kind: np.ndarray
    alive: np.ndarray


class Controls(NamedTuple):
    """Step t uses the factors `table[chosen[t]]`, one for each kind of move."""

    table: np.ndarray
    chosen: np.ndarray
    choices: np.ndarray
    """Over (kind, control). If it has columns, each step forward first takes the best control among them."""


class Costs(NamedTuple):
    """Of each state: at the end, at every step, and as expected from each time on."""

    final: np.ndarray
    running: np.ndarray
    expected: np.ndarray


class Scratch(NamedTuple):
    """With the shape of q, an entry for each kind of move, and one for each choice."""

    moved: np.ndarray
    gains: np.ndarray
    scores: np.ndarray


@reordered
def _dot(a: np.ndarray, b: np.ndarray, count: int) -> float:
    total = 0.0
    for r in range(U(count)):
        total += a[r] * b[r]
    return total


def backward(graph: Transitions, schedule: Controls, prices: Costs) -> None:
    """From the expected cost after the last step, fill in that from each earlier time on (eq. 3.28)."""
    (table, controls, _), (_, running, costs) = schedule, prices
    starts, targets, base, kind, alive = graph
    for t in range(len(controls) - 1, -1, -1):
        later, now, factors = costs[t + 1], costs[t], table[controls[t]]
        for state in range(len(alive)):
            own, stay = now[state], 1.0
            for r in range(U(alive[state])):
                own[r] = running[state]
            for move in range(starts[state], starts[state + 1]):
                p, there = base[move] * factors[kind[move]], later[targets[move]]
                stay -= p
                if p:
                    for r in range(U(min(alive[state], alive[targets[move]]))):
                        own[r] += p * there[r]
            for r in range(U(alive[state])):
                own[r] += stay * later[state, r]


def forward(
    graph: Transitions, schedule: Controls, prices: Costs, q: np.ndarray, scratch: Scratch, values: np.ndarray
) -> None:
    """Advance the distribution `q`, noting its final and its running cost after each step in `values`."""
    (table, controls, choices), (final, running, costs) = schedule, prices
    starts, targets, base, kind, alive = graph
    moved, gains, scores = scratch
    for t in range(len(controls)):
        if len(scores):
            gains[:] = 0.0
            for state in range(len(alive)):
                staying = _dot(q[state], costs[t + 1, state], alive[state])
                for move in range(starts[state], starts[state + 1]):
                    shared = min(alive[state], alive[targets[move]])
                    gains[kind[move]] += base[move] * (
                        _dot(q[state], costs[t + 1, targets[move]], shared) - staying
                    )
            scores[:] = 0.0
            for k in range(len(gains)):
                gain, column = gains[k], choices[k]
                for c in range(U(len(scores))):
                    scores[c] += gain * column[c]
            best = controls[t] if controls[t] < len(scores) else 0
            least = scores[best]
            for c in range(U(len(scores))):
                if scores[c] < least:
                    best, least = np.int64(c), scores[c]
            controls[t] = best
        factors = table[controls[t]]
        for state in range(len(alive)):
            own, stay = q[state], 1.0
            for move in range(starts[state], starts[state + 1]):
                p, there = base[move] * factors[kind[move]], moved[targets[move]]
                stay -= p
                if p:
                    for r in range(U(min(alive[state], alive[targets[move]]))):
                        there[r] += p * own[r]
            for r in range(U(alive[state])):
                moved[state, r] += stay * own[r]
        ending = passing = 0.0
        for state in range(len(alive)):
            for r in range(U(alive[state])):  # subnormal numbers are slow, and of no consequence
                q[state, r], moved[state, r] = moved[state, r] if moved[state, r] > 1e-200 else 0.0, 0.0
            ending += _dot(q[state], final[state], alive[state])
            passing += running[state] * q[state, 0]
        values[0, t], values[1, t] = ending, passing
