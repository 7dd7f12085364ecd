"""The Potts model (Potts 1952) on hypercubic lattices."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, NamedTuple, cast

import numpy as np
from pydantic import Field

from landscape_pipe.core.jit import I32, U, inline
from landscape_pipe.core.sections import Count
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.graph import adjacency, equal_rows, pattern
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Kind, read_counted_from_one
from landscape_pipe.problems.lattices.box import Box, Distribution
from landscape_pipe.problems.spin_model import MAGNETISATION, note_magnetisation
from landscape_pipe.problems.units import common_unit
from landscape_pipe.spaces.colors import Colors, other_color


class Bonds(NamedTuple):
    """Each site's neighbours and couplings, in rows of one length."""

    neighbours: np.ndarray
    couplings: np.ndarray
    row: tuple[int, ...]
    """As long as a row, so that the loop over one unrolls."""
    states: int


@inline
def _bound(bonds: Bonds, spins: np.ndarray, site: int, value: int) -> float:
    """The sum of the couplings to the neighbours that are in this state."""
    start, total = U(site) * U(len(bonds.row)), 0
    for k in range(U(len(bonds.row))):
        total += bonds.couplings[start + k] * (spins[bonds.neighbours[start + k]] == value)
    return total


@inline
def _delta(bonds: Bonds, spins: np.ndarray, _: np.ndarray, site: int, choice: int) -> float:
    return _bound(bonds, spins, site, spins[site]) - _bound(
        bonds, spins, site, other_color(spins, site, choice)
    )


@inline
def _deltas(bonds: Bonds, spins: np.ndarray, _: np.ndarray, site: int, changes: np.ndarray) -> None:
    own, start = spins[site], U(site) * U(len(bonds.row))
    lost = _bound(bonds, spins, site, own)
    for choice in range(U(len(changes))):
        changes[choice] = lost
    for k in range(U(len(bonds.row))):
        other = spins[bonds.neighbours[start + k]]
        changes[U(other) - U(other >= max(own, 1))] -= bonds.couplings[start + k] * (other != own)


@inline
def _change(bonds: Bonds, spins: np.ndarray, _: np.ndarray, site: int, choice: int) -> None:
    spins[site] = other_color(spins, site, choice)


@inline
def _fitness(bonds: Bonds, spins: np.ndarray, _: np.ndarray, site: int, choice: int) -> float:
    """Minus the couplings of the site's unsatisfied bonds."""
    start, most = U(site) * U(len(bonds.row)), 0
    for k in range(U(len(bonds.row))):
        most += max(bonds.couplings[start + k], 0)
    return _bound(bonds, spins, site, spins[site]) - most


@inline
def _order(bonds: Bonds, spins: np.ndarray, values: np.ndarray) -> None:
    """m = (q · the largest share of one state − 1) / (q − 1)."""
    most = I32(0)
    for value in range(bonds.states):
        count = I32(0)
        for k in range(U(len(spins))):
            count = I32(count + (spins[k] == np.uint16(value)))
        most = max(most, count)
    note_magnetisation((bonds.states * most / len(spins) - 1) / (bonds.states - 1), values, 0)


class PottsModel(Problem):
    """E = −Σ J δ(s, s′)."""

    delta, apply, fitness = staticmethod(_delta), staticmethod(_change), staticmethod(_fitness)
    observables, observe = MAGNETISATION, staticmethod(_order)

    def __init__(self, size: int, edges: np.ndarray, couplings: np.ndarray, states: int) -> None:
        self.space, self._edges = Colors(size, states), edges
        self.discrete = self.byte_deltas = common_unit(couplings) == 1 and np.abs(couplings).max() == 1
        self._couplings, self._matrix = couplings, adjacency(size, edges, couplings)
        neighbours, weights = equal_rows(self._matrix, np.int8 if self.discrete else np.float64)
        self.data = Bonds(neighbours.ravel(), weights.ravel(), (0,) * weights.shape[1], states)
        self.deltas = _deltas
        self.nanoseconds = 16 + weights.shape[1] + states * (1.8 if self.discrete else 6)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return pattern(self._matrix)

    def raw_energy(self, state: np.ndarray) -> float:
        return -float(self._couplings @ (state[self._edges[:, 0]] == state[self._edges[:, 1]]))


class Potts(Box):
    """Each site is in one of q `states`."""

    states: Annotated[Count, Field(ge=2, le=256)]
    """The number q of states of a spin."""
    couplings: Distribution = "ferro"
    """How J is drawn, as for `lattice`."""
    energy_keys = ("states",)

    @staticmethod
    def build(instance: Instance) -> PottsModel:
        arrays, states = instance.arrays, cast(int, instance.options["states"])
        return PottsModel(instance.variables, arrays["edges"], arrays["weights"], states)

    read_solution = staticmethod(read_counted_from_one)

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        return Kind.solution(instance, state + 1, energy)
