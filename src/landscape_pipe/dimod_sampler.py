"""Our annealer behind dimod's interface, so that it can stand in for dwave-samplers'."""

from collections.abc import Sequence

import dimod
import numpy as np

from landscape_pipe import api, arrays
from landscape_pipe.errors import LandscapeError


class DimodSampler(dimod.Sampler):
    """Simulated annealing. Each read is the best state of one run, after a last descent.

    >>> import landscape_pipe as lp
    >>> float(lp.DimodSampler().sample_qubo({("a", "a"): -1, ("a", "b"): 2, ("b", "b"): -2}).first.energy)
    -2.0
    """

    @property
    def parameters(self) -> dict[str, list[str]]:
        """The keywords of `sample`."""
        return {"num_reads": [], "num_sweeps": [], "beta_range": [], "seed": []}

    @property
    def properties(self) -> dict[str, object]:
        """It has none."""
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        *,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        beta_range: Sequence[float] | None = None,
        seed: int | None = None,
        **others: object,
    ) -> dimod.SampleSet:
        """As in dwave-samplers: by default one read of 1,000 sweeps, under a new seed."""
        self.remove_unknown_kwargs(**others)
        if beta_range is not None and not all(0 < beta < np.inf for beta in beta_range):
            raise LandscapeError("beta_range must be positive and finite, since the schedule is geometric")
        variables, padded = list(bqm.variables), dimod.BinaryQuadraticModel(bqm, dtype=np.float64)
        while padded.num_variables < 2:
            padded.add_variable()
        result = api.optimize(
            arrays.from_dimod(padded),
            runs=1 if num_reads is None else num_reads,
            sweeps=1000 if num_sweeps is None else num_sweeps,
            temperature_range=None if beta_range is None else 1 / np.array(beta_range, float),
            seed=seed,
            progress=False,
        )
        order = [padded.variables.index(variable) for variable in variables]
        samples = result["best_sample"].values[0, 0][:, order]
        return dimod.SampleSet.from_samples_bqm(
            (samples, variables), bqm, info={"seed": result.attrs["seed"]}
        )
