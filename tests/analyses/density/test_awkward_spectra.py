"""Heavy tails, penalties, ties and extreme scales, against enumeration."""

import dataclasses
import tracemalloc

import direct
import exact
import landscapes
import numpy as np
import pytest
import xarray as xr
from cases import long_except
from checks import assert_agrees, deviations
from hypothesis import given, settings
from hypothesis import strategies as st

import landscape_pipe as lp
from landscape_pipe.analyses.density.levels.uneven import UnevenBins
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.sampling.rounds import PilotRound


@pytest.mark.parametrize("family", long_except(landscapes.AWKWARD, "heavy tails"))
@settings(max_examples=2)
@given(seed=st.integers(0, 10**6))
def test_every_variable_agrees_with_enumeration(family, seed):
    instance, energies, m = landscapes.awkward(family, seed, 9)
    enumerated = lp.density(instance, methods="exact")
    assert enumerated["energy"].values.ravel()[0] == pytest.approx(energies.min(), rel=1e-12)
    assert (enumerated["heat_capacity_err"] <= 1e-5).all()
    for name, z in deviations(enumerated, energies, m).items():
        assert (np.abs(z) <= 1).all(), name
    for name, z in deviations(lp.density(instance, seed=seed, target_error=0.05), energies, m).items():
        assert (np.abs(z) < 5.5).all(), name


def test_cauchy_couplings_have_their_binder_cumulant():
    couplings = np.triu(np.random.default_rng(5).standard_cauchy((16, 16)), 1) / 4
    instance, energies, m = landscapes.enumerated(couplings)
    assert lp.density(instance, methods="exact", temperatures=1)["binder_cumulant"].item() == pytest.approx(
        0.2091, abs=5e-5
    )
    coarse = lp.density(instance, bin_width=2, proposals=1e8, temperatures=[1, 1.5, 2, 2.2, 3])
    assert (np.abs(deviations(coarse, energies, m)["binder_cumulant"]) < 3).all()


def test_eight_towns_with_a_closed_road():
    instance, lengths = landscapes.eight_towns()
    tracemalloc.start()
    result = lp.density(instance)
    assert tracemalloc.get_traced_memory()[1] < 2e8
    tracemalloc.stop()
    assert (result["stopped"], result["energy"].min()) == ("target_error met", lengths.min())
    assert result["proposals"] < 1e8
    assert np.isnan(result["bin_width"])
    assert_agrees(result, lengths, least=result.sizes["temperature"])


@pytest.mark.parametrize(
    "options",
    long_except(
        [{"methods": m} for m in METHODS if m != "exact"] + [{"sampler": "population"}, {"windows": 3}],
        {"methods": "parq"},
        {"methods": "wang-landau-1/t"},
    ),
    ids=str,
)
def test_every_method_walks_uneven_bins(options):
    instance, energies, _ = landscapes.awkward("penalty", 2)
    result = lp.density(instance, proposals=3e8 if "sampler" in options else 2e7, **options)
    assert np.isnan(result["bin_width"])
    assert_agrees(result, energies, sigmas=5, least=100)


def test_walkers_that_find_deeper_energies_get_new_bins_before_counts_are_kept(monkeypatch):
    instance, energies, m = landscapes.awkward("knapsack", 1, 8)
    usual_layout = UnevenBins.of

    def too_shallow(*arguments):
        found = usual_layout(*arguments)
        return dataclasses.replace(found, lowest=found.lowest + 1000, finest=1.0)

    monkeypatch.setattr(UnevenBins, "of", too_shallow)
    first = direct.sampling(instance)
    assert not isinstance(first, PilotRound)
    assert direct.next_round(first).plan.bin_layout.lowest < first.plan.bin_layout.lowest - 900
    assert all(
        (np.abs(z) < 5).all() for z in deviations(lp.density(instance, proposals=2e7), energies, m).values()
    )


@exact.needs_data
def test_the_peak_of_the_ferromagnet_is_located_whatever_the_grid():
    instance = lp.problem("lattice", size=16, couplings="ferro")
    default, coarse = (lp.density(instance, temperatures=own).squeeze() for own in (None, [1, 5]))
    assert abs(default["peak_temperature"] - 2.3175) < 3 * default["peak_temperature_err"] + 5e-5 < 0.005
    assert abs(default["peak_heat_capacity"] - 397.36) < 3 * default["peak_heat_capacity_err"] < 4
    assert default["heat_capacity"].max(skipna=False) == pytest.approx(
        default["peak_heat_capacity"].item(), rel=0.005
    )
    assert coarse["peak_temperature"] == default["peak_temperature"]


def test_the_default_grid_resolves_a_first_order_peak():
    instance = lp.problem("custom", module=landscapes.POTTS, size=40, parameters={"colors": 10})
    one, (energies, ln_g) = lp.density(instance, max_proposals=1e8).squeeze(), exact.mean_field_potts(40, 10)
    fine = np.linspace(0.95, 1.05, 2001) * one["peak_temperature"].item()
    heat = exact.thermodynamics(energies, fine, ln_g)["heat_capacity"]
    assert abs(one["peak_temperature"] - fine[heat.argmax()]) < 4 * one["peak_temperature_err"] < 0.02
    assert abs(one["peak_heat_capacity"] - heat.max()) < 4 * one["peak_heat_capacity_err"]
    assert one["heat_capacity"].max(skipna=False) == pytest.approx(heat.max(), rel=0.01)


def test_a_peak_beyond_the_reliable_levels_is_withheld():
    one = lp.density(
        lp.problem("lattice", size=16, couplings="ferro"),
        temperature_range=[4, 8],
        sampler="walkers",
        target_error=0.2,
    )
    assert one["peak_temperature"].isnull()
    assert one["peak_reason"].item()


def test_the_helper_fails_when_nothing_is_given():
    instance = lp.problem("sk", size=6)
    result = lp.density(instance, methods="exact")
    assert_agrees(result, exact.spectrum(instance))
    with pytest.raises(AssertionError):
        assert_agrees(result.assign(ln_z=xr.full_like(result["ln_z"], np.nan)), exact.spectrum(instance))


@pytest.mark.parametrize(("couplings", "sign"), [("ferro", -1), ("antiferro", 1)])
def test_mean_field_magnets(couplings, sign):
    total = exact.all_spins(8).sum(axis=1)
    result = lp.density(lp.problem("sk", size=8, couplings=couplings), methods="exact")
    assert_agrees(result, sign * (total**2 - 8) / 2 / 8)
    stored = lp.problem("sk", size=8)  # as format 1 has its `ferro`
    stored = dataclasses.replace(stored, arrays=stored.arrays | {"weights": np.ones(28)})
    assert stored.problem.energy(np.ones(8)) == pytest.approx(28 / 8**0.5)
