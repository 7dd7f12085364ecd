"""`auto` with a target and no length."""

import json

import exact
import numpy as np
import pytest
import xarray as xr
from running import untimed
from strips import gaussian_strip

import landscape_pipe as lp
from landscape_pipe.analyses.optimize import figures, hunt


def chosen(result):
    return json.loads(result["settings"].sel({"method": "auto"}).item())["chosen"]


def test_on_an_easy_problem_all_runs_are_made_and_success_is_given():
    instance = lp.problem("sk", size=14)
    ground = exact.spectrum(instance).min()
    found = lp.optimize(instance, methods=["auto", "greedy"], target=ground + 1e-9, runs=40)
    assert (chosen(found), found["method"].values.tolist()) == ("sa", ["auto", "greedy"])
    assert found["success"].sel({"method": "auto"}).item() > 0.9
    assert found["best_energy"].shape == (1, 2, 40)


def test_a_few_long_runs_reach_what_annealing_cannot_and_then_say_nothing_of_success(tmp_path):
    instance, ground = gaussian_strip(150)
    options = {"methods": "auto", "target": ground + 1e-9, "runs": 100, "checkpoints": tmp_path}
    found = lp.optimize(instance, **options)
    assert chosen(found) == "genetic"
    assert found["best_energy"].min().item() == pytest.approx(ground, abs=1e-9)
    np.testing.assert_array_equal(found["best_state"][0, 0, 2:], found["best_state"][0, 0, :-2])
    assert found[["success", "time_to_solution", "objective_mean"]].isnull().all().to_array().all()
    assert "stop: false" in found["reason"].item()
    xr.testing.assert_identical(untimed(found), untimed(lp.optimize(instance, **options)))


def test_a_target_below_the_ground_state_ends_once_runs_agree(monkeypatch):
    monkeypatch.setattr(hunt, "BUDGET_SECONDS", np.inf)
    instance = lp.problem("sk", size=14)
    found = lp.optimize(instance, methods="auto", target=-1000)
    assert found["best_energy"].min().item() == pytest.approx(exact.spectrum(instance).min())
    assert found["success"].item() == 0


def test_without_agreement_it_ends_with_its_budget(monkeypatch):
    monkeypatch.setattr(hunt, "BUDGET_SECONDS", 0.2)
    instance, ground = gaussian_strip(150)
    found = lp.optimize(instance, methods="auto", target=ground - 1)
    assert ground - 1e-9 <= found["best_energy"].min().item() < 0.999 * ground
    assert "without reaching the target" in found["reason"].item()


def test_its_runs_begin_at_the_users_start():
    instance, ground = gaussian_strip(150)
    solved = lp.optimize(instance, methods="auto", target=ground + 1e-9)
    again = lp.optimize(instance, methods="auto", target=ground + 1e-9, start=solved)
    assert (chosen(again), again["success"].item()) == ("sa", 1)


def test_a_start_that_runs_cannot_leave_does_not_end_it():
    size = 40  # a ferromagnet whose field makes the start the higher of its two deep minima
    instance = lp.ising(np.triu(np.ones((size, size)), 1), np.full(size, 0.1))
    ground = -size * (size - 1) / 2 - 0.1 * size
    found = lp.optimize(instance, methods="auto", target=ground + 1e-9, start=[-1] * size)
    assert found["best_energy"].min().item() == pytest.approx(ground)
    assert found["success"].item() > 0  # so it was no guess that found it


def test_the_figure_of_an_ensemble_reads_runs_of_different_lengths_at_equal_proposals():
    found = lp.optimize(lp.ensemble("sk", size=14, instances=5), sweeps=100, runs=2)
    found["trace_proposals"] = found["trace_proposals"] * xr.DataArray([1, 1, 1, 50, 50], dims="instance")
    found["target"] = 0 * found["target"]
    slopes = xr.DataArray([1e6, 1e6, 1, 1, 1], dims="instance")  # the third is the median at equal proposals
    found["best_so_far"] = 0 * found["best_so_far"] + slopes * found["trace_proposals"]
    proposals, drawn = figures.best_so_far(found).axes[0].lines[0].get_data()
    assert drawn[-1] == proposals[-1]
