"""Up to 64 annealing runs on one spin problem at once, one in each SIMD lane (see `primitives.lane_values`).

All lanes go through the sites in order (see `ordered`), but each has a random generator to itself. So the
runs are independent, and a run's result does not depend on which others share the call.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, VISITS, Best
from landscape_pipe.kernels.primitives.lane_values import LANES, as_word, read, spread, where_set, write
from landscape_pipe.kernels.primitives.lanes import U32, exponential
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.kernels.search.ordered import SKIP_MASK, Runs, after_sweep, bits_of_pair, scale_allowances
from landscape_pipe.problems.spin_model import Couplings, SpinModel

MOST_COPIED_SINGLY = 4
"""New best states after one sweep. More are copied in one pass over the sites, which spares the cache."""
SITES_A_DRAW = 16
"""For so many sites the random numbers are drawn at once."""


class _Lanes(NamedTuple):
    """The walkers side by side, with the lanes on the last axis."""

    spins: np.ndarray
    counters: np.ndarray
    energies: np.ndarray


class _Scratch(NamedTuple):
    """Working arrays with a row for each site of a draw. Their energies are doubled, as in `Couplings`."""

    bits: np.ndarray
    """The lowest of the random bits. If all are 0, a flip that changes nothing is skipped."""
    allowed: np.ndarray
    """The largest change that is accepted."""
    no_gain: np.ndarray
    """One row of zeros, in the type that holds the sum of a sweep's changes."""


def anneal(problem: SpinModel, runs: Runs, cooling: Cooling, best: Best) -> None:
    """Anneal up to `LANES` runs in place under Tsallis's rule.

    Args:
        problem: The couplings and fields.
        runs: Their walkers.
        cooling: The temperature of each sweep. Its `parameter` is q: 1 for Metropolis, −∞ for a threshold.
        best: Receives the lowest state of each run, and its history.
    """
    count = len(runs.spins)
    run_of_lane = np.arange(LANES) % count  # spare lanes repeat the first runs
    dtype = problem.couplings.weights.dtype.type  # spins share it, so that they share the vectors' width

    def side_by_side(array: np.ndarray, kind: type) -> np.ndarray:
        lanes = aligned_zeros((*array.shape[1:], LANES), kind)
        lanes[:] = array[run_of_lane].T
        return lanes

    counters = runs.words[:, 0]
    lane_runs = _Lanes(
        side_by_side(runs.spins, dtype), side_by_side(counters, np.uint64), side_by_side(runs.energies, float)
    )
    lane_best = Best(side_by_side(best.record, float), side_by_side(best.state, dtype), best.history)
    scratch = _Scratch(
        bits=aligned_zeros(SITES_A_DRAW * LANES, np.int32),
        allowed=aligned_zeros(SITES_A_DRAW * LANES, np.float32),
        no_gain=np.zeros(LANES, _type_of_sums(dtype, problem.size)),
    )
    jit.compiled(_anneal)(problem.couplings, lane_runs, cooling, lane_best, scratch)
    changed = (runs.spins, counters, runs.energies, best.record, best.state)
    for given, result in zip(changed, (*lane_runs, lane_best.record, lane_best.state), strict=True):
        given[:] = result.T[:count]


def _type_of_sums(dtype: type, size: int) -> type:
    """The narrowest type that holds a sum of `size` numbers of this type."""
    if dtype is np.float64:
        return np.float64
    return np.int32 if dtype is np.int16 and size < 2**16 else np.int64


def _anneal(couplings: Couplings, runs: _Lanes, cooling: Cooling, best: Best, scratch: _Scratch) -> None:
    starts, neighbours, weights, fields = couplings
    spins, counters, energies = runs
    bits, allowed, no_gain = scratch
    widen_vectors()
    for sweep, temperature in enumerate(cooling.temperatures):
        gained = read(no_gain, 0)
        for site in range(U(len(spins))):
            row = site % U(SITES_A_DRAW)
            if row == 0:
                drawn = LANES * min(SITES_A_DRAW, len(spins) - I64(site))
                _draw(counters, site, bits, allowed[:drawn])
                scale_allowances(allowed[:drawn], temperature, cooling.parameter, 2.0)
            local_field = spread(fields[site])
            for bond in range(U(starts[site]), U(starts[site + U(1)])):
                local_field += read(spins, neighbours[bond]) * weights[bond]
            here = read(spins, site)
            change = local_field * here
            idle = as_word(change == 0) & as_word(read(bits, row) == 0)
            rejected = as_word(change > read(allowed, row)) | idle
            write(spins, site, where_set(rejected, here, here * -1))
            gained = where_set(rejected, gained, gained + change)
        for lane in range(U(LANES)):
            counters[lane] = after_sweep(counters[lane], len(spins))
        write(energies, 0, read(energies, 0) + spread(0.5) * gained)
        _note_bests(energies, spins, best, sweep)


@inline
def _draw(counters: np.ndarray, first_site: int, bits: np.ndarray, allowed: np.ndarray) -> None:
    """Fill `allowed` with −ln u, with a row for each site from the first on, which is an even one."""
    for row in range(U(0), U(len(allowed) // LANES), U(2)):
        for lane in range(U(LANES)):
            drawn = bits_of_pair(counters[lane], (first_site + row) // U(2))
            bits[row * U(LANES) + lane] = drawn
            bits[(row + U(1)) * U(LANES) + lane] = drawn >> U(32)
    for k in range(U(len(allowed))):
        allowed[k] = exponential(U32(bits[k]))
        bits[k] &= SKIP_MASK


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
