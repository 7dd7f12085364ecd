"""A plug-in with a strong first-order transition: E = −(pairs of equal colour), on the complete graph."""

import numpy as np


def setup(size, colors=6):
    return size, colors


def ln_states(data):
    return data[0] * np.log(data[1])


def random_state(data, rng):
    return rng.integers(0, data[1], data[0])


def cache(data, state):
    return np.bincount(state, minlength=data[1])


def energy(data, state):
    counts = cache(data, state)
    return -(counts * (counts - 1) // 2).sum()


def moves(data):
    return data


def delta(data, state, counts, site, color):
    return 0 if color == state[site] else counts[state[site]] - 1 - counts[color]


def apply(data, state, counts, site, color):
    counts[state[site]] -= 1
    counts[color] += 1
    state[site] = color
