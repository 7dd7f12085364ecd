"""`DimodSampler` against exact enumeration and against dwave-samplers."""

import dimod
import networkx as nx
import numpy as np
import pytest
from dwave.samplers import SimulatedAnnealingSampler, SteepestDescentSolver
from scipy.stats import chisquare

import landscape_pipe as lp
from landscape_pipe.api import dimod_reads

GLASS = dimod.generators.ran_r(1, nx.grid_2d_graph(4, 4, periodic=True), seed=0)
sample = lp.DimodSampler().sample


def small_model(vartype):
    """Its variables are not in sorted order."""
    rng, names = np.random.default_rng(1), "dacb"
    couplings = {(u, v): rng.normal() for u in names for v in names if u < v}
    return dimod.BQM({name: rng.normal() for name in names}, couplings, 3.0, vartype)


def assert_same_mean(energies, others):
    error = np.hypot(energies.std() / np.sqrt(len(energies)), others.std() / np.sqrt(len(others)))
    assert abs(energies.mean() - others.mean()) < 4 * error


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize(("beta", "randomize_order"), [(0, False), (0.5, False), (0.5, True)])
def test_reads_have_the_boltzmann_distribution(vartype, beta, randomize_order):
    model = small_model(vartype)
    keys = {"num_reads": 2000, "num_sweeps": 50, "randomize_order": randomize_order, "seed": 1}
    reads = sample(model, beta_range=(beta, beta), **keys).record.energy
    levels = dimod.ExactSolver().sample(model).record.energy
    counts, weights = np.isclose(reads[:, None], levels).sum(axis=0), np.exp(-beta * levels)
    assert chisquare(counts, len(reads) * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("reads", [200, 1000])  # in lanes, and packed into bits
def test_a_hot_glass_has_the_exact_mean_energy(reads):
    levels = dimod.ExactSolver().sample(GLASS).record.energy
    found = sample(GLASS, beta_range=(0.1, 0.1), num_reads=reads, seed=2).record.energy
    mean = np.average(levels, weights=np.exp(-0.1 * levels))
    assert abs(found.mean() - mean) < 4 * found.std() / np.sqrt(reads)


@pytest.mark.parametrize(
    "keys",
    [
        {"beta_range": (0.05, 1.0), "num_sweeps": 4},
        {"beta_range": (1.0, 0.2), "num_sweeps": 1},
        {"beta_range": (0, 0.6), "num_sweeps": 6, "num_sweeps_per_beta": 2, "beta_schedule_type": "linear"},
        {"beta_schedule": [2, 0, 0.3], "num_sweeps_per_beta": 2, "beta_schedule_type": "custom"},
    ],
)
def test_short_schedules_end_where_the_peers_do(keys):
    rng = np.random.default_rng(3)
    model = dimod.BQM(rng.normal(size=20), np.triu(rng.normal(size=(20, 20)), 1), 0, "SPIN")
    ours = sample(model, num_reads=2000, seed=4, **keys)
    theirs = SimulatedAnnealingSampler().sample(model, num_reads=2000, seed=4, **keys)
    assert_same_mean(ours.record.energy, theirs.record.energy)
    assert ours.info["beta_schedule_type"] == theirs.info["beta_schedule_type"]
    assert ours.info["beta_range"] == (theirs.info["beta_range"] or [2, 0.3])
    assert ours.info["timing"].keys() == theirs.info["timing"].keys()


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("keys", [{}, {"beta_range": (1, 2)}])
def test_zero_sweeps_give_the_initial_states(vartype, keys):
    model = small_model(vartype)
    every = dimod.ExactSolver().sample(model)
    found = sample(model, initial_states=every, num_sweeps=0, **keys)
    assert list(found.samples(sorted_by=None)) == list(every.samples(sorted_by=None))
    tiled = sample(
        model, initial_states=every.first.sample, initial_states_generator="tile", num_sweeps=0, num_reads=3
    )
    assert list(tiled.samples()) == [every.first.sample] * 3
    assert len(sample(model, num_sweeps=0, num_reads=500, seed=1, **keys).aggregate()) == 16


def test_each_run_goes_on_from_its_initial_state():
    ferromagnet = dimod.BQM.from_ising({}, dict.fromkeys(nx.grid_2d_graph(4, 4, periodic=True).edges, -1))
    signs = np.random.default_rng(5).choice([-1, 1], (300, 1))
    starts = signs.repeat(16, axis=1), list(ferromagnet.variables)
    found = sample(ferromagnet, initial_states=starts, beta_schedule=[20, np.inf], seed=1)
    np.testing.assert_array_equal(found.record.sample, starts[0])


@pytest.mark.parametrize("keys", [{}, {"num_sweeps_per_beta": 10}, {"beta_schedule_type": "linear"}])
def test_without_betas_it_optimises_and_tells_its_range(keys):
    found = sample(GLASS, num_reads=10, seed=6, **keys)
    assert (found.record.energy == dimod.ExactSolver().sample(GLASS).first.energy).all()
    assert 0 < found.info["beta_range"][0] < 1 < found.info["beta_range"][1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"beta_range": (-1, 3)}, "none of them negative"),
        ({"beta_range": (1, 2, 3)}, "two finite numbers"),
        ({"beta_range": (0, 3), "beta_schedule_type": "geometric"}, "cannot reach β = 0"),
        ({"beta_schedule": [1, np.nan]}, "list of numbers"),
        ({"beta_schedule": [1, 2], "num_sweeps": 3}, "beta_schedule makes 2"),
        ({"beta_schedule": [1, 2], "beta_range": (1, 3)}, "differs from the ends"),
        ({"beta_schedule_type": "custom"}, "beta_schedule goes with"),
        ({"num_sweeps": 10, "num_sweeps_per_beta": 3}, "a multiple of"),
        ({"num_sweeps": -1}, "num_sweeps must be a whole number"),
        ({"num_reads": 0}, "num_reads must be a whole number"),
        ({"initial_states": {"x": 1}}, "initial_states: mismatch"),
    ],
)
def test_bad_keywords_are_refused(keys, message):
    with pytest.raises(lp.LandscapeError, match=message):
        sample(GLASS, **keys)


@pytest.mark.parametrize("bias", [np.nan, np.inf])
def test_a_bias_that_is_no_number_is_refused(bias):
    with pytest.raises(lp.LandscapeError, match="not a finite number"):
        sample(dimod.BQM({"a": 1}, {("a", "b"): bias}, 0, "SPIN"))


@pytest.mark.parametrize(
    "keys", [{"num_reads": 3}, {"num_reads": 150}, {"num_reads": 3, "randomize_order": True}]
)
def test_reads_do_not_depend_on_how_their_sweeps_are_cut(keys, monkeypatch):
    model = dimod.generators.uniform(nx.random_regular_graph(12, 100, seed=1), "BINARY", -1, 1, seed=1)
    whole = sample(model, num_sweeps=20, seed=7, **keys)
    monkeypatch.setattr(dimod_reads, "STRIDE_NANOSECONDS", 1)
    np.testing.assert_array_equal(sample(model, num_sweeps=20, seed=7, **keys).record, whole.record)
    assert len(whole.aggregate()) > 1
    descended = SteepestDescentSolver().sample(model, initial_states=whole)
    assert not descended.record.num_steps.any()
