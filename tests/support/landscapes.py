"""Instances that several test files and the validation share."""

from pathlib import Path

import exact
import numpy as np

import landscape_pipe as lp

POTTS = Path(__file__).with_name("mean_field_potts.py")
LIST = "1 2 2\n1 4 1\n2 3 3\n3 4 4\n4 5 5\n"
FERROMAGNET = [  # the exact Q̃ of the 3×3 ferromagnet, as the thesis prints it
    [0, 18, 0, 0, 0, 0],
    [18, 0, 72, 72, 0, 0],
    [0, 72, 72, 216, 72, 0],
    [0, 72, 216, 864, 504, 126],
    [0, 0, 72, 504, 360, 360],
    [0, 0, 0, 126, 360, 432],
]


def blume_capel(side, anisotropy):
    """E = −Σ S S + D Σ S² on the square lattice, less a constant, with each S the mean of two Ising spins.

    S = 0 then counts twice, which makes the transition first order from D ≈ 1.55 up to 2.
    """
    ring = np.roll(np.eye(side), 1, 0) + np.roll(np.eye(side), -1, 0)
    lattice = np.kron(ring, np.eye(side)) + np.kron(np.eye(side), ring)
    return lp.ising(
        np.kron(lattice, np.ones((2, 2))) / 4 - anisotropy / 2 * np.kron(np.eye(side**2), 1 - np.eye(2))
    )


def enumerated(couplings, fields=None):
    """An Ising instance, and the energy and magnetisation of each of its states."""
    spins = exact.all_spins(len(couplings)).astype(float)
    fields = np.zeros(len(couplings)) if fields is None else fields
    return lp.ising(couplings, fields), -np.sum(spins @ couplings * spins, 1) - spins @ fields, spins.mean(1)


def awkward(family, seed, size=10):
    """The same for couplings of the kinds that even bins cannot serve."""
    rng = np.random.default_rng(seed)
    normal, fields = rng.normal(size=(size, size)), rng.normal(size=size)
    match family:
        case "heavy tails":
            couplings, fields = rng.standard_cauchy((size, size)) * np.exp(normal), None
        case "penalty":
            couplings = np.sign(normal) if seed % 2 else normal
            couplings[0, 1:3], fields = 10.0 ** rng.integers(3, 8), None
        case "fields":
            couplings, fields = normal / 50, fields * rng.choice([1, 1000], size)
        case "ties":
            couplings, fields = (
                rng.choice([0, 1, np.sqrt(2), -np.pi], (size, size)),
                rng.choice([0, 0.5], size),
            )
        case "scale":
            scale = 10.0 ** rng.choice([-60, -12, 12, 40])
            couplings, fields = scale * normal, scale * fields
        case "knapsack":  # −Σ v x + 30 (Σ w x − capacity)², less a constant
            weights, values = rng.integers(5, 40, (2, size))
            couplings = -15.0 * np.outer(weights, weights)
            fields = values / 2 - 30 * weights * (weights.sum() / 2 - weights.sum() // 3)
    return enumerated(np.triu(couplings, 1), fields)


AWKWARD = ["heavy tails", "penalty", "fields", "ties", "scale", "knapsack"]


def eight_towns(seed=0):
    """With one road of 999999, and the length of each tour."""
    points, tours = 100 * np.random.default_rng(seed).random((8, 2)), exact.all_tours(8)
    table = np.rint(np.linalg.norm(points[:, None] - points, axis=-1))
    table[0, 1] = table[1, 0] = 999999
    return lp.tsp(distances=table), table[tours, np.roll(tours, 1, axis=1)].sum(axis=1)
