"""Density of states, thermodynamics and relaxation times of hard combinatorial problems."""

from importlib import import_module
from typing import TYPE_CHECKING

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.version import PACKAGE_VERSION

if TYPE_CHECKING:
    from landscape_pipe.analyses.density.reanalysis import energy_distribution, thermodynamics
    from landscape_pipe.api.analyses import control, density, minima, optimize, pareto, relaxation
    from landscape_pipe.api.arrays import bipartition, coloring, from_dimod, ising, maxcut, qubo, tsp
    from landscape_pipe.api.dimod_sampler import DimodSampler
    from landscape_pipe.problems.instance import Instance
    from landscape_pipe.runtime.sources import problem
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
    "energy_distribution",
    "from_dimod",
    "ising",
    "maxcut",
    "minima",
    "optimize",
    "pareto",
    "problem",
    "qubo",
    "relaxation",
    "thermodynamics",
    "tsp",
    "uniform",
]
_HOMES = {
    "control": "api.analyses",
    "density": "api.analyses",
    "minima": "api.analyses",
    "optimize": "api.analyses",
    "pareto": "api.analyses",
    "relaxation": "api.analyses",
    "thermodynamics": "analyses.density.reanalysis",
    "energy_distribution": "analyses.density.reanalysis",
    "uniform": "spaces.base",
    "problem": "runtime.sources",
    "DimodSampler": "api.dimod_sampler",
    "Instance": "problems.instance",
}


def __getattr__(name: str) -> object:
    """Import on first use, since the workflow's small processes need neither Numba nor xarray."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api.arrays')}"), name)


def __dir__() -> list[str]:
    return __all__
