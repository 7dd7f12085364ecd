"""The methods of Heilmann (2005), chapter 4. Each is a rule for the weights, and an estimator of g.

A new one is a subclass of `long_walkers.LongWalkers` in a file of its own, and a line in `METHODS`.
"""

from typing import TYPE_CHECKING, Protocol

from landscape_pipe.core.registry import Registry

if TYPE_CHECKING:
    from landscape_pipe.analyses.density.estimate.sample import Sample, Solved


class Method(Protocol):
    """What options, plans and the reduction need to know of a method. Its class is a `sampler.Sampler`."""

    keys: tuple[str, ...]
    """The options that only this method and its like read."""
    walks: bool
    """Whether it has walkers and a budget at all."""

    def chains_for(self, given: int, usual: int) -> int:
        """Choose the number of independent long walkers.

        Args:
            given: The user's number, or 0.
            usual: The default of most methods.

        Returns:
            How many this method uses.
        """

    def solve(self, sample: "Sample") -> "Solved":
        """Estimate g.

        Args:
            sample: What `transitions.zarr` holds, and nothing more.

        Returns:
            ln g, whole and without each block of the sample.
        """


METHODS: Registry[Method] = Registry(
    __name__,
    {
        "parq": "parq:ParQ",
        "parq-annealed": "parq_annealed:AnnealedParQ",
        "wang-landau": "wang_landau:WangLandau",
        "wang-landau-1/t": "one_over_t:OneOverT",
        "wl-tm": "wl_tm:TransitionMatrix",
        "multicanonical": "multicanonical:Multicanonical",
        "one-over-k": "one_over_k:OneOverK",
        "reweighting": "reweighting:Reweighting",
        "simulated-tempering": "simulated_tempering:SimulatedTempering",
        "parallel-tempering": "parallel_tempering:ParallelTempering",
        "exact": "exact:Exact",
    },
)
