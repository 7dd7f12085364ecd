"""Hardness against the exact master equation, its limits, and the ranking."""

import dataclasses
import re
import runpy

import dimod
import direct
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from running import ROOT, Project, untimed
from scipy.stats import spearmanr

import landscape_pipe as lp
from landscape_pipe import markov
from landscape_pipe.analyses import hardness
from landscape_pipe.analyses.hardness import anneals, figures
from landscape_pipe.analyses.hardness.ranking import rank_correlation
from landscape_pipe.core import codec
from landscape_pipe.sampling import low_states
from landscape_pipe.sampling.annealing import scales_of

PAGE = (ROOT / "docs/tasks/ensembles.md").read_text()
write_glasses = runpy.run_path(str(ROOT / "examples/write_glasses.py"))["write"]


def anneals_to(instance, lowest, seed=1):
    problem = instance.problem
    scales = scales_of(problem, instance.stream(1))
    minimum = low_states.minimum_below(problem, 0, problem.random_state(np.random.default_rng(0)), "")
    return hardness.anneals_for(instance, seed, scales, [minimum.state], lowest, seconds=1)


def exact_hardness(model, unit, sweeps):
    """Follow the distribution of an anneal, and take away what has arrived after each temperature."""
    problem, steps = unit.instance.problem, min(sweeps, anneals.MOST_TEMPERATURES)
    is_lowest = np.isclose(model.energies, model.energies.min())
    under_way = model.start
    for part in np.array_split(unit.temperatures, steps):
        matrix = model.annealing(problem.unit * part[-1]).matrix
        for _ in range(sweeps // steps * problem.size):
            under_way = matrix @ under_way
        under_way = np.where(is_lowest, 0, under_way)
    return sweeps * problem.size / (1 - under_way.sum())


def test_hardness_is_the_exact_effort_for_each_arrival():
    tour = lp.problem("tsp", size=7)
    model = markov.Model.of(tour)
    units = [anneals_to(tour, model.energies.min(), seed) for seed in range(30)]
    rows = pd.concat(pd.DataFrame(direct.finish(unit)) for unit in units)
    exact = {sweeps: exact_hardness(model, units[0], sweeps) for sweeps in (4, 8, 16, 32)}
    expected = rows["hardness_sweeps"].map(exact).to_numpy()
    sigmas = (rows["hardness"].to_numpy() - expected) / rows["hardness_err"].to_numpy()
    assert abs(sigmas.mean()) < 3 / np.sqrt(len(sigmas))
    assert 0.6 < sigmas.std() < 1.4
    assert np.mean(rows["hardness_low"] < expected) > 0.85
    assert (expected < 1.5 * min(exact.values())).all()


def test_both_samplers_give_one_scale():
    glass = lp.problem("lattice", size=6)
    one, other = (lp.density(glass, sampler=sampler).squeeze() for sampler in ("population", "walkers"))
    assert abs(one["hardness"] - other["hardness"]) < 4 * np.hypot(one["hardness_err"], other["hardness_err"])
    assert one["hardness_energy"] == one["ground_energy"]


def test_an_energy_that_no_anneal_reaches_gives_a_limit_within_half_the_budget():
    unit = dataclasses.replace(anneals_to(lp.problem("lattice", size=6), -100), budget=10**5)
    step = unit.advance(None, direct.UNHURRIED)
    assert np.isnan(step.result["hardness"][0])
    assert "too few" in step.result["hardness_reason"][0]
    assert step.state.sweeps <= unit.budget / 2
    least_effort = 36 * min(trial.effort for trial in step.state.trials)
    assert step.result["hardness_low"][0] == pytest.approx(least_effort / -np.log(0.025), rel=0.01)


def test_anneals_correct_the_lowest_energy_and_may_be_cut_anywhere():
    glass = lp.problem("lattice", size=6)
    unit = anneals_to(glass, -20)
    step = unit.advance(None, direct.HURRIED)
    while step.result is None:
        step = unit.advance(codec.decode(codec.encode(step.state)), direct.HURRIED)
    assert step.result == direct.finish(unit)
    assert step.result["hardness_energy"] == [lp.density(glass)["ground_energy"].item()]


def test_enumeration_alone_gives_a_reason():
    result = lp.density(lp.problem("lattice", size=3), methods="exact")
    assert result["hardness_reason"].item() == hardness.NO_WALK
    assert lp.ranking(result)["rank"].isna().all()


@pytest.mark.parametrize(
    ("values", "limits", "median", "has_error"),
    [
        ([1, 2, 3, 4, 5], [0, 0, 0, 0, 0], 3, True),
        ([1, 2, 3, 4, np.nan], [0, 0, 0, 0, 9], 3, False),
        ([1, 2, 3, 4, np.nan], [0, 0, 0, 0, 1], np.nan, False),
        ([1, np.nan, np.nan], [0, 9, 9], np.nan, False),
    ],
)
def test_a_median_is_given_only_if_limits_cannot_move_it(values, limits, median, has_error):
    columns = {"hardness": values, "hardness_err": values, "hardness_low": limits}
    variables = {name: np.array(column, float)[:, None] for name, column in columns.items()}
    found = hardness.medians(variables | {"system_index": np.zeros(len(values), int)})
    np.testing.assert_equal(found["median_hardness"], [[median]])
    assert np.isfinite(found["median_hardness_err"][0][0]) == has_error
    assert (found["median_hardness_reason"] == [[""]]) == has_error


def test_ranks_are_correlated_within_systems():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"hardness": rng.random(200), "gap": rng.random(200), "system_index": 0})
    assert rank_correlation(table, "gap") == (
        pytest.approx(spearmanr(table["hardness"], table["gap"])[0]),
        199,
    )
    table.loc[100:] += 1  # a second system, in which both are larger
    assert abs(rank_correlation(table, "gap")[0]) < 0.2


def run_the_page(folder, monkeypatch):
    write_glasses(folder / "instances", sides=(6, 10), count=5)
    monkeypatch.chdir(folder)
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names)
    return names


def test_from_a_folder_to_its_ranking_and_scaling(tmp_path, monkeypatch):
    names = run_the_page(tmp_path, monkeypatch)
    table, density = names["table"], names["density"]
    assert table["hardness"].is_monotonic_decreasing
    assert table["rank"].tolist() == list(range(1, 11))
    assert (table["gap"] == 4).all()
    assert spearmanr(table["hardness"], table["time_to_solution_sa"]).statistic > 0.7
    small, large = density["median_hardness"].values[:, 0]
    assert small == table[table["variables"] == 36]["hardness"].median() < large
    assert (np.diff(names["runs"]["median_time_to_solution"].values[:, 0]) > 0).all()

    result = figures.result_of(table, density)
    assert all(draw(result) for draw in figures.CHAPTER.figures)
    assert table["name"].iloc[0] in figures.CHAPTER.findings(result)[0]
    with pytest.raises(lp.LandscapeError, match="the same instances"):
        lp.ranking(density, optimization=names["runs"].isel(instance=slice(None, None, -1)))


@pytest.mark.parametrize(("argument", "analysis"), [("optimization", lp.optimize), ("minima", lp.minima)])
def test_the_ranking_refuses_other_instances_of_the_same_names(argument, analysis):
    ours, others = (lp.ensemble("lattice", size=4, instances=2, seed=seed) for seed in (1, 2))
    density = lp.density(ours)
    assert len(lp.ranking(density, **{argument: analysis(ours)})) == 2
    with pytest.raises(lp.LandscapeError, match="the same instances"):
        lp.ranking(density, **{argument: analysis(others)})


@pytest.mark.long
def test_the_config_of_the_page_gives_the_same(tmp_path, monkeypatch):
    names = run_the_page(tmp_path, monkeypatch)
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    config["studies"]["glasses"]["minima"] = {"leaves": 0}
    project = Project(tmp_path, config)
    project.run(cores=1)
    stores, folder = project.stores(), project.output / "glasses"
    xr.testing.assert_equal(stores["glasses/density.zarr"], names["density"])
    xr.testing.assert_equal(untimed(stores["glasses/optimization.zarr"]), untimed(names["runs"]))
    written = pd.read_csv(folder / "tables/hardness.csv")
    assert written["name"].tolist() == names["table"]["name"].tolist()
    assert written["ln_minima"].notna().all()
    assert (folder / "figures/hardness_and_time_to_solution.pdf").exists()
    assert "<h3>Hardness</h3>" in (project.output / "report.html").read_text()


def test_a_huge_offset_leaves_the_hardness_as_it_is():
    def hardness(offset):
        rng = np.random.default_rng(0)
        model = dimod.BQM(rng.normal(size=10), np.triu(rng.normal(size=(10, 10)), 1), offset, "SPIN")
        return lp.density(lp.from_dimod(model), target_error=0.3)["hardness"].item()

    assert [hardness(1e12), hardness(-3e12)] == pytest.approx([hardness(0.0)] * 2, rel=0.3)
