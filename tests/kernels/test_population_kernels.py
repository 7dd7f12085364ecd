"""Each population kernel against enumeration, at several sizes of the population."""

import copy

import exact
import numpy as np
import pytest

import landscape_pipe as lp
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeps, instability, sweeper_for
from landscape_pipe.kernels.populations.scalar import ScalarSweeper
from landscape_pipe.kernels.primitives.counter import Counter
from landscape_pipe.kernels.primitives.levels import Levels

N = 12
SPINS = exact.all_spins(N)
FLIPS = 1 - 2 * np.eye(N, dtype=np.int8)
KERNELS = {
    "four": "multi-spin coded",
    "six": "multi-spin coded",
    "gaussian": "SIMD lanes",
    "integers": "SIMD lanes",
    "scalar": "scalar",
}
ONE_OF_EACH = ["six", "integers", "scalar"]
OTHER_SIZES = [2, 77, 1100]  # the least, a part of one block, and three blocks with spare lanes


def model(name):
    """J with two isolated spins and degrees up to six, and h."""
    rng, links = np.random.default_rng(3), np.zeros((N, N))
    for i, j in rng.integers(2, N, (200, 2)):
        if i != j and max(links[i].sum(), links[j].sum()) < (4 if name == "four" else 6) - (i + j) % 3:
            links[i, j] = links[j, i] = 1
    values = {"gaussian": rng.normal(size=(N, N)), "integers": rng.integers(-3, 4, (N, N))}
    couplings = np.triu(links * values.get(name, rng.choice([-1.5, 1.5], (N, N))), 1)
    fields = rng.integers(-1, 2, N) if name in values else np.zeros(N)
    return couplings, fields


def energies_of(name, spins):
    couplings, fields = model(name)
    return -np.einsum("...i,ij,...j->...", spins, couplings, spins) - spins @ fields


def start(name, size=WALKERS, state=None):
    problem = lp.ising(*model(name)).problem
    kind = ScalarSweeper if name == "scalar" else sweeper_for(problem)
    sweeper = kind(problem, 4 / problem.unit, not problem.discrete, size)
    assert sweeper.name == KERNELS[name]
    levels = Levels(problem.raw_energy(SPINS[0]), 1.0, not problem.discrete)
    return problem, sweeper, sweeper.start(generator(name), state), Counter(levels, 1, 3, float)


def assert_mean(series, expected):
    """Within four standard errors, from 40 stretches of the series."""
    means = np.array([part.mean() for part in np.array_split(np.array(series), 40)])
    assert abs(means.mean() - expected) < 4 * means.std(ddof=1) / len(means) ** 0.5


@pytest.mark.parametrize("name", ["four", "six", "gaussian", "integers"])
@pytest.mark.parametrize("temperature", [3.0, -4.0])
def test_sweeps_sample_boltzmanns_distribution(name, temperature):
    problem, sweeper, walkers, counter = start(name)
    seen = []
    for _ in range(200):
        sweeper.sweep(walkers, Sweeps(problem.unit / temperature, 30), counter)
        seen.append(problem.unit * walkers.energies)
    expected = exact.thermodynamics(energies_of(name, SPINS), [temperature])
    means = np.mean(seen[5:], axis=1)
    assert abs(means.mean() - expected["mean_energy"][0]) < 4 * means.std() / len(means) ** 0.5
    assert np.var(seen[5:]) == pytest.approx(expected["heat_capacity"][0] * temperature**2, rel=0.03)


@pytest.mark.parametrize("name", ONE_OF_EACH)
@pytest.mark.parametrize("size", OTHER_SIZES)
def test_any_size_gives_boltzmanns_means_and_the_exact_transition_matrix(name, size):
    temperature = 5.0
    problem, sweeper, walkers, counter = start(name, size)
    beta = problem.unit / temperature
    sweeper.sweep(walkers, Sweeps(beta, 50))
    seen = []
    for _ in range(max(4000 // size, 200)):
        sweeper.sweep(walkers, Sweeps(beta, 4, 1 + 20 // size, weight=1.0), counter)
        seen.append(problem.unit * walkers.energies)
    assert np.shape(seen)[1] == sweeper.walkers == size

    energies = energies_of(name, SPINS)
    boltzmann = np.exp(-energies / temperature)
    assert_mean(seen, np.average(energies, weights=boltzmann))
    assert_mean(np.square(seen), np.average(energies**2, weights=boltzmann))

    def rows(physical):
        return np.rint(physical / problem.unit - counter.levels.origin).astype(int) - counter.first

    counts = counter.tables.counts
    sources = rows(energies)[:, None]
    jumps = rows(energies_of(name, SPINS[:, None] * FLIPS)) - sources
    inside = (sources[:, 0] >= 0) & (sources[:, 0] < len(counts))
    expected = np.zeros_like(counts)
    np.add.at(expected, (sources[inside], counter.band + jumps[inside]), 1)
    assert not counts[expected == 0].any()
    # A row from n walkers has errors below 1 / 2√n. The scalar kernel counts 4 N steps of each.
    visits = counter.tables.samples / (4 * N if name == "scalar" else 1)
    busy = visits >= 1000
    assert busy.sum() >= 4
    found, true = (table[busy] / table[busy].sum(axis=1, keepdims=True) for table in (counts, expected))
    assert (np.abs(found - true).max(axis=1) < 1 / np.sqrt(visits[busy])).all()


@pytest.mark.parametrize(
    ("name", "size"),
    [(name, WALKERS) for name in ("four", "six", "gaussian", "integers")]
    + [(name, size) for name in ("six", "gaussian") for size in OTHER_SIZES],
)
def test_a_count_has_every_flip_of_every_walker_with_its_weight(name, size):
    problem, sweeper, walkers, counter = start(name, size)
    sweeper.sweep(walkers, Sweeps(0.3, 2, 1, weight=2.0), counter)
    expected, levels, magnets = np.zeros_like(counter.tables.counts), counter.levels, 0.0
    for spins, stored in zip(sweeper.states(walkers).T, walkers.energies, strict=True):
        energy = problem.raw_energy(spins)
        assert stored == pytest.approx(energy)
        level = levels.index(energy)
        weight = 2 * np.exp(0.3 * (energy - levels.origin - level))
        magnets += weight * abs(spins.mean())
        for flipped in energies_of(name, spins * FLIPS) / problem.unit:
            expected[level - counter.first, counter.band + levels.index(flipped) - level] += weight
    np.testing.assert_allclose(counter.tables.counts, expected)
    assert counter.tables.observed[:, 3].sum() == pytest.approx(magnets)
    assert counter.tables.samples.sum() == size
    assert counter.lowest == walkers.energies.min()


@pytest.mark.parametrize("name", ["six", "gaussian", "scalar"])
@pytest.mark.parametrize("size", [WALKERS, *OTHER_SIZES])
def test_resampling_gives_each_walker_its_offspring(name, size):
    _, sweeper, walkers, _ = start(name, size)
    sweeper.sweep(walkers, Sweeps(0.1, 1))
    before, energies = sweeper.states(walkers).copy(), walkers.energies.copy()
    assert before.shape == (N, size)
    offspring = np.bincount(np.random.default_rng(0).integers(0, size, size), minlength=size)
    parents = sweeper.resample(walkers, offspring)
    np.testing.assert_array_equal(np.bincount(parents, minlength=size), offspring)
    np.testing.assert_array_equal(sweeper.states(walkers), before[:, parents])
    np.testing.assert_array_equal(walkers.energies, energies[parents])


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_walkers_that_begin_in_one_state_part(name):
    state = SPINS[1234].astype(np.int8)
    problem, sweeper, walkers, _ = start(name, 1100, state)
    np.testing.assert_array_equal(sweeper.states(walkers), np.tile(state[:, None], 1100))
    np.testing.assert_allclose(problem.unit * walkers.energies, np.full(1100, energies_of(name, state)))
    sweeper.sweep(walkers, Sweeps(0.03, 20))  # at β = 0, single flips would keep the parity of the state
    states = sweeper.states(walkers).T
    np.testing.assert_array_equal(state, SPINS[1234])
    np.testing.assert_allclose(problem.unit * walkers.energies, energies_of(name, states), atol=1e-9)
    # 1100 uniform draws from 4096 states give 965 different ones. Blocks that walked alike would give half.
    assert len(np.unique(states, axis=0)) > 900


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_walk_depends_neither_on_counting_nor_on_how_repeats_are_cut(name):
    _, sweeper, counted, counter = start(name, 600)
    uncounted = copy.deepcopy(counted)
    sweeper.sweep(counted, Sweeps(0.3, 2, 3, weight=1.0), counter)
    for _ in range(3):
        sweeper.sweep(uncounted, Sweeps(0.3, 2, 1, weight=1.0))
    np.testing.assert_array_equal(sweeper.states(uncounted), sweeper.states(counted))
    np.testing.assert_array_equal(uncounted.energies, counted.energies)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_one_walker_is_no_population(name):
    with pytest.raises(LandscapeError, match="at least 2 walkers"):
        start(name, 1)


@pytest.mark.parametrize("size", [2, 700])
def test_a_penalty_on_improving_moves_gives_its_exact_weights(size):
    problem, sweeper, walkers, _ = start("scalar", size)
    shape = instability.PenaltyShape(tolerance=0.25, slope=8.0)
    ensemble = instability.Ensemble(beta=0.2, penalty=0.004, steps=5 * N)

    def instabilities(spins):
        gains = (energies_of("scalar", spins)[:, None] - energies_of("scalar", spins[:, None] * FLIPS)).round(
            9
        )
        terms = np.minimum(instability.LEAST + 8 * gains / problem.unit, instability.MOST)
        return np.where(gains > 0, terms, 0).sum(axis=1)

    seen = [instability.walk(problem, walkers, ensemble, shape) for _ in range(max(4000 // size, 90))]
    np.testing.assert_array_equal(seen[-1], instabilities(sweeper.states(walkers).T))
    every = instabilities(SPINS)
    weights = np.exp(-ensemble.beta * energies_of("scalar", SPINS) / problem.unit - ensemble.penalty * every)
    assert_mean(seen[10:], np.average(every, weights=weights))


def test_rare_flips_of_packed_spins_have_their_exact_chance():
    """A cold ferromagnet has exp(−8/T) excitations a spin, far below the first digits of a random number."""
    problem = lp.problem("lattice", size=32, couplings="ferro").problem
    sweeper, seen = sweeper_for(problem)(problem, 1.0, False), 0.0
    walkers = sweeper.start(generator(0), np.ones(1024, np.int8))
    for _ in range(4000):
        sweeper.sweep(walkers, Sweeps(7.0, 1))
        seen += (walkers.energies + 512).sum() / 2
    expected = 4000 * WALKERS * 1024 * np.exp(-14)
    assert abs(seen - expected) < 4 * expected**0.5
