"""Enumeration, with the exact Q̃."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.density.estimate.sample import ENUMERATION, Sample, Solved
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.segments import Dynamics, LongWalker, WalkerSegment
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.kernels.primitives.counter import Counter
from landscape_pipe.kernels.walkers import enumeration


@dataclass(frozen=True)
class _Enumerate:
    def walk(self, plan: Plan, walker: LongWalker, counters: list[Counter], steps: range) -> None:
        problem, counter, levels = plan.problem, counters[0], plan.levels
        every, widest = enumeration.visit_all(problem, walker.replicas[0])
        if levels.binned:
            order = np.argsort(every.energies, kind="stable")
            starts = np.flatnonzero(
                np.diff(every.energies[order], prepend=-np.inf) > plan.scales.rounding / 10
            )
            energies = every.energies[order[starts]]
            shared = len(starts) > 1 and levels.index(energies[0]) == levels.index(energies[1])
            if shared and not plan.options.bin_width:  # the ground state gets a level of its own
                counter.levels = levels.split(energies[:2].mean(), energies[0], energies[-1])
                walker.memory["edges"] = np.asarray(counter.levels.edges)
        values = enumeration.count_all(problem, walker.replicas[0], every, widest, counter)
        if levels.binned:
            states = np.diff(starts, append=len(order))
            means = np.add.reduceat(values[order], starts) / states[:, None]
            physical = problem.offset + problem.unit * energies
            walker.memory["spectrum"] = np.column_stack(
                [physical, np.log(states / problem.space.copies), means]
            )


class Exact(LongWalkers):
    """One walker that visits every state in a single step, whatever the budget.

    With bins it also keeps the "spectrum": rows of each distinct energy, its ln g and its mean observables.
    Thermodynamics comes from those, and so has no binning error.
    """

    walks = False

    @staticmethod
    def chains_for(given: int, usual: int) -> int:
        return 1

    def dynamics(self) -> list[Dynamics]:
        return [_Enumerate()]

    def segments(self) -> list[WalkerSegment]:
        enumeration.states_to_visit(self.plan.problem)
        key = f"{self.plan.tag}{self.anneal}.0.0" + ".spectrum" * self.plan.levels.binned
        only = WalkerSegment(self.plan, key, 1, self.dynamics()[0], self.first_walker(0))
        return [] if self.rounds else [only]

    def add(self, states: list[LongWalker]) -> None:
        counts = states[0].counts
        assert counts
        self.opening_counts, self._everything, self.periods = counts, [counts], [[counts]]
        self.rounds, self.proposals = 1, int(counts.counts.sum())
        self._found = dict(states[0].memory)
        if (edges := self._found.pop("edges", None)) is not None:
            self.plan = dataclasses.replace(
                self.plan, levels=dataclasses.replace(self.plan.levels, edges=edges)
            )

    def deeper(self, lowest: float, spent: int) -> None:
        return None

    def extras(self) -> dict[str, np.ndarray]:
        return {"copies": np.array(self.plan.problem.space.copies)} | self._found

    def result(self) -> Sample:
        return dataclasses.replace(super().result(), sampler=ENUMERATION, stopped="enumerated")

    def settings(self) -> dict[str, JsonValue]:
        return {key: value for key, value in super().settings().items() if key == "bin_width"}

    @staticmethod
    def solve(sample: Sample) -> Solved:
        states = sample.total.moments[:, 0]
        ln_g = np.log(states[states > 0] / sample.extras["copies"])
        return Solved(sample.total.first + np.flatnonzero(states), ln_g, ln_g[None])
