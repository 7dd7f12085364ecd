"""Assertions that several test files share."""

import exact
import numpy as np
import pytest


def assert_agrees(result, energies, ln_g=0.0, sigmas=4, least=1):
    """Thermodynamics is right where it is given, and is given at `least` temperatures."""
    one = result.isel(instance=0, method=0)
    for name, expected in exact.thermodynamics(energies, result["temperature"], ln_g).items():
        known = np.isfinite(one[name].values)
        limit = sigmas * one[f"{name}_err"].values + 1e-11 * np.abs(expected).max()
        assert known.sum() >= least, name
        assert (np.abs(one[name].values - expected) <= limit)[known].all(), name
        assert (one["reason"].values[~known] != "").all()


def check_delta(problem, seed):
    rng = np.random.default_rng(seed)
    state = problem.random_state(rng)
    cache = problem.cache(state)
    for _ in range(15):
        move = [np.uint64(rng.integers(count)) for count in problem.space.moves]
        before, change = problem.energy(state), problem.delta(problem.data, state, cache, *move)
        problem.apply(problem.data, state, cache, *move)
        assert problem.energy(state) - before == pytest.approx(problem.unit * change, abs=1e-9)
        assert not problem.discrete or change == round(change)
    np.testing.assert_allclose(cache, problem.cache(state), atol=1e-9)
