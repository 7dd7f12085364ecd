"""Steps of the master equation and of its adjoint, for the extended chain of thesis section 3.3.1.

Objectives that depend on the lowest energy seen so far need one copy of the chain, a block, for each energy.
The extended matrix is never formed. An array over (state, block) holds, in block r, the probability of not
having been absorbed at the r-th lowest energy. Only the first `alive[state]` blocks can be other than 0.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import I64, U, inline, reordered

NEGLIGIBLE = 1e-200
"""Smaller probabilities are set to 0, before they become subnormal numbers, which are slow."""
FINAL, RUNNING = range(2)  # the rows of the costs that `forward` notes


class Transitions(NamedTuple):
    """The moves of each state, by rows. One is made with the chance `base` times the factor of its kind."""

    starts: np.ndarray
    """The moves of state k are those from `starts[k]` to before `starts[k + 1]`."""
    targets: np.ndarray
    """The state to which each move leads."""
    base: np.ndarray
    kind: np.ndarray
    alive: np.ndarray
    """For each state, the number of blocks in which it is not absorbed."""


class Controls(NamedTuple):
    """A schedule: step t uses the factors `table[chosen[t]]`."""

    table: np.ndarray
    """Over (control, kind of move): the factor, such as an acceptance probability at one temperature."""
    chosen: np.ndarray
    choices: np.ndarray
    """Over (kind, control). If it has columns, each step forward first takes the best control among them."""


class Costs(NamedTuple):
    """What it costs to be in each state."""

    final: np.ndarray
    """Over (state, block): at the end."""
    running: np.ndarray
    """Over the states: at every step."""
    expected: np.ndarray
    """Over (time, state, block): as expected from that time on."""


class Scratch(NamedTuple):
    """Working arrays for `forward`."""

    moved: np.ndarray
    """Over (state, block): the next distribution. It is 0 between steps."""
    gains: np.ndarray
    """For each kind of move, the derivative of the expected cost by its factor."""
    scores: np.ndarray
    """For each choice of control, the part of the expected cost that depends on it."""


@reordered
def _dot(a: np.ndarray, b: np.ndarray, count: int) -> float:
    total = 0.0
    for block in range(U(count)):
        total += a[block] * b[block]
    return total


def backward(graph: Transitions, schedule: Controls, prices: Costs) -> None:
    """Work out the expected costs from the last step back to the first (eq. 3.28). This is a kernel.

    Args:
        graph: The moves.
        schedule: The control of each step.
        prices: `expected` must be given for the time after the last step, and is filled in for all earlier.
    """
    starts, targets, base, kind, alive = graph
    for step in range(len(schedule.chosen) - 1, -1, -1):
        now, later = prices.expected[step], prices.expected[step + 1]
        factors = schedule.table[schedule.chosen[step]]
        for state in range(len(alive)):
            here = now[state]
            for block in range(U(alive[state])):
                here[block] = prices.running[state]
            stay = 1.0
            for move in range(starts[state], starts[state + 1]):
                chance = base[move] * factors[kind[move]]
                there = later[targets[move]]
                stay -= chance
                if chance:
                    for block in range(U(min(alive[state], alive[targets[move]]))):
                        here[block] += chance * there[block]
            for block in range(U(alive[state])):
                here[block] += stay * later[state, block]


def forward(
    graph: Transitions, schedule: Controls, prices: Costs, q: np.ndarray, scratch: Scratch, values: np.ndarray
) -> None:
    """Advance a distribution through a schedule, and improve that on the way if asked. This is a kernel.

    Args:
        graph: The moves.
        schedule: The control of each step. If it has `choices`, `chosen` is overwritten with the best ones.
        prices: The costs. `expected` is needed only to choose controls.
        q: The distribution over (state, block). It is advanced in place.
        scratch: Working arrays, with a score for each choice.
        values: Receives the `FINAL` and the `RUNNING` cost after each step, over (those two, step).
    """
    table, chosen, choices = schedule
    alive = graph.alive
    moved = scratch.moved
    for step in range(len(chosen)):
        if len(scratch.scores):
            chosen[step] = _best_control(graph, choices, chosen[step], q, prices.expected[step + 1], scratch)
        _spread(graph, table[chosen[step]], q, moved)
        final = running = 0.0
        for state in range(len(alive)):
            for block in range(U(alive[state])):
                q[state, block] = moved[state, block] if moved[state, block] > NEGLIGIBLE else 0.0
                moved[state, block] = 0.0
            final += _dot(q[state], prices.final[state], alive[state])
            running += prices.running[state] * q[state, 0]
        values[FINAL, step] = final
        values[RUNNING, step] = running


@inline
def _best_control(
    graph: Transitions, choices: np.ndarray, present: int, q: np.ndarray, later: np.ndarray, scratch: Scratch
) -> int:
    """The control under which the next step leads to the least expected cost. Ties keep the present one.

    That cost is linear in the factors, so one pass over the moves serves all controls.
    """
    starts, targets, base, kind, alive = graph
    _, gains, scores = scratch
    gains[:] = 0.0
    for state in range(len(alive)):
        staying = _dot(q[state], later[state], alive[state])
        for move in range(starts[state], starts[state + 1]):
            shared = min(alive[state], alive[targets[move]])
            gains[kind[move]] += base[move] * (_dot(q[state], later[targets[move]], shared) - staying)
    scores[:] = 0.0
    for k in range(len(gains)):
        gain, factors = gains[k], choices[k]
        for control in range(U(len(scores))):
            scores[control] += gain * factors[control]
    best = present if present < len(scores) else 0
    least = scores[best]
    for control in range(U(len(scores))):
        if scores[control] < least:
            best = I64(control)
            least = scores[control]
    return best


@inline
def _spread(graph: Transitions, factors: np.ndarray, q: np.ndarray, moved: np.ndarray) -> None:
    """Add to `moved` what one step makes of the distribution `q`."""
    starts, targets, base, kind, alive = graph
    for state in range(len(alive)):
        here = q[state]
        stay = 1.0
        for move in range(starts[state], starts[state + 1]):
            chance = base[move] * factors[kind[move]]
            there = moved[targets[move]]
            stay -= chance
            if chance:
                for block in range(U(min(alive[state], alive[targets[move]]))):
                    there[block] += chance * here[block]
        for block in range(U(alive[state])):
            moved[state, block] += stay * here[block]
