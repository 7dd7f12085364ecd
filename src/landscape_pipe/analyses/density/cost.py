"""What the density of one instance will roughly cost, and how cold it will get."""

import math

from landscape_pipe.analyses import forecasts, hardness
from landscape_pipe.analyses.base import TARGET_ERROR, Cost
from landscape_pipe.analyses.density import budgets, choice
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.methods.populations import BLOCKS, PER_LATER_DOUBLING
from landscape_pipe.analyses.density.plan import Walk
from landscape_pipe.analyses.density.reach import Reach
from landscape_pipe.kernels.walkers.enumeration import states_to_visit
from landscape_pipe.sampling.heating import HEATING_SHARE
from landscape_pipe.sampling.search import SEARCH_SHARE
from landscape_pipe.sampling.until_target import TASK_SECONDS

BYTES_A_VARIABLE = 100  # of one partial Q̃ with its moments, on exact levels
BINNED_BYTES_OF_WALKERS, BINNED_BYTES_OF_POPULATION = 1e5, 5e5  # of one partial Q̃ with bins
BYTES_OF_ENUMERATION = 1e5


def of_walk(walk: Walk) -> Cost:
    """Estimate the cost of a walk, with the search for low states and the anneals that follow it.

    Args:
        walk: One method on one instance.

    Returns:
        CPU time and disk space. Each population leaves a checkpoint, and so does each round of long walkers.
        The remark says how cold the walk will get, if its budget is the limit.

    Raises:
        LandscapeError: If the budget can give nothing.
    """
    problem = walk.instance.problem
    if not METHODS[walk.method].walks:
        seconds = 1e-9 * problem.nanoseconds * problem.size * states_to_visit(problem)
        return Cost(seconds * walk.slowing(population=False), BYTES_OF_ENUMERATION)
    choice.refuse_if_hopeless(walk)
    population = not choice.against_populations(walk)
    expected, seconds = choice.outlook(walk)

    files = 2.0 * BLOCKS
    if population:
        files += PER_LATER_DOUBLING * math.log2(1 + seconds / (PER_LATER_DOUBLING * TASK_SECONDS))
    if problem.discrete:
        bytes_a_file = BYTES_A_VARIABLE * (problem.size + 100.0)
    else:
        bytes_a_file = BINNED_BYTES_OF_POPULATION if population else BINNED_BYTES_OF_WALKERS
    search_share = (SEARCH_SHARE + HEATING_SHARE) * budgets.cache_misses(walk) + hardness.SHARE
    seconds *= 1 + search_share
    to_target = math.inf
    if target := walk.options.target:
        proposals = forecasts.proposals_to_target(problem) * (TARGET_ERROR / target) ** 2
        to_target = forecasts.STEERING_SECONDS + seconds * proposals / budgets.budget(walk, population)
    return Cost(seconds, files * bytes_a_file, _remark(walk, expected), to_target)


def _remark(walk: Walk, expected: Reach) -> str:
    """Tell how cold the walk will get, unless that is as cold as the user wants."""
    if math.isinf(expected.cooling):
        return ""
    instance, options = walk.instance, walk.options
    key = "proposals" if options.proposals else "max_proposals"
    if not expected.is_useful:
        return f"{instance.name} will get its overlap alone; for its density, raise {key}"
    coldest = instance.problem.unit * walk.step / expected.cooling
    if coldest <= min(options.temperature_range or options.temperatures or [0]):
        return ""
    return f"{instance.name} will get down to roughly T = {coldest:.2g}; to get colder, raise {key}"
