"""The objectives O1 to O5 as costs, and passes of the master equation over them.

O1 to O3 depend only on where the walker is. O4 and O5 depend on the lowest energy that it has seen, and so
need the extended chain of Heilmann (2005, section 3.3.1). Block r of that chain holds the probability that
the walker is in a state and has not yet been at level r or below. O4 needs only block 0. For O5,

    ⟨best energy⟩ = E_0 + Σ_r (E_{r+1} − E_r) · P(the walker has stayed above level r).
"""

import math

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.kernels.walkers import master
from landscape_pipe.markov.model import Model, Moves

OBJECTIVES = {
    "O1": "mean final energy",
    "O2": "probability to end in the ground state",
    "O3": "expected visits to the ground state",
    "O4": "probability to have seen the ground state",
    "O5": "mean best-so-far energy",
}
MOST_BYTES = 3.5e9
WORKING_ARRAYS = 5  # over (state, block), besides the expected costs
BYTES_PER_STEP = 40.0  # for the schedule and its costs


class Objective:
    """One objective on one model, as a cost that is to be least.

    Args:
        model: The landscape.
        moves: Its moves, sorted into the kinds that the control tells apart.
        name: One of `OBJECTIVES`.
        steps: The length of the schedules.
    """

    def __init__(self, model: Model, moves: Moves, name: str, steps: int) -> None:
        if name not in OBJECTIVES:
            raise LandscapeError(f"the objective must be one of {', '.join(OBJECTIVES)}")
        if steps < 1:
            raise LandscapeError("a schedule needs at least one step")
        level_energies, level = model.levels
        blocks = max(len(level_energies) - 1, 1) if name == "O5" else 1
        self._segment_steps = math.isqrt(steps - 1) + 1
        self._refuse_if_too_large(name, len(level), blocks, steps)

        live_blocks = _live_blocks(model, name)
        is_live = np.arange(blocks) < live_blocks[:, None]
        self._start = np.where(is_live, model.start[:, None], 0.0)
        self._final_costs = np.where(is_live, _final_costs(model, name), 0.0)
        self._running_costs = np.zeros(len(level))
        if name == "O3":
            self._running_costs[level == 0] = -1.0

        self._is_maximised = name in ("O2", "O3", "O4")
        self._value_at_no_cost = float({"O2": 1, "O3": 0, "O4": 1}.get(name, level_energies[0]))
        first_moves = np.searchsorted(model.sources, np.arange(len(level) + 1))
        self._transitions = master.Transitions(
            first_moves, model.targets, moves.base, moves.kind, live_blocks
        )

    def _refuse_if_too_large(self, name: str, states: int, blocks: int, steps: int) -> None:
        arrays = 2 * self._segment_steps + WORKING_ARRAYS
        needed = 8.0 * states * blocks * arrays + BYTES_PER_STEP * steps
        if needed > MOST_BYTES:
            raise LandscapeError(
                f"{name} for {states:,} states and {steps:,} steps needs about {needed / 1e9:.3g} GB; "
                f"the limit is {MOST_BYTES / 1e9:g} GB"
            )

    def values(self, costs: np.ndarray) -> np.ndarray:
        """Convert costs into values of the objective.

        Args:
            costs: As `costs` and `improve` return them.

        Returns:
            The energies, probabilities or numbers of visits.
        """
        return self._value_at_no_cost - costs if self._is_maximised else self._value_at_no_cost + costs

    def costs(self, factors: np.ndarray, controls: np.ndarray) -> np.ndarray:
        """Follow a schedule from T = ∞ by the master equation.

        Args:
            factors: Over (control, kind of move), the factor on a move's base probability.
            controls: For each step, its row of `factors`.

        Returns:
            The cost if the run ended after each step.
        """
        no_choices, no_expected_costs = np.zeros((0, 0)), np.zeros((1, 1, 1))
        final, running = self._forward(factors, controls, no_choices, no_expected_costs, self._start.copy())
        return final + running.cumsum()

    def improve(self, factors: np.ndarray, controls: np.ndarray, choices: int) -> np.ndarray:
        """Make one iteration of section 3.3.2, which never worsens the schedule.

        A backward pass finds the expected cost from each state and time on, under the present schedule. A
        forward pass then gives each step the control that makes that cost least. To save memory, the
        expected costs are kept only at the ends of √steps segments, and recomputed within each.

        Args:
            factors: Over (control, kind of move), the factor on a move's base probability.
            controls: For each step, its row of `factors`. They are changed in place.
            choices: How many of the first rows of `factors` may be chosen.

        Returns:
            The cost if the run ended after each step, under the new schedule.
        """
        length = self._segment_steps
        segments = [controls[first : first + length] for first in range(0, len(controls), length)]
        expected = np.zeros((length + 1, *self._final_costs.shape))

        expected_at_ends = [self._final_costs + self._running_costs[:, None]]
        for segment in reversed(segments[1:]):
            self._backward(factors, segment, expected_at_ends[-1], expected)
            expected_at_ends.append(expected[0].copy())

        distribution = self._start.copy()
        choosable = np.ascontiguousarray(factors[:choices].T)
        pieces = []
        for segment in segments:
            self._backward(factors, segment, expected_at_ends.pop(), expected)
            pieces.append(self._forward(factors, segment, choosable, expected, distribution))
        final, running = np.hstack(pieces)
        return final + running.cumsum()

    def _backward(
        self, factors: np.ndarray, controls: np.ndarray, at_end: np.ndarray, expected: np.ndarray
    ) -> None:
        """Fill in the `expected` costs at each time of a segment, from those at its end."""
        expected[len(controls)] = at_end
        schedule = master.Controls(factors, controls, factors)
        costs = master.Costs(self._final_costs, self._running_costs, expected)
        jit.compiled(master.backward)(self._transitions, schedule, costs)

    def _forward(
        self,
        factors: np.ndarray,
        controls: np.ndarray,
        choosable: np.ndarray,
        expected: np.ndarray,
        distribution: np.ndarray,
    ) -> np.ndarray:
        """Advance `distribution` in place. Returns two rows: the final and the running cost at each step."""
        kinds, choices = choosable.shape
        scratch = master.Scratch(np.zeros_like(distribution), np.zeros(kinds), np.zeros(choices))
        schedule = master.Controls(factors, controls, choosable)
        costs = master.Costs(self._final_costs, self._running_costs, expected)
        by_step = np.zeros((2, len(controls)))
        jit.compiled(master.forward)(self._transitions, schedule, costs, distribution, scratch, by_step)
        return by_step


def _live_blocks(model: Model, name: str) -> np.ndarray:
    """Count, for each state, the blocks of the extended chain in which it does not absorb the walker."""
    level = model.levels.indices.astype(np.int64)
    if name == "O5":
        return level
    if name == "O4":
        return np.minimum(level, 1)
    return np.ones_like(level)


def _final_costs(model: Model, name: str) -> np.ndarray | float:
    """Give the cost of ending in each state and block, in a shape that broadcasts to (state, block)."""
    level_energies, level = model.levels
    if name == "O1":
        return (model.energies - level_energies[0])[:, None]
    if name == "O2":
        return np.where(level == 0, 0.0, 1.0)[:, None]
    if name == "O4":
        return 1.0
    if name == "O5" and len(level_energies) > 1:
        return np.diff(level_energies)
    return 0.0
