"""Our annealer behind dimod's interface, so that it can stand in for dwave-samplers'."""

import dataclasses
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Real
from time import perf_counter_ns
from typing import Literal

import dimod
import numpy as np
from dask.system import CPU_COUNT
from numpy.typing import ArrayLike

from landscape_pipe.analyses.optimize import sweeping
from landscape_pipe.analyses.optimize.methods.sa import SimulatedAnnealing
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.api import arrays
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import generator, seed_from
from landscape_pipe.runtime.explain import validate
from landscape_pipe.sampling.annealing import Schedule

SCHEDULE_TYPES = ("linear", "geometric", "custom")
USUAL_SWEEPS = 1000  # of a run, as in dwave-samplers
FEWEST_VARIABLES = 2  # of a problem; a smaller model is padded with free ones
HOTTEST = 1e30  # the raw temperature that stands for β = 0, within the range of single precision


class DimodSampler(dimod.Sampler, dimod.Initialized):
    """Simulated annealing, with the keywords of dwave-samplers' `SimulatedAnnealingSampler`.

    With a given `beta_range` or `beta_schedule` it samples: a read is the last state of a run. Without them
    it optimises: a read is the best state of a run, after a last descent.

    >>> import landscape_pipe as lp
    >>> float(lp.DimodSampler().sample_qubo({("a", "a"): -1, ("a", "b"): 2, ("b", "b"): -2}).first.energy)
    -2.0
    """

    @property
    def parameters(self) -> dict[str, list[str]]:
        """The keywords of `sample`, each with the `properties` that bear on it."""
        return {
            "num_reads": [],
            "num_sweeps": [],
            "num_sweeps_per_beta": [],
            "beta_range": [],
            "beta_schedule": [],
            "beta_schedule_type": ["beta_schedule_options"],
            "initial_states": [],
            "initial_states_generator": [],
            "randomize_order": [],
            "seed": [],
        }

    @property
    def properties(self) -> dict[str, object]:
        """The values of `beta_schedule_type`."""
        return {"beta_schedule_options": SCHEDULE_TYPES}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        *,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_range: Sequence[float] | None = None,
        beta_schedule: ArrayLike | None = None,
        beta_schedule_type: str | None = None,
        initial_states: "dimod.typing.SamplesLike | None" = None,
        initial_states_generator: Literal["none", "tile", "random"] = "random",
        randomize_order: bool = False,
        seed: int | None = None,
        **others: object,
    ) -> dimod.SampleSet:
        """Make independent runs of the Metropolis algorithm.

        Args:
            bqm: The model.
            num_reads: The number of runs; by default one, or one for each initial state.
            num_sweeps: Of a run; by default 1,000, or those of `beta_schedule`. With 0, the reads are the
                initial states.
            num_sweeps_per_beta: The sweeps at each β of the schedule.
            beta_range: The first and the last β.
            beta_schedule: Each β in turn.
            beta_schedule_type: "geometric" or "linear" between the ends of `beta_range`, or "custom" for
                `beta_schedule`. By default it is geometric, unless an end is 0.
            initial_states: Where the runs start, in any of dimod's forms. By default, at random.
            initial_states_generator: If they are too few: add "random" ones, "tile" them, or fail ("none").
            randomize_order: Whether to pick sites at random, instead of going through them in order.
            seed: By default a new one.
            **others: Ignored, with a warning.

        Returns:
            A read for each run. `info` has `beta_range`, `beta_schedule_type`, `timing` and `seed`.
        """
        begun = perf_counter_ns()
        self.remove_unknown_kwargs(**others)
        seed = seed_from(seed)
        cooling = _Cooling.of(beta_range, beta_schedule, beta_schedule_type, num_sweeps, num_sweeps_per_beta)
        reads = None if num_reads is None else _count("num_reads", num_reads, least=1)

        padded = dimod.BinaryQuadraticModel(bqm, dtype=np.float64)
        while padded.num_variables < FEWEST_VARIABLES:
            padded.add_variable()
        columns = [padded.variables.index(variable) for variable in bqm.variables]
        starts = None
        if initial_states is not None:
            given = self._initial_spins(bqm, initial_states, initial_states_generator, reads, seed)
            reads = len(given)
            starts = np.ones((reads, padded.num_variables), np.int8)
            starts[:, columns] = given

        instance = arrays.from_dimod(padded)
        keys = {
            "runs": reads or 1,
            "sweeps": max(cooling.sweeps, 1),
            "order": "random" if randomize_order else "sequential",
        }
        request = Request(instance.problem, instance.stream(seed), validate(OptimizeOptions, keys))
        annealer = SimulatedAnnealing.prepare("sa", request)
        schedule = cooling.schedule(annealer.schedule, instance.problem.unit)
        annealer = dataclasses.replace(annealer, schedule=schedule)

        prepared = perf_counter_ns()
        spins = _anneal(annealer, request, starts, cooling)[:, columns]
        sampled = perf_counter_ns()

        if beta_range is None:
            beta_range = list(cooling.ends or _first_and_last_beta(schedule, instance.problem.unit))
        info = {"beta_range": beta_range, "beta_schedule_type": cooling.shape, "seed": seed}
        values = spins if bqm.vartype is dimod.SPIN else (spins + 1) // 2
        found = dimod.SampleSet.from_samples_bqm((values, list(bqm.variables)), bqm, info=info)
        found.info["timing"] = {
            "preprocessing_ns": prepared - begun,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": perf_counter_ns() - sampled,
        }
        return found

    def _initial_spins(
        self,
        bqm: dimod.BinaryQuadraticModel,
        states: "dimod.typing.SamplesLike",
        filling: Literal["none", "tile", "random"],
        reads: int | None,
        seed: int,
    ) -> np.ndarray:
        """The user's initial states as ±1 over (read, variable), with the variables in the model's order."""
        short_seed = int(generator(seed, "initial states").integers(2**31))
        try:
            parsed = self.parse_initial_states(bqm, states, filling, reads, short_seed).initial_states
        except (TypeError, ValueError) as error:
            raise LandscapeError(f"initial_states: {error}") from None
        columns = [parsed.variables.index(variable) for variable in bqm.variables]
        return np.where(parsed.record.sample[:, columns] > 0, 1, -1)


@dataclasses.dataclass(frozen=True)
class _Cooling:
    """What the user asked of the schedule."""

    shape: str
    """One of `SCHEDULE_TYPES`."""
    sweeps: int
    """Of a whole run."""
    sweeps_per_beta: int
    ends: tuple[float, float] | None
    """The first and last β, or None if the schedule is left to us."""
    listed: np.ndarray | None
    """Each β of a custom schedule."""

    @classmethod
    def of(
        cls,
        beta_range: Sequence[float] | None,
        beta_schedule: ArrayLike | None,
        shape: str | None,
        sweeps: int | None,
        sweeps_per_beta: int,
    ) -> "_Cooling":
        """Read the keywords of `sample`, and refuse those that contradict each other."""
        sweeps_per_beta = _count("num_sweeps_per_beta", sweeps_per_beta, least=1)
        sweeps = None if sweeps is None else _count("num_sweeps", sweeps, least=0)
        if shape not in (None, *SCHEDULE_TYPES):
            raise LandscapeError(f"beta_schedule_type must be one of {', '.join(SCHEDULE_TYPES)}")
        if shape is not None and (shape == "custom") != (beta_schedule is not None):
            raise LandscapeError("beta_schedule goes with beta_schedule_type='custom', and only with that")
        ends = None
        if beta_range is not None:
            given = _betas("beta_range", beta_range)
            if len(given) != 2 or np.isinf(given).any():
                raise LandscapeError("beta_range must be two finite numbers, the first β and the last")
            first, last = given.tolist()
            ends = (first, last)

        if beta_schedule is not None:
            listed = _betas("beta_schedule", beta_schedule)
            total = len(listed) * sweeps_per_beta
            listed_ends = (float(listed[0]), float(listed[-1]))
            if sweeps not in (None, total):
                raise LandscapeError(f"num_sweeps is {sweeps}, but beta_schedule makes {total}; leave it out")
            if ends not in (None, listed_ends):
                raise LandscapeError("beta_range differs from the ends of beta_schedule; leave it out")
            return cls("custom", total, sweeps_per_beta, listed_ends, listed)

        sweeps = USUAL_SWEEPS if sweeps is None else sweeps
        if sweeps % sweeps_per_beta:
            raise LandscapeError(f"num_sweeps, {sweeps}, must be a multiple of num_sweeps_per_beta")
        if ends is not None and min(ends) == 0 < max(ends):
            if shape == "geometric" and sweeps > sweeps_per_beta:
                raise LandscapeError(
                    "a geometric schedule cannot reach β = 0; use beta_schedule_type='linear'"
                )
            shape = shape or "linear"
        return cls(shape or "geometric", sweeps, sweeps_per_beta, ends, None)

    def schedule(self, default: Schedule, unit: float) -> Schedule:
        """Make the schedule in raw temperatures. `default` is the annealer's, and `unit` the problem's."""
        count = max(self.sweeps // self.sweeps_per_beta, 1)
        first, last = self.ends or _first_and_last_beta(default, unit)
        if self.listed is not None:
            betas = self.listed
        elif count == 1 or first == last:
            betas = np.array([last])
        elif self.shape == "linear":
            betas = np.linspace(first, last, count)
        elif self.ends is not None:
            betas = np.geomspace(first, last, count)
        else:  # our default schedule, in so many steps
            temperatures = dataclasses.replace(default, sweeps=count)(np.arange(count))
            return Schedule("steps", temperatures, self.sweeps)
        return Schedule("steps", 1 / np.maximum(unit * betas, 1 / HOTTEST), default.sweeps)


def _first_and_last_beta(schedule: Schedule, unit: float) -> list[float]:
    """The ends of a schedule of raw temperatures, as physical β."""
    return (1 / (unit * schedule.values[[0, -1]])).tolist()


def _anneal(
    annealer: Optimiser, request: Request, starts: np.ndarray | None, cooling: _Cooling
) -> np.ndarray:
    """Make the runs, and give their spins over (read, variable).

    Batches of runs share the cores, and Ctrl-C ends them all.
    """
    problem = request.problem
    reads = request.options.runs
    batch_size = annealer.batch_size(problem)
    cancelled = threading.Event()
    deadline = Deadline(cancelled=cancelled)

    def read_batch(first: int) -> list[np.ndarray | None]:
        wanted = min(batch_size, reads - first)
        count = batch_size if annealer.whole_batches else wanted
        runs = []
        for number in range(first, first + count):
            start = starts[number] if starts is not None and number < reads else None
            runs.append(annealer.begin(problem, request.stream, number, start))
        if cooling.sweeps == 0:
            return [run.walker.state for run in runs[:wanted]]
        if cooling.ends is None:  # the schedule is ours, so we optimise
            sweeping.complete(annealer, problem, runs, deadline)
            return [run.minimum for run in runs[:wanted]]
        sweeping.make_sweeps(annealer, problem, runs, deadline)
        return [run.walker.state for run in runs[:wanted]]

    pool = ThreadPoolExecutor(CPU_COUNT)
    try:
        batches = pool.map(read_batch, range(0, reads, batch_size))
        return np.array([state for states in batches for state in states])
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _count(name: str, given: object, least: int) -> int:
    """Check that the keyword `name` is a whole number from `least` on."""
    if not isinstance(given, Real) or not float(given).is_integer() or float(given) < least:
        raise LandscapeError(f"{name} must be a whole number from {least} on, not {given!r}")
    return int(float(given))


def _betas(name: str, given: ArrayLike) -> np.ndarray:
    """Check that the keyword `name` is a list of inverse temperatures."""
    complaint = LandscapeError(f"{name} must be a list of numbers, none of them negative")
    try:
        betas = np.array(given, float)
    except (TypeError, ValueError):
        raise complaint from None
    if betas.ndim != 1 or not len(betas) or not (betas >= 0).all():
        raise complaint
    return betas
