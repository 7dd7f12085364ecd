"""Density of states, thermodynamics and relaxation times of hard combinatorial problems."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from landscape_pipe.errors import LandscapeError

if TYPE_CHECKING:
    from landscape_pipe.api import density, relaxation
    from landscape_pipe.sources import problem

__version__ = version("landscape-pipe")
__all__ = ["LandscapeError", "density", "problem", "relaxation"]
_HOMES = {"density": "api", "relaxation": "api", "problem": "sources"}


def __getattr__(name: str) -> Any:
    """Import on first use, since the workflow's small processes need neither Numba nor xarray."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
