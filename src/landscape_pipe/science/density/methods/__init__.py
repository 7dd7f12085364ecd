"""The methods of Heilmann (2005), chapter 4. Each is a `Ledger`: a rule for the weights and an estimator."""

from landscape_pipe.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.ledger import Ledger
from landscape_pipe.science.density.methods import (
    annealed,
    exact,
    multicanonical,
    parq,
    tempering,
    wang_landau,
)
from landscape_pipe.science.density.plan import Choices, Plan
from landscape_pipe.walkers.probe import Scales, probe

METHODS: dict[str, type[Ledger]] = {
    "parq": parq.ParQ,
    "parq-annealed": annealed.AnnealedParQ,
    "wang-landau": wang_landau.WangLandau,
    "wang-landau-1/t": wang_landau.OneOverT,
    "wl-tm": wang_landau.TransitionMatrix,
    "multicanonical": multicanonical.Multicanonical,
    "one-over-k": multicanonical.OneOverK,
    "reweighting": tempering.Reweighting,
    "simulated-tempering": tempering.SimulatedTempering,
    "parallel-tempering": tempering.ParallelTempering,
    "exact": exact.Exact,
}


def scales_of(problem: Problem, stream: str) -> Scales:
    """The same for all methods, so that they share their levels."""
    return probe(problem, generator(stream, "probe"))


def open_ledger(problem: Problem, stream: str, scales: Scales, choices: Choices, budget: int) -> Ledger:
    return METHODS[choices.method](problem, Plan.make(problem, scales, choices, budget), stream)
