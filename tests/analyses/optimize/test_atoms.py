"""The compiled descent of atoms, and basin hopping."""

import direct
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist

import landscape_pipe as lp


def energy(positions):
    distances = pdist(positions.reshape(-1, 3))
    return 4 * (distances**-12 - distances**-6).sum()


@pytest.mark.parametrize("squeeze", [1, 0.1])
def test_a_descent_ends_in_a_minimum_of_one_cluster_even_from_overlaps(squeeze):
    problem, rng = lp.problem("lennard-jones", size=13).problem, np.random.default_rng(0)
    for _ in range(10):
        minimum = problem.descend(squeeze * problem.space.droplet(rng))
        assert np.abs(approx_fprime(minimum, energy)).max() < 1e-4
        assert energy(minimum) < -30


def test_auto_hops_to_the_icosahedron_of_55_atoms():
    result = lp.optimize(lp.problem("lennard-jones", size=55), methods="auto", runs=2, sweeps=10)
    assert "basin-hopping" in result["settings"].item()
    assert result["best_energy"].values == pytest.approx(-279.248470, abs=1e-6)  # Wales and Doye 1997


def test_a_run_does_not_depend_on_where_it_is_cut():
    (batch,) = direct.batches(lp.problem("lennard-jones", size=9), methods="basin-hopping", runs=1, sweeps=6)
    step = batch.advance(None, direct.HURRIED)
    assert step.result is None
    while step.result is None:
        step = batch.advance(step.state, direct.HURRIED)
    (whole,), (cut,) = direct.finish(batch), step.result
    assert (whole.walker.state == cut.walker.state).all() and (whole.record == cut.record).all()


def test_basin_hopping_is_for_atoms_alone():
    with pytest.raises(lp.LandscapeError, match="applies to atoms"):
        lp.optimize(lp.problem("sk", size=8), methods="basin-hopping")
