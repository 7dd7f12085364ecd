"""Which kernel anneals the runs on a spin problem with its sites in order, in what batches, and at what cost.

`kernels.search.ordered` tells the three apart. Only the packed one gives other runs than the rest.
"""

import math
from typing import Literal

from landscape_pipe.kernels.primitives.best import Best
from landscape_pipe.kernels.primitives.lane_values import LANES
from landscape_pipe.kernels.search import in_turn, lanes, packed
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.kernels.search.ordered import Runs
from landscape_pipe.problems.spin_model import SpinModel

SpinKernel = Literal["in turn", "lanes", "packed"]

PACKED_FROM = 256  # runs
BATCH_SECONDS = 0.1  # that make runs in turn worth a task
MOST_LANE_SPINS = 2e7  # of a batch, for the sake of memory

# Estimates of cost, in nanoseconds.
PER_LANE, PER_BYTE = 0.75, 0.009  # of a proposal in a lane: fixed, and for each byte of a spin's couplings
PER_PROPOSAL_IN_TURN = 3.5  # with the share of mispredicted branches that an anneal has
FLIPPED_SHARE = 0.07  # of `SpinModel.flip_nanoseconds` that an anneal pays for each proposal
PER_SWEEP_IN_TURN = 60
CACHED_SPINS, MOST_SLOWING = (
    5000,
    6,
)  # beyond so many, `PER_LANE` grows as √N, up to this factor


def choose(problem: SpinModel, runs: int, q: float) -> SpinKernel:
    """Find the cheapest kernel.

    Args:
        problem: The instance.
        runs: How many are wanted.
        q: Of Tsallis's rule.

    Returns:
        Its name.
    """
    if q == 1 and runs >= PACKED_FROM and packed.suits(problem):
        return "packed"
    in_lanes = nanoseconds("lanes", problem) * LANES / min(runs, LANES)
    fits = LANES * problem.size <= MOST_LANE_SPINS
    return "lanes" if fits and in_lanes < nanoseconds("in turn", problem) else "in turn"


def nanoseconds(kernel: SpinKernel, problem: SpinModel) -> float:
    """Estimate the cost of one proposal. That in bits is not told apart from that in lanes.

    Args:
        kernel: Its name.
        problem: The instance.

    Returns:
        Nanoseconds of CPU time.
    """
    if kernel == "in turn":
        return (
            PER_PROPOSAL_IN_TURN + FLIPPED_SHARE * problem.flip_nanoseconds + PER_SWEEP_IN_TURN / problem.size
        )
    slowing = min(math.sqrt(max(problem.size / CACHED_SPINS, 1)), MOST_SLOWING)
    return slowing * PER_LANE + PER_BYTE * problem.coupling_bytes / problem.size


def batch_size(kernel: SpinKernel, problem: SpinModel, sweeps: int) -> int:
    """Choose how many runs share a kernel call and a task.

    Args:
        kernel: Its name.
        problem: The instance.
        sweeps: Of a run.

    Returns:
        The number of runs. The packed kernel makes no fewer.
    """
    if kernel == "packed":
        return packed.RUNS
    if kernel == "lanes":
        return LANES
    worthwhile = BATCH_SECONDS / (1e-9 * nanoseconds(kernel, problem) * sweeps * problem.size)
    return max(int(min(worthwhile, LANES, MOST_LANE_SPINS / problem.size)), 1)


def anneal(kernel: SpinKernel, problem: SpinModel, runs: Runs, cooling: Cooling, best: Best) -> None:
    """Sweep a batch of runs in place.

    Args:
        kernel: Its name.
        problem: The instance.
        runs: Their walkers.
        cooling: The temperature of each sweep, and q.
        best: Receives the lowest state of each run, and its history.
    """
    {"in turn": in_turn, "lanes": lanes, "packed": packed}[kernel].anneal(problem, runs, cooling, best)
