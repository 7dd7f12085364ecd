"""Optimal schedules of small landscapes by the master equation (Heilmann 2005, chapter 3); see `markov`."""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.control.options import ControlOptions
from landscape_pipe.analyses.control.variables import CONTROL

METHOD_VERSION = 2  # raise when a change alters the iteration

ANALYSIS = Analysis(
    __name__,
    ControlOptions,
    (Stage("control", "solve", CONTROL),),
    versions=(METHOD_VERSION,),
    figures=("optimal_schedules", "objective", "disconnectivity"),
)
