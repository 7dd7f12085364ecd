"""One convention for all analyses: two error bars cover 95%, however few the samples."""

import numpy as np
import pytest
from scipy import stats

import landscape_pipe as lp
from landscape_pipe.analyses.density.thermal import averages
from landscape_pipe.analyses.optimize import success
from landscape_pipe.statistics.errors import error_of_mean
from landscape_pipe.statistics.jackknife import Jackknife, leave_one_out, replica_weights

TWO_SIGMA = 0.9545


def coverage(deviations, errors):
    assert np.isfinite(errors).all()
    return np.mean(np.abs(deviations) < 2 * errors)


@pytest.mark.parametrize("instances", [2, 3, 8])
def test_disorder_averages_and_the_binder_ratio(instances):
    squared, fourth = np.random.default_rng(instances).normal([0.5, 0.3], 0.02, (10_000, 1, instances, 2)).T
    variables = {"overlap_squared": squared, "overlap_fourth": fourth, "heat_capacity": squared}
    variables |= {"system_index": np.zeros(instances, int), "variables": np.full(instances, 64)}
    found = averages.over_systems(variables)
    truths = {"heat_capacity": 0.5, "glass_susceptibility": 32, "glass_binder": (3 - 0.3 / 0.5**2) / 2}
    for name, truth in truths.items():
        value, error = np.array(found[f"average_{name}"]), np.array(found[f"average_{name}_err"])
        assert coverage(value - truth, error) == pytest.approx(TWO_SIGMA, abs=0.007), name


def test_the_jackknife_of_a_mean_is_its_error():
    samples = np.random.default_rng(0).normal(size=(5, 3))
    error = Jackknife("equal").error(samples.mean(axis=0), leave_one_out(samples) / 4)
    np.testing.assert_allclose(error, error_of_mean(samples))


def test_the_mean_over_three_runs_of_an_optimiser():
    result = lp.optimize(lp.problem("sk", size=60), methods="sa", runs=3, sweeps=8).squeeze()
    energies = result["best_so_far"].values[:, -1]
    _, upper = stats.t.interval(TWO_SIGMA, 2, scale=stats.sem(energies))
    assert upper > 0
    assert result["objective_mean_err"].sel(objective="O5") == pytest.approx(upper / 2, rel=1e-3)


def test_the_median_time_to_solution_and_its_slope_from_two_instances_a_size():
    sizes, repeats = np.repeat([10, 20, 30], 2), 1000  # the repeats take the place of methods
    effort = np.exp(0.1 * sizes[:, None] + np.random.default_rng(0).normal(0, 0.1, (len(sizes), repeats)))
    effort = effort[..., None] * [2, 1, 2]
    found = success.scaling(np.ones(effort.shape), effort, 1000, sizes // 10, sizes, np.arange(3))
    deviations = found["median_time_to_solution"] - np.exp([[1], [2], [3]])
    assert coverage(deviations, found["median_time_to_solution_err"]) == pytest.approx(TWO_SIGMA, abs=0.02)
    assert coverage(found["scaling_rate"] - 0.1, found["scaling_rate_err"]) == pytest.approx(
        TWO_SIGMA, abs=0.03
    )


@pytest.mark.parametrize("chains", [2, 4])
def test_chains_that_never_forget_their_start_count_as_that_few_samples(chains):
    blocks = np.tile(np.random.default_rng(0).normal(size=(chains, 10_000)), (8, 1))
    count, mean = len(blocks), blocks.mean(axis=0)
    jackknife = Jackknife("weighted", replica_weights(np.full(count, 1 / count)), count, chains)
    error = jackknife.error(mean, mean - (blocks - mean) / count)
    assert coverage(mean, error) == pytest.approx(TWO_SIGMA, abs=0.012)
