"""The objectives O1 to O5 as costs on the extended chain, and passes of the master equation over them."""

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


class Objective:
    """The value is `constant + sign * cost`, and the cost is to be least."""

    def __init__(self, model: Model, moves: Moves, name: str, steps: int) -> None:
        if name not in OBJECTIVES:
            raise LandscapeError(f"the objective must be one of {', '.join(OBJECTIVES)}")
        if steps < 1:
            raise LandscapeError("a schedule needs at least one step")
        energies, level = model.levels
        self.segment = math.isqrt(steps - 1) + 1
        blocks, ground = max(len(energies) - 1, 1) if name == "O5" else 1, level == 0
        needed = 8.0 * len(level) * blocks * (2 * self.segment + 5) + 40.0 * steps
        if needed > MOST_BYTES:
            raise LandscapeError(
                f"{name} for {len(level):,} states and {steps:,} steps needs about {needed / 1e9:.3g} GB; "
                f"the limit is {MOST_BYTES / 1e9:g} GB"
            )
        alive = {"O4": 1 - ground, "O5": level}.get(name, np.ones(len(level))).astype(np.int64)
        live = np.arange(blocks) < alive[:, None]
        final = {
            "O1": (model.energies - energies[0])[:, None],
            "O2": 1.0 - ground[:, None],
            "O3": 0.0,
            "O4": 1.0,
            "O5": np.diff(energies) if len(energies) > 1 else 0.0,
        }[name]
        self.final, self.start = live * final, live * model.start[:, None]
        self.running = -1.0 * ground * (name == "O3")
        self.constant: float
        self.constant, self.sign = {"O2": (1, -1), "O3": (0, -1), "O4": (1, -1)}.get(name, (energies[0], 1))
        starts = np.searchsorted(model.sources, np.arange(len(level) + 1))
        self.graph = master.Transitions(starts, model.targets, moves.base, moves.kind, alive)

    def costs(self, table: np.ndarray, controls: np.ndarray) -> np.ndarray:
        """The cost if the run ended after each step. Step t uses the factors `table[controls[t]]`."""
        values = self._forward(table, controls, np.zeros((0, 0)), np.zeros((1, 1, 1)), self.start.copy())
        return values[0] + values[1].cumsum()

    def improve(self, table: np.ndarray, controls: np.ndarray, choices: int) -> np.ndarray:
        """One iteration, choosing among the first `choices` rows. Changes `controls`; returns `costs`.

        The expected costs are kept only at the ends of √steps segments, and recomputed within each.
        """
        segments = [controls[k : k + self.segment] for k in range(0, len(controls), self.segment)]
        buffer, ends = np.zeros((self.segment + 1, *self.final.shape)), [self.final + self.running[:, None]]

        def recompute(segment: np.ndarray, end: np.ndarray) -> np.ndarray:
            buffer[len(segment)] = end
            schedule = master.Controls(table, segment, table)
            jit.compiled(master.backward)(
                self.graph, schedule, master.Costs(self.final, self.running, buffer)
            )
            return buffer

        for segment in segments[:0:-1]:
            ends.append(recompute(segment, ends[-1])[0].copy())
        q, columns = self.start.copy(), np.ascontiguousarray(table[:choices].T)
        values = np.hstack(
            [self._forward(table, own, columns, recompute(own, ends.pop()), q) for own in segments]
        )
        return values[0] + values[1].cumsum()

    def _forward(
        self, table: np.ndarray, controls: np.ndarray, columns: np.ndarray, costs: np.ndarray, q: np.ndarray
    ) -> np.ndarray:
        scratch = master.Scratch(np.zeros_like(q), np.zeros(columns.shape[0]), np.zeros(columns.shape[1]))
        schedule, prices = (
            master.Controls(table, controls, columns),
            master.Costs(self.final, self.running, costs),
        )
        values = np.zeros((2, len(controls)))
        jit.compiled(master.forward)(self.graph, schedule, prices, q, scratch, values)
        return values
