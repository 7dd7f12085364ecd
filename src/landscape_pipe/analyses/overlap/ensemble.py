"""Rounds of pairs, each with twice the work of the last, until every temperature is reliable and precise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.density import choice
from landscape_pipe.analyses.density.methods.populations import TASK_SECONDS
from landscape_pipe.analyses.density.methods.sampler import Choice, Rounds, Segment
from landscape_pipe.analyses.density.options import DensityOptions
from landscape_pipe.analyses.density.plan import Plan, Walk
from landscape_pipe.analyses.overlap import VERSION, bins
from landscape_pipe.analyses.overlap.pairs import Pair, PairSegment, Scout
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest
from landscape_pipe.core.schema import Row
from landscape_pipe.kernels.populations import WALKERS
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling import melting
from landscape_pipe.sampling.batching import ShortRounds
from landscape_pipe.sampling.melting import HeatedWalkers
from landscape_pipe.sampling.pilot import COOLING, Pilot
from landscape_pipe.spaces.spins import Spins
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.effective_sizes import effective_blocks, effective_families
from landscape_pipe.statistics.jackknife import Jackknife

TARGET_ERROR = 0.01  # of ⟨q²⟩
PAIRS, BLOCKS = 8, 32  # in a round, at least; and for the jackknife, at most
STARVED = "too few pairs of populations carry the weight, or too few families survive"
FIRST_ORDER = "cooling cannot cross the first-order transition above this temperature"


def require_spins(instance: Instance) -> None:
    """Refuse a problem that has no overlap, or one too large for its populations."""
    if not isinstance(instance.problem.space, Spins):
        raise LandscapeError(f"overlap needs Ising spins, which the kind {instance.kind} does not have")
    if instance.variables > choice.MOST_VARIABLES:
        raise LandscapeError(f"overlap takes up to {choice.MOST_VARIABLES:,} spins")


def walk_of(instance: Instance, seed: int, options: DensityOptions, temperatures: np.ndarray) -> Walk:
    """It is the same whatever the methods and budget of the density."""
    require_spins(instance)
    keys = {"target_error": options.overlap_error or TARGET_ERROR, "max_proposals": options.overlap_proposals}
    return Walk(
        instance, seed, DensityOptions(temperatures=temperatures.tolist()).model_copy(update=keys), "parq"
    )


@dataclass(frozen=True)
class OverlapRounds(ShortRounds):
    """The same work units as the density's, under a name of their own."""

    @property
    def name(self) -> str:
        return digest("overlap", VERSION, self.walk.name, self.walk.options.temperatures)

    def first(self, plan: Plan) -> "Copies":
        return Copies(plan, Choice("", choice.budget(plan, population=True)))


class Copies(Rounds):
    """The pilot, and then the pairs. Tables run over (block, falling temperature)."""

    def __init__(self, plan: Plan, choice: Choice) -> None:
        super().__init__(plan, choice)
        self.betas = plan.problem.unit / np.array(plan.options.temperatures)[::-1]
        self.pilot: Pilot | None = None
        self.pairs = self.rounds = 0
        self.sums: np.ndarray = np.zeros((0, len(self.betas), 3 + 2 * len(bins.centres(plan.problem.size))))
        """Of `bins.columns`, with the pairs' weights."""
        self.families: np.ndarray = np.zeros((0, len(self.betas)))
        """Likewise."""

    def _round(self, pilot: Pilot) -> list[PairSegment]:
        """The sweeps double until a pair makes a task's worth, and then the number of pairs."""
        steps = 2 * sum(pilot.sweeps) * WALKERS * self.plan.problem.size
        room = max(int(math.log2(2e9 * TASK_SECONDS / (steps * self.plan.population_nanoseconds))), 1)
        effort, count = 2 ** min(self.rounds, room), PAIRS * 2 ** max(self.rounds - room, 0)
        keys = (f"{self._prefix}.{self.pairs + k}" for k in range(count))
        return [PairSegment(self.plan, key, effort * steps, pilot, self.betas, effort) for key in keys]

    @property
    def _prefix(self) -> str:
        return f"overlap{VERSION}.{digest(self.betas)[:12]}"

    def segments(self) -> Sequence[Segment]:
        if not self.pilot:
            return [Scout(self.plan, f"{self._prefix}.pilot", self.choice.budget // 4, COOLING, self.betas)]
        if self.target_met or self.pilot.lineage:
            return []
        pairs = self._round(self.pilot)
        return pairs if self.proposals + sum(own.steps for own in pairs) <= self.choice.budget else []

    def add(self, states: list[Pilot | Pair]) -> None:
        if isinstance(states[0], Pilot):
            self.pilot = states[0]
            return
        more = min(self.pairs + len(states), BLOCKS) - len(self.sums)
        self.sums, self.families = (
            np.insert(own, [len(own)] * more, 0, 0) for own in (self.sums, self.families)
        )
        for k, pair in enumerate(states, self.pairs):
            assert isinstance(pair, Pair)
            self.sums[k % BLOCKS] += np.array(pair.weights)[:, None] * pair.means
            self.families[k % BLOCKS] += np.array(pair.weights) * pair.families
        self.pairs, self.rounds = self.pairs + len(states), self.rounds + 1
        _, errors, reasons = self._estimate()
        self.target_met = STARVED not in reasons and not (errors[:, 1] > self.plan.options.target).any()

    def _estimate(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not (self.pilot and self.pairs):
            nothing = np.full(self.sums.shape[1:], np.nan)
            return nothing, nothing, np.full(len(nothing), STARVED, object)
        weights, whole = self.sums[..., 0] + 1e-300, self.sums.sum(axis=0)
        value, without = (own / (own[..., :1] + 1e-300) for own in (whole, whole - self.sums))
        error = Jackknife("heavy-tailed").error(value, without)
        error[:, 1:3] = np.hypot(error[:, 1:3], 1 / (WALKERS * self.pairs))  # for states that no walker met
        carried = effective_blocks(weights) >= thresholds.CARRIERS
        diverse = effective_families(weights, self.families / weights) >= thresholds.FAMILIES
        reasons = np.where(carried & diverse & (whole[:, 0] > 0), "", STARVED).astype(object)
        if (energy := self.pilot.first_order()) is not None:
            reasons[self.betas >= self.pilot.betas[self.pilot.means.index(energy)]] = FIRST_ORDER
        value, error = np.where((reasons == "")[:, None], [value, error], np.nan)
        return value, error, reasons

    def _melting_temperature(self, heated: HeatedWalkers, reasons: np.ndarray) -> float:
        """Below it, the pairs miss a phase. Their pilot tells their energy at each of the temperatures."""
        assert self.pilot
        problem, temperatures = self.plan.problem, np.array(self.plan.options.temperatures)
        mean, spread = (
            problem.unit * np.interp(self.betas[::-1], self.pilot.betas, measured)
            for measured in (self.pilot.means, self.pilot.spreads)
        )
        given = set(temperatures[reasons == ""])
        verdict = melting.judge(
            heated.at(temperatures), lambda _: (problem.offset + mean, spread), given.__contains__
        )
        return verdict.melting_temperature

    def row(self, heated: HeatedWalkers | None) -> Row:
        """The variables of `density.zarr`, without the temperatures at which a phase was missed."""
        values, errors, reasons = (own[::-1] for own in self._estimate())
        if heated and "" in reasons:
            missed = np.array(self.plan.options.temperatures) < self._melting_temperature(heated, reasons)
            values[missed] = errors[missed] = np.nan
            reasons[missed & (reasons == "")] = melting.MISSED_PHASE
        needed = 30 * self.choice.budget
        if self.pilot and not self.pilot.lineage:
            needed = self.proposals + 4 * sum(own.steps for own in self._round(self.pilot))
        budget = float(f"{needed:.0e}") if STARVED in reasons else np.nan
        found = bins.row(values, errors, self.plan.problem.size)
        return {**found, "overlap_reason": reasons, "suggested_overlap_proposals": budget}
