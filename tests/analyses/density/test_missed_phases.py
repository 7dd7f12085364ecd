"""Order that cooling misses: no value may break what one known state proves."""

import functools

import hidden_order
import numpy as np
import pytest
import xarray as xr

import landscape_pipe as lp
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.density.thermal.peaks import MORE_HEAT
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.report import page
from landscape_pipe.sampling.melting import MISSED_PHASE

CASES = {
    "three spins": (lambda: hidden_order.three_spin(90, 3, hide=False), 2e7),
    "three spins, hidden": (lambda: hidden_order.three_spin(90, 2), 1e7),
    "Blume-Capel": (lambda: hidden_order.blume_capel(10, 10, 1.9), 5e7),
    "Blume-Capel, hidden": (lambda: hidden_order.blume_capel(4, 24, 1.9, 3), 5e7),
    "mean field, hidden": (lambda: hidden_order.mean_field_blume_capel(40, 1.7, 4), 3e7),
    "mean field, crossed": (lambda: hidden_order.mean_field_blume_capel(30, 1.5, 1009), 3e7),
    "Wishart": (lambda: hidden_order.wishart(80, 0.75, 5), 2e7),
}


@functools.cache
def walked(name):
    make, proposals = CASES[name]
    hidden = make()
    return hidden, lp.density(
        hidden.instance, max_proposals=proposals, temperatures=np.geomspace(0.05, 12, 60)
    )


@pytest.mark.parametrize("name", CASES)
def test_no_value_breaks_the_truth_and_the_paramagnet_is_given(name):
    hidden, result = walked(name)
    sigmas = hidden_order.sigmas(hidden, result)
    assert result["best_energy"].item() == pytest.approx(hidden.energy)
    assert all((values < 5).all() for values in sigmas.values())
    assert min(len(sigmas["ln_z"]), len(sigmas["mean_energy"])) >= 10
    assert (result["reason"].values[np.isnan(result["ln_z"].values)] != "").all()


def test_the_store_obeys_the_evidence(tmp_path):
    _, result = walked("Blume-Capel")
    melting = result["melting_temperature"].item()
    assert 0.2 < melting < 0.6
    for name in ("ground_energy", "ground_entropy", "peak_temperature"):
        assert np.isnan(result[name].item())
    result.to_zarr(tmp_path / "density.zarr", zarr_format=2)
    stored, temperatures = xr.open_zarr(tmp_path / "density.zarr").load(), [0.99 * melting, 2]
    curves = lp.thermodynamics(stored, temperatures).squeeze()
    assert curves["reason"].values.tolist() == [MISSED_PHASE, ""]
    assert curves["ln_z"].notnull().values.tolist() == [False, True]
    assert lp.energy_distribution(stored, temperatures[0])["probability"].isnull().all()


def test_the_overlap_obeys_it_too():
    hidden = hidden_order.blume_capel(10, 10, 1.9, 6)
    result = lp.density(
        hidden.instance, proposals=1e6, overlap=True, overlap_error=0.05, temperatures=[0.1, 1]
    )
    assert result["overlap_reason"].values.ravel().tolist() == [MISSED_PHASE, ""]
    assert result["overlap_squared"].notnull().values.ravel().tolist() == [False, True]


GOLF_COURSE = """
import numpy as np

def setup(size):
    return np.where(np.arange(size) % 3 == 0, 1, 0)

def ln_states(hole):
    return len(hole) * np.log(2)

def random_state(hole, rng):
    return rng.integers(0, 2, len(hole))

def energy(hole, state):
    return state.sum() - 100 * (state == hole).all()

def moves(hole):
    return len(hole), 1

def delta(hole, state, cache, site, _):
    wrong = 0
    for k in range(len(hole)):
        wrong += state[k] != hole[k]
    enters = wrong == 1 and state[site] != hole[site]
    return 1 - 2 * state[site] + 100 * (wrong == 0) - 100 * enters

def apply(hole, state, cache, site, _):
    state[site] = 1 - state[site]
"""


def test_known_states_reveal_what_no_search_finds_and_the_report_tells(tmp_path):
    (tmp_path / "golf.py").write_text(GOLF_COURSE)
    golf, hole = lp.problem("custom", module=tmp_path / "golf.py", size=60), (np.arange(60) % 3 == 0) * 1
    options = {"max_proposals": 3e6, "temperatures": [0.5, 1, 100]}
    blind, best = lp.density(golf, **options), lp.optimize(golf, start=hole, runs=1, sweeps=1)
    assert blind["ground_energy"].item() == 0
    assert best["best_energy"].item() == -80

    def report(density):
        results = {"density": density, "optimize": best}
        entries = [
            page.Entry(ANALYSES[name].chapter, name, result, tmp_path) for name, result in results.items()
        ]
        return page.render({"golf": entries}, {}, {"golf": []})

    assert "it gives 0 as the lowest energy, but a state of energy −80 was found" in report(blind)
    assert "proves its ln Z too low up to T = 1;" in report(blind)
    (tmp_path / "hole.txt").write_text(" ".join(map(str, hole)))
    for known in (hole, [0 * hole, hole], best, [best], tmp_path / "hole.txt"):
        told = lp.density(golf, known_states=known, checkpoints=tmp_path / "checkpoints", **options)
        assert told["best_energy"].item() == -80
        assert told["ln_z"].notnull().values.ravel().tolist() == [False, False, True]
    assert "Contradiction" not in report(told)
    with pytest.raises(LandscapeError, match=r"known_states is no solution .* 59 values instead of 60"):
        lp.density(golf, known_states=hole[1:], proposals=1e13)


@pytest.mark.parametrize("keys", [{"couplings": "ferro"}, {"couplings": "gaussian", "field": 0.2}])
def test_a_walk_that_reaches_the_ground_state_loses_nothing(keys):
    result = lp.density(lp.problem("lattice", size=6, **keys), max_proposals=1e7)
    assert result["melting_temperature"].item() == result["peak_highest_from"].item() == 0
    assert result["ln_z"].notnull().all()
    assert result["ground_energy"].item() == result["best_energy"].item()


def test_a_walk_that_merely_runs_out_of_budget_has_missed_no_phase():
    result = lp.density(lp.problem("lattice", size=24, couplings="ferro", seed=7), max_proposals=2e7, seed=3)
    assert result["ln_z"].notnull().any() and result["ln_z"].isnull().any()
    assert result["melting_temperature"].item() == 0


def test_a_peak_says_of_which_range_it_is_the_highest():
    result = lp.density(
        lp.problem("lattice", size=16, couplings="ferro"), temperature_range=[2, 9], max_proposals=4e7
    )
    assert result["peak_temperature"].item() == pytest.approx(
        2.3175, abs=4 * result["peak_temperature_err"].item()
    )
    assert 0 <= result["peak_highest_from"].item() <= 2


def test_no_peak_is_given_while_more_heat_is_to_come():
    """The pairs of spins have a peak of their own near T = 0.8. The order behind it has a higher one."""
    _, result = walked("Blume-Capel")
    heat = result["heat_capacity"].squeeze().dropna("temperature")
    assert 0 < heat.argmax("temperature") < len(heat) - 1
    assert result["peak_reason"].item() == MORE_HEAT
    assert np.isnan(result["peak_temperature"].item())


@pytest.mark.long
def test_no_peak_is_given_for_a_cluster_that_has_yet_to_freeze():
    result = lp.density(lp.problem("lennard-jones", size=38), max_proposals=1.5e8)
    assert 0.35 < result["heat_capacity"].idxmax("temperature").item() < 0.43
    assert result["peak_reason"].item() == MORE_HEAT


def test_auto_and_minima_start_from_the_same_states():
    hidden = hidden_order.blume_capel(10, 10, 1.9, 7)
    assert (lp.optimize(hidden.instance, runs=4, methods="auto", sweeps=1000)["best_energy"] == -105).all()
    assert (lp.optimize(hidden.instance, runs=4, methods="sa")["best_energy"] == -95).all()
    strip = hidden_order.blume_capel(4, 8, 1.98, 8)
    found = lp.minima(strip.instance, leaves=2, states=100, max_proposals=2.3e8)
    assert found["leaf_energy"].values[0, 0] == pytest.approx(strip.energy)


def test_errors_allow_for_the_states_of_levels_that_no_walker_entered():
    """All blocks of a mean-field model agree, so their scatter says nothing of the normalisation."""
    hidden = hidden_order.mean_field_blume_capel(50, 1.8, 3014)
    result = lp.density(hidden.instance, max_proposals=1e8, temperatures=[0.2, 0.24, 0.4], seed=3014)
    sigmas = hidden_order.sigmas(hidden, result)
    assert len(sigmas["ln_z"]) == len(sigmas["mean_energy"]) == 3
    assert all((values < 3).all() for values in sigmas.values())
    assert (result["ln_z_err"] < 0.005).all()
