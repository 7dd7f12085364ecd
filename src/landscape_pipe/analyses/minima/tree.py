"""The barrier tree of the lowest minima: exact below a lid, which rises until it holds enough states.

A flood visits every state that can be reached from some low minima without passing an energy, the lid (Sibani
and Schön 1993). So it finds all minima and barriers in those lakes. Barriers above the lid get upper bounds
from `paths`. Energies are raw until they go into a row of the store.
"""

import itertools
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

ROOM = 3  # times the wanted number of states, above which a lid is too high
AIM = 1.25  # times that number, at which the next lid aims
MOST_GROWTH = 8  # factor on the number of states at which one rise of the lid may aim
FIRST_RISE = 1 / 8  # of the lid, in typical steps
MOST_MOVES = 3e9  # that one flood may weigh
FEWEST_STATES = 100  # that are wanted, however many moves each has
LINKS_PER_STATE, SPARE_LINKS = 4, 10**5  # the room for pairs of neighbours, which is cleared when it is full
TOO_WIDE = "the lowest plateau has more states than the flood may hold; raise states"


@checkpointed
@dataclass
class Lids:
    """The search for the right lid, as far as it has got."""

    lids: list[float]
    """Those whose states have fitted, in rising order."""
    counts: list[int]
    """The number of states below each."""
    shore: float
    """The next energy above the last lid."""
    too_high: float = math.inf
    """The lowest lid whose states have not fitted."""
    row: Row | None = None
    """The tree, once the last lid is found."""


@dataclass(frozen=True)
class Flood(WorkUnit[Lids, Row]):
    """The floods under rising lids, and the tree that the last of them gives."""

    source: Loadable
    seeds: np.ndarray
    """The low minima from which the water spreads, by rising energy."""
    leaves: int
    """How many minima the tree is to have."""
    states: int
    """How many states the flood is to hold."""
    step: float
    """The typical |ΔE| of a move."""
    tolerance: float
    """Within which two energies count as equal."""

    @property
    def name(self) -> str:
        return digest("tree", METHOD_VERSION, self.source.fingerprint, self.seeds, self.leaves, self.states)

    def advance(self, saved: Lids | None, context: Context) -> Advance[Lids, Row]:
        problem = self.source.load().problem
        seed_energies = np.array([problem.raw_energy(seed) for seed in self.seeds])
        wanted = int(min(self.states, max(MOST_MOVES / problem.space.ways, FEWEST_STATES)))
        search = saved or Lids([], [], shore=float(seed_energies.min(initial=np.inf)))
        has_worked = False
        while search.row is None and not (has_worked and context.deadline.passed):
            lid = self._next_lid(problem, search, wanted)
            if lid is None:
                search.row = self._tree(problem, seed_energies, search)
            else:
                self._try_lid(problem, seed_energies, lid, ROOM * wanted, search)
            has_worked = True
        return Advance(search, search.row, changed=has_worked)

    def _next_lid(self, problem: Problem, search: Lids, wanted: int) -> float | None:
        """Choose the next lid, or None if the last one is the best.

        ln of the number of states grows about linearly with the lid, so the last two lids tell how far to go.
        """
        lids, counts = search.lids, search.counts
        is_hemmed_in = search.shore >= search.too_high - self.tolerance
        if is_hemmed_in or (counts and counts[-1] >= wanted):
            return None
        if not lids:
            all_states_fit = problem.space.count * problem.space.copies <= ROOM * wanted - 1
            return math.inf if all_states_fit else search.shore
        if len(lids) == 1:
            rise = FIRST_RISE * self.step
        else:
            last_growth = math.log(counts[-1] / counts[-2])
            next_growth = math.log(min(MOST_GROWTH, AIM * wanted / counts[-1]))
            rise = (lids[-1] - lids[-2]) * min(next_growth / last_growth, 2)  # at most twice the last rise
        halfway_to_too_high = (lids[-1] + search.too_high) / 2
        return max(min(lids[-1] + rise, halfway_to_too_high), search.shore)

    def _try_lid(
        self, problem: Problem, seed_energies: np.ndarray, lid: float, room: int, search: Lids
    ) -> None:
        """Count the states below a lid, and note the outcome in the `search`."""
        lake = Lake.empty(room, 0)
        if self._fill(problem, seed_energies, lid, lake) is None:
            search.too_high = lid
            return
        search.lids.append(lid)
        search.counts.append(int(lake.counts[STATES]))
        dry_seeds = seed_energies[seed_energies > lid + self.tolerance]
        search.shore = min(lake.shore[0], dry_seeds.min(initial=np.inf))

    def _fill(self, problem: Problem, seed_energies: np.ndarray, lid: float, lake: Lake) -> np.ndarray | None:
        """Flood from each seed in turn. Returns the number of states before each; None if they do not fit."""
        states_before = []
        for seed, energy in zip(self.seeds, seed_energies, strict=True):
            states_before.append(lake.counts[STATES])
            if energy > lid + self.tolerance:
                continue
            walker = Walker.at(problem, seed)
            while True:
                outcome = flooding.flood(problem, walker, lid + self.tolerance, lake)
                if outcome == flooding.DONE:
                    break
                if outcome == flooding.NO_ROOM:
                    return None
                flooding.drain(lake, self.tolerance)  # which makes room for more links
        return np.array(states_before)

    def _tree(self, problem: Problem, seed_energies: np.ndarray, search: Lids) -> Row:
        """Build the tree under the last lid, and add higher minima until it has its leaves."""
        if not search.lids:
            empty = _row(problem, self.seeds[:0], np.zeros((0, 0)), lid=math.nan, flooded=0, tolerance=0)
            return empty | {"tree_reason": TOO_WIDE}
        lid, flooded = search.lids[-1], search.counts[-1]
        minima, passes = self._minima_below(problem, seed_energies, lid, flooded)

        # Above the lid, only a state without level moves is known to be a minimum.
        dry_seeds = self.seeds[seed_energies > lid + self.tolerance]
        strict = (seed for seed in dry_seeds if paths.is_strict(problem, seed, self.tolerance))
        states = np.array([*minima, *itertools.islice(strict, self.leaves - len(minima))])

        barrier = np.full((len(states), len(states)), np.inf)
        barrier[: len(minima), : len(minima)] = passes
        np.fill_diagonal(barrier, [problem.raw_energy(state) for state in states])
        barrier = paths.bounded(problem, states, paths.closure(barrier), search.shore)
        return _row(problem, states, barrier, lid, flooded, self.tolerance)

    def _minima_below(
        self, problem: Problem, seed_energies: np.ndarray, lid: float, flooded: int
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Flood once more, now noting which states are neighbours.

        Returns the lowest minima, and a matrix with the energy at which each one's lake joins a deeper one's.
        """
        lake = Lake.empty(flooded, LINKS_PER_STATE * flooded + SPARE_LINKS)
        states_before = self._fill(problem, seed_energies, lid, lake)
        assert states_before is not None  # they have fitted before
        by_energy, merges = flooding.drain(lake, self.tolerance)
        numbers = by_energy[merges.into[by_energy] >= 0][: self.leaves]  # of the minima, within the lake
        origins = self.seeds[np.searchsorted(states_before, numbers, "right") - 1]
        minima = [
            flooding.state_at(problem, seed, lake, int(number))
            for seed, number in zip(origins, numbers, strict=True)
        ]
        leaf_of = {number: leaf for leaf, number in enumerate(numbers)}
        passes = np.full((len(numbers), len(numbers)), np.inf)
        for number, leaf in leaf_of.items():
            passes[leaf, leaf_of[merges.into[number]]] = merges.heights[number]
        return minima, passes


def _row(
    problem: Problem, states: np.ndarray, barrier: np.ndarray, lid: float, flooded: int, tolerance: float
) -> Row:
    """Give the variables of the store. The diagonal of `barrier` holds the energies of the `states`."""
    node_energies, parents = _nodes(barrier, tolerance)
    is_leaf = np.arange(len(node_energies)) < len(barrier)
    return {
        "leaf_energy": problem.offset + problem.unit * barrier.diagonal(),
        "leaf_state": states,
        "barrier": problem.offset + problem.unit * barrier,
        "barrier_exact": (barrier <= lid + tolerance) | np.eye(len(barrier), dtype=bool),
        "lid": problem.offset + problem.unit * lid,
        "flooded": flooded,
        "tree_reason": "",
        "node_energy": problem.offset + problem.unit * node_energies,
        "node_parent": parents,
        "node_exact": (node_energies <= lid + tolerance) | is_leaf,
    }


def _nodes(barrier: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Give the energies and parents of leaves, then forks. Lakes that meet at one energy share a fork."""
    is_diagonal = np.eye(len(barrier), dtype=bool)
    energies = barrier.diagonal().tolist()
    parents = [-1] * len(barrier)
    top_node = np.arange(len(barrier))  # above each leaf, so far
    heights = np.unique(barrier[np.isfinite(barrier) & ~is_diagonal])
    for height in heights[np.diff(heights, append=np.inf) > tolerance]:
        lake_of = ((barrier <= height) | is_diagonal).argmax(axis=1)  # a lake is named by its first leaf
        merged_lakes = np.unique(lake_of[top_node != top_node[lake_of]])
        for lake in merged_lakes:
            fork = len(energies)
            for child in np.unique(top_node[lake_of == lake]):
                parents[child] = fork
            top_node[lake_of == lake] = fork
            energies.append(height)
            parents.append(-1)
    return np.array(energies), np.array(parents, int)
