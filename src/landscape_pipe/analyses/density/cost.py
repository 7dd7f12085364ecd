"""What the density of one instance will roughly cost."""

import math

from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.density import choice
from landscape_pipe.analyses.density.heating import HEATING_SHARE
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.methods.populations import BLOCKS, PER_LATER_DOUBLING, TASK_SECONDS
from landscape_pipe.analyses.density.plan import Walk
from landscape_pipe.analyses.overlap.ensemble import require_spins
from landscape_pipe.kernels.walkers.enumeration import states_to_visit
from landscape_pipe.sampling.search import SEARCH_SHARE

BYTES_A_VARIABLE = 100  # of one partial Q̃ with its moments, on exact levels
BINNED_BYTES = {False: 1e5, True: 5e5}  # the same with bins: of long walkers, and of a population


def of_walk(walk: Walk) -> Cost:
    """If the budget is spent. Each population leaves a checkpoint, and so does each round of long walkers."""
    problem = walk.instance.problem
    if not METHODS[walk.method].walks:
        return Cost(1e-9 * problem.nanoseconds * problem.size * states_to_visit(problem), 1e5)
    population = not choice.against_populations(walk)
    seconds = 1e-9 * choice.budget(walk, population) * choice.nanoseconds(walk, population)
    later = PER_LATER_DOUBLING * math.log2(1 + seconds / (PER_LATER_DOUBLING * TASK_SECONDS))
    files = 2 * BLOCKS + (later if population else 0)
    each = BYTES_A_VARIABLE * (problem.size + 100) if problem.discrete else BINNED_BYTES[population]
    return Cost(seconds * (1 + SEARCH_SHARE + HEATING_SHARE), files * each)


def of_overlap(walk: Walk) -> Cost:
    """Likewise."""
    require_spins(walk.instance)
    proposals = walk.options.overlap_proposals
    return Cost(1e-9 * proposals * choice.nanoseconds(walk, True) if proposals else choice.CPU_SECONDS, 1e6)
