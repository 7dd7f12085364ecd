import re

import numpy as np
import pytest

import landscape_pipe as lp
from landscape_pipe import markov
from landscape_pipe.analyses.relaxation import arrhenius, dataset, decay, series, slow_times
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.kernels.walkers.correlator import LAGS
from landscape_pipe.statistics.errors import widening

# The four problems of Gehring et al., and their exact 1 − R(1) at T = ∞.
FIRST_STEPS = [
    ({"kind": "tsp", "distances": "uniform"}, lambda n: 2 * (n + 2) / n**2),
    ({"kind": "tsp"}, lambda n: 2 * (n + 2) / n**2),
    ({"kind": "sk"}, lambda n: 4 / n),
    ({"kind": "bipartition", "edge_probability": 0.3}, lambda n: 8 * (n - 1) / n**2),
]


@pytest.mark.parametrize(("keys", "formula"), FIRST_STEPS)
@pytest.mark.parametrize("n", [12, 40])
def test_first_step_at_infinite_temperature(keys, formula, n):
    result = lp.relaxation(lp.problem(size=n, **keys), temperatures=[np.inf], runs=16).squeeze().sel(lag=1)
    assert result["correlation_err"] < 0.003 * formula(n)
    assert abs(1 - result["correlation"] - formula(n)) < 4 * result["correlation_err"]


@pytest.mark.parametrize(("keys", "formula"), FIRST_STEPS[2:], ids=["spin-glass", "bipartition"])
def test_the_default_fit_meets_the_exact_time_at_infinite_temperature(keys, formula):
    """These two have the most curved plots. At T = ∞ their R decays by the same factor at every step."""
    result = lp.relaxation(lp.problem(size=40, **keys))
    assert result["prefactor"].item() == pytest.approx(-1 / np.log1p(-formula(40)), rel=0.01)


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
    assert measured.reason.partition(";")[0] == reason
    assert np.isnan(measured.taus).all() == bool(reason)


def test_a_frozen_glass_gets_no_small_tau():
    result = lp.relaxation(lp.problem("sk", size=60), temperatures=[4, 0.2, 0.01], steps=2e5).squeeze()
    assert result["tau"].notnull().values.tolist() == [True, False, False]
    assert np.isnan(result["barrier"])
    assert result["fit_reason"].item()


def test_the_default_cutoff_is_where_tau_has_grown_by_a_third_or_ends():
    temperatures = np.array([np.inf, 8, 4, 2, 1])
    assert arrhenius.slowdown_cutoff(temperatures, (4 / 3) ** (3 / temperatures)) == pytest.approx(3)
    assert arrhenius.slowdown_cutoff(temperatures, np.array([np.nan, 2, 2.5, np.nan, 2])) == 4
    assert arrhenius.window(temperatures, np.array([1, 2, 3, 9, 20]), 2, False).tolist() == [1, 1, 1, 1, 0]


def test_the_fit_does_not_jump_when_the_cutoff_passes_a_point():
    temperatures = np.array([np.inf, 8, 4, 2, 1])
    taus = np.exp(1 / temperatures + 2 / temperatures**2)[None]
    above, below = (
        arrhenius.first_pass(temperatures, taus, arrhenius.window(temperatures, taus[0], cutoff, True))[0]
        for cutoff in (2.001, 1.999)
    )
    np.testing.assert_allclose(above, below, rtol=1e-3, equal_nan=False)


def test_errors_of_the_first_pass_allow_for_slow_instances():
    temperatures, draws = np.array([np.inf, 4, 2, 1]), np.random.default_rng(0)

    def sample():
        taus = 10 * np.exp(draws.normal(2, 0.05, (16, 1)) / temperatures + draws.normal(0, 0.02, (16, 4)))
        return arrhenius.first_pass(temperatures, taus, np.ones(4))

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


def ferromagnet_barriers(**options):
    fits = [
        lp.relaxation(lp.problem("lattice", size=size, couplings="ferro"), **options) for size in (8, 12, 16)
    ]
    return (np.array([fit[name].item() for fit in fits]) for name in ("barrier", "barrier_err"))


def test_barriers_of_ferromagnets_agree_within_errors_that_include_the_cutoff():
    barriers, errors = ferromagnet_barriers(steps=5e5, cutoffs=4.6)
    assert np.ptp(barriers) < 0.3 < errors.min()


def test_default_barriers_of_ferromagnets_agree_within_their_errors():
    barriers, errors = ferromagnet_barriers()
    assert (np.abs(barriers - barriers.mean()) < 2 * errors).all()
    assert (errors < 0.15 * barriers).all()


def bent_scaling(cutoff):
    """The fit to noise-free times with a bent Arrhenius plot, and c1 = 1/8."""
    temperatures, sizes = [np.inf, *(10 ** (np.arange(8, -5, -1) / 6))], [20, 40, 80]
    systems = [dataset.System("", n, n, 1, 2, temperatures, 10**7, 10**6, "") for n in sizes]
    runs = [
        {t: series.Summary(np.exp(-LAGS / (n / 8 * np.exp(1 / t + 0.3 / t**2))), 0, 1) for t in temperatures}
        for n in sizes
        for _ in range(2)
    ]
    return dataset.relaxation(dataset.autocorrelation(systems, runs, [[]] * 3), [cutoff] * 3)


def test_a_bent_arrhenius_plot_hardly_biases_c1_by_default():
    result = bent_scaling(None)
    assert abs(result["c1"] - 0.125) < 2 * result["c1_err"] < 0.01 * 0.125


def test_the_errors_of_c1_to_c4_include_a_cutoff_that_moves_for_all_sizes_alike():
    result = bent_scaling(1.0)
    assert 1e-3 < abs(result["c1"] - 0.125) < 2 * result["c1_err"] < 0.01
    assert 0.05 < result["c3_err"] < 0.2


@pytest.mark.parametrize(
    ("keys", "temperatures"),
    [
        ({"kind": "sk", "size": 10, "couplings": "gaussian", "seed": 21}, [4, 1.5, 1, 0.7, 0.55]),
        ({"kind": "sk", "size": 10, "couplings": "gaussian", "seed": 22}, [4, 1.5, 1, 0.7, 0.55]),
        (
            {"kind": "bipartition", "size": 10, "edge_probability": 0.4, "seed": 23},
            [0.3, 0.1, 0.05, 0.035, 0.025],
        ),
        ({"kind": "tsp", "size": 6, "seed": 24}, [1, 0.5, 0.2]),
    ],
    ids=str,
)
def test_the_slow_mode_is_that_of_the_exact_chain(keys, temperatures):
    instance = lp.problem(**keys)
    one, model = lp.relaxation(instance, temperatures=temperatures).squeeze(), markov.Model.of(instance)
    expected = np.array([model.annealing(t).relaxation_time() for t in temperatures])
    np.testing.assert_allclose(one["slow_tau"], expected, rtol=0.25)
    if keys["kind"] != "tsp":  # whose exact chain also knows where the list of towns begins
        assert np.median(np.abs(one["slow_tau"] - expected) / one["slow_tau_err"]) < 2
        slope = np.log(expected[-1] / expected[-2]) / (1 / temperatures[-1] - 1 / temperatures[-2])
        assert abs(one["slow_barrier"] - slope) < 3 * one["slow_barrier_err"] < 0.6 * slope


def test_too_short_says_how_many_steps_would_do():
    instance = lp.problem("sk", size=10, couplings="gaussian")
    for name, reason, options in (
        ("tau", "reason", {"temperatures": 2, "steps": 1000}),
        ("slow_tau", "slow_reason", {"temperatures": 0.5, "steps": 5000}),
    ):
        short = lp.relaxation(instance, **options)
        assert short[name].isnull()
        steps = float(re.search(r"too short.*raise steps to (\S+)", short[reason].item())[1])
        assert lp.relaxation(instance, **options | {"steps": steps})[name].notnull()


def test_a_slow_mode_that_drops_out_of_sight_is_not_taken_for_a_faster_one():
    temperatures, errors = np.array([1, 0.7, 0.5, 0.35]), np.full((1, 4), 0.05)
    taus = np.array([[90.0, 260, 1000, 40]])
    found = slow_times.summarise(temperatures, np.arange(4), taus, errors * taus, 10**6, 10**7)
    assert found["slow_reason"].tolist() == ["", "", "", slow_times.UNSEEN]
