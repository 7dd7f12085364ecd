"""parQ (thesis section 4.3.2) with a few long walkers, in rounds at weights set from all counts so far.

With windows, each chain has walkers in overlapping ranges of energy. They still count the moves
that would leave their window, and neighbours trade places between rounds. parQ's other sampler is in
the folder `population`.
"""

from functools import cached_property

import numpy as np

from landscape_pipe.analyses.density.estimate.weights import Profile, Weights, outside
from landscape_pipe.analyses.density.levels.counts import total
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.sampler import Choice
from landscape_pipe.analyses.density.methods.segments import Ascent, Dynamics, FixedWeights, LongWalker
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.core.identity import generator

SURVEY_UP_TO = 4096  # spins
BRIDGE = 0.25  # visits to a level between the aim and T = ∞, relative to one within the aim
TRIPS = 80  # that the walk so far should have had time for ...
SLOW_TRIP = 12  # ... unless a trip takes less than this many times as long as free diffusion would
STEEPNESS = 0.25  # of walls, in ln w for each uneven level; else it is 1 for each typical step
TRAP_ROUND, NARROWEST_TRAP = (
    4,
    50,
)  # when walkers are checked for being trapped, and from what depth in levels
WINDOW_WIDTH = 3  # in distances between the centres of neighbouring windows


class ParQ(LongWalkers):
    """Visits go as 1/√D(E) (Trebst, Huse and Troyer 2004), within the depths that the budget affords."""

    keys = ("sampler", "windows", "energy_range", "temperature_range")

    def __init__(self, plan: Plan, choice: Choice) -> None:
        super().__init__(plan, choice)
        self._trap = 0
        self.burn_in = self.local = plan.windows > 1
        self._steepness = STEEPNESS if plan.levels.uneven else plan.levels.width / plan.scales.step

    def dynamics(self) -> list[Dynamics]:
        profile, moves = self.profile, self.plan.problem.space.moves
        weights = Weights(profile.levels, np.log(self._effort(profile)) - profile.ln_g)
        survey = (moves[1] == 1 and moves[0] <= SURVEY_UP_TO) or self.plan.problem.deltas is not None
        low, high = self._needed(profile)
        if self._trap:
            return [Ascent(self._trap, max(3 / self._steepness, 3), self.steps, survey)] * self.chains
        if self.local:
            walls = [
                (max(a, low), min(b, high)) if a < high and b > low else (a, b) for a, _, b in self._windows
            ]
        else:
            shallow, steep = self._affordable(profile)
            walls = [(max(low, shallow), min(high, steep))]
        return [
            own
            for wall in walls
            for own in [FixedWeights(weights.walled(*wall, self._steepness), survey)] * self.chains
        ]

    def add(self, states: list[LongWalker]) -> None:
        """An ascent's counts take the place of the anneal's, and the counting starts again."""
        super().add(states)
        if self._trap:
            ascent, anneal = total(self.periods[-1]), self.opening_counts
            span = range(
                min(ascent.span().start, anneal.span().start), max(ascent.span().stop, anneal.span().stop)
            )
            new, old = (
                own.matrix(span).sum(axis=1)[np.array(anneal.rows) - span.start] for own in (ascent, anneal)
            )
            # Near T = ∞ the anneal was in equilibrium. Below, it only bridges the ascent's gaps.
            warm = np.array(anneal.rows) > self._trap / 8
            self.opening_counts = anneal.scaled(np.where(warm, 1, (new / 50 + 1) / (old + 1))) + ascent
            self._trap = 0
            self.rounds, self.periods, self._everything, self.restarts = 1, [], [], self.restarts + 1
            vars(self).pop("opening_profile", None)
        elif self.rounds == TRAP_ROUND and not (self.restarts or self.local):
            self._trap = self._trapped_at()
            self.restarts += bool(self._trap)

    def _trapped_at(self) -> int:
        """The level at which all walkers sit, if they never come up from there; else 0.

        Below a first-order transition, an anneal is full of domain walls. Its ln g is then so steep that
        walkers under its weights slide down and stay.
        """
        last = total(self.periods[-1])
        lowest, highest = last.visited[[0, -1]]
        affordable = self.choice.budget > 4 * self.proposals
        return int(lowest) if affordable and highest < 0.6 * lowest and lowest < -NARROWEST_TRAP else 0

    def _effort(self, profile: Profile) -> np.ndarray:
        bridge = outside(profile.levels, *self.plan.aim.levels(self.plan.spectrum.levels, profile)) > 0
        return np.where(bridge, BRIDGE, 1) / np.sqrt(profile.diffusion)

    def _needed(self, profile: Profile) -> tuple[float, float]:
        """The aim, the levels around T = ∞ that normalise g, and all between."""
        ends = *self.plan.aim.levels(self.plan.spectrum.levels, profile), *profile.reach(0)
        return min(ends), max(ends)

    def _affordable(self, profile: Profile) -> tuple[float, float]:
        """How far down and up walkers may go and still make many trips.

        In a large glass they would otherwise spend the whole budget sinking into the last few levels.
        The limits recede as the walk grows longer.
        """
        if not self.periods:
            return -np.inf, np.inf
        proposals = self.proposals - self.choice.pilot
        total, span = self.total, self.total.span()
        levels, steps = np.array(span), total.matrix(span).sum(axis=1) * (proposals / total.counts.sum())
        per_arrival, limits = steps / np.maximum(total.spread(total.arrivals, span), 1), []
        for side in (-1, 1):
            outwards = np.flatnonzero(side * levels > 0)[::side]
            allowed = max(proposals / TRIPS, SLOW_TRIP * len(outwards) ** 2 / np.median(profile.diffusion))
            beyond = outwards[np.cumsum(per_arrival[outwards]) > allowed]
            limits.append(levels[beyond[0]] if len(beyond) else side * np.inf)
        return limits[0], limits[1]

    @cached_property
    def _windows(self) -> np.ndarray:
        """Lowest, middle and highest level of each. They take equal effort, as far as the anneal can tell."""
        profile, count = self.opening_profile, self.plan.windows
        inside = outside(profile.levels, *self._needed(profile)) == 0
        effort = np.cumsum(self._effort(profile)[inside])
        shares = (np.arange(count)[:, None] + np.array([0, 0.5, 1]) * WINDOW_WIDTH) / (
            count + WINDOW_WIDTH - 1
        )
        windows = np.rint(np.interp(shares * effort[-1], effort, profile.levels[inside]))
        windows[0, 0], windows[-1, 2] = -np.inf, np.inf
        return windows

    def starts(self) -> list[LongWalker]:
        if not self.local:
            return super().starts()
        chains = [self._seed(k) if self.rounds == 1 else self._exchange(k) for k in range(self.chains)]
        return [chains[k % self.chains][k // self.chains] for k in range(self.walkers)]

    def _seed(self, chain: int) -> list[LongWalker]:
        """Start each window from the state of the chain's anneal that was nearest to it."""
        states = list(self.last[chain % len(self.last)].memory.values())
        levels = np.array([self.plan.levels.index(self.plan.problem.raw_energy(state)) for state in states])
        walkers = []
        for window, middle in enumerate(self._windows[:, 1]):
            walker = self.fresh(chain, window)
            walker.state = states[np.abs(levels - middle).argmin()].copy()
            walker.refresh(self.plan.problem)
            walkers.append(LongWalker.at(self.plan, [walker], [int(middle)]))
        return walkers

    def _exchange(self, chain: int) -> list[LongWalker]:
        """Metropolis swaps. All windows have the same weights but for their walls."""
        walkers, count = self.last[chain :: self.chains], self.plan.windows
        levels = np.array([self.plan.levels.index(own.replicas[0].energy) for own in walkers])
        cost = self._steepness * outside(levels[:, None], self._windows[:, 0], self._windows[:, 2])
        order, rng = np.arange(count), generator(self.plan.stream, "exchange", self.rounds, chain)
        for k, allowance in zip(
            rng.integers(count - 1, size=8 * count), rng.exponential(size=8 * count), strict=True
        ):
            a, b = order[k], order[k + 1]
            if cost[a, k + 1] + cost[b, k] - cost[a, k] - cost[b, k + 1] < allowance:
                order[k], order[k + 1] = b, a
        return [
            LongWalker.at(self.plan, walkers[k].replicas, [int(m)])
            for k, m in zip(order, self._windows[:, 1], strict=True)
        ]
