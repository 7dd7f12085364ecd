"""The optimisers that recombine states, and the race with which `auto` chooses among all."""

import json

import direct
import exact
import numpy as np
import pytest
import xarray as xr
from running import untimed
from scipy import sparse
from strips import gaussian_strip

import landscape_pipe as lp
from landscape_pipe.analyses.optimize import race, selection, stages
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.core.codec import decode, encode
from landscape_pipe.kernels.search import contraction


def settings(result):
    return json.loads(result["settings"].item())


def test_a_contracted_model_holds_its_parents_and_has_their_energies():
    problem, rng = gaussian_strip(3)[0].problem, np.random.default_rng(1)
    model = contraction.in_doubles(problem.couplings)
    parents = [problem.random_state(rng)]
    parents += [
        parents[0] * np.where(rng.random(problem.size) < 0.25, -1, 1).astype(np.int8) for _ in range(2)
    ]
    clusters = contraction.find_clusters(model, contraction.packed(parents), np.arange(3))
    tails, heads = sparse.csr_array((model.weights, model.neighbours, model.starts)).nonzero()
    is_rigid = np.ptp([parent[tails] * parent[heads] for parent in parents], axis=0) == 0
    rigid = sparse.coo_array((np.ones(is_rigid.sum()), (tails[is_rigid], heads[is_rigid])), (18, 18))
    count, expected = sparse.csgraph.connected_components(rigid)
    assert 3 < clusters.size == count < 18
    np.testing.assert_array_equal(clusters.of_site, expected)

    small = contraction.contract(model, clusters, parents[0])
    down = rng.integers(0, 2**64, count, np.uint64)
    energies = contraction.anneal(small, down, np.array([0.1]), rng.integers(0, 2**64, (4, 8), np.uint64))
    whole = [parents[0] * contraction.spins_of(down, lane)[clusters.of_site] for lane in range(64)]
    assert len(np.unique(energies)) > 8
    np.testing.assert_allclose(
        energies + problem.raw_energy(parents[0]), list(map(problem.raw_energy, whole)), atol=1e-9
    )


@pytest.mark.parametrize("field", [0, 0.3])
def test_genetic_finds_a_ground_state_that_annealing_misses(field):
    instance, ground = gaussian_strip(200, field)
    found = lp.optimize(instance, methods="genetic", runs=3).squeeze()
    assert found["best_energy"].min().item() == pytest.approx(ground)
    assert (found["best_so_far"][:, -1] < found["best_so_far"][:, 0]).all()
    assert lp.optimize(instance, sweeps=3000)["best_energy"].min() > ground + 1e-3


def test_genetic_solves_a_qubo_with_penalties_and_keeps_a_start():
    """The heaviest independent set of a path, against dynamic programming."""
    weights = np.random.default_rng(0).integers(1, 10, 400).tolist()
    terms = {(k, k): -weight for k, weight in enumerate(weights)} | {(k, k + 1): 20 for k in range(399)}
    without = with_last = 0
    for weight in weights:
        without, with_last = max(without, with_last), without + weight
    found = lp.optimize(lp.qubo(terms), methods="genetic", runs=2)
    assert (found["best_energy"] == -max(without, with_last)).all()
    again = lp.optimize(lp.qubo(terms), methods="genetic", runs=2, start=found, sweeps=8, schedule=[1e9])
    assert (again["final_energy"] == -max(without, with_last)).all()


@pytest.mark.parametrize("eligible", [8, 15, 30])
def test_both_rules_of_selection_have_the_strength_that_is_asked_for(eligible):
    energies = np.sort(np.random.default_rng(0).normal(size=30))
    threshold, boltzmann = (
        selection.chances(energies, rule, eligible) for rule in ("threshold", "boltzmann")
    )
    np.testing.assert_allclose(threshold[:eligible], 1 / eligible)
    assert (threshold.sum(), boltzmann.sum()) == pytest.approx((1, 1))
    assert 1 / np.sum(boltzmann**2) == pytest.approx(eligible, rel=0.01)
    slopes = np.diff(np.log(boltzmann)) / np.diff(energies)
    np.testing.assert_allclose(slopes, slopes[0], atol=1e-6)
    assert slopes[0] <= 0


def test_parents_are_drawn_among_equal_members_and_far_outliers():
    for energies in (np.zeros(20), np.append(np.zeros(19), 1e300), np.append(-1e300, np.zeros(19))):
        parents = selection.draw_parents(energies, 8, "boltzmann", 0.1, np.random.default_rng(0))
        assert len(set(parents)) == 8


def test_the_keys_of_selection_change_a_run():
    instance = lp.problem("lattice", size=8, dimensions=3, couplings="gaussian")
    options = {"methods": "genetic", "runs": 2, "sweeps": 800, "schedule": [3]}  # too hot to find the optimum
    changes = [{}, {"selection": "boltzmann"}, {"selection_share": 1}]
    found = {lp.optimize(instance, **options | change)["final_energy"].sum().item() for change in changes}
    assert len(found) == 3


@pytest.mark.parametrize(
    ("keys", "exchanges"),
    [
        ({"kind": "lattice", "size": 4, "couplings": "gaussian"}, True),
        ({"kind": "lattice", "size": 4, "couplings": "gaussian", "field": 0.3}, True),
        ({"kind": "lattice", "size": 4, "couplings": "gaussian"}, False),
        ({"kind": "potts", "size": 3, "states": 3}, False),
        ({"kind": "labs", "size": 10}, False),
    ],
    ids=["exchanges", "field", "bits", "colours", "scalar"],
)
def test_the_coldest_rung_of_independent_runs_is_in_equilibrium(keys, exchanges):
    instance = lp.problem(**keys)
    ladder = np.array([1, 1.4, 2]) * (4 if keys["kind"] == "labs" else 1)
    options = {"schedule": ladder, "sweeps": 40, "runs": 640, "exchanges": exchanges}
    one = lp.optimize(instance, methods="parallel-tempering", **options).squeeze()
    energies = exact.spectrum(instance)
    expected = exact.thermodynamics(energies, ladder[:1])
    spread = ladder[0] * expected["heat_capacity"][0] ** 0.5
    final = one["final_energy"].values
    assert abs(final.mean() - expected["mean_energy"][0]) < 4 * spread / 640**0.5
    assert final.std() == pytest.approx(spread, rel=0.15)
    assert abs(np.corrcoef(final[1:], final[:-1])[0, 1]) < 4 / 640**0.5
    assert one["best_energy"].min().item() == pytest.approx(energies.min())
    assert one["proposals"] == 40 * 3 * (1 + exchanges) * instance.variables


def test_the_ladder_follows_the_options():
    instance, options = gaussian_strip(10)[0], {"methods": "parallel-tempering", "sweeps": 4, "runs": 1}
    ladder = settings(lp.optimize(instance, temperature_range=[0.5, 2], rungs=3, **options))["schedule"]
    assert ladder == pytest.approx([2, 1, 0.5])
    default = settings(lp.optimize(instance, **options))["schedule"]
    assert (np.diff(default) < 0).all()
    assert len(settings(lp.optimize(gaussian_strip(160)[0], **options))["schedule"]) > 3 * len(default)
    with pytest.raises(lp.LandscapeError, match="either rungs, or a list"):
        lp.optimize(instance, schedule=[1, 2], rungs=3, **options)
    with pytest.raises(lp.LandscapeError, match="exchanges only on quadratic"):
        lp.optimize(lp.problem("labs", size=10), exchanges=True, **options)


@pytest.mark.parametrize(("method", "runs"), [("population", 8), ("parallel-tempering", 64)])
def test_exchanges_are_made_in_a_plane_and_gain_there(method, runs):
    instance, options = gaussian_strip(100)[0], {"methods": method, "sweeps": 60, "runs": runs}
    default, without = lp.optimize(instance, **options), lp.optimize(instance, exchanges=False, **options)
    assert settings(default)["exchanges"]
    ours, theirs = (result.sel(objective="O5").squeeze() for result in (default, without))
    noise = np.hypot(ours["objective_mean_err"], theirs["objective_mean_err"])
    assert ours["objective_mean"] < theirs["objective_mean"] - 3 * noise
    for other in (
        lp.problem("lattice", size=8, dimensions=3, couplings="gaussian"),
        lp.problem("sk", size=40),
    ):
        assert not direct.batches(other, methods=method)[0].optimiser.exchanges


@pytest.mark.parametrize("method", ["genetic", "parallel-tempering", "population"])
def test_runs_go_on_from_checkpoints_with_the_same_bits(method):
    (batch,) = direct.batches(gaussian_strip(20)[0], methods=method, sweeps=60, runs=2)
    step = batch.advance(None, direct.HURRIED)
    while not step.result:
        step = batch.advance(decode(encode(step.state)), direct.HURRIED)
    for ours, theirs in zip(step.result, direct.finish(batch), strict=True):
        np.testing.assert_equal(
            *([run.minimum, run.trace, run.record, run.walker.state] for run in (ours, theirs))
        )


def test_auto_goes_on_until_runs_agree(tmp_path):
    easy = lp.optimize(gaussian_strip(2)[0], methods="auto", runs=2)
    assert (settings(easy)["chosen"], settings(easy)["sweeps"]) == ("sa", 1000)

    instance, ground = gaussian_strip(150)
    found = lp.optimize(instance, methods="auto", runs=8, checkpoints=tmp_path)
    assert settings(found)["chosen"] == "genetic"
    assert found["best_energy"].min().item() == pytest.approx(ground)
    fewer = lp.optimize(instance, methods="auto", runs=3, checkpoints=tmp_path)
    xr.testing.assert_equal(fewer["best_state"], found["best_state"].isel(run=slice(3)))


def test_auto_keeps_to_its_budget_and_then_crosses_all_runs(monkeypatch):
    instance, ground = gaussian_strip(300)
    assert stages.forecast(instance, OptimizeOptions(methods="auto"), 1, 1).seconds == pytest.approx(120)
    monkeypatch.setattr(race, "BUDGET_SECONDS", 0.5)
    monkeypatch.setattr(race, "LONGEST_RUN_SECONDS", 0.005)
    found = lp.optimize(instance, methods="auto")
    (batch,) = direct.batches(instance, sweeps=settings(found)["sweeps"])
    real, raced = (
        batch.optimiser.lasting(n).seconds(instance.problem) for n in (settings(found)["sweeps"], 1000)
    )
    assert 64 * (real + raced) == pytest.approx(0.5, rel=0.01)
    best, second, *_ = np.sort(found["best_energy"].values.ravel())
    assert 0 <= best - ground + 1e-9 < (second - ground) / 10
    xr.testing.assert_identical(untimed(found), untimed(lp.optimize(instance, methods="auto")))


def test_a_plane_too_large_for_a_race_gets_genetic(monkeypatch):
    monkeypatch.setattr(race, "LONGEST_RUN_SECONDS", 0)
    plane, cube = gaussian_strip(100)[0], lp.problem("lattice", size=8, dimensions=3, couplings="gaussian")
    races = [race.Race.begin(instance, 1, OptimizeOptions()) for instance in (plane, cube)]
    assert [(each.batches(), each.outcome().method) for each in races] == [([], "genetic"), ([], "sa")]


def test_a_target_ends_the_race():
    instance, ground = gaussian_strip(300)
    found = lp.optimize(instance, methods="auto", runs=2, target=0.9 * ground, stop=False)
    assert (settings(found)["sweeps"], found["success"]) == (1000, 1)


@pytest.mark.parametrize(
    ("length", "chosen"),
    [
        ({"proposals": 1e7}, "Genetic"),
        ({"seconds": 5}, "Genetic"),
        ({"proposals": 1e5}, "SimulatedAnnealing"),
        ({"sweeps": 1e5}, "SimulatedAnnealing"),
    ],
)
def test_with_a_length_auto_takes_genetic_where_that_allows_it(length, chosen):
    assert (
        type(direct.batches(gaussian_strip(100)[0], methods="auto", **length)[0].optimiser).__name__ == chosen
    )
