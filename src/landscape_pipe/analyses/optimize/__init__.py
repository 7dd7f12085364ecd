"""The optimisers of Heilmann (2005), chapter 3, and schedules designed from a measured landscape."""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.variables import OPTIMIZATION

METHOD_VERSION = 3  # raise when a change to problems or kernels alters the runs

ANALYSIS = Analysis(
    __name__,
    OptimizeOptions,
    (Stage("optimize", "optimize", OPTIMIZATION),),
    versions=(METHOD_VERSION,),
    figures=("best_so_far",),
)
