"""Satisfiability, plain or weighted."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, cast

import numpy as np
from pydantic import Field, JsonValue

from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.core.sections import Count, Positive
from landscape_pipe.formats.text import in_full
from landscape_pipe.problems.higher_order import Conjunctions, term_arrays
from landscape_pipe.problems.instance import Arrays, Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.problems.kinds.files import account


class Satisfiability(Kind):
    """E = the weight of the unsatisfied clauses. Generated ones are those of random k-SAT."""

    clauses: Positive = 4.2
    """The number of generated clauses for each variable."""
    literals: Annotated[Count, Field(le=20)] = 3
    """The number of literals in each generated clause."""
    sources, generator_keys, suffix = ("size", "file"), ("clauses", "literals"), ".assignment"

    def demands(self, size: int) -> list[Demand]:
        if size < self.literals:
            raise ValueError(f"size {size} is too small for clauses of {self.literals} literals")
        return [
            Demand("variables", size, MOST_VARIABLES),
            Demand("literals", size * self.clauses * self.literals, 3 * MOST_EDGES),
        ]

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        count = max(round(size * self.clauses), 1)
        chosen = np.zeros((count, 0), int)
        for k in range(self.literals):  # each among the variables that its clause does not have yet
            new = rng.integers(size - k, size=count)
            for taken in np.sort(chosen).T:
                new += new >= taken
            chosen = np.column_stack([chosen, new])
        return term_arrays(
            np.full(count, self.literals), (chosen + 1) * rng.choice([-1, 1], chosen.shape), np.ones(count)
        )

    def read(self, path: Path, part: int = 0) -> Instance:
        from landscape_pipe.formats import terms
        from landscape_pipe.formats.text import Text

        found = terms.read_clauses(text := Text(path))
        if len(found.labels) < 2:
            raise text.error(None, "there must be at least 2 variables")
        contents = {"variables": len(found.labels), "clauses": len(found.orders)}
        reading = account(found.form, contents, found.ignored, "the weight of the unsatisfied clauses")
        options: dict[str, JsonValue] = {"hard_weight": found.hard_weight} if found.hard_weight else {}
        return Instance(self.kind, len(found.labels), term_arrays(*found[1:4]), options, reading=reading)

    @staticmethod
    def build(instance: Instance) -> Conjunctions:
        problem = Conjunctions(instance.variables, instance.arrays, negate=True)
        # One hard clause weighs more than all soft ones together.
        problem.infeasible_from = cast(float, instance.options.get("hard_weight", np.inf))
        return problem

    @staticmethod
    def sample(instance: Instance, states: np.ndarray) -> np.ndarray:
        return (states + 1) // 2

    @staticmethod
    def read_solution(instance: Instance, lines: list[str]) -> dict[str, float]:
        literals = [
            int(cell)
            for line in lines
            if line.split()[0].lower() not in "cos"
            for cell in line.lower().replace("v", "").split()
        ]
        return {str(abs(literal)): float(literal > 0) for literal in literals if literal}

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        """As SAT solvers print it. An assignment that breaks a hard clause has no cost, and no line `o`."""
        values = f"v {' '.join(map(str, state * np.arange(1, len(state) + 1)))} 0"
        if energy < instance.problem.infeasible_from:
            return [f"o {in_full(energy)}", values]
        broken = _broken_hard_clauses(instance, state)
        return [f"c infeasible: this assignment breaks {broken} of the hard clauses", "s UNKNOWN", values]


def _broken_hard_clauses(instance: Instance, state: np.ndarray) -> int:
    orders, literals, weights = (instance.arrays[name] for name in ("orders", "literals", "coefficients"))
    clause_of_literal = np.repeat(np.arange(len(orders)), orders)
    broken = weights >= instance.problem.infeasible_from
    broken[clause_of_literal[literals * state[np.abs(literals) - 1] > 0]] = False
    return int(broken.sum())
