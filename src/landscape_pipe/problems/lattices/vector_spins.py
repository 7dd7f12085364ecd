"""XY and Heisenberg spins on hypercubic lattices (Heilmann 2005, eq. 2.2)."""

import math
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U, inline
from landscape_pipe.formats.text import in_full
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.graph import Rows, adjacency, rows
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.lattices.box import Box
from landscape_pipe.problems.spin_model import MAGNETISATION, note_magnetisation
from landscape_pipe.spaces.vectors import Vector, Vectors, spin, turn, turned

ALIGNMENTS = 2e7  # of single spins, after which a descent gives up


class Exchange(NamedTuple):
    """The couplings by rows."""

    rows: Rows
    axes: tuple[int, ...]
    """One entry for each component of a spin. The length of a tuple is known to the compiler."""


@inline
def _local_field(exchange: Exchange, spins: np.ndarray, site: int) -> Vector:
    starts, neighbours, couplings = exchange.rows
    hx = hy = hz = 0.0
    for k in range(starts[site], starts[U(site) + U(1)]):
        x, y, z = spin(spins, neighbours[k], len(exchange.axes))
        hx, hy, hz = hx + couplings[k] * x, hy + couplings[k] * y, hz + couplings[k] * z
    return hx, hy, hz


@inline
def _delta(exchange: Exchange, spins: np.ndarray, _: np.ndarray, site: int, b: int) -> float:
    old, new = spin(spins, site, len(exchange.axes)), turned(spins, site, b, len(exchange.axes))
    hx, hy, hz = _local_field(exchange, spins, site)
    return hx * (old[0] - new[0]) + hy * (old[1] - new[1]) + hz * (old[2] - new[2])


@inline
def _turn(exchange: Exchange, spins: np.ndarray, _: np.ndarray, site: int, b: int) -> None:
    turn(spins, site, b, len(exchange.axes))


@inline
def _magnetisation(exchange: Exchange, spins: np.ndarray, values: np.ndarray) -> None:
    sites = len(spins) // len(exchange.axes)
    mx = my = mz = 0.0
    for site in range(sites):
        x, y, z = spin(spins, site, len(exchange.axes))
        mx, my, mz = mx + x, my + y, mz + z
    note_magnetisation(math.sqrt(mx * mx + my * my + mz * mz) / sites, values, 0)


def _align(exchange: Exchange, spins: np.ndarray, sweeps: int) -> None:
    """Turn each spin into its local field, until a sweep gains nothing."""
    components = len(exchange.axes)
    for _ in range(sweeps):
        gain = 0.0
        for site in range(len(spins) // components):
            (x, y, z), field = spin(spins, site, components), _local_field(exchange, spins, site)
            strength = math.sqrt(field[0] ** 2 + field[1] ** 2 + field[2] ** 2)
            gain += strength - (x * field[0] + y * field[1] + z * field[2])
            for k in range(components if strength else 0):
                spins[components * site + k] = field[k] / strength
        if gain < 1e-14 * len(spins):
            return


class VectorModel(Problem):
    """E = −Σ J s·s′ for unit vectors."""

    space: Vectors
    data: Exchange
    delta, apply = staticmethod(_delta), staticmethod(_turn)
    observables, observe = MAGNETISATION, staticmethod(_magnetisation)

    def __init__(self, size: int, edges: np.ndarray, couplings: np.ndarray, components: int) -> None:
        self.space, self._matrix = Vectors(size, components), adjacency(size, edges, couplings)
        self.data = Exchange(rows(self._matrix, np.float64), (0,) * components)
        self.nanoseconds = 60 + 2 * self._matrix.nnz / size

    def raw_energy(self, state: np.ndarray) -> float:
        spins = state.reshape(self.size, -1)
        return -float(np.sum(spins * (self._matrix @ spins))) / 2

    def settle(self, state: np.ndarray) -> np.ndarray:
        jit.compiled(_align)(self.data, state := state.copy(), int(max(ALIGNMENTS / self.size, 100)))
        return state


class XY(Box):
    """Unit vectors in a plane."""

    components: ClassVar[int] = 2

    @classmethod
    def build(cls, instance: Instance) -> VectorModel:
        arrays = instance.arrays
        return VectorModel(instance.variables, arrays["edges"], arrays["weights"], cls.components)

    @staticmethod
    def read_solution(instance: Instance, lines: list[str]) -> list[float]:
        return [float(cell) for line in lines for cell in line.split()[1:]]

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        """Each site's number and its spin's components."""
        spins = enumerate(state.reshape(instance.variables, -1).tolist(), 1)
        return [f"# energy {in_full(energy)}", *(" ".join(map(repr, [site, *own])) for site, own in spins)]


class Heisenberg(XY):
    """Unit vectors in space."""

    components = 3
