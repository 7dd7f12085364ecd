"""The report on many instances: medians with bands, distributions, and outliers by name."""

import dataclasses

import numpy as np
import pytest
import xarray as xr

import landscape_pipe as lp
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.report import ensembles, groups, page

ODD_ONE = "$odd<b>.txt"


@pytest.fixture(scope="module")
def files():
    """Twelve glasses that are each a system, as files are by default. One has far stronger bonds."""
    problems = [lp.problem("sk", size=8, couplings="gaussian", index=k) for k in range(12)]
    problems[7] = dataclasses.replace(
        problems[7], arrays=problems[7].arrays | {"weights": 4 * problems[7].arrays["weights"]}
    )
    names = [ODD_ONE if k == 7 else f"{k}.txt" for k in range(12)]
    return [
        dataclasses.replace(one, name=name, system=name) for one, name in zip(problems, names, strict=True)
    ]


@pytest.fixture(scope="module")
def density(files):
    return lp.density(files, methods="exact", temperatures=[0.5, 1, 2])


def figure_of(analysis, name, result):
    return {draw.__name__: draw for draw in ANALYSES[analysis].chapter.figures}[name](result)


def test_many_files_are_one_median_curve(density):
    (line,) = figure_of("density", "heat_capacity", density).axes[0].lines
    median = np.median(density["heat_capacity"].values[:, 0], axis=0) / 8
    np.testing.assert_allclose(line.get_ydata(), median, equal_nan=False)
    assert line.get_label() == "$N$ = 8, median of 12"


def test_findings_and_figures_name_the_outlier(files, density):
    results = {"density": density, "optimize": lp.optimize(files, runs=4, sweeps=20)}
    for (analysis, result), figure in zip(results.items(), ("density", "optimization"), strict=True):
        first, *_ = ANALYSES[analysis].chapter.findings(result)
        assert first.startswith("Over the 12 instances with N = 8")
        assert f"{np.median(density['best_energy']) / 8:.4g}".replace("-", "−") in first
        assert f"outliers: {ODD_ONE}" in first
        texts = figure_of(analysis, f"{figure}_ensemble", result).axes[0].texts
        assert f"\\{ODD_ONE}" in [text.get_text() for text in texts]


def test_results_come_before_the_accounts_of_many_files(density, tmp_path):
    entry = page.Entry(ANALYSES["density"].chapter, "density.zarr", density, tmp_path)
    text = page.render({"a": [entry]}, {}, {"a": [f"{k}.txt read as a matrix" for k in range(12)]})
    assert text.index("Central 80%") < text.index("read as")
    assert text.count("read as") == 12
    assert "<b>" not in text


def test_a_system_of_one_instance_has_its_errors_in_the_tables():
    result = lp.density(lp.problem("lattice", size=4), proposals=1e6, temperatures=[2])
    tables = ANALYSES["density"].chapter.tables(result)
    assert (
        tables["systems"]["average_peak_temperature_err"].item() == result["peak_temperature_err"].item() > 0
    )
    assert tables["systems"]["average_ground_energy_err"].item() == 0
    assert tables["disorder_averages"]["average_ln_z_err"].item() == result["ln_z_err"].item() > 0
    assert np.isnan(result["average_ln_z_err"].item())


@pytest.mark.parametrize(
    ("names", "sizes", "variables", "labels"),
    [
        (["lattice 4", "lattice 8"], [4, 8], [16, 64], ["$L$ = 4", "$L$ = 8"]),
        (["ising N=16", "ising N=64"], [16, 64], [16, 64], ["$N$ = 16", "$N$ = 64"]),
        (["a 4", "b 8"], [4, 8], [4, 8], ["a 4", "b 8"]),
        (list("abcdef"), [4, 8] * 3, [4, 8] * 3, ["$N$ = 4", "$N$ = 8"]),
        (list("abcdefghi"), range(1, 10), range(1, 10), ["$N$ = 1 to 9"]),
    ],
)
def test_legends(names, sizes, variables, labels):
    result = xr.Dataset(
        {"name": ("system", names), "size": ("system", list(sizes)), "variables": ("system", list(variables))}
    )
    assert [group.label for group in groups.of(result)] == labels


def test_quantiles_allow_for_unsolved_and_a_few_withheld_instances():
    values = np.random.default_rng(1).random((20, 4))
    expected = np.quantile(values, ensembles.QUANTILES, axis=0)
    values[values[:, 1] > expected[1, 1] + 0.1, 1] = np.inf
    expected[2, 1] = np.inf
    values[:2, 2] = values[:3, 3] = np.nan
    expected[:, 2], expected[:, 3] = np.quantile(values[2:, 2], ensembles.QUANTILES), np.nan
    np.testing.assert_allclose(ensembles.quantiles(values), expected)


def test_no_curve_is_drawn_across_a_withheld_value():
    x = np.array([[0.0, 1, 2, 3, 4, np.nan]])
    grid, (values,) = ensembles.on_one_grid(x, np.array([[0.0, 2, np.nan, 6, 8, np.nan]]))
    in_gap = (grid > 1) & (grid < 3)
    assert np.isnan(values[in_gap]).all()
    np.testing.assert_allclose(values[~in_gap], 2 * grid[~in_gap], equal_nan=False)


def test_minima_that_share_no_energies_show_the_first_instance(files):
    result = lp.minima(files[3:8], target_error=1)
    energies = result["energy"].values
    assert np.nanmax(energies[-1]) < np.nanmin(energies[0])  # the strong bonds of the odd one
    (line,) = figure_of("minima", "minima", result).axes[0].lines
    is_level = np.isfinite(energies[0])
    np.testing.assert_allclose(line.get_xdata()[is_level], energies[0, is_level] / 8, equal_nan=False)
    np.testing.assert_allclose(line.get_ydata()[is_level], result["ln_g"][0, is_level] / 8, equal_nan=False)
