"""Many annealing runs on one spin problem at once, one in each SIMD lane (see `primitives.lanes`).

All lanes go through the sites in order (see `ordered`), but each has a random generator to itself. So the runs
are independent, and a run's result does not depend on which others share the call.

Each step over the lanes is a loop by itself, because a fused one does not vectorise.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, VISITS, Best
from landscape_pipe.kernels.primitives.lanes import (
    F32,
    LANE_MULTIPLE,
    U32,
    exponential,
    local_fields,
    next_bits,
)
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.kernels.search.ordered import SKIP_MASK, Runs, scale_allowances
from landscape_pipe.problems.spin_model import Couplings, SpinModel

MOST_COPIED_SINGLY = 4
"""New best states after one sweep. More are copied in one pass over the sites, which spares the cache."""


class _Lanes(NamedTuple):
    """The walkers side by side, with the lanes on the last axis."""

    spins: np.ndarray
    words: np.ndarray
    """A lane's generator has four words of 32 bits, which are half of those of its run."""
    energies: np.ndarray


class _Scratch(NamedTuple):
    """Working arrays with an entry for each lane. Their energies are doubled, as in `Couplings`."""

    local: np.ndarray
    """The local field of one site, and then the energy change of its flip."""
    allowed: np.ndarray
    """The largest change that is accepted."""
    gained: np.ndarray
    """The sum of the accepted changes in this sweep."""
    idle: np.ndarray
    """Whether to skip the flip if it changes nothing."""


def anneal(problem: SpinModel, runs: Runs, cooling: Cooling, best: Best) -> None:
    """Anneal many runs in place under Tsallis's rule.

    Args:
        problem: The couplings and fields.
        runs: Their walkers.
        cooling: The temperature of each sweep. Its `parameter` is q: 1 for Metropolis, −∞ for a threshold.
        best: Receives the lowest state of each run, and its history.
    """
    count = len(runs.spins)
    run_of_lane = np.arange(count + -count % LANE_MULTIPLE) % count  # spare lanes repeat the first runs
    lanes = len(run_of_lane)
    dtype = problem.couplings.weights.dtype  # spins share it, so that they share the vectors' width

    def side_by_side(array: np.ndarray, kind: np.dtype | type) -> np.ndarray:
        return np.ascontiguousarray(array[run_of_lane].T, kind)

    words = runs.words.view(np.uint32)[:, :4]
    lane_runs = _Lanes(
        side_by_side(runs.spins, dtype), side_by_side(words, np.uint32), side_by_side(runs.energies, float)
    )
    lane_best = Best(side_by_side(best.record, float), side_by_side(best.state, dtype), best.history)
    scratch = _Scratch(
        local=np.zeros(lanes, dtype),
        allowed=np.zeros(lanes, np.float32),
        gained=np.zeros(lanes, _type_of_sums(dtype, problem.size)),
        idle=np.zeros(lanes, dtype),
    )
    jit.compiled(_anneal)(problem.couplings, lane_runs, cooling, lane_best, scratch)
    changed = (runs.spins, words, runs.energies, best.record, best.state)
    for given, result in zip(changed, (*lane_runs, lane_best.record, lane_best.state), strict=True):
        given[:] = result.T[:count]


def _type_of_sums(dtype: np.dtype, size: int) -> type:
    """The narrowest type that holds a sum of `size` numbers of this type."""
    if dtype.kind != "i":
        return np.float64
    return np.int32 if dtype == np.int16 and size < 2**16 else np.int64


def _anneal(couplings: Couplings, runs: _Lanes, cooling: Cooling, best: Best, scratch: _Scratch) -> None:
    spins, words, energies = runs
    local, allowed, gained, idle = scratch
    lanes = U(len(local))
    generators = (words[0], words[1], words[2], words[3])
    widen_vectors()
    for sweep, temperature in enumerate(cooling.temperatures):
        for site in range(U(len(spins))):
            here = spins[site]
            local_fields(couplings, spins, site, local)
            for lane in range(lanes):
                bits = next_bits(generators, lane)
                allowed[lane] = exponential(bits)
                idle[lane] = bits & U32(SKIP_MASK) == 0
            scale_allowances(allowed, temperature, cooling.parameter, 2.0)
            for lane in range(lanes):
                local[lane] *= here[lane]
            for lane in range(lanes):
                spin, change = here[lane], local[lane]
                flip = (F32(change) <= allowed[lane]) & ((change != 0) | (idle[lane] == 0))
                here[lane] = -spin if flip else spin
                gained[lane] += change if flip else 0
        for lane in range(lanes):
            energies[lane] += gained[lane] / 2
            gained[lane] = 0
        _note_bests(energies, spins, best, sweep)


def note_bests(energies: np.ndarray, states: np.ndarray, best: Best, sweep: int) -> None:
    """After a sweep, do for each lane what `note_best` does for a single run. This is a kernel.

    Args:
        energies: The raw energy of each lane.
        states: Over (site, lane).
        best: With the lanes on the last axis of each array. The history leaves out spare lanes.
        sweep: The row of the history to fill.
    """
    records = best.record
    lanes, lowest = U(len(energies)), records[BEST]
    improved = 0
    for lane in range(lanes):
        improved += energies[lane] < lowest[lane]
    copies_rows = improved > MOST_COPIED_SINGLY
    if copies_rows:
        for site in range(U(len(states))):
            row, kept = states[site], best.state[site]
            for lane in range(lanes):
                kept[lane] = row[lane] if energies[lane] < lowest[lane] else kept[lane]

    for lane in range(lanes):
        energy = energies[lane]
        if energy <= records[BEST, lane] + records[TOLERANCE, lane]:
            if energy < records[BEST, lane] - records[TOLERANCE, lane]:
                records[VISITS, lane] = 0
            if energy < records[BEST, lane]:
                records[BEST, lane] = energy
                for site in range(U(0 if copies_rows else len(states))):
                    best.state[site, lane] = states[site, lane]
            records[VISITS, lane] += 1
    for run in range(U(best.history.shape[1])):
        best.history[sweep, run] = records[BEST, run]


_note_bests = inline(note_bests)  # for other kernels to call
