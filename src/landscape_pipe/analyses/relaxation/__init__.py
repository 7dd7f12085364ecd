"""How fast a Metropolis walker forgets its past, against the temperature and the size of the problem.

Two times are measured, both in proposals.

The early decay of the energy's autocorrelation follows Gehring, Salamon, Whitney and Sibani, "Correlation
structure of landscapes of NP-complete optimization problems at finite temperatures" (2003). `series` walks,
`decay` finds τ, `arrhenius` has the formulas for its dependence on T and N, and `fits` applies them.

The slowest mode of the state sets the time to equilibrium. `stretches` walks, `slow_mode` finds τ, and
`slow_times` averages it over instances.
"""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.relaxation.options import RelaxationOptions
from landscape_pipe.analyses.relaxation.variables import AUTOCORRELATION, RELAXATION

METHOD_VERSION = 1  # raise when a change to problems or kernels alters the series
SLOW_MODE_VERSION = 1  # raise when a change alters the walks that seek the slow mode, or its fit

ANALYSIS = Analysis(
    __name__,
    RelaxationOptions,
    stages=(
        Stage("walk_relaxation", "walk", AUTOCORRELATION, ignores=frozenset({"cutoffs", "published"})),
        Stage("fit_relaxation", "fit", RELAXATION),
    ),
    versions=(METHOD_VERSION, SLOW_MODE_VERSION),
    figures=("correlation", "arrhenius"),
)
