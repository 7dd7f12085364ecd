"""Self-adapting parQ: a few long walkers, in rounds at fixed weights set from all counts so far.

With windows, each lane is a chain of walkers in overlapping ranges of energy. They still count the moves
that would leave their window, and neighbours trade places between rounds.
"""

from functools import cached_property

import numpy as np

from landscape_pipe.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.ledger import Ledger, Solved
from landscape_pipe.science.density.legs import Anneal, Fixed, Leg, Orders
from landscape_pipe.science.density.plan import Plan
from landscape_pipe.science.density.weights import Profile, Weights, outside

SURVEY_UP_TO = 4096  # spins
BRIDGE = 0.25  # visits to a level between the aim and T = ∞, relative to one within the aim
TRIPS = 80  # that the walk so far should have had time for ...
SLOW_TRIP = 12  # ... unless a trip takes less than this many times as long as free diffusion would
WINDOW_WIDTH = 3  # in distances between the centres of neighbouring windows


class ParQ(Ledger):
    def __init__(self, problem: Problem, plan: Plan, stream: str) -> None:
        super().__init__(problem, plan, stream)
        self.burn_in = self.local = plan.windows > 1
        self._steepness = plan.levels.width / plan.scales.step  # of the walls

    def solve(self) -> Solved:
        return self.solve_transitions()

    def orders(self) -> list[Orders]:
        if not self.rounds:
            return [Anneal(snapshots=self.local)] * self.walkers
        profile = self.profile
        # Visits go as 1/√D(E), which puts the effort where the walker is slow.
        weights = Weights(profile.levels, np.log(self._effort(profile)) - profile.ln_g)
        survey = self.problem.moves[1] == 1 and self.problem.moves[0] <= SURVEY_UP_TO
        low, high = self._needed(profile)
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
            for own in [Fixed(weights.walled(*wall, self._steepness), survey)] * self.plan.lanes
        ]

    def _effort(self, profile: Profile) -> np.ndarray:
        bridge = outside(profile.levels, *self.plan.aim(self.problem, profile)) > 0
        return np.where(bridge, BRIDGE, 1) / np.sqrt(profile.diffusion)

    def _needed(self, profile: Profile) -> tuple[float, float]:
        """The aim, the levels around T = ∞ that normalise g, and all between."""
        ends = *self.plan.aim(self.problem, profile), *profile.reach(0)
        return min(ends), max(ends)

    def _affordable(self, profile: Profile) -> tuple[float, float]:
        """How far down and up walkers may go and still make many trips.

        In a large glass they would otherwise spend the whole budget sinking into the last few levels.
        The limits recede as the walk grows longer.
        """
        if not self.periods:
            return -np.inf, np.inf
        total, span = self.total, self.total.span()
        levels, steps = np.array(span), total.matrix(span).sum(axis=1) * (self.proposals / total.counts.sum())
        per_arrival, limits = steps / np.maximum(total.spread(total.arrivals, span), 1), []
        for side in (-1, 1):
            outwards = np.flatnonzero(side * levels > 0)[::side]
            allowed = max(
                self.proposals / TRIPS, SLOW_TRIP * len(outwards) ** 2 / np.median(profile.diffusion)
            )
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

    def starts(self) -> list[Leg]:
        if not (self.local and self.rounds):
            return super().starts()
        lanes = self.plan.lanes
        chains = [self._seed(k) if self.rounds == 1 else self._exchange(k) for k in range(lanes)]
        return [chains[walker % lanes][walker // lanes] for walker in range(self.walkers)]

    def _seed(self, lane: int) -> list[Leg]:
        """Start each window from the state of the lane's anneal that was nearest to it."""
        states = list(self.last[lane % len(self.last)].memory.values())
        levels = np.array([self.plan.levels.index(self.problem.raw_energy(state)) for state in states])
        chain = []
        for window, middle in enumerate(self._windows[:, 1]):
            walker = self.fresh(lane, window)
            walker.state = states[np.abs(levels - middle).argmin()].copy()
            walker.refresh(self.problem)
            chain.append(Leg.at(self.plan, [walker], [int(middle)]))
        return chain

    def _exchange(self, lane: int) -> list[Leg]:
        """Metropolis swaps. All windows have the same weights but for their walls."""
        legs, count = self.last[lane :: self.plan.lanes], self.plan.windows
        levels = np.array([self.plan.levels.index(leg.replicas[0].energy) for leg in legs])
        cost = self._steepness * outside(levels[:, None], self._windows[:, 0], self._windows[:, 2])
        order, rng = np.arange(count), generator(self.stream, "exchange", self.rounds, lane)
        for k, allowance in zip(
            rng.integers(count - 1, size=8 * count), rng.exponential(size=8 * count), strict=True
        ):
            a, b = order[k], order[k + 1]
            if cost[a, k + 1] + cost[b, k] - cost[a, k] - cost[b, k + 1] < allowance:
                order[k], order[k + 1] = b, a
        return [
            Leg.at(self.plan, legs[k].replicas, [int(m)])
            for k, m in zip(order, self._windows[:, 1], strict=True)
        ]
