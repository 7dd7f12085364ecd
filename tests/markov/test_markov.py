import itertools
import tracemalloc

import exact
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import landscape_pipe as lp
from landscape_pipe.analyses.relaxation.decay import fit_decay
from landscape_pipe.markov import Chain, Model, barrier_tree, control, evaluate, levels, optimal_schedule

OBJECTIVES = ["O1", "O2", "O3", "O4", "O5"]
TREE = Model.binary_tree([9, 6, 7, 3, 4, 5, 4, 1, 2, 2, 3, 3, 0, 2, 1])


def spin_chain(size):
    return Model.of(lp.problem("lattice", dimensions=1, couplings="uniform", size=size))


@pytest.mark.parametrize(
    ("twelfths", "stationary", "classes"),
    [  # thesis eqs. 2.57 and 2.58; irreducible, periodic, converges, ergodic, detailed balance
        ([[0, 0, 0, 0], [12, 0, 0, 12], [0, 12, 0, 0], [0, 0, 12, 0]], [0, 1, 1, 1], "01000"),
        ([[10, 0, 0, 0], [2, 4, 9, 9], [0, 4, 3, 0], [0, 4, 0, 3]], [0, 9, 4, 4], "00100"),
        ([[10, 2, 0, 0], [2, 2, 6, 9], [0, 4, 3, 0], [0, 4, 3, 3]], [27, 27, 12, 16], "10110"),
        ([[10, 2, 0, 0], [2, 2, 9, 9], [0, 4, 3, 0], [0, 4, 0, 3]], [9, 9, 4, 4], "10111"),
    ],
    ids="abcd",
)
def test_the_four_systems_of_the_thesis(twelfths, stationary, classes):
    chain, p = Chain(np.array(twelfths) / 12), np.array(stationary) / sum(stationary)
    found = (chain.irreducible, chain.periodic, chain.converges, chain.ergodic, chain.detailed_balance)
    assert "".join(str(int(flag)) for flag in found) == classes
    np.testing.assert_allclose(chain.stationary(), p, atol=1e-14)
    if chain.periodic:
        assert (chain.limit(), chain.period, chain.relaxation_time()) == (None, 3, np.inf)
    else:
        np.testing.assert_allclose(chain.limit(), np.tile(p[:, None], 4), atol=1e-12)


def test_evolution_without_a_basis_of_eigenvectors():
    chain = Chain([[0.5, 0, 0], [0.5, 0.5, 0], [0, 0.5, 1]])
    for t in (5, 40):
        assert chain.evolve([1, 0, 0], t)[:2] == pytest.approx([0.5**t, t * 0.5**t], rel=1e-12, abs=0)
    rates = Chain.from_rates([[-3, 0, 0], [3, -3, 0], [0, 3, 0]])
    assert rates.evolve_continuously([1, 0, 0], 0.7)[:2] == pytest.approx(np.exp(-2.1) * np.array([1, 2.1]))
    assert rates.relaxation_time(continuous=True) == pytest.approx(1 / 3)


def test_a_matrix_by_rows_is_refused_with_a_hint():
    with pytest.raises(lp.LandscapeError, match="transpose"):
        Chain([[0.9, 0.1], [0.5, 0.5]])


@pytest.mark.parametrize("size", [6, 11])
def test_metropolis_has_the_boltzmann_distribution_and_known_relaxation(size):
    model = spin_chain(size)
    p = np.exp(-(model.energies - model.energies.min()) / 0.05)
    np.testing.assert_allclose(model.annealing(0.05).stationary(), p / p.sum(), rtol=1e-9)
    assert model.annealing(np.inf).period == 2
    assert model.annealing(np.inf).relaxation_time(continuous=True) == pytest.approx(size / 2)
    flow = model.tau_eo(1.5)
    np.testing.assert_allclose(flow.matrix @ flow.stationary(), flow.stationary(), atol=1e-12)


def test_the_tree_of_the_thesis():
    model = Model.binary_tree([6, 2, 4, 0, 1, 2, 3])  # fig. 4.4 and eq. 4.37, with c = 1/76
    matrix = model.annealing(np.inf).matrix.toarray()
    np.testing.assert_allclose(76 * matrix[:, :2].T, [[56, 4, 16, 0, 0, 0, 0], [64, 9, 0, 1, 2, 0, 0]])
    np.testing.assert_allclose(99 * model.annealing(np.inf).stationary(), [64, 4, 16, 1, 2, 4, 8])


@pytest.mark.parametrize(("kind", "schedule"), [("temperature", [2, 0.5, 0, 1]), ("fitness", [3, 1, 2, 1])])
def test_objectives_match_the_enumeration_of_paths(kind, schedule):
    model = Model.of(lp.ising([[0, 1, 0], [0, 0, -0.4], [0, 0, 0]], [0.3, 0, 0.2]))
    chains = [model.annealing(c) if kind == "temperature" else model.fitness_threshold(c) for c in schedule]
    paths = np.array(list(itertools.product(range(8), repeat=5)))
    p = np.prod([c.matrix.toarray()[paths[:, t + 1], paths[:, t]] for t, c in enumerate(chains)], axis=0) / 8
    energies = model.energies[paths]
    ground = energies == model.energies.min()
    samples = [
        energies[:, -1],
        ground[:, -1],
        ground[:, 1:].sum(axis=1),
        ground.any(axis=1),
        energies.min(axis=1),
    ]
    assert [evaluate(model, kind, schedule, name)[-1] for name in OBJECTIVES] == pytest.approx(
        [p @ x for x in samples]
    )
    absorbed = model.start
    for chain in chains:
        absorbed = chain.absorbing(model.levels[1] == 0).evolve(absorbed, 1)
    assert absorbed[model.levels[1] == 0].sum() == pytest.approx(p @ samples[3])


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize("kind", ["threshold", "fitness"])
def test_the_search_never_worsens_and_is_near_the_best_of_all_short_schedules(kind, name):
    model, sign = spin_chain(4), 1 if name in ("O1", "O5") else -1
    found = optimal_schedule(model, kind, name, 4)
    assert (sign * np.diff(found["history"]) <= 1e-12).all()
    assert evaluate(model, kind, found["control"], name)[-1] == pytest.approx(found["value"])
    every = itertools.product(control.candidates(model, kind), repeat=4)
    costs = np.array([sign * evaluate(model, kind, schedule, name)[-1] for schedule in every])
    assert costs.min() - 1e-12 <= sign * found["value"] <= costs.min() + 0.02 * np.ptp(costs)


def test_thresholds_match_or_beat_temperatures_and_tau_eo():
    annealed, thresholds = (optimal_schedule(TREE, kind, "O2", 5000)["value"] for kind in control.KINDS[:2])
    assert thresholds >= annealed > evaluate(TREE, "temperature", np.geomspace(5, 0.1, 5000), "O2")[-1]
    model = spin_chain(8)
    best = max(evaluate(model, "tau", np.full(50, tau), "O4")[-1] for tau in np.arange(0, 5, 0.05))
    assert optimal_schedule(model, "fitness", "O4", 50)["value"] >= best


def test_memory_is_sublinear_in_steps_and_a_large_problem_is_refused():
    model, peaks = spin_chain(7), []
    for steps in (4, 25, 400):
        tracemalloc.start()
        optimal_schedule(model, "fitness", "O5", steps)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 4 * peaks[1]
    with pytest.raises(lp.LandscapeError, match=r"1.1e\+12 states.* GB"):
        spin_chain(40)
    with pytest.raises(lp.LandscapeError, match=r"O5 for 16,384 states.* GB"):
        optimal_schedule(spin_chain(14), "fitness", "O5", 100)


@pytest.mark.parametrize("couplings", ["pm1", "gaussian"])
def test_barrier_tree_counts_the_lakes_at_every_height(couplings):
    model = Model.of(lp.problem("sk", size=8, couplings=couplings))
    tree, links = barrier_tree(model), model.annealing(np.inf).matrix
    above = np.append(tree.energies, np.inf)[tree.parents]
    for height in model.levels[0] + 1e-9:
        wet = model.energies <= height
        assert connected_components(links[wet][:, wet])[0] == np.sum(
            (tree.energies <= height) & (above > height)
        )
    assert tree.degeneracies.sum() == pytest.approx(256)
    assert tree.model().annealing(1).detailed_balance


@pytest.mark.parametrize(
    ("options", "kind", "controls", "q"),
    [
        ({"methods": "sa", "schedule": [2, 1, 0.5]}, "temperature", [2, 1, 0.5], 1),
        ({"methods": "ta", "schedule": [3, 2, 1]}, "threshold", [3, 2, 1], 1),
        ({"methods": "tsallis", "q": -1, "schedule": [2, 1, 0.5]}, "temperature", [2, 1, 0.5], -1),
        ({"methods": "tsallis", "q": 2.5, "schedule": [1, 0.5, 0.1]}, "temperature", [1, 0.5, 0.1], 2.5),
        ({"methods": "tau-eo", "tau": 1.4}, "tau", [1.4] * 3, 1),
        ({"methods": "fta", "rank_range": [4, 2], "schedule": "linear"}, "fitness", [4, 3, 2], 1),
        ({"methods": "eo"}, "fitness", [1] * 3, 1),
    ],
    ids=lambda value: value["methods"] if isinstance(value, dict) else "",
)
@pytest.mark.parametrize(
    "keys",
    [{"kind": "sk", "size": 8}, {"kind": "coloring", "size": 6, "colors": 3, "edge_probability": 0.7}],
    ids=["sk", "coloring"],
)
def test_walkers_agree_with_the_exact_chain(keys, options, kind, controls, q):
    instance = lp.problem(**keys)
    model = Model.of(instance)
    options = options if kind in ("fitness", "tau") else options | {"order": "random"}
    result = lp.optimize(instance, runs=600, sweeps=3, target=model.energies.min(), **options).squeeze()
    expected = [
        evaluate(model, kind, np.repeat(controls, instance.variables), name, q)[-1] for name in OBJECTIVES
    ]
    assert (np.abs(result["objective_mean"] - expected) < 4 * result["objective_mean_err"] + 0.005).all()


def test_measured_tau_agrees_with_the_exact_autocorrelation():
    instance, lags = lp.problem("sk", size=10, couplings="gaussian"), np.arange(100)
    model, one = Model.of(instance), lp.relaxation(instance, temperatures=[1.2], runs=16).squeeze()
    r = model.annealing(1.2).autocorrelation(model.energies, lags)
    assert abs(one["tau"] - fit_decay(lags, r)[0]) < 4 * one["tau_err"]
    assert (np.abs(one["correlation"][:17] - r[:17]) <= 4 * one["correlation_err"][:17] + 1e-12).all()


def test_wang_landau_flattens_fastest():
    model = Model.of(lp.problem("sk", size=10, couplings="antiferro"))
    assert np.bincount(model.levels[1]).tolist() == [252, 420, 240, 90, 20, 2]  # thesis fig. 4.2
    chains = model.flat_histogram_chains()
    for chain in chains.values():
        np.testing.assert_allclose(np.bincount(model.levels[1], chain.stationary()), 1 / 6)
    assert min(chains, key=lambda name: chains[name].relaxation_time()) == "Wang-Landau"
    np.testing.assert_allclose(
        model.levels[0], exact.levels(exact.spectrum(lp.problem("sk", size=10, couplings="antiferro")))[0]
    )


@pytest.mark.parametrize("costs", [[1, 2, 4, 9], [0.1, 0.2, 0.3, 0.7], [1, 2**0.5, 3**0.5, np.pi]])
@pytest.mark.parametrize("penalty", [100, 1e11])
def test_a_large_penalty_merges_no_levels(costs, penalty):
    couplings = np.zeros((6, 6))
    couplings[4, 5] = penalty
    model = Model.of(lp.ising(couplings, [*costs, 0, 0]))
    sums = np.round(np.array(list(itertools.product([-1, 1], repeat=4))) @ costs, 9)
    low_levels, counts = np.unique(sums, return_counts=True)

    assert model.levels.values == pytest.approx([*(low_levels - penalty), *(low_levels + penalty)], abs=1e-3)
    assert np.bincount(model.levels.indices).tolist() == 2 * (2 * counts).tolist()
    assert model.by_rise.kinds == pytest.approx(2 * np.array([0, *costs, penalty]), abs=1e-3)
    assert evaluate(model, "temperature", [np.inf], "O2")[-1] == pytest.approx(2 / 64)
    assert evaluate(model, "fitness", [1] * 5, "O4")[-1] == pytest.approx(1)
    assert barrier_tree(model).energies == pytest.approx(
        low_levels[0] + penalty * np.array([-1, -1, 1]), abs=1e-3
    )
    for count, cost in enumerate(costs, 2):
        assert model.acceptance(2 * cost, -np.inf).sum() == count


def test_a_threshold_tells_two_large_rises_apart():
    model = Model.tree([1e11, 0, -1], [-1, 0, 0], [1, 1, 1])
    assert model.acceptance([0, 1e11, 1e11 + 1, np.inf], -np.inf).sum(axis=1).tolist() == [1, 2, 3, 3]


@pytest.mark.parametrize("seed", range(3))
def test_rounding_splits_no_level(seed):
    model = Model.of(lp.problem("sk", size=12, couplings="gaussian", seed=seed))
    assert (np.bincount(model.levels.indices) == 2).all()  # each state and its mirror image


def test_values_closer_than_the_rounding_do_not_chain_into_one_level():
    values = np.linspace(0, 1, 1001)
    found = levels.distinct(values, 0.01)
    assert np.abs(found.values[found.indices] - values).max() <= 0.01
