"""Which kernel anneals the runs on a spin problem with its sites in order, in what batches, and at what cost.

`kernels.search.ordered` tells the three apart. All follow the same rule, but with other random numbers.
"""

import math
from typing import Literal

from landscape_pipe.kernels.primitives.best import Best
from landscape_pipe.kernels.primitives.lanes import LANE_MULTIPLE
from landscape_pipe.kernels.search import in_turn, lanes, packed
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.kernels.search.ordered import Runs
from landscape_pipe.problems.spin_model import SpinModel

SpinKernel = Literal["in turn", "lanes", "packed"]

PACKED_FROM = 256  # runs
MOST_RUNS = 128  # of a batch
LONG_RUN = 2e7  # proposals, from which a batch has half as many, so that more cores find work
BATCH_SECONDS = 0.1  # that make runs in turn worth a task
MOST_LANE_SPINS = 2e7  # of a batch, for the sake of memory

# Estimates of cost, in nanoseconds.
PER_LANE, PER_BYTE = 0.8, 0.03  # of a proposal in a lane: fixed, and for each byte of a spin's couplings
PER_LANE_SITE = 10  # of a site, whatever the number of lanes
PER_PROPOSAL_IN_TURN = 2.5  # with the share of mispredicted branches that an anneal has
FLIPPED_SHARE = 0.12  # of the proposals of an anneal
PER_SWEEP_IN_TURN = 40
CACHED_SPINS, MOST_SLOWING = 5000, 6  # beyond so many, the fixed part in a lane grows as √N, up to this factor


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
    lanes_used = min(runs, MOST_RUNS)
    lanes_made = lanes_used + -lanes_used % LANE_MULTIPLE
    in_lanes = (PER_LANE_SITE + lanes_made * nanoseconds("lanes", problem)) / lanes_used
    fits = lanes_made * problem.size <= MOST_LANE_SPINS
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
        return PER_PROPOSAL_IN_TURN + FLIPPED_SHARE * problem.flip_nanoseconds + PER_SWEEP_IN_TURN / problem.size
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
    proposals = sweeps * problem.size
    if kernel == "packed":
        return packed.RUNS
    if kernel == "lanes":
        return MOST_RUNS if proposals < LONG_RUN else MOST_RUNS // 2
    worthwhile = BATCH_SECONDS / (1e-9 * nanoseconds(kernel, problem) * proposals)
    return max(int(min(worthwhile, MOST_RUNS, MOST_LANE_SPINS / problem.size)), 1)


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
