import numpy as np
import pytest

import landscape_pipe as lp
from landscape_pipe.core.identity import generator
from landscape_pipe.sampling.spin_survey import survey


def test_a_ferromagnets_scales_are_the_exact_ones():
    problem = lp.problem("lattice", size=12, couplings="ferro").problem
    found = survey(problem, generator(1))
    assert found.step * problem.unit == pytest.approx(4, rel=0.1)  # ΔE is twice the sum of four random signs
    assert set(found.excitations.energies * problem.unit) <= {4, 8}
    assert found.excitations.weights.sum() == pytest.approx(1, abs=0.05)


def test_it_sees_weak_terms_beside_strong_ones():
    couplings = np.diag([1e6, 0, 1e-3, 0, 1e6], 1)
    problem = lp.ising(couplings).problem
    excitations = survey(problem, generator(2)).excitations
    np.testing.assert_allclose(excitations.energies * problem.unit, [2e-3, 2e6])
    np.testing.assert_allclose(excitations.weights, [1 / 3, 2 / 3])


def test_the_caches_of_many_states_are_rounded_as_that_of_one():
    rng = np.random.default_rng(0)
    problem = lp.ising(np.triu(rng.normal(size=(777, 777)), 1)).problem
    states = rng.choice(np.array([-1, 1], np.int8), (3, problem.size))
    np.testing.assert_array_equal(problem.cache(states), [problem.cache(state) for state in states])
