"""Chained Lin-Kernighan. Every run also checks its summed gains against the length of its last tour."""

import direct
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import landscape_pipe as lp
from landscape_pipe.analyses.optimize import sweeping
from landscape_pipe.core.deadline import NEVER


def shortest(instance, **keys):
    result = lp.optimize(instance, **{"methods": "lin-kernighan", "runs": 2, "sweeps": 5000} | keys)
    assert (np.sort(result["best_state"].values) == np.arange(instance.variables)).all()
    return result["best_energy"].values


def test_every_run_finds_the_optimum_of_a_shuffled_grid():
    towns = np.random.default_rng(0).permutation(np.indices((20, 20)).reshape(2, -1).T)
    assert (shortest(lp.tsp(towns)) == 400).all()


def test_it_beats_annealing_and_is_what_auto_takes():
    instance = lp.problem("tsp", size=400)
    found = shortest(instance)
    assert found.max() < shortest(instance, methods="sa").min()
    assert (shortest(instance, methods="auto") <= found).all()


def test_negative_and_forbidden_roads_and_towns_in_one_place():
    points = np.random.default_rng(1).random((30, 2))
    table = squareform(pdist(np.repeat(points, 2, axis=0)))
    length = shortest(lp.tsp(distances=table)).min()
    shifted = table - 5 * (1 - np.eye(60))
    farthest = np.unravel_index(table.argmax(), table.shape)
    shifted[farthest] = shifted[farthest[::-1]] = 1e9
    assert shortest(lp.tsp(distances=shifted)).min() == pytest.approx(length - 5 * 60, abs=1e-6)


def test_a_run_does_not_depend_on_where_it_is_cut(monkeypatch):
    instance = lp.problem("tsp", size=200, distances="uniform")
    optimiser = direct.batches(instance, methods="lin-kernighan", sweeps=1000)[0].optimiser
    problem = optimiser.walked(instance.problem)
    whole, cut = (optimiser.begin(problem, "stream", 0) for _ in range(2))
    sweeping.make_sweeps(optimiser, problem, [whole], NEVER)
    monkeypatch.setattr(sweeping, "LONGEST_HISTORY", 3)
    sweeping.make_sweeps(optimiser, problem, [cut], NEVER)
    assert (whole.walker.state == cut.walker.state).all() and (whole.trace == cut.trace).all()


@pytest.mark.parametrize("keys", [{"size": 49}, {"size": 50, "move": "two-bond"}])
def test_it_says_where_it_does_not_apply(keys):
    with pytest.raises(lp.LandscapeError, match="50 towns or more"):
        shortest(lp.problem("tsp", **keys))
