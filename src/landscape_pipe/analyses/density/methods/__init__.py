"""The methods of Heilmann (2005), chapter 4. Each is a rule for the weights and an estimator."""

from typing import TYPE_CHECKING

from landscape_pipe.core.registry import Registry

if TYPE_CHECKING:
    from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers

METHODS: Registry[type["LongWalkers"]] = Registry(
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
