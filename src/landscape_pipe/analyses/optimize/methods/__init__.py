"""One file for each optimiser. A new one is a subclass of `optimiser.Optimiser` and a line below."""

from typing import TYPE_CHECKING

from landscape_pipe.core.registry import Registry

if TYPE_CHECKING:
    from landscape_pipe.analyses.optimize.optimiser import Optimiser

OPTIMISERS: Registry[type["Optimiser"]] = Registry(
    __name__,
    {
        "auto": "auto:Automatic",
        "steepest": "steepest:SteepestDescent",
        "greedy": "greedy:Greedy",
        "sa": "sa:SimulatedAnnealing",
        "ta": "ta:ThresholdAccepting",
        "tsallis": "tsallis:Tsallis",
        "stun": "stun:Tunnelling",
        "eo": "eo:ExtremalOptimisation",
        "tau-eo": "tau_eo:TauEo",
        "fta": "fta:FitnessThreshold",
        "tabu": "tabu:Tabu",
        "lin-kernighan": "lin_kernighan:LinKernighan",
        "basin-hopping": "basin_hopping:BasinHopping",
        "population": "population:PopulationAnnealing",
        "parallel-tempering": "parallel_tempering:ParallelTempering",
        "genetic": "genetic:Genetic",
        "branch-and-bound": "branch_and_bound:BranchAndBound",
    },
)
