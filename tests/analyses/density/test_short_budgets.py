"""A short budget shortens the range of temperatures from the cold end, and never empties it."""

import re

import direct
import hidden_order
import landscapes
import numpy as np
import pytest
import xarray as xr
from alternating_fields import random_fields

import landscape_pipe as lp
from landscape_pipe.analyses.density import budgets, choice, cost
from landscape_pipe.analyses.density.options import DensityOptions
from landscape_pipe.analyses.density.plan import Walk
from landscape_pipe.analyses.density.thermal import kac_ward
from landscape_pipe.sampling.annealer import COOLING, HEATING
from landscape_pipe.sampling.rounds import PilotRound
from landscape_pipe.workflow.check import check
from landscape_pipe.workflow.config import load


def walk(instance, **options):
    return Walk(instance, 1, DensityOptions(**options), "parq")


def forecast_temperature(instance, **options):
    return float(re.search(r"roughly T = ([\d.]+)", cost.of_walk(walk(instance, **options)).remark)[1])


def coldest_given(one, exact_ln_z):
    """Check that a warm range is given, and is right at its ends and in its middle."""
    given = np.flatnonzero(one["ln_z"].notnull())
    assert len(given) >= 5
    assert given[-1] == one.sizes["temperature"] - 1
    some = one.isel(temperature=given[[0, len(given) // 2, -1]])
    assert (np.abs(some["ln_z"] - exact_ln_z(some["temperature"].values)) < 4 * some["ln_z_err"]).all()
    return some["temperature"].values[0]


@pytest.mark.parametrize(
    ("sampler", "side", "budgets"),
    [
        ("population", 16, [4e7]),
        ("walkers", 16, [5.2e6]),
        pytest.param("population", 32, [1.5e8, 6e8], marks=pytest.mark.long),
        pytest.param("walkers", 40, [3.3e7, 1.4e8], marks=pytest.mark.long),
    ],
    ids=str,
)
def test_a_short_budget_gives_a_warm_range_about_as_cold_as_was_foreseen(sampler, side, budgets):
    instance, coldest = lp.problem("lattice", size=side, seed=5), np.inf
    for proposals in budgets:
        one = lp.density(instance, sampler=sampler, proposals=proposals).squeeze()
        warmer, coldest = coldest, coldest_given(one, lambda t: kac_ward.ln_z(instance, t))
        assert one["temperature"][0] < coldest < warmer
        assert 0.5 < coldest / forecast_temperature(instance, sampler=sampler, proposals=proposals) < 2
        assert one["proposals"] <= proposals
        assert one["melting_temperature"] == 0


def test_an_expensive_pilot_turns_back_and_is_followed():
    pilots = direct.sampling(lp.problem("lattice", size=33), sampler="population", proposals=1e9)
    populations = direct.next_round(pilots)
    assert populations.pilots[COOLING].wanted
    assert populations.courses[COOLING].steps > 3 * populations.courses[HEATING].steps
    assert populations.plan.population_size < 512
    assert populations.proposals + sum(populations.first_goals.values()) <= 1e9


def test_populations_of_other_sizes_and_ranges_have_other_checkpoints():
    instance, by_name = lp.problem("lattice", size=13, couplings="gaussian"), {}
    for proposals in (3e7, 4e7, 1e8, 1e9, 4e9, 8e9):
        populations = direct.next_round(direct.sampling(instance, sampler="population", proposals=proposals))
        for segment in populations.segments()[:32]:
            work = (
                segment.plan.population_size,
                segment.plan.levels.width,
                list(segment.schedule.sweeps_before),
            )
            assert by_name.setdefault(segment.name, work) == work
    assert 64 < len(by_name) < 6 * 32  # the largest budgets share theirs


@pytest.mark.long
def test_runs_of_other_sizes_and_ranges_share_no_checkpoints_by_mistake(tmp_path):
    instance = lp.problem("lattice", size=13)
    for proposals in (2e7, 3e7, 1.2e8):
        options = {"sampler": "population", "proposals": proposals, "temperatures": [2, 8]}
        fresh = lp.density(instance, **options)
        assert fresh["ln_z"].notnull().any()
        xr.testing.assert_identical(lp.density(instance, checkpoints=tmp_path, **options), fresh)


def test_trapped_walkers_start_again_within_a_warmer_range():
    instance, ln_z = random_fields(200)
    assert coldest_given(lp.density(instance, sampler="walkers", proposals=1e7).squeeze(), ln_z) < 1.2


@pytest.mark.long
def test_walkers_that_start_again_can_be_extended(tmp_path):
    instance, _ = random_fields(200)
    lp.density(instance, sampler="walkers", proposals=5e6, checkpoints=tmp_path)
    fresh = lp.density(instance, sampler="walkers", proposals=1e7)
    extended = lp.density(instance, sampler="walkers", proposals=1e7, checkpoints=tmp_path)
    xr.testing.assert_identical(extended, fresh)


@pytest.mark.parametrize("proposals", [6e7, pytest.param(3e8, marks=pytest.mark.long)])
def test_a_spectrum_like_a_comb_has_its_warm_range(proposals):
    instance, ln_z = random_fields(200)
    assert coldest_given(lp.density(instance, proposals=proposals).squeeze(), ln_z) < 1


@pytest.mark.long
@pytest.mark.parametrize("options", [{"proposals": 3e8}, {}], ids=str)
def test_a_large_three_spin_model_has_its_paramagnet(options):
    one = lp.density(hidden_order.three_spin(600, 2).instance, **options).squeeze()
    warm = one.sel(temperature=slice(4.5, None))
    assert coldest_given(warm, lambda t: 600 * np.log(2) + 1800 * np.log(np.cosh(1 / t))) < 6.5


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        ({"size": 32}, {"proposals": 1e6}),
        ({"size": 32}, {"max_proposals": 1e7, "sampler": "population"}),
        ({"size": 700}, {}),
        ({"kind": "tsp", "size": 300}, {"proposals": 1e5}),
    ],
    ids=str,
)
def test_a_hopeless_budget_is_refused_with_one_that_would_do(keys, options):
    instance = lp.problem(**{"kind": "lattice"} | keys)
    with pytest.raises(lp.LandscapeError, match="too small to give any temperature") as refusal:
        lp.density(instance, **options)
    key, enough = re.search(r"set (\w+) to (\S+) or more", str(refusal.value)).groups()
    assert forecast_temperature(instance, **options | {key: float(enough)}) > 0


def test_an_overlap_needs_no_useful_density():
    instance = lp.problem("lattice", size=8, dimensions=3)
    assert "overlap alone" in cost.of_walk(walk(instance, overlap=True, proposals=4e6)).remark


@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "lattice", "size": 200},
        {"kind": "lattice", "size": 50, "couplings": "gaussian"},
        {"kind": "lattice", "size": 40, "dimensions": 3},
        {"kind": "potts", "size": 32, "states": 3},
        {"kind": "sat", "size": 300},
    ],
    ids=str,
)
def test_sparse_problems_get_populations_by_default(keys):
    assert choice.against_populations(walk(lp.problem(**keys))) == ""


def test_a_lower_budget_than_the_default_takes_less_time():
    instance = lp.problem("lattice", size=180, boundary="open")
    default = walk(instance)
    fifth = walk(instance, max_proposals=budgets.budget(default, population=True) // 5)
    assert cost.of_walk(fifth).seconds < cost.of_walk(default).seconds / 2


def test_a_large_lattice_with_real_couplings_gets_long_walkers():
    assert choice.against_populations(walk(lp.problem("lattice", size=200, couplings="gaussian")))


def test_populations_stop_at_a_transition_that_long_walkers_cannot_afford(monkeypatch):
    monkeypatch.setattr(choice, "_walkers_get_through", lambda *_: False)
    pilots = direct.sampling(landscapes.blume_capel(12, 1.625))
    assert isinstance(pilots, PilotRound)
    populations = direct.next_round(pilots)
    pilot = populations.pilots[COOLING]
    assert "could not afford" in populations.choice.reason
    assert populations.courses[COOLING].steps == pilot.hysteresis()[-1] + 1 <= len(pilot.betas)


def test_check_says_how_cold_a_run_will_get_unless_that_is_cold_enough(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(
        "studies:\n"
        "  short: {problem: {kind: lattice, size: [20, 200]}, density: {}}\n"
        "  warm: {problem: {kind: lattice, size: 200}, density: {temperature_range: [3, 5]}}\n"
    )
    check(load([config]), "local", (lines := []).append)
    (remark,) = [line for line in lines if "roughly" in line]
    assert re.fullmatch(
        r"short: lattice 200 will get down to roughly T = 1\.\d; .* raise max_proposals", remark
    )
