"""Our annealer behind dimod's interface, so that it can stand in for dwave-samplers'."""

import math
from collections.abc import Sequence
from time import perf_counter_ns
from typing import Literal, cast

import dimod
import numpy as np
from numpy.typing import ArrayLike

from landscape_pipe.api.dimod_cooling import SCHEDULE_TYPES, Cooling, whole_number
from landscape_pipe.api.dimod_reads import Reads
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import generator, seed_from
from landscape_pipe.core.limits import MOST_EDGES, MOST_VARIABLES
from landscape_pipe.problems.binary_model import quadratic_model
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.runtime.cores import usable_cores
from landscape_pipe.sampling import spin_kernels
from landscape_pipe.sampling.annealing import OPTIMISER_POINTS, through_all_scales
from landscape_pipe.sampling.spin_survey import survey

MOST_READS = 10**6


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
        cooling = Cooling.of(beta_range, beta_schedule, beta_schedule_type, num_sweeps, num_sweeps_per_beta)
        count = None if num_reads is None else whole_number("num_reads", num_reads, least=1)
        if count and count > MOST_READS:
            raise LandscapeError(f"num_reads must be at most {MOST_READS:,}")
        variables = list(bqm.variables)
        problem = _problem_of(bqm, variables)
        starts = None
        if initial_states is not None:
            given = self._initial_spins(bqm, initial_states, initial_states_generator, count, seed)
            starts = np.ones((len(given), problem.size), np.int8)
            starts[:, : len(variables)] = given
        count = (count or 1) if starts is None else len(starts)

        default = least_gain = None
        if cooling.ends is None:  # the schedule is ours, so we optimise
            step, least_gain, excitations = survey(problem, generator(seed, "survey"))
            default = through_all_scales(excitations, step, problem.size, OPTIMISER_POINTS)
        schedule, ends = cooling.schedule(default, problem.unit)
        kernel = None if randomize_order else spin_kernels.choose(problem, count, q=1)

        prepared = perf_counter_ns()
        reads = Reads(problem, schedule, count, starts, kernel, least_gain, seed)
        spins = reads.make(usable_cores())[:, : len(variables)]
        sampled = perf_counter_ns()

        beta_range = ends if beta_range is None else beta_range
        info = {"beta_range": beta_range, "beta_schedule_type": cooling.shape, "seed": seed}
        values = spins if bqm.vartype is dimod.SPIN else (spins + 1) // 2
        found = dimod.SampleSet.from_samples_bqm((values, variables), bqm, info=info)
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


def _problem_of(bqm: dimod.BinaryQuadraticModel, variables: list[dimod.typing.Variable]) -> SpinModel:
    """The model with its variables in that order. An empty one gets a free spin."""
    if len(variables) > MOST_VARIABLES or bqm.num_interactions > MOST_EDGES:
        raise LandscapeError(f"the limits are {MOST_VARIABLES:,} variables and {MOST_EDGES:,} interactions")
    linear, (rows, columns, quadratic), offset = cast(tuple, bqm.to_numpy_vectors(variables))
    biases, weights = np.asarray(linear if variables else [0], float), np.asarray(quadratic, float)
    if not (np.isfinite(biases).all() and np.isfinite(weights).all() and math.isfinite(offset)):
        raise LandscapeError("model: a bias or the offset is not a finite number")
    edges = np.array([columns, rows], np.int32).T
    return quadratic_model(bqm.vartype.name.lower(), edges, weights, biases, float(offset))
