"""Relaxation times from the energy autocorrelation, and their Arrhenius form (Gehring et al. 2003)."""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.relaxation.options import RelaxationOptions
from landscape_pipe.analyses.relaxation.variables import AUTOCORRELATION, RELAXATION

ANALYSIS = Analysis(
    __name__,
    RelaxationOptions,
    (
        Stage("walk_relaxation", "walk", AUTOCORRELATION, frozenset({"cutoffs", "published"})),
        Stage("fit_relaxation", "fit", RELAXATION),
    ),
    figures=("correlation", "arrhenius"),
)
