"""The baselines where no peer installs: textbook loops in Numba, with one walker at a time.

They are lent the problem's own moves and ΔE, and a fast generator, so they have no handicap.
"""

import math

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.walker import apply, delta
from landscape_pipe.spaces.base import scramble

HOPELESS = 20  # a move that costs more, in units of T, is refused without an exponential
STEPS_BETWEEN_CHECKS = 10_000  # of Wang-Landau's histogram


@inline
def _accepts(cost, counter):
    return cost <= 0 or (cost < HOPELESS and scramble(-counter) * 2.0**-64 < math.exp(-cost))


def _metropolis(data, moves, state, cache, betas, steps, counter, energies):
    energy = 0.0
    for stretch in range(len(betas)):
        for _ in range(steps):
            counter += 1
            bits = scramble(counter)
            a = ((bits >> U(32)) * U(moves[0])) >> U(32)
            b = ((bits & U(2**32 - 1)) * U(moves[1])) >> U(32)
            change = delta(data, state, cache, a, b)
            if _accepts(betas[stretch] * change, counter):
                apply(data, state, cache, a, b)
                energy += change
        energies[stretch] = energy


def metropolis(problem, temperatures, steps, rng):
    """From a random state, make so many steps at each temperature, and return the energy after each."""
    state, changes = problem.random_state(rng), np.zeros(len(temperatures))
    first, betas = problem.energy(state), problem.unit / temperatures
    kernel = jit.compiled(_metropolis, delta=problem.delta, apply=problem.apply)
    counter = int(rng.integers(2**62))
    kernel(problem.data, problem.space.moves, state, problem.cache(state), betas, steps, counter, changes)
    return first + problem.unit * changes


def anneal(problem, hot, cold, sweeps, rng):
    """Cool geometrically, quench for the last tenth of the sweeps, and return the lowest energy seen."""
    temperatures = np.geomspace(hot, cold, sweeps)
    temperatures[-max(sweeps // 10, 1) :] = 1e-12 * cold
    return metropolis(problem, temperatures, problem.size, rng).min()


def _wang_landau(data, spins, cache, level, columns, exists, steps, counter, ln_g, visited):
    levels = 0
    for k in range(len(exists)):
        levels += exists[k]
    increment, unvisited, is_late = 1.0, levels, False
    for step in range(1, steps + 1):
        counter += 1
        site = ((scramble(counter) >> U(32)) * U(len(spins))) >> U(32)
        other = level + columns * int(delta(data, spins, cache, site, U(0))) - (columns > 1) * spins[site]
        if _accepts(ln_g[other] - ln_g[level], counter):
            apply(data, spins, cache, site, U(0))
            level = other
        ln_g[level] += increment
        unvisited -= not visited[level]
        visited[level] = True
        if step % STEPS_BETWEEN_CHECKS == 0:
            if not is_late and not unvisited:
                increment, unvisited = increment / 2, levels
                is_late = increment < levels / step
                for k in range(len(visited)):
                    visited[k] = False
            if is_late:
                increment = levels / step


def wang_landau(problem, lowest, exists, steps, seed):
    """Estimate ln g of Ising spins by Wang-Landau 1/t (Belardinelli and Pereyra 2007).

    `exists` tells it the levels for free. It has a row for each raw energy from `lowest` on, and either one
    column or one for each number of spins that are up. The result has that shape.
    """
    rng = np.random.default_rng(seed)
    spins, columns = problem.random_state(rng), exists.shape[1]
    level = columns * round(problem.raw_energy(spins) - lowest) + (columns > 1) * int((spins > 0).sum())
    ln_g, counter = np.zeros(exists.size), int(rng.integers(2**62))
    walk = (problem.data, spins, problem.cache(spins), level, columns, exists.ravel(), steps, counter)
    kernel = jit.compiled(_wang_landau, delta=problem.delta, apply=problem.apply)
    kernel(*walk, ln_g, np.zeros(exists.size, bool))
    ln_g = np.where(exists.ravel(), ln_g, -np.inf)
    return (ln_g - np.logaddexp.reduce(ln_g) + len(spins) * math.log(2)).reshape(exists.shape)
