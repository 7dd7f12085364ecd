"""Plain parallel tempering of Lennard-Jones atoms in a sphere. It shares nothing with the package."""

import numba
import numpy as np


@numba.njit
def _felt(atoms, k, x, y, z):
    total = 0.0
    for j in range(len(atoms)):
        if j != k:
            sixth = ((atoms[j, 0] - x) ** 2 + (atoms[j, 1] - y) ** 2 + (atoms[j, 2] - z) ** 2) ** -3
            total += 4 * (sixth * sixth - sixth)
    return total


@numba.njit
def _series(replicas, radius, temperatures, sweeps, rng):
    energies, series = np.zeros(len(replicas)), np.zeros((sweeps, len(replicas)))
    order = np.arange(len(replicas))
    for r, atoms in enumerate(replicas):
        for k in range(len(atoms)):
            energies[r] += _felt(atoms, k, atoms[k, 0], atoms[k, 1], atoms[k, 2]) / 2
    for sweep in range(sweeps):
        for t, r in enumerate(order):
            atoms, step = replicas[r], 0.5 * temperatures[t] ** 0.75
            for k in range(len(atoms)):
                x = atoms[k, 0] + step * (2 * rng.random() - 1)
                y = atoms[k, 1] + step * (2 * rng.random() - 1)
                z = atoms[k, 2] + step * (2 * rng.random() - 1)
                if x * x + y * y + z * z < radius**2:
                    change = _felt(atoms, k, x, y, z) - _felt(atoms, k, atoms[k, 0], atoms[k, 1], atoms[k, 2])
                    if rng.random() < np.exp(-change / temperatures[t]):
                        atoms[k, 0], atoms[k, 1], atoms[k, 2] = x, y, z
                        energies[r] += change
            series[sweep, t] = energies[r]
        for t in range(sweep % 2, len(order) - 1, 2):
            gain = (1 / temperatures[t] - 1 / temperatures[t + 1]) * (series[sweep, t] - series[sweep, t + 1])
            if rng.random() < np.exp(gain):
                order[t], order[t + 1] = order[t + 1], order[t]
    return series


def heat_capacity(size, temperatures, sweeps, seed):
    """C and its error, from 16 stretches after a fifth of the sweeps."""
    grid = np.indices((5, 5, 5)).reshape(3, -1).T - 2.0
    start, temperatures = grid[np.argsort((grid**2).sum(axis=1))[:size]], np.array(temperatures)
    replicas, rng = np.array([start] * len(temperatures)), np.random.default_rng(seed)
    series = _series(replicas, 1 + 0.6 * size ** (1 / 3), temperatures, sweeps, rng)[sweeps // 5 :]
    squares = ((series - series.mean(axis=0)) / temperatures) ** 2
    stretches = np.array([own.mean(axis=0) for own in np.array_split(squares, 16)])
    return stretches.mean(axis=0), stretches.std(axis=0, ddof=1) / 4
