"""Density of states, thermodynamics and relaxation times of hard combinatorial problems."""

from importlib.metadata import version

__version__ = version("landscape-pipe")
