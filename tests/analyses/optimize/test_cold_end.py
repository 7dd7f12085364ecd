"""Anneals reach the smallest scale, report minima, and do not measure success against themselves."""

import numpy as np
import pytest
import xarray as xr

import landscape_pipe as lp
from landscape_pipe.kernels.search import descent


@pytest.mark.parametrize(
    "options", [{}, {"order": "random"}, {"methods": "ta"}, {"schedule": "linear", "sweeps": 20000}], ids=str
)
def test_the_schedule_itself_settles_strong_and_weak_fields(options):
    instance = lp.ising(np.diag(np.full(199, 0.01), 1), np.repeat([1000, 1], 100))
    result = lp.optimize(instance, runs=8, **options)
    assert result["final_energy"].min() == pytest.approx(-100101.99)
    assert np.allclose(result["best_energy"], -100101.99, rtol=1e-12)


@pytest.mark.parametrize("weak_share", [0.2, 0.8])
def test_two_glasses_of_far_different_strength_are_both_annealed(weak_share):
    rng, sizes = np.random.default_rng(3), (round(100 * weak_share), round(100 * (1 - weak_share)))
    weak, strong = (np.triu(rng.normal(size=(n, n)), 1) for n in sizes)
    lowest = [lp.optimize(lp.ising(part))["best_energy"].min().item() for part in (weak, strong)]
    both = np.block([[weak, np.zeros(sizes)], [np.zeros(sizes[::-1]), 1e4 * strong]])
    assert lp.optimize(lp.ising(both), runs=128)["best_energy"].min() == pytest.approx(
        lowest[0] + 1e4 * lowest[1], abs=1e-6
    )


@pytest.mark.parametrize("scale", [1e40, 1e-60])
def test_the_unit_of_energy_does_not_matter(scale):
    couplings = np.triu(np.random.default_rng(0).normal(size=(40, 40)), 1)
    plain, scaled = (lp.optimize(lp.ising(factor * couplings), sweeps=200) for factor in (1, scale))
    assert scaled["best_energy"].min() / scale == pytest.approx(plain["best_energy"].min())
    assert scaled["success"] > plain["success"] / 2 > 0.1


@pytest.mark.parametrize(
    "keys", [{"kind": "sk", "size": 80, "couplings": "gaussian"}, {"kind": "tsp", "size": 60}], ids=str
)
def test_the_last_descent_gives_minima_and_changes_nothing_else(keys, monkeypatch):
    instance = lp.problem(**keys)
    problem, options = instance.problem, {"sweeps": 5, "runs": 4, "target": 0}
    result = lp.optimize(instance, **options)
    for state in result["best_state"].values[0, 0]:
        cache, moves = problem.cache(state), np.array(list(np.ndindex(problem.space.moves)), np.uint64)
        assert min(problem.delta(problem.data, state, cache, *move) for move in moves) > -1e-6
    monkeypatch.setattr(descent, "LONGEST_DESCENT", 0)
    without = lp.optimize(instance, **options)
    changed = ["best_state", "best_sample", "best_energy", "seconds_to_solution"]
    assert result["best_energy"].values.mean() < without["best_energy"].values.mean()
    xr.testing.assert_identical(result.drop_vars(changed), without.drop_vars(changed))


def test_success_is_withheld_unless_the_target_is_given_proved_or_found_again():
    large, small = lp.problem("sk", size=300, couplings="gaussian"), lp.problem("sk", size=12)
    lone = lp.optimize(large, sweeps=10, runs=8).squeeze()
    assert all(
        lone[name].isnull() for name in ("success", "success_low", "time_to_solution", "time_to_solution_low")
    )
    assert lone["objective_mean"].notnull().values.tolist() == [True, False, False, False, True]
    assert "target" in lone["reason"].item()
    assert lp.optimize(large, sweeps=10, runs=8, target=0)["success"] == 1
    assert lp.optimize(small)["success"] > 0.5
    assert lp.optimize(small, runs=1)["success"].isnull()
    assert lp.optimize(small, runs=1, methods=["sa", "branch-and-bound"])["success"].values[0, 0] == 1
