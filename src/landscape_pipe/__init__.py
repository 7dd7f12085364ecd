"""Density of states, thermodynamics and relaxation times of hard combinatorial problems.

First make a problem, then pass it to an analysis, which returns an `xarray.Dataset`:

    import landscape_pipe as lp
    glass = lp.problem("lattice", size=8)
    result = lp.density(glass)

Problems:
    `problem` generates one or reads it from a file. `ising`, `qubo`, `maxcut`, `bipartition`, `coloring`,
    `tsp` and `from_dimod` take your own arrays, graphs and models. `ensemble` gives many, and any analysis
    takes a list.

Analyses:
    `density`, `joint`, `sample`, `relaxation`, `minima`, `optimize`, `pareto` and `control`.

From a stored density:
    `thermodynamics`, `energy_distribution`, `ranking` by hardness, and `effective_temperature` of samples.

From samples:
    `to_sampleset` for dimod.
"""

from typing import TYPE_CHECKING

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.imports import import_module
from landscape_pipe.core.version import PACKAGE_VERSION

if TYPE_CHECKING:
    from landscape_pipe.analyses.density.reanalysis import energy_distribution
    from landscape_pipe.analyses.hardness.ranking import ranking
    from landscape_pipe.api.analyses.control import control
    from landscape_pipe.api.analyses.density import density
    from landscape_pipe.api.analyses.joint import joint
    from landscape_pipe.api.analyses.minima import minima
    from landscape_pipe.api.analyses.optimize import optimize
    from landscape_pipe.api.analyses.pareto import pareto
    from landscape_pipe.api.analyses.relaxation import relaxation
    from landscape_pipe.api.analyses.sample import sample
    from landscape_pipe.api.arrays import bipartition, coloring, from_dimod, ising, maxcut, qubo
    from landscape_pipe.api.dimod_sampler import DimodSampler
    from landscape_pipe.api.reanalysis import thermodynamics
    from landscape_pipe.api.samples import effective_temperature, to_sampleset
    from landscape_pipe.api.towns import tsp
    from landscape_pipe.problems.instance import Instance
    from landscape_pipe.runtime.sources import ensemble, problem
    from landscape_pipe.spaces.base import uniform

__version__ = PACKAGE_VERSION
__all__ = [
    "DimodSampler",
    "Instance",
    "LandscapeError",
    "bipartition",
    "coloring",
    "control",
    "density",
    "effective_temperature",
    "energy_distribution",
    "ensemble",
    "from_dimod",
    "ising",
    "joint",
    "maxcut",
    "minima",
    "optimize",
    "pareto",
    "problem",
    "qubo",
    "ranking",
    "relaxation",
    "sample",
    "thermodynamics",
    "to_sampleset",
    "tsp",
    "uniform",
]
# The module that defines each public name.
_MODULE_OF = {
    "DimodSampler": "api.dimod_sampler",
    "Instance": "problems.instance",
    "bipartition": "api.arrays",
    "coloring": "api.arrays",
    "control": "api.analyses.control",
    "density": "api.analyses.density",
    "effective_temperature": "api.samples",
    "energy_distribution": "analyses.density.reanalysis",
    "ensemble": "runtime.sources",
    "from_dimod": "api.arrays",
    "ising": "api.arrays",
    "joint": "api.analyses.joint",
    "maxcut": "api.arrays",
    "minima": "api.analyses.minima",
    "optimize": "api.analyses.optimize",
    "pareto": "api.analyses.pareto",
    "problem": "runtime.sources",
    "qubo": "api.arrays",
    "ranking": "analyses.hardness.ranking",
    "relaxation": "api.analyses.relaxation",
    "sample": "api.analyses.sample",
    "thermodynamics": "api.reanalysis",
    "to_sampleset": "api.samples",
    "tsp": "api.towns",
    "uniform": "spaces.base",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, since the workflow's small processes need no Numba or xarray."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULE_OF[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return __all__
