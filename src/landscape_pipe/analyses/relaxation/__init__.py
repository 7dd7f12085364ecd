"""Relaxation times from the energy autocorrelation, and their Arrhenius form (Gehring et al. 2003)."""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.relaxation.options import RelaxationOptions
from landscape_pipe.analyses.relaxation.variables import AUTOCORRELATION, RELAXATION

METHOD_VERSION = 1  # raise when a change to problems or kernels alters the series
SLOW_MODE_VERSION = 1  # likewise for the slow mode, or its fit

ANALYSIS = Analysis(
    __name__,
    RelaxationOptions,
    (
        Stage("walk_relaxation", "walk", AUTOCORRELATION, frozenset({"cutoffs", "published"})),
        Stage("fit_relaxation", "fit", RELAXATION),
    ),
    versions=(METHOD_VERSION, SLOW_MODE_VERSION),
    figures=("correlation", "arrhenius"),
)
