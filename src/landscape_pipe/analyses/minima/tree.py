"""The barrier tree of the lowest minima: exact below a lid, which rises until it holds enough states."""

import math
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.minima import METHOD_VERSION, paths
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.identity import digest
from landscape_pipe.core.schema import Row
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.search import flooding
from landscape_pipe.kernels.search.flooding import STATES, Lake
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Loadable

ROOM, AIM, GROWTH = 3, 1.25, 8  # relative to the wanted states; and from one lid to the next
MOST_MOVES = 3e9  # that one flood may weigh
TOO_WIDE = "the lowest plateau has more states than the flood may hold; raise states"


@checkpointed
@dataclass
class Lids:
    """The lids so far."""

    lids: list[float]
    counts: list[int]
    shore: float
    """The next energy above the last lid."""
    too_high: float = math.inf
    row: dict | None = None


@dataclass(frozen=True)
class Flood(WorkUnit[Lids, Row]):
    """From the `seeds`, which go by rising energy."""

    source: Loadable
    seeds: np.ndarray
    leaves: int
    states: int
    step: float
    tolerance: float

    @property
    def name(self) -> str:
        return digest("tree", METHOD_VERSION, self.source.fingerprint, self.seeds, self.leaves, self.states)

    def advance(self, saved: Lids | None, context: Context) -> Advance[Lids, Row]:
        problem = self.source.load().problem
        energies = np.array([problem.raw_energy(seed) for seed in self.seeds])
        wanted = int(min(self.states, max(MOST_MOVES / problem.space.ways, 100)))
        search, changed = saved or Lids([], [], float(energies.min(initial=np.inf))), False
        while search.row is None and not (changed and context.deadline.passed):
            lid, changed = self._next_lid(problem, search, wanted), True
            if lid is None:
                search.row = self._tree(problem, energies, search)
            elif filled := self._fill(problem, energies, lid, Lake.empty(ROOM * wanted, 0)):
                search.lids, search.counts = (
                    [*search.lids, lid],
                    [*search.counts, int(filled[0].counts[STATES])],
                )
                search.shore = min(
                    filled[0].shore[0], energies[energies > lid + self.tolerance].min(initial=np.inf)
                )
            else:
                search.too_high = lid
        return Advance(search, search.row, changed=changed)

    def _next_lid(self, problem: Problem, search: Lids, wanted: int) -> float | None:
        """ln of the number of states grows about linearly with the lid."""
        lids, counts = search.lids, search.counts
        if search.shore >= search.too_high - self.tolerance or (counts and counts[-1] >= wanted):
            return None
        if not lids:
            return (
                math.inf if problem.space.count * problem.space.copies <= ROOM * wanted - 1 else search.shore
            )
        rise = self.step / 8
        if len(lids) > 1:
            aim = math.log(min(GROWTH, AIM * wanted / counts[-1]))
            rise = (lids[-1] - lids[-2]) * min(aim / math.log(counts[-1] / counts[-2]), 2)
        return max(min(lids[-1] + rise, (lids[-1] + search.too_high) / 2), search.shore)

    def _fill(
        self, problem: Problem, energies: np.ndarray, lid: float, lake: Lake
    ) -> tuple[Lake, np.ndarray] | None:
        """With the number of states before each seed's own; None if they do not fit."""
        firsts = []
        for seed, energy in zip(self.seeds, energies, strict=True):
            firsts.append(lake.counts[STATES])
            walker = Walker.at(problem, seed)
            while energy <= lid + self.tolerance and (
                ended := flooding.flood(problem, walker, lid + self.tolerance, lake)
            ):
                if ended == flooding.NO_ROOM:
                    return None
                flooding.drain(lake, self.tolerance)
        return lake, np.array(firsts)

    def _tree(self, problem: Problem, energies: np.ndarray, search: Lids) -> dict:
        if not search.lids:
            return _row(problem, self.seeds[:0], np.zeros((0, 0)), math.nan, 0, 0) | {"tree_reason": TOO_WIDE}
        lid, count = search.lids[-1], search.counts[-1]
        filled = self._fill(problem, energies, lid, Lake.empty(count, 4 * count + 10**5))
        assert filled
        (lake, firsts), (rising, merges) = filled, flooding.drain(filled[0], self.tolerance)
        numbers = rising[merges.into[rising] >= 0][: self.leaves]
        roots = np.searchsorted(firsts, numbers, "right") - 1
        states = [
            flooding.state_at(problem, self.seeds[root], lake, int(k))
            for root, k in zip(roots, numbers, strict=True)
        ]
        # Above the lid, only a state without level moves is known to be a minimum.
        higher = (
            seed
            for seed in self.seeds[energies > lid + self.tolerance]
            if paths.is_strict(problem, seed, self.tolerance)
        )
        states += [seed for seed, _ in zip(higher, range(self.leaves - len(states)), strict=False)]

        barrier, place = np.full((len(states),) * 2, np.inf), {number: k for k, number in enumerate(numbers)}
        for k, number in enumerate(numbers):
            barrier[k, place[merges.into[number]]] = merges.heights[number]
        np.fill_diagonal(barrier, [problem.raw_energy(state) for state in states])
        barrier = paths.bounded(problem, np.array(states), paths.closure(barrier), search.shore)
        return _row(problem, np.array(states), barrier, lid, count, self.tolerance)


def _row(
    problem: Problem, states: np.ndarray, barrier: np.ndarray, lid: float, count: int, tolerance: float
) -> dict:
    exact, (energies, parents) = (
        (barrier <= lid + tolerance) | np.eye(len(barrier), dtype=bool),
        _forks(barrier, tolerance),
    )
    return {
        "leaf_energy": problem.offset + problem.unit * barrier.diagonal(),
        "leaf_state": states,
        "barrier": problem.offset + problem.unit * barrier,
        "barrier_exact": exact,
        "lid": problem.offset + problem.unit * lid,
        "flooded": count,
        "tree_reason": "",
        "node_energy": problem.offset + problem.unit * energies,
        "node_parent": parents,
        "node_exact": (energies <= lid + tolerance) | (np.arange(len(energies)) < len(barrier)),
    }


def _forks(barrier: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The energy and the parent of each node. Lakes that meet at one energy share a fork."""
    count = len(barrier)
    energies, parents, tops = barrier.diagonal().tolist(), [-1] * count, np.arange(count)
    heights = np.unique(barrier[np.isfinite(barrier) & ~np.eye(count, dtype=bool)])
    for height in heights[np.diff(heights, append=np.inf) > tolerance]:
        lakes = ((barrier <= height) | np.eye(count, dtype=bool)).argmax(axis=1)
        for lake in np.unique(lakes[tops != tops[lakes]]):
            for child in np.unique(tops[lakes == lake]):
                parents[child] = len(energies)
            tops[lakes == lake] = len(energies)
            energies, parents = [*energies, height], [*parents, -1]
    return np.array(energies), np.array(parents, int)
