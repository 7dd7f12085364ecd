"""Depth-first branch and bound (Land and Doig 1960), for spins and for tours.

Variables are fixed one after the other. A branch is given up as soon as a lower bound on all its completions
is no better than the best state known. Kernels cannot recurse, so each keeps its path in arrays by depth.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import inline

TO_BEAT = 0
"""The entry of `SpinSearch.found` that holds the lowest energy known."""
WORK_OF_A_BRANCH = 8
"""What fixing a spin costs besides the update of the fields, in elementary steps."""


class SpinSearch(NamedTuple):
    """A search for the minimum of −Σ_{i<j} J s s − Σ h s."""

    couplings: np.ndarray
    """J, as a full matrix."""
    fields: np.ndarray
    """Row 0 is h. Row k is scratch for the fields on the free spins when the first k are fixed."""
    floors: np.ndarray
    """Entry k is the least coupling energy that the spins from k on can have among themselves."""
    spins: np.ndarray
    """Scratch for the path: ±1, or 0 for a spin that is about to be tried."""
    found: np.ndarray
    """The entry `TO_BEAT`. Entry 1 + k is scratch for the energy of the first k spins."""


class TourSearch(NamedTuple):
    """A search for the shortest tour from town 0. The arrays from `path` on are scratch, and begin as 0."""

    table: np.ndarray
    """The distances between the towns."""
    nearest: np.ndarray
    """For each town, all towns by rising distance."""
    path: np.ndarray
    """The town at each depth."""
    tried: np.ndarray
    """At each depth, how far the search has got in the row of `nearest`."""
    used: np.ndarray
    """For each town, whether it is on the path."""
    left: np.ndarray
    """The towns that are not."""
    lengths: np.ndarray
    """The length of the path up to each depth."""
    reach: np.ndarray
    """For each town in `left`, its distance from the growing spanning tree."""


def search_spins(search: SpinSearch, best: np.ndarray, work: float) -> float:
    """Look for spins with an energy below `search.found[TO_BEAT]`. This is a kernel.

    The bound is the energy of the fixed spins, plus the floor of the free ones, minus Σ |field| on those.

    Args:
        search: The problem and the scratch. Its energy to beat is lowered with each find.
        best: Receives each better state.
        work: The elementary steps that the search may take.

    Returns:
        The work that is left. If it is negative, the search gave up and has proved nothing.
    """
    couplings, fields, floors, spins, found = search
    size = len(spins)
    symmetric = True  # without fields, one sign of the first spin is enough
    for j in range(size):
        symmetric &= fields[0, j] == 0
    depth = 0
    spins[0] = 0
    found[1] = 0.0
    while depth >= 0 and work >= 0:
        favoured = 1 if fields[depth, depth] >= 0 else -1  # the sign that is tried first
        if spins[depth] == -favoured or (spins[depth] and depth == 0 and symmetric):
            depth -= 1
            continue
        spins[depth] = -favoured if spins[depth] else favoured
        fixed_energy = found[depth + 2] = found[depth + 1] - spins[depth] * fields[depth, depth]
        bound = fixed_energy + floors[depth + 1]
        for j in range(depth + 1, size):
            fields[depth + 1, j] = fields[depth, j] + spins[depth] * couplings[depth, j]
            bound -= abs(fields[depth + 1, j])
        work -= size - depth + WORK_OF_A_BRANCH
        if bound < found[TO_BEAT]:
            if depth + 1 < size:
                depth += 1
                spins[depth] = 0
            else:
                found[TO_BEAT] = bound
                for j in range(size):
                    best[j] = spins[j]
    return work


def search_tours(search: TourSearch, best: np.ndarray, limit: float, gap: float, work: float) -> float:
    """Look for the shortest tour. This is a kernel.

    The rest of a tour is at least a spanning tree of the towns left, and their shortest links to both ends.

    Args:
        search: The distances and the scratch.
        best: Receives each better tour.
        limit: The length to beat.
        gap: By how much a tour must beat it.
        work: The elementary steps that the search may take.

    Returns:
        The work that is left. If it is negative, the search gave up and has proved nothing.
    """
    table, nearest, path, tried, used, left, lengths, reach = search
    size = len(path)
    depth = 1
    used[0] = 1
    while depth >= 1 and work >= 0:
        previous = path[depth - 1]
        if tried[depth]:
            used[path[depth]] = 0
        while tried[depth] < size and used[nearest[previous, tried[depth]]]:
            tried[depth] += 1
        if tried[depth] == size:
            tried[depth] = 0
            depth -= 1
            continue
        town = path[depth] = nearest[previous, tried[depth]]
        tried[depth] += 1
        used[town] = 1
        lengths[depth] = lengths[depth - 1] + table[previous, town]

        remaining = 0
        way_out = way_home = np.inf
        for other in range(size):
            if not used[other]:
                left[remaining] = other
                reach[remaining] = np.inf
                remaining += 1
                way_out = min(way_out, table[town, other])
                way_home = min(way_home, table[0, other])
        bound = lengths[depth] + (way_out + way_home if remaining else table[town, 0])
        bound = _add_spanning_tree(bound, table, left, reach, remaining)
        work -= remaining * remaining + size
        if bound <= limit - gap:
            if remaining:
                depth += 1
            else:
                limit = bound
                for k in range(size):
                    best[k] = path[k]
    return work


@inline
def _add_spanning_tree(
    length: float, table: np.ndarray, towns: np.ndarray, reach: np.ndarray, count: int
) -> float:
    """Add to `length` that of the shortest tree through the first `count` towns, by Prim's method."""
    for last in range(count - 1, 0, -1):  # the town at `last` has just joined the tree
        closest = 0
        for k in range(last):
            reach[k] = min(reach[k], table[towns[last], towns[k]])
            closest = k if reach[k] < reach[closest] else closest
        length += reach[closest]
        towns[closest], towns[last - 1] = towns[last - 1], towns[closest]
        reach[closest] = reach[last - 1]
    return length
