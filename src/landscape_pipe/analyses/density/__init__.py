"""The density of states from transition counts, and the thermodynamics that follows from it.

`stages` is the way in. A `sampler.Sampler` goes through rounds of long walkers or of populations and ends
in a `sample.Sample`, which is what `transitions.zarr` holds. `estimate` solves that, `stored` is the
form in which `density.zarr` keeps g, and `thermodynamics` weights it. `overlap` walks copies of its own.
"""

from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.analyses.density.options import OVERLAP_KEYS, DensityOptions
from landscape_pipe.analyses.density.variables import DENSITY, TRANSITIONS

METHOD_VERSION = 1  # raise when a change to problems, kernels or weights alters what walkers count
POPULATION_VERSION = 1  # likewise for populations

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
        Stage("reduce_density", "reduce", DENSITY),
    ),
    versions=(METHOD_VERSION, POPULATION_VERSION),
    figures=("ln_g", "heat_capacity", "coverage"),
)
