"""Kernels find the same uneven bin as a plain search does."""

import numpy as np
import pytest

from landscape_pipe.core.jit import compiled
from landscape_pipe.kernels.primitives.levels import Levels, level_of


def look_up(energies, grid, found):
    for k in range(len(energies)):
        found[k] = level_of(energies[k], grid)


@pytest.mark.parametrize(
    "edges",
    [
        np.array([-1.0, 1.0]),
        np.arange(-300.5, 300),
        np.cumsum(np.random.default_rng(0).lognormal(0, 5, 500)) - 1e4,
        np.concatenate([-np.geomspace(1e12, 1e-6, 200), np.geomspace(1e-6, 1e12, 900)]),
    ],
    ids=["one bin", "integers", "erratic", "growing"],
)
def test_energies_on_beside_and_beyond_the_edges(edges):
    levels = Levels(0.0, 1.0, True, edges)
    beside = [np.nextafter(edges, side) for side in (-np.inf, np.inf)]
    energies = np.concatenate(
        [edges, *beside, (edges[1:] + edges[:-1]) / 2, [-np.inf, -1e300, 1e300, np.inf]]
    )
    found = np.zeros(len(energies), int)
    compiled(look_up)(energies, levels.grid(0), found)
    assert found.tolist() == [levels.index(energy) for energy in energies]
