"""The density of states from transition counts, and the thermodynamics that follows from it.

`stages` is the way in. A `plan` fixes the energy `levels`, and `choice` picks populations or long walkers
from `methods`, within their `budgets`; at a first-order transition, `phases` takes over. They count
transitions in rounds, which `transitions.zarr` holds. `estimate` solves those counts for ln g, `thermal`
weights it at each temperature, `scaling` extrapolates to infinite size, and `dataset` puts it all into
`density.zarr`.
"""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.density.options import OVERLAP_KEYS, DensityOptions
from landscape_pipe.analyses.density.variables import DENSITY, OVERLAPS, TRANSITIONS

METHOD_VERSION = 3  # raise when a change to problems, kernels or weights alters what walkers count
POPULATION_VERSION = 3  # likewise for populations

ANALYSIS = Analysis(
    __name__,
    DensityOptions,
    (
        Stage(
            "walk_density",
            "walk",
            TRANSITIONS,
            frozenset({"temperatures", "kac_ward", "overlap", *OVERLAP_KEYS}),
        ),
        Stage("walk_overlap", "walk_overlap", OVERLAPS, frozenset({"kac_ward"}), only_with="overlap"),
        Stage("reduce_density", "reduce", DENSITY),
    ),
    versions=(METHOD_VERSION, POPULATION_VERSION),
    figures=("ln_g", "heat_capacity", "coverage"),
)
