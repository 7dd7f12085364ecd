"""Depth-first branch and bound. Each kernel returns the work left, which is negative if it gave up."""

from typing import NamedTuple

import numpy as np


class SpinSearch(NamedTuple):
    """To minimise −Σ_{i<j} J s s − Σ h s."""

    couplings: np.ndarray
    fields: np.ndarray
    """Row 0 is h; further rows are scratch."""
    floors: np.ndarray
    """[k]: the least coupling energy of the spins from k on."""
    spins: np.ndarray
    found: np.ndarray
    """[0]: the energy to beat. [1 + k]: that of the spins before k."""


class TourSearch(NamedTuple):
    """A table of distances, each town's others by rising distance, and scratch with an entry a town."""

    table: np.ndarray
    nearest: np.ndarray
    path: np.ndarray
    tried: np.ndarray
    used: np.ndarray
    left: np.ndarray
    lengths: np.ndarray
    reach: np.ndarray


def search_spins(search: SpinSearch, best: np.ndarray, work: float) -> float:
    """Improve on `search.found[0]` and `best`."""
    couplings, fields, floors, spins, found = search
    n, k = len(spins), 0
    symmetric = True
    for j in range(n):
        symmetric &= fields[0, j] == 0
    spins[0], found[1] = 0, 0.0
    while k >= 0 and work >= 0:
        favoured = 1 if fields[k, k] >= 0 else -1
        if spins[k] == -favoured or (spins[k] and k == 0 and symmetric):
            k -= 1
            continue
        spins[k] = -favoured if spins[k] else favoured
        found[k + 2] = found[k + 1] - spins[k] * fields[k, k]
        bound = found[k + 2] + floors[k + 1]
        for j in range(k + 1, n):
            fields[k + 1, j] = fields[k, j] + spins[k] * couplings[k, j]
            bound -= abs(fields[k + 1, j])
        work -= n - k + 8
        if bound < found[0]:
            if k + 1 < n:
                k += 1
                spins[k] = 0
            else:
                found[0] = bound
                for j in range(n):
                    best[j] = spins[j]
    return work


def search_tours(search: TourSearch, best: np.ndarray, limit: float, gap: float, work: float) -> float:
    """Find a tour shorter than `limit` by `gap` or more, and put the shortest in `best`.

    The rest of a tour is at least a spanning tree of the towns left and their shortest links to both ends.
    """
    table, nearest, path, tried, used, left, lengths, reach = search
    n, k = len(path), 1
    used[0] = 1
    while k >= 1 and work >= 0:
        if tried[k]:
            used[path[k]] = 0
        while tried[k] < n and used[nearest[path[k - 1], tried[k]]]:
            tried[k] += 1
        if tried[k] == n:
            tried[k] = 0
            k -= 1
            continue
        town = path[k] = nearest[path[k - 1], tried[k]]
        tried[k] += 1
        used[town], lengths[k] = 1, lengths[k - 1] + table[path[k - 1], town]
        count, out, home = 0, np.inf, np.inf
        for other in range(n):
            if not used[other]:
                left[count], reach[count] = other, np.inf
                count, out, home = count + 1, min(out, table[town, other]), min(home, table[0, other])
        bound = lengths[k] + (out + home if count else table[town, 0])
        work -= count * count + n
        for last in range(count - 1, 0, -1):  # Prim; the town at `last` has just joined the tree
            closest = 0
            for i in range(last):
                reach[i] = min(reach[i], table[left[last], left[i]])
                closest = i if reach[i] < reach[closest] else closest
            bound += reach[closest]
            left[closest], left[last - 1] = left[last - 1], left[closest]
            reach[closest] = reach[last - 1]
        if bound <= limit - gap:
            if count:
                k += 1
            else:
                limit = bound
                for i in range(n):
                    best[i] = path[i]
    return work
