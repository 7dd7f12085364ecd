"""Whole-numbered costs stay apart behind a penalty of 1e13, as long as all sums are exact."""

import dimod
import exact
import numpy as np
import pytest

import landscape_pipe as lp
from landscape_pipe.core.identity import generator
from landscape_pipe.sampling.exploration import explore
from landscape_pipe.sampling.probe import probe

NODES = 9
PENALTIES = [1e6, 1e13, 3e13]


def independent_set(penalty, seed=3):
    """The instance, and the energy of each of its states."""
    edges = np.triu(np.random.default_rng(seed).random((NODES, NODES)) < 0.35, 1)
    chosen = (exact.all_spins(NODES) > 0).astype(float)
    energies = penalty * np.sum(chosen @ edges * chosen, axis=1) - chosen.sum(axis=1)
    return lp.from_dimod(dimod.BQM(penalty * edges - np.eye(NODES), "BINARY")), energies


@pytest.mark.parametrize("penalty", PENALTIES)
def test_exploration_tells_the_lowest_levels_apart(penalty):
    instance, energies = independent_set(penalty)
    problem = instance.problem
    found = explore(problem, probe(problem, generator(1)), generator(2))
    np.testing.assert_array_equal(problem.offset + problem.unit * found.lowest[:3], np.unique(energies)[:3])


@pytest.mark.parametrize("options", [{"methods": "exact"}, {"proposals": 2e6}], ids=str)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_the_density_counts_the_lowest_levels_apart(penalty, options):
    instance, energies = independent_set(penalty)
    levels, counts = np.unique(energies, return_counts=True)
    result = lp.density(instance, temperatures=[1], **options).squeeze()
    assert result["ground_energy"] == levels[0]
    assert abs(result["ground_entropy"] - np.log(counts[0])) <= 4 * result["ground_entropy_err"] + 1e-9

    lowest = result.isel(level=slice(4))
    np.testing.assert_allclose(lowest["energy"], levels[:4], atol=1e-6)
    assert (np.abs(lowest["ln_g"] - np.log(counts[:4])) <= 4 * lowest["ln_g_err"] + 1e-9).all()
    assert (lowest["ln_g_err"] < 0.1).all()
