import exact
import numpy as np
import pytest
import xarray as xr
from cases import long_except
from scipy.special import softmax

import landscape_pipe as lp
from landscape_pipe.analyses.density.thermal.averages import glass_binder
from landscape_pipe.analyses.overlap import bins

TEMPERATURES = [0.2, 0.6, 1.2, 3]
SMALL = [
    {"kind": "lattice", "shape": [3, 3]},
    {"kind": "lattice", "shape": [2, 5], "couplings": "gaussian", "field": 0.4},
    {"kind": "labs", "size": 9},
]


@pytest.mark.parametrize("keys", long_except(SMALL, *SMALL[:2]), ids=["packed", "lanes", "scalar"])
def test_against_all_pairs_of_states(keys):
    instance = lp.problem(**keys)
    result = lp.density(
        instance, methods=["exact", "parq"], overlap=True, temperatures=TEMPERATURES, proposals=1e5
    )
    energies, spins = exact.spectrum(instance), exact.all_spins(n := instance.variables).astype(int)
    expected = dict(
        zip(("overlap_squared", "overlap_fourth"), exact.overlap_moments(energies, TEMPERATURES), strict=True)
    )
    ps = [softmax(-energies / t) for t in TEMPERATURES]
    expected["overlap_distribution"] = [
        np.bincount(((spins @ spins.T + n) // 2).ravel(), np.outer(p, p).ravel()) for p in ps
    ]
    expected["magnetisation_distribution"] = [np.bincount((spins > 0).sum(axis=1), p) for p in ps]
    for name, own in expected.items():
        (enumerated, walked), error = result[name].values[0], result[f"{name}_err"].values[0, 1]
        np.testing.assert_allclose(enumerated, own, atol=1e-12)
        assert (abs(walked - own) < 4 * error + 3e-4).all(), name
    assert (result["overlap_squared_err"] <= 0.01).all()
    np.testing.assert_allclose(result["overlap"][0], np.linspace(-1, 1, n + 1))
    np.testing.assert_allclose(
        result["average_glass_susceptibility"], n * result["overlap_squared"], equal_nan=False
    )


def test_a_starved_overlap_is_withheld_and_a_longer_run_goes_on_from_a_shorter(tmp_path):
    instance = lp.problem("lattice", size=6)
    options = {"overlap": True, "temperatures": [0.7, 2], "proposals": 1e5}
    starved = lp.density(instance, overlap_proposals=2e6, checkpoints=tmp_path, **options)
    assert starved["overlap_squared"].isnull().all()
    assert "lattice 6: too few pairs" in starved["average_overlap_reason"].values[0, 0, 0]
    budget = starved["suggested_overlap_proposals"].item()
    assert (
        lp.density(instance, overlap_proposals=budget, checkpoints=tmp_path, **options)["overlap_squared"]
        .notnull()
        .all()
    )
    precise = lp.density(instance, overlap_error=1e-3, checkpoints=tmp_path, **options)
    assert (precise["overlap_squared_err"] <= 1e-3).all()
    xr.testing.assert_identical(precise, lp.density(instance, overlap_error=1e-3, **options))


def test_what_has_no_spins_is_refused():
    with pytest.raises(lp.LandscapeError, match="needs Ising spins"):
        lp.density(lp.problem("tsp", size=6), overlap=True)


def test_the_binder_ratio_averages_before_it_divides_and_its_error_is_its_scatter():
    squared = np.random.default_rng(0).uniform(0.1, 0.9, (100, 2000))
    value, error = glass_binder(squared, squared**1.5)
    assert value.mean() == pytest.approx((3 - (0.9**2.5 - 0.1**2.5) / 2 / 0.25) / 2, abs=0.003)
    assert error.mean() == pytest.approx(value.std(), rel=0.06)


@pytest.mark.parametrize("spins", [256, 257, 512, 2500])
def test_many_values_share_bins(spins):
    ones = np.ones(spins + 1)
    assert bins.measurements(ones, ones)[bins.FIRST_BIN :].sum() == 2 * (spins + 1)
    assert 128 < len(bins.centres(spins)) <= 257
