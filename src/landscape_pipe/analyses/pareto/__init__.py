"""The Pareto front of several energies on one space (Heilmann 2005, chapter 1 and open question 6)."""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.pareto.options import ParetoOptions
from landscape_pipe.analyses.pareto.variables import PARETO

METHOD_VERSION = 2  # raise when a change alters the runs

ANALYSIS = Analysis(
    __name__,
    ParetoOptions,
    (Stage("pareto", "search", PARETO),),
    versions=(METHOD_VERSION,),
    figures=("front",),
)
