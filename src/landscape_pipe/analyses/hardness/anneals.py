"""Count how often plain anneals get from disorder to the lowest known energy.

The density's own walkers cannot tell that. Populations copy their luckiest walkers, and may exchange clusters
or start in an ordered state; long walkers spend their time on the whole spectrum. So these anneals are made
apart. Each starts in a random state and makes single moves alone, so that its arrival is independent of all
others. They depend on the instance, and not on the sampler.

Short anneals seldom arrive, and long ones waste proposals (Rønnow et al. 2014). So trials first look for the
best length. The count is then made with new anneals, since the best trial is likely to have been lucky.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from landscape_pipe.analyses.hardness import estimate
from landscape_pipe.analyses.hardness.estimate import Tally
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.core.schema import Row
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.kernels.populations import WALKERS, Sweeper, Sweeps, Walkers, sweeper_for
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling.annealing import through_all_scales
from landscape_pipe.sampling.exploration import excitations_at
from landscape_pipe.sampling.population import MOST_VARIABLES, kernel_width, proposal_nanoseconds
from landscape_pipe.sampling.probe import Scales

VERSION = 1  # raise when a change alters what the anneals do
SHARE = 0.15  # of the walk's estimated cost, at most ...
LEAST_SECONDS, MOST_SECONDS = 0.02, 120.0  # ... within these limits; one task after the other must do it all
SHORTEST = 4  # sweeps; each further length is twice the last
MOST_TEMPERATURES = 32  # of an anneal; its energy is looked at after each
FEWEST_IN_A_BATCH = 32  # anneals
SMALL_PROBLEM = 256  # variables, below which batches are wider than their kernel, to outweigh its calls
TRIAL_ARRIVALS = 32  # at the best length, after which the trials may end
WANTED_ARRIVALS = 100  # in the count, for an error of 10%
NEIGHBOURHOOD = 4  # the best length is compared with those up to so many times shorter and longer
UNRESOLVED = 1e-6  # of the coldest temperature: real energies that differ by less are one level


@checkpointed
@dataclass
class AnnealBatch:
    """Anneals of one length that the kernel walks side by side, as far as they have got."""

    sweeps: int
    walkers: Walkers
    lowest: np.ndarray
    """The lowest raw energy that each has had."""
    temperatures_done: int = 0


@checkpointed
@dataclass
class AnnealsProgress:
    """All anneals so far."""

    goal: float
    """The lowest raw energy known, which they may have lowered."""
    trials: list[Tally] = field(default_factory=list)
    """By rising length."""
    count: Tally | None = None
    """The new anneals of the best length, once the trials have ended."""
    batch: AnnealBatch | None = None

    @property
    def tallies(self) -> list[Tally]:
        """Those of the trials, and that of the count."""
        return [*self.trials, self.count] if self.count else self.trials

    @property
    def sweeps(self) -> int:
        """Of all finished anneals together."""
        return sum(tally.effort for tally in self.tallies)


@dataclass(frozen=True)
class Anneals(WorkUnit[AnnealsProgress, Row]):
    """The trials and the count. The result is the instance's part of `transitions.zarr`."""

    instance: Instance
    seed: int
    scales: Scales
    goal: float
    """The lowest raw energy known beforehand."""
    temperatures: np.ndarray
    """Raw and falling, at evenly spaced times of an anneal."""
    batch_size: int
    budget: int
    """The sweeps of all anneals together. The trials get half at most."""

    @property
    def name(self) -> str:
        settings = (self.goal, self.temperatures, self.batch_size, self.budget)
        return digest("hardness", VERSION, self.instance.fingerprint, self.seed, settings)

    def advance(self, saved: AnnealsProgress | None, context: Context) -> Advance[AnnealsProgress, Row]:
        problem, stream = self.instance.problem, self.instance.stream(self.seed)
        if problem.space.continuous:
            return Advance(AnnealsProgress(self.goal), estimate.unmeasured(estimate.CONTINUOUS))
        progress = saved or AnnealsProgress(self.goal)
        sweeper, changed = None, False
        while sweeps := progress.batch.sweeps if progress.batch else self._next_length(progress):
            if changed and context.deadline.passed:
                return Advance(progress, None, changed=True)
            sweeper = sweeper or self._sweeper()
            if not progress.batch:
                walkers = sweeper.start(generator(stream, "hardness", progress.sweeps))
                progress.batch = AnnealBatch(sweeps, walkers, np.full(self.batch_size, np.inf))
            if self._cool(sweeper, progress.batch, progress.goal):
                self._enter(progress, progress.batch)
            changed = True
        row = estimate.of(progress.trials, progress.count, problem.size)
        row["hardness_energy"] = [problem.offset + problem.unit * progress.goal]
        return Advance(progress, row, changed=changed)

    @property
    def _tolerance(self) -> float:
        """Raw energies that are closer than this are one level."""
        problem = self.instance.problem
        of_offset = float(np.spacing(abs(problem.offset))) / problem.unit  # the goal was a physical energy
        return self.scales.grid / 4 or max(
            self.scales.rounding, UNRESOLVED * self.temperatures[-1], of_offset
        )

    def _sweeper(self) -> Sweeper:
        problem = self.instance.problem
        step = min(self.scales.step, 100 * self.temperatures[-1])  # the typical one may be that of a penalty
        step = max(step, 1e4 * self.scales.rounding)  # or a penalty's rounding would pass for a wrong ΔE
        return sweeper_for(problem)(problem, step, not problem.discrete, self.batch_size)

    def _cool(self, sweeper: Sweeper, batch: AnnealBatch, goal: float) -> bool:
        """Make the sweeps at the next temperature. Returns whether that was the last."""
        steps = min(batch.sweeps, MOST_TEMPERATURES)
        batch.temperatures_done += 1
        temperature = self.temperatures[batch.temperatures_done * len(self.temperatures) // steps - 1]
        sweeper.sweep(batch.walkers, Sweeps(1 / float(temperature), batch.sweeps // steps))
        energies = batch.walkers.energies.copy()
        records = np.flatnonzero(energies < np.minimum(batch.lowest, goal - self._tolerance))
        if len(records):  # they will correct the density, so they must not come from gathered rounding
            states = sweeper.states(batch.walkers).T[records]
            energies[records] = [self.instance.problem.raw_energy(state.copy()) for state in states]
        np.minimum(batch.lowest, energies, out=batch.lowest)
        return batch.temperatures_done == steps

    def _enter(self, progress: AnnealsProgress, batch: AnnealBatch) -> None:
        """Add a finished batch to its tally. If it has found a lower energy, no earlier anneal arrived."""
        if batch.lowest.min() < progress.goal - self._tolerance:
            progress.goal = float(batch.lowest.min())
            for tally in progress.tallies:
                tally.arrivals = 0
        if not progress.count and batch.sweeps not in (trial.sweeps for trial in progress.trials):
            progress.trials.append(Tally(batch.sweeps))
        tally = progress.count or next(trial for trial in progress.trials if trial.sweeps == batch.sweeps)
        tally.anneals += self.batch_size
        tally.arrivals += int(np.count_nonzero(batch.lowest <= progress.goal + self._tolerance))
        progress.batch = None
        best = _best(progress.trials)
        if not progress.count and best and not self._next_trial(progress):
            progress.count = Tally(best.sweeps)

    def _next_length(self, progress: AnnealsProgress) -> int:
        """The sweeps of the next batch's anneals, or 0 if all is done."""
        count = progress.count
        if not count:
            return self._next_trial(progress)
        is_affordable = progress.sweeps + count.sweeps * self.batch_size <= self.budget
        return count.sweeps if is_affordable and count.arrivals < WANTED_ARRIVALS else 0

    def _next_trial(self, progress: AnnealsProgress) -> int:
        """All lengths that may be the best get equal effort, so longer ones join as the trials go on."""
        longer = Tally(SHORTEST * 2 ** len(progress.trials))
        candidates = [*progress.trials, longer]
        if best := _best(progress.trials):
            # An anneal that is longer than the sweeps for each arrival cannot do better, even if all arrive.
            shortest, longest = best.sweeps / NEIGHBOURHOOD, best.effort / best.arrivals
            candidates = [trial for trial in candidates if shortest <= trial.sweeps <= longest]
            if best.arrivals >= TRIAL_ARRIVALS:
                if longer.sweeps > min(NEIGHBOURHOOD * best.sweeps, longest):
                    return 0
                candidates = [longer]
        sweeps = min(candidates, key=lambda trial: trial.effort + trial.sweeps * self.batch_size).sweeps
        return sweeps if progress.sweeps + sweeps * self.batch_size <= self.budget / 2 else 0


def _best(trials: Sequence[Tally]) -> Tally | None:
    """The length with the most arrivals for its effort, if any has arrived."""
    arrived = [trial for trial in trials if trial.arrivals]
    return max(arrived, key=lambda trial: trial.arrivals / trial.effort, default=None)


def anneals_for(
    instance: Instance, seed: int, scales: Scales, minima: Sequence[np.ndarray], lowest: float, seconds: float
) -> Anneals:
    """Plan the anneals that follow a walk. They take the default temperatures of `optimize`.

    Args:
        instance: The one that was walked.
        seed: The study's.
        scales: From its probe.
        minima: Some low local minima, whose excitations set the temperatures.
        lowest: The lowest physical energy known.
        seconds: What the walk has cost, by a fixed estimate.

    Returns:
        The work unit.
    """
    problem = instance.problem
    goal = (lowest - problem.offset) / problem.unit
    if problem.space.continuous or problem.size > MOST_VARIABLES:
        return Anneals(instance, seed, scales, goal, np.zeros(0), batch_size=1, budget=0)
    excitations = excitations_at(problem, scales, minima, generator(instance.stream(seed), "excitations"))
    temperatures = through_all_scales(excitations, scales.step, problem.size)
    width = kernel_width(problem)
    batch_size = int(np.clip(width * (SMALL_PROBLEM // problem.size), max(width, FEWEST_IN_A_BATCH), WALKERS))
    allowed = min(max(SHARE * seconds, LEAST_SECONDS), MOST_SECONDS)
    budget = int(1e9 * allowed / proposal_nanoseconds(problem, batch_size) / problem.size)
    return Anneals(instance, seed, scales, goal, temperatures, batch_size, budget)
