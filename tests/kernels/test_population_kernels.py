"""Each population kernel against enumeration."""

import exact
import numpy as np
import pytest

import landscape_pipe as lp
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeps, sweeper_for
from landscape_pipe.kernels.primitives.counter import Counter
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.kernels.search import packed

N = 12
SPINS = exact.all_spins(N)


def model(name):
    """J with two isolated spins and degrees up to six, and h."""
    rng, links = np.random.default_rng(3), np.zeros((N, N))
    for i, j in rng.integers(2, N, (200, 2)):
        if i != j and max(links[i].sum(), links[j].sum()) < (4 if name == "four" else 6) - (i + j) % 3:
            links[i, j] = links[j, i] = 1
    values = {"gaussian": rng.normal(size=(N, N)), "integers": rng.integers(-3, 4, (N, N))}
    couplings = np.triu(links * values.get(name, rng.choice([-1.5, 1.5], (N, N))), 1)
    return couplings, rng.integers(-1, 2, N) * (name in values)


KERNELS = {
    "four": "multi-spin coded",
    "six": "multi-spin coded",
    "gaussian": "SIMD lanes",
    "integers": "SIMD lanes",
}


def start(name):
    couplings, fields = model(name)
    problem = lp.ising(couplings, fields).problem
    sweeper = sweeper_for(problem)(problem, 4 / problem.unit, not problem.discrete)
    assert sweeper.name == KERNELS[name]
    levels = Levels(problem.raw_energy(SPINS[0]), 1.0, not problem.discrete)
    return problem, sweeper, sweeper.start(generator(name)), Counter(levels, 1, 3, float)


def walkers(population):
    return packed.unpack(population.states) if population.states.dtype == np.uint64 else population.states.T


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("temperature", [3.0, -4.0])
def test_sweeps_sample_boltzmanns_distribution(name, temperature):
    (problem, sweeper, population, counter), (couplings, fields), seen = start(name), model(name), []
    for _ in range(200):
        sweeper.sweep(population, Sweeps(problem.unit / temperature, 30), counter)
        seen.append(problem.unit * population.energies)
    expected = exact.thermodynamics(
        -np.einsum("si,ij,sj->s", SPINS, couplings, SPINS) - SPINS @ fields, [temperature]
    )
    means = np.mean(seen[5:], axis=1)
    assert abs(means.mean() - expected["mean_energy"][0]) < 4 * means.std() / len(means) ** 0.5
    assert np.var(seen[5:]) == pytest.approx(expected["heat_capacity"][0] * temperature**2, rel=0.03)


@pytest.mark.parametrize("name", KERNELS)
def test_a_count_has_every_flip_of_every_walker_with_its_weight(name):
    problem, sweeper, population, counter = start(name)
    sweeper.sweep(population, Sweeps(0.3, 2, 1, weight=2.0), counter)
    expected, levels, magnets = np.zeros_like(counter.tables.counts), counter.levels, 0.0
    for spins, stored in zip(walkers(population), population.energies, strict=True):
        energy = problem.raw_energy(spins)
        assert stored == pytest.approx(energy)
        level = levels.index(energy)
        weight = 2 * np.exp(0.3 * (energy - levels.origin - level))
        magnets += weight * abs(spins.mean())
        for flipped in spins * (1 - 2 * np.eye(N, dtype=np.int8)):
            jump = levels.index(problem.raw_energy(flipped)) - level
            expected[level - counter.first, counter.band + jump] += weight
    np.testing.assert_allclose(counter.tables.counts, expected)
    assert counter.tables.observed[:, 3].sum() == pytest.approx(magnets)


@pytest.mark.parametrize("name", ["six", "gaussian"])
def test_resampling_gives_each_walker_its_offspring(name):
    _, sweeper, population, counter = start(name)
    sweeper.sweep(population, Sweeps(0.1, 1), counter)
    before, energies = walkers(population).copy(), population.energies.copy()
    offspring = np.bincount(np.random.default_rng(0).integers(0, WALKERS, WALKERS), minlength=WALKERS)
    parents = sweeper.resample(population, offspring)
    np.testing.assert_array_equal(np.bincount(parents, minlength=WALKERS), offspring)
    np.testing.assert_array_equal(walkers(population), before[parents])
    np.testing.assert_array_equal(population.energies, energies[parents])


def test_rare_flips_of_packed_spins_have_their_exact_chance():
    """A cold ferromagnet has exp(−8/T) excitations a spin, far below the first digits of a random number."""
    problem = lp.problem("lattice", size=32, couplings="ferro").problem
    sweeper, seen = sweeper_for(problem)(problem, 1.0, False), 0.0
    population = sweeper.start(generator(0))
    population.states[:] = 0
    for _ in range(4000):
        sweeper.sweep(population, Sweeps(7.0, 1), Counter(Levels(0.0, 1.0, False), 1, 6, float))
        seen += (population.energies + 512).sum() / 2
    expected = 4000 * WALKERS * 1024 * np.exp(-14)
    assert abs(seen - expected) < 4 * expected**0.5
