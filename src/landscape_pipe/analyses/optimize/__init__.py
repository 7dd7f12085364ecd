"""The search for ground states, with the optimisers of Heilmann, "The State Space of Complex Systems" (2005).

A study passes through these files:

- `options` and `shared_keys` check the config, and `request` gives one instance's part of it to a method.
- `optimiser` says what a method provides. Each method is a file in `methods`.
- `batches` cuts the runs into work units, and `sweeping` takes them through their sweeps.
- `lockstep` lets the kernels of populations anneal many runs at once.
- In a `contest`, `auto` tries several methods: a `hunt` for the user's target, or else a `race`.
- `trial_anneal` tells whether to recombine states.
- `crossing` and `selection` are the parts of `genetic`.
- `summary` judges the runs on one instance by a `target`, with the formulas of `success`.
- `dataset` joins the instances, and `figures` reports them.

Two options add a step beforehand: `seconds` (see `timing`) and `schedule: landscape` (see `schedules`).
"""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.variables import OPTIMIZATION

METHOD_VERSION = 6  # raise when a change to problems or kernels alters the runs

ANALYSIS = Analysis(
    __name__,
    OptimizeOptions,
    stages=(Stage("optimize", "optimize", OPTIMIZATION),),
    versions=(METHOD_VERSION,),
    figures=("best_so_far",),
)
