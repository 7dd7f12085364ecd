"""Assertions that several test files share."""

import exact
import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import softmax


def assert_agrees(result, energies, ln_g=0.0, sigmas=4, least=1):
    """Thermodynamics is right where it is given, and is given at `least` temperatures."""
    one = result.isel(instance=0, method=0)
    for name, expected in exact.thermodynamics(energies, result["temperature"], ln_g).items():
        known = np.isfinite(one[name].values)
        limit = sigmas * one[f"{name}_err"].values + 1e-11 * np.abs(expected).max()
        assert known.sum() >= max(least, 1), name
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


def deviations(result, energies, m=None):
    """Every variable of a density less its value by enumeration, in error bars; NaN where it is withheld."""
    one, ground = result.isel(instance=0, method=0).dropna("level", subset=["energy"]), energies.min()
    t, slack = one["temperature"].values, 1e-12 * np.abs(energies).max()
    expected = exact.thermodynamics(energies - ground, t)
    for name, shift in (("ln_z", -ground / t), ("mean_energy", ground), ("free_energy", ground)):
        expected[name] += shift
    bins = zip(one["bin_low"].values, one["bin_high"].values, strict=True)
    inside = np.array([(low - slack <= energies) & (energies <= high + slack) for low, high in bins])
    assert (inside.sum(axis=0) == 1).all(), "each state lies in one level"
    assert one["best_energy"] == pytest.approx(ground, abs=slack)
    assert (
        np.abs(one["energy"] - inside @ energies / inside.sum(1))
        <= 0.1 * (one["bin_high"] - one["bin_low"]) + slack
    ).all()
    expected["ln_g"] = np.log(inside.sum(axis=1))
    if m is not None:
        p, powers = softmax((ground - energies) / t[:, None], axis=1), np.array([np.abs(m), m**2, m**4]).T
        (abs_m, m2, m4), n = (p @ powers).T, int(one["variables"])
        expected |= {"thermal_mean": p @ powers, "level_mean": inside @ powers / inside.sum(1)[:, None]}
        with np.errstate(all="ignore"):
            expected |= {"susceptibility": n * (m2 - abs_m**2) / t, "binder_cumulant": 1 - m4 / (3 * m2**2)}

    def depth(x):
        return -exact.thermodynamics(energies - ground, [np.exp(x)])["heat_capacity"][0]

    top = np.log(t[expected["heat_capacity"].argmax()])
    found = minimize_scalar(depth, bounds=(top - 0.1, top + 0.1), options={"xatol": 1e-9})
    expected |= {"peak_temperature": np.exp(found.x), "peak_heat_capacity": -found.fun}
    floors = {"susceptibility": 1e-9 / t, "peak_temperature": 1e-6 * np.exp(found.x)}
    floors |= dict.fromkeys(("mean_energy", "free_energy"), slack)
    return {
        name: np.ravel(
            (one[name].values - own)
            / (one[f"{name}_err"].values + floors.get(name, 1e-9 * (1 + np.abs(own))))
        )
        for name, own in expected.items()
    }
