"""Optimal schedules of small landscapes by the master equation (Heilmann 2005, chapter 3); see `markov`."""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.control.options import ControlOptions
from landscape_pipe.analyses.control.variables import CONTROL

ANALYSIS = Analysis(
    __name__,
    ControlOptions,
    (Stage("control", "solve", CONTROL),),
    figures=("optimal_schedules", "objective", "disconnectivity"),
)
