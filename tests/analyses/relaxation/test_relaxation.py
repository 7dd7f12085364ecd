import numpy as np
import pytest

import landscape_pipe as lp
from landscape_pipe.analyses.relaxation import arrhenius, decay, series
from landscape_pipe.analyses.statistics import widening
from landscape_pipe.deadline import Deadline
from landscape_pipe.kernels.correlator import LAGS


@pytest.mark.parametrize(
    ("keys", "formula"),
    [
        ({"kind": "tsp", "distances": "uniform"}, lambda n: 2 * (n + 2) / n**2),
        ({"kind": "tsp"}, lambda n: 2 * (n + 2) / n**2),
        ({"kind": "sk"}, lambda n: 4 / n),
        ({"kind": "bipartition", "edge_probability": 0.3}, lambda n: 8 * (n - 1) / n**2),
    ],
)
@pytest.mark.parametrize("n", [12, 40])
def test_first_step_at_infinite_temperature(keys, formula, n):
    result = lp.relaxation(lp.problem(size=n, **keys), temperatures=[np.inf], runs=16).squeeze().sel(lag=1)
    assert result["correlation_err"] < 0.003 * formula(n)
    assert abs(1 - result["correlation"] - formula(n)) < 4 * result["correlation_err"]


@pytest.mark.parametrize("tau", [0.9, 7.0, 333.0, 1e6])
def test_fit_recovers_an_exponential(tau):
    assert decay.fit_decay(LAGS, np.exp(-LAGS / tau)) == pytest.approx((tau, 1))


def test_fit_weighs_all_lags_equally():
    def r(t):
        return 0.5 * np.exp(-t / 100) + 0.5 * np.exp(-t / 300)

    t = np.arange(np.argmax(r(np.arange(2000)) <= 0.1))
    assert decay.fit_decay(LAGS, r(LAGS))[0] == pytest.approx(
        -1 / np.polyfit(t, np.log(r(t)), 1)[0], rel=0.005
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, ""),
        ({"variances": np.array([0.0, 1])}, decay.FROZEN),
        ({"means": np.array([5.0, 7])}, decay.TRAPPED),
        ({"means": np.array([5.0, 7]), "instances": np.arange(2)}, ""),
        ({"steps": 5000}, decay.TOO_SHORT),
        ({"r": np.full(len(LAGS), 0.5)}, decay.TOO_SHORT),
        ({"r": 1.0 * (LAGS == 0)}, decay.TOO_FAST),
        ({"r": 1 / (1 + LAGS) ** 0.5}, decay.NOT_EXPONENTIAL),
        ({"burn_in": 100}, decay.NOT_BURNT_IN),
    ],
)
def test_doubtful_times_are_withheld_with_a_reason(change, reason):
    given = {"means": np.full(2, 5.0), "variances": np.ones(2), "instances": np.zeros(2, int)}
    given |= {"steps": 10**6, "burn_in": 10**4, "r": np.exp(-LAGS / 50)} | change
    runs = decay.Runs(np.tile(given["r"], (2, 1)), given["means"], given["variances"], given["instances"])
    measured = decay.measure(LAGS, runs, given["steps"], given["burn_in"])
    assert measured.reason == reason
    assert np.isnan(measured.taus).all() == bool(reason)


def test_a_frozen_glass_gets_no_small_tau():
    result = lp.relaxation(lp.problem("sk", size=60), temperatures=[4, 0.2, 0.01], steps=2e5).squeeze()
    assert result["tau"].notnull().values.tolist() == [True, False, False]
    assert np.isnan(result["barrier"])
    assert result["fit_reason"].item()


def test_default_window_stops_at_three_times_the_hottest_tau_or_at_a_gap():
    temperatures = np.array([np.inf, 8, 4, 2, 1])
    assert arrhenius.window(temperatures, np.array([1, 2, 3, 3.1, 2]), None).tolist() == [1, 1, 1, 0, 0]
    assert arrhenius.window(temperatures, np.array([np.nan, 2, 3, np.nan, 2]), None).tolist() == [
        0,
        1,
        1,
        0,
        0,
    ]
    assert arrhenius.window(temperatures, np.array([1, 2, 3, 9, 20]), 2).tolist() == [1, 1, 1, 1, 0]


def test_errors_of_the_first_pass_allow_for_slow_instances():
    temperatures, draws = np.array([np.inf, 4, 2, 1]), np.random.default_rng(0)

    def sample():
        taus = 10 * np.exp(draws.normal(2, 0.05, (16, 1)) / temperatures + draws.normal(0, 0.02, (16, 4)))
        return arrhenius.first_pass(temperatures, taus)

    fits, errors = np.array([sample() for _ in range(400)]).transpose(1, 0, 2)
    np.testing.assert_allclose(fits.mean(axis=0), [10, 2], rtol=0.003)
    np.testing.assert_allclose(errors.mean(axis=0) / widening(16), fits.std(axis=0), rtol=0.12)


def test_second_pass_is_a_line_in_inverse_size():
    sizes, values = np.array([20.0, 40, 60, 80]), np.array([1.0, 1.4, 1.45, 1.7])
    (slope, intercept), covariance = np.polyfit(1 / sizes, values, 1, cov=True)
    fitted, errors = arrhenius.second_pass(sizes, values, np.zeros(4))
    np.testing.assert_allclose([fitted, errors], [[intercept, slope], np.sqrt(np.diag(covariance))[::-1]])


def test_an_extended_or_interrupted_run_equals_a_fresh_one():
    problem = lp.problem("sk", size=12, couplings="gaussian").problem
    fresh, pieced = (series.begin(problem, "stream", 0, 1.5) for _ in range(2))
    series.advance(problem, fresh, 1.5, 200_000, 700_001)
    for steps in (150_000, 700_001):
        while pieced.summarised != steps:
            series.advance(problem, pieced, 1.5, 200_000, steps, Deadline(0))
    np.testing.assert_equal(vars(pieced.summary), vars(fresh.summary))
