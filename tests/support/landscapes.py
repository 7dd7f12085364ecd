"""Instances that several test files and the validation share."""

from pathlib import Path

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
