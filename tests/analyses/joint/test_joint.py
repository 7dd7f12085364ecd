"""The joint density against enumeration, for each kind of problem, and what it refuses or withholds."""

import itertools
import re

import exact
import joint_exact
import numpy as np
import pytest
import xarray as xr
import yaml
from running import ROOT, Project
from scipy.optimize import minimize_scalar
from scipy.special import comb, logsumexp

import landscape_pipe as lp
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.joint import estimate, rounds, thermal
from landscape_pipe.workflow.check import check
from landscape_pipe.workflow.config import load

POINTS = {"temperatures": [0.7, 2.5], "fields": [-1.5, 0, 0.4]}


def assert_agrees(one, energies, values):
    """All states lie in reliable cells, and cells and thermodynamics are right within their errors."""
    sigmas, missing = joint_exact.cell_sigmas(one, energies, values)
    assert missing == 0
    assert one["reliable"][: one["cells"].item()].all()
    assert np.mean(np.abs(sigmas) < 2) > 0.75  # the cells of one run are correlated
    assert np.abs(sigmas).max() < 6  # Student's t of 16 blocks exceeds that in one cell of 1e5
    assert np.median(one["ln_g_err"][: one["cells"].item()]) < 0.02
    assert np.abs(joint_exact.point_sigmas(one, energies, values)).max() < 5
    return sigmas


@pytest.fixture(scope="module")
def ferromagnet():
    return lp.joint(lp.problem("lattice", size=4, couplings="ferro"), **POINTS)


def test_two_errors_cover_the_cells_of_a_list_of_glasses():
    glasses = [*lp.ensemble("lattice", size=4, instances=7), lp.problem("lattice", size=3)]
    result = lp.joint(glasses, **POINTS)
    sigmas = [
        assert_agrees(result.isel(instance=k), *joint_exact.states(glass)) for k, glass in enumerate(glasses)
    ]
    assert 0.88 < np.mean(np.abs(np.concatenate(sigmas)) < 2) < 0.995
    assert (result["stopped"] == "target_error met").all()
    xr.testing.assert_equal(lp.thermodynamics(result, **POINTS)["ln_z_err"], result["ln_z_err"])


def test_a_lattice_with_many_cells_has_the_exact_ln_z_and_binomial_coefficients():
    instance = lp.problem("lattice", size=8, couplings="ferro")
    one = lp.joint(instance, proposals=3e7, **POINTS).isel(instance=0)
    assert one["cells"] > 2 * estimate.FEW_CELLS  # so conjugate gradients have solved it
    truth = [
        [joint_exact.torus_ln_z(instance, t, h) for h in POINTS["fields"]] for t in POINTS["temperatures"]
    ]
    assert (np.abs(one["ln_z"] - truth) < 4 * one["ln_z_err"]).all()
    assert (one["ln_z_err"] < 0.02).all()
    assert np.abs(joint_exact.marginal(one, "value")[1] - np.log(comb(64, np.arange(65)))).mean() < 0.01


def test_a_uniform_field_adds_no_cells_and_bins_mix_with_levels(ferromagnet):
    in_field = lp.problem("lattice", size=4, couplings="ferro", field=np.pi / 10)
    gaussian = lp.problem("lattice", size=4, couplings="gaussian", random_field=1)
    result = lp.joint([in_field, gaussian], target_error=0.03, **POINTS)
    levels, bins = (result.isel(instance=k) for k in range(2))
    assert levels["cells"] == ferromagnet["cells"].item()
    assert (levels["bin_low"] == levels["bin_high"]).sum() == levels["cells"]
    assert_agrees(levels, *joint_exact.states(in_field))
    assert_agrees(bins, *joint_exact.states(gaussian))
    xr.testing.assert_equal(lp.thermodynamics(result, **POINTS)["heat_capacity"], result["heat_capacity"])


def test_wide_bins_give_right_values_or_none():
    gaussian = lp.problem("lattice", size=4, couplings="gaussian")
    one = lp.joint(gaussian, bin_width=4, temperatures=[0.02, 0.5, 3], fields=[0, 1]).isel(instance=0)
    np.testing.assert_allclose(one["bin_low"] / 4, np.rint(one["bin_low"] / 4), atol=1e-6, equal_nan=False)
    sigmas = joint_exact.point_sigmas(one, *joint_exact.states(gaussian))
    assert np.isnan(sigmas[:, 0]).all()
    assert (one["reason"][0] == thermal.TOO_COARSE).all()
    assert (np.abs(sigmas[:, 2]) < 5).all()
    assert not (np.abs(sigmas) > 5).any()


def test_a_qubo_by_its_number_of_ones():
    biases = np.triu(np.random.default_rng(1).integers(-3, 4, (9, 9)))
    x = np.array(list(itertools.product([0, 1], repeat=9)))
    one = lp.joint(lp.qubo(biases), observable="Occupation", **POINTS).isel(instance=0)
    assert_agrees(one, np.sum(x @ biases * x, axis=1), x.sum(axis=1))


@pytest.mark.parametrize("observable", ["magnetisation", "occupation"])
def test_spin_one_in_a_crystal_field(observable):
    instance = lp.problem("blume-capel", size=3, crystal_field=1.5)
    one = lp.joint(instance, observable=observable, **POINTS).isel(instance=0)
    assert_agrees(one, *joint_exact.states(instance, observable))


@pytest.mark.parametrize("observable", ["imbalance", pytest.param("magnetisation", marks=pytest.mark.long)])
def test_a_plug_in(observable):
    instance = lp.problem("custom", module=exact.PARTITIONING, size=10, parameters={"largest": 6})
    one = lp.joint(instance, observable=observable, **POINTS).isel(instance=0)
    energies, values = joint_exact.states(instance)
    assert_agrees(one, energies, np.abs(values) if observable == "imbalance" else values)


def test_fixed_values_and_the_barrier(ferromagnet):
    energies, values = joint_exact.states(lp.problem("lattice", size=4, couplings="ferro"))
    one = lp.thermodynamics(ferromagnet, [2, 30], 0).isel(instance=0)
    assert np.array_equal(one["fixed_value"], np.unique(values))
    cold = one.isel(temperature=0)
    ln_z, energy, _, heat_capacity, _ = np.transpose(
        [
            joint_exact.at_point(energies[values == m], values[values == m], 16, 2, 0)
            for m in np.unique(values)
        ]
    )
    truths = {
        "free_energy_profile": -2 * ln_z,
        "fixed_mean_energy": energy,
        "fixed_heat_capacity": heat_capacity,
        "barrier": ln_z.max() - ln_z.min(),
    }
    for name, truth in truths.items():
        assert (np.abs(cold[name] - truth) < 4 * cold[f"{name}_err"] + 1e-9).all(), name
    assert (one["peak_field"] == 0).all()
    assert one["barrier"][1] == 0


def test_what_rests_on_unreliable_cells_is_withheld(ferromagnet):
    doubted = ferromagnet.assign(reliable=ferromagnet["value"] < 16)
    one = lp.thermodynamics(doubted, 1, [-2, 2]).squeeze()
    assert one["reason"].values.tolist() == ["", thermal.UNRELIABLE]
    assert one["heat_capacity"].isnull().values.tolist() == [False, True]
    assert one["peak_field"].isnull()
    assert one["free_energy_profile"].isnull().values.tolist() == [*[False] * 16, True]
    relative = lp.thermodynamics(
        ferromagnet.assign(ln_states=ferromagnet["ln_states"] * np.nan), 1, 0
    ).squeeze()
    assert relative["ln_z"].isnull()
    assert relative["mean_energy"].notnull()
    assert relative["reason"] == thermal.RELATIVE


def test_a_budget_that_ends_too_soon_gives_reasons_and_empty_figures(monkeypatch):
    monkeypatch.setattr(rounds, "STILL_GROWING", 0)  # the explorer never ends
    result = lp.joint(lp.problem("lattice", size=4), proposals=5e5, **POINTS)
    assert result["ln_z"].isnull().all()
    assert "explorer" in result["reason"].values[0, 0, 0]
    assert lp.thermodynamics(result, 1)["mean_value"].isnull().all()
    chapter = ANALYSES["joint"].chapter
    assert not chapter.findings(result)
    assert all(draw(result).axes[0].texts for draw in chapter.figures)


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (("lattice", {"size": 300}), {}, "cells or more.*the limit is 1,500,000"),
        (("lattice", {"size": 44, "couplings": "ferro"}), {}, "the limit is 1,500,000"),
        (("lattice", {"size": 4}), {"bin_width": 1e-9}, "the limit is 1,500,000"),
        (("lattice", {"size": 8}), {"proposals": 1e4}, "raise proposals to"),
        (("lattice", {"size": 4}), {"observable": "occupation"}, "is always N"),
        (("lattice", {"size": 4}), {"observable": "magnet"}, "did you mean 'magnetisation'"),
        (("lattice", {"size": 4}), {"fields": [np.inf]}, "fields"),
        (("lattice", {"size": 4}), {"proposals": 1e7, "target_error": 0.1}, "either proposals"),
        (("tsp", {"size": 6}), {}, "the kind tsp has none"),
    ],
)
def test_what_cannot_be_done_is_refused(problem, options, message):
    kind, keys = problem
    with pytest.raises(lp.LandscapeError, match=message):
        lp.joint(lp.problem(kind, **keys), **options)


def test_reanalysis_refuses_what_it_cannot_use(ferromagnet):
    for selection in (slice(5), slice(None, None, -1)):
        with pytest.raises(lp.LandscapeError, match="all cells"):
            lp.thermodynamics(ferromagnet.isel(cell=selection), 1, 0)
    with pytest.raises(lp.LandscapeError, match="fields must be finite"):
        lp.thermodynamics(ferromagnet, 1, [np.nan])
    with pytest.raises(lp.LandscapeError, match="temperatures must be positive"):
        lp.thermodynamics(ferromagnet, 0, 0)
    with pytest.raises(lp.LandscapeError, match="fields need a joint density"):
        lp.thermodynamics(xr.Dataset(), 1, 0)


def test_check_forecasts_the_cost_and_refuses_too_many_cells(tmp_path):
    def checked(side):
        study = {
            "problem": {"kind": "lattice", "size": side, "couplings": "ferro"},
            "joint": {"proposals": 1e13},
        }
        (tmp_path / "config.yaml").write_text(yaml.safe_dump({"studies": {"a": study}}))
        check(load([tmp_path / "config.yaml"]), "local", (lines := []).append)
        return "\n".join(lines)

    assert 20 < float(re.search(r"about (\S+) h of CPU time", checked(32))[1]) < 60
    with pytest.raises(lp.LandscapeError, match="the limit is"):
        checked(100)


def test_the_task_page_at_a_small_size(tmp_path, monkeypatch):
    text = (ROOT / "docs/tasks/phase-diagram.md").read_text()
    (_, config), (_, code) = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    project = Project(tmp_path, yaml.safe_load(config.replace("size: 12", "size: 3")))
    project.run(cores=1)
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})

    instance = lp.problem("blume-capel", size=3)
    energies, values = joint_exact.states(instance, "occupation")
    line = names["line"].sel(temperature=0.5)
    peak = minimize_scalar(
        lambda h: -joint_exact.at_point(energies, values, 9, 0.5, h)[-1],
        bounds=(-2.2, -1.8),
        options={"xatol": 1e-7},
    )
    assert abs(line["peak_field"] - peak.x) < 4 * line["peak_field_err"] < 0.005
    assert abs(line["peak_susceptibility"] + peak.fun) < 4 * line["peak_susceptibility_err"]
    assert (np.diff(names["critical"]) < 0).all()

    stored = project.stores()["blume-capel/joint.zarr"]
    xr.testing.assert_equal(stored, lp.joint(instance, observable="occupation"))
    assert logsumexp(stored["ln_g"]) == pytest.approx(9 * np.log(3))
    assert "two phases of different occupation coexist" in (project.output / "report.html").read_text()
    assert len(list(project.output.glob("blume-capel/figures/*.pdf"))) == 3
    assert len(list(project.output.glob("blume-capel/tables/*.csv"))) == 4
