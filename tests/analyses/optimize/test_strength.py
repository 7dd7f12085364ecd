"""Moves for large problems, the further methods, and what practitioners ask of a run."""

import itertools

import direct
import exact
import networkx as nx
import numpy as np
import pytest
import qubos
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import landscape_pipe as lp
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.optimize import success
from landscape_pipe.kernels.primitives import ranking
from landscape_pipe.problems import KINDS
from landscape_pipe.workflow.config import parse


def mesh(rows, columns):
    edges = lp.problem("lattice", shape=[rows, columns], boundary="open").arrays["edges"]
    return lp.bipartition(sparse.coo_array((np.ones(len(edges)), edges.T), (rows * columns,) * 2))


@pytest.mark.parametrize(
    "problem",
    [
        lp.problem("tsp", size=50).problem.guided,
        lp.problem("tsp", size=50, distances="uniform").problem.guided,
        lp.problem("tsp", size=5).problem.extremal,
        mesh(7, 29).problem.guided,
    ],
    ids=["plane", "table", "extremal", "mesh"],
)
def test_guided_moves_change_the_energy_as_they_say(problem):
    rng = np.random.default_rng(0)
    state = problem.random_state(rng)
    cache = problem.cache(state)
    for move in rng.integers(problem.space.moves, size=(1500, 2), dtype=np.uint64):
        before, change = problem.raw_energy(state), problem.delta(problem.data, state, cache, *move)
        problem.apply(problem.data, state, cache, *move)
        assert problem.raw_energy(state) - before == pytest.approx(change, abs=1e-9)
    assert sorted(state) == list(range(problem.size))


def test_a_grid_of_towns_and_a_mesh_get_their_optima_unless_the_move_is_given():
    towns, options = np.indices((12, 12)).reshape(2, -1).T, {"runs": 4, "sweeps": 1000}
    assert lp.optimize(lp.tsp(towns), **options)["best_energy"].min() == 144
    assert direct.batches(lp.tsp(towns, move="two-bond"))[0].source.problem.guided is None
    assert lp.problem("bipartition", size=200, edge_probability=0.02, move="swap").problem.guided is None
    assert lp.optimize(mesh(12, 50), **options)["best_energy"].min() == 12
    assert lp.optimize(lp.tsp(towns), methods="tau-eo", runs=4)["best_so_far"].min() < 1.1 * 144


def test_the_first_split_of_a_mesh_is_nearly_straight():
    problem, rng = mesh(30, 80).problem.guided, np.random.default_rng(0)
    cuts = [problem.energy(problem.random_state(rng)) for _ in range(10)]
    assert np.median(cuts) <= 1.2 * 30


@pytest.mark.parametrize("graph", [nx.star_graph(200), nx.disjoint_union_all([nx.path_graph(2)] * 101)])
def test_a_graph_that_cannot_be_merged_far_is_split_all_the_same(graph):
    problem = lp.bipartition(graph).problem.guided
    assert sorted(problem.random_state(np.random.default_rng(0))) == list(range(len(graph)))


@given(st.integers(0, 2**32), st.sampled_from([3, 40, 10**9]))
def test_the_ranking_follows_any_changes(seed, values):
    rng = np.random.default_rng(seed)
    keys = rng.integers(values, size=300) ** 3.0
    ranked = ranking.Ranking.empty(keys, ranking.edges_for(keys), 100)
    ranking.rebuild(ranked)
    for variable in rng.integers(300, size=200):
        if not ranking.rerank(ranked, ranking.note(ranked, 0, variable, rng.integers(-3, values) ** 2.0)):
            ranking.rebuild(ranked)
    drawn = [ranking.at_rank(ranked, rank, rng.integers(2**63, dtype=np.uint64)) for rank in range(0, 300, 5)]
    np.testing.assert_array_equal(keys[drawn], np.append(np.sort(keys[:100]), np.sort(keys[100:]))[::5])


@pytest.mark.parametrize("shared", [0, 0.3])
@given(st.integers(0, 2**32))
def test_every_rank_is_right_among_crowded_and_shared_values(shared, seed):
    rng = np.random.default_rng(seed)
    draws = np.where(rng.random(1000) < shared, rng.integers(-2, 3, 1000) / 2, rng.standard_t(4, 1000))
    keys = draws[:500].copy()
    ranked = ranking.Ranking.empty(keys, ranking.edges_for(keys), 500)
    ranking.rebuild(ranked)
    for variable, key in zip(rng.integers(500, size=500), draws[500:], strict=True):
        if not ranking.rerank(ranked, ranking.note(ranked, 0, variable, key)):
            ranking.rebuild(ranked)
    drawn = [ranking.at_rank(ranked, rank, rng.integers(2**63, dtype=np.uint64)) for rank in range(500)]
    np.testing.assert_array_equal(keys[drawn], np.sort(keys))


def test_an_optimal_schedule_of_ranks_does_what_control_says():
    instance = lp.problem("lattice", size=12, dimensions=1, seed=3)
    best = lp.control(instance, schedules="fitness", objectives="O4", steps=17).squeeze()
    one = lp.optimize(
        instance, methods="fta", ranks=best["control"], runs=3000, target=best["ground_energy"].item()
    ).squeeze()
    assert one["proposals"] == 17
    assert abs(one["success"] - best["value"]) < 4 * 0.5 / 3000**0.5 < best["value"] / 4


def test_steepest_descent_takes_the_best_flip():
    instance = lp.problem("sk", size=30, couplings="gaussian")
    state, flips = np.ones(30, np.int8), 1 - 2 * np.eye(30, dtype=np.int8)
    found = lp.optimize(instance, methods="steepest", start=state, runs=1).squeeze()
    while (energy := instance.problem.energy)(best := min(state * flips, key=energy)) < energy(state):
        state = best
    assert (found["best_state"] == state).all()
    assert found["final_energy"] == pytest.approx(energy(state))


def test_auto_takes_tabu_search_behind_penalties_and_finds_the_optimum():
    model = qubos.quadratic_assignment(np.random.default_rng(0), 2, 3)
    every = np.array(
        [np.eye(6, dtype=int)[list(order)].ravel() for order in itertools.permutations(range(6))]
    )
    one = lp.optimize(lp.from_dimod(model), methods="auto", runs=4).squeeze()
    assert '"chosen": "tabu"' in one["settings"].item()
    assert (one["best_energy"] == model.energies((every, range(36))).min()).all()
    assert (
        '"chosen": "sa"'
        in lp.optimize(lp.problem("lattice", size=6), methods="auto", sweeps=2)["settings"].item()
    )


def test_seconds_are_repeated_by_the_stored_proposals_and_by_a_checkpoint(tmp_path):
    instance, options = lp.problem("lattice", size=12), {"methods": ["sa", "tabu"], "runs": 4}
    timed = lp.optimize(instance, seconds=0.2, checkpoints=tmp_path, **options)
    xr.testing.assert_identical(timed, lp.optimize(instance, seconds=0.2, checkpoints=tmp_path, **options))
    for one in (timed.isel(method=[k]) for k in range(2)):
        again = lp.optimize(instance, methods=one["method"].item(), runs=4, proposals=one["proposals"].item())
        for name in ("best_state", "final_energy"):
            np.testing.assert_array_equal(again[name], one[name])
    assert lp.optimize(instance, seconds=1e4, target=0, **options)["proposals"].max() < 1e5


@pytest.mark.parametrize("method", ["sa", "tabu"])
def test_long_runs_stop_at_the_target(method):
    instance = lp.problem("sk", size=12)
    options = {"methods": method, "target": exact.spectrum(instance).min(), "sweeps": 1e5}
    few, many = (lp.optimize(instance, runs=runs, **options).squeeze() for runs in (3, 9))
    assert (many["stopped_after"] < many["proposals"]).all()
    assert many["success"] == 1
    assert "stop: false" in many["reason"].item()
    np.testing.assert_array_equal(few["final_energy"], many["final_energy"][:3])
    assert lp.optimize(instance, runs=2, stop=False, **options)["objective_mean"].notnull().all()


@pytest.mark.parametrize(
    "instance",
    [
        lp.qubo({("a b", "c"): 1, ("c", "d"): -2, ("d", "d"): 1}),
        lp.tsp({name: np.random.default_rng(k).random(2) for k, name in enumerate(["New York", *"abcde"])}),
        *(lp.problem(kind, size=7) for kind in ("sk", "tsp", "bipartition", "sat")),
        lp.problem("coloring", size=6, colors=3, edge_probability=0.6),
    ],
    ids=lambda instance: instance.kind,
)
def test_a_run_starts_from_a_solution_file_a_result_or_values(instance, tmp_path):
    first, kind = lp.optimize(instance, runs=1, sweeps=1), KINDS[instance.kind]
    state, sample = first["best_state"].values.ravel(), first["best_sample"].values.ravel()
    (tmp_path / "mine").write_text("".join(f"{line}\r\n" for line in kind.solution(instance, state, 0)))
    first.to_zarr(tmp_path / "first.zarr")
    labels = instance.problem.space.labels
    for start in (tmp_path / "mine", tmp_path / "first.zarr", sample):
        (batch,) = direct.batches(instance, start=start, runs=1)
        np.testing.assert_array_equal(labels(batch.start[None]), labels(state[None]))
    again = lp.optimize(instance, start=first, sweeps=1, schedule=[1e9], runs=5)
    assert (again["best_energy"] <= first["best_energy"].item() + 1e-12).all()
    for wrong in (sample[1:], sample + 9):
        with pytest.raises(lp.LandscapeError, match="start is no solution of"):
            lp.optimize(instance, start=wrong)


def test_a_start_that_the_run_would_overwrite_is_refused(tmp_path):
    (tmp_path / "results/a/best").mkdir(parents=True)
    study = {"problem": {"kind": "sk", "size": 4}, "optimize": {"start": "results/a/best"}}
    with pytest.raises(lp.LandscapeError, match="copy it elsewhere"):
        parse({"studies": {"a": study}}, tmp_path, "")


def test_a_list_of_sweeps_gives_the_time_at_the_best(tmp_path):
    instance, lengths = lp.problem("sk", size=40), [1, 20, 2000]
    result = lp.optimize(instance, sweeps=lengths, runs=100)
    one = result.squeeze()
    alone = [
        lp.optimize(instance, sweeps=sweeps, runs=100, target=one["target"].item()) for sweeps in lengths
    ]
    np.testing.assert_array_equal(
        one["time_to_solution_by_length"], [single["time_to_solution"].item() for single in alone]
    )
    assert (one["best_sweeps"], one["proposals"]) == (20, 800)
    assert one["time_to_solution"] == one["median_time_to_solution"] == alone[1]["time_to_solution"].item()
    assert sum(len(write()) for write in ANALYSES["optimize"].chapter.writes(result, tmp_path)) == 6


def test_the_scaling_takes_each_size_at_its_own_best_length():
    sizes, rng = np.repeat([10, 20, 30], 41), np.random.default_rng(0)
    detours = 1 + abs(sizes[:, None, None] / 10 - [0, 1, 2, 3, 4])
    effort, chance = (
        np.exp(0.1 * sizes + 0.3 * rng.normal(size=123))[:, None, None] * detours,
        0 * detours + 0.5,
    )
    chance[0] = np.nan
    found = success.scaling(chance, effort, 1000, sizes // 10, sizes, np.arange(4, 9))
    assert found["best_sweeps"].ravel().tolist() == [5, 6, 7]
    assert abs(found["scaling_rate"] - 0.1) < 3 * found["scaling_rate_err"] < 0.03
    cut = success.scaling(chance[..., 1:4], effort[..., 1:4], 1000, sizes // 10, sizes, np.arange(5, 8))
    assert [bool(why) for why in cut["scaling_reason"].flat] == [True, False, True]
    assert np.isnan(cut["scaling_rate"])


def test_the_error_of_a_median_time_includes_the_noise_of_few_successes():
    chance, same = np.full((3, 1, 3), 2 / 64), np.zeros(3, int)
    found = success.scaling(chance, 0 * chance + [2, 1, 2], 64, same, same, np.arange(3))
    assert 0.2 < found["median_time_to_solution_err"] / found["median_time_to_solution"] < 0.6


def test_small_components_are_used_to_keep_a_large_one_whole():
    graph = nx.disjoint_union_all([nx.grid_2d_graph(12, 12)] + [nx.path_graph(3)] * 60)
    assert lp.optimize(lp.bipartition(graph), runs=8, sweeps=1000)["best_energy"].min() == 0


def test_forbidden_edges_of_a_large_tour_are_avoided():
    rng = np.random.default_rng(1)
    upper = np.triu(np.where(rng.random((60, 60)) < 0.5, 1e12, rng.random((60, 60))), 1)
    found = lp.optimize(lp.tsp(distances=upper + upper.T), methods=["sa", "auto"], runs=4, sweeps=3000)
    assert (found["best_energy"] < 10).all()
