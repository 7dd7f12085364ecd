"""What a proposal costs by a fixed estimate, and so how many a walk may make by default."""

from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.plan import Plan, Walk
from landscape_pipe.kernels.populations import WALKERS
from landscape_pipe.sampling.population import proposal_nanoseconds
from landscape_pipe.sampling.rounds import default_budget

ADAPTIVE_COST = 1.5  # of a proposal under weights that change as it goes, relative to parQ's
CACHED_BYTES = 2e6  # of an instance, beyond which a single walker is slower ...
SLOWING_POWER, MOST_SLOWING = 0.4, 3.0  # ... by this power of the excess, up to this factor


def nanoseconds(walk: Walk, population: bool) -> float:
    """Estimate the cost of a proposal.

    Args:
        walk: The method and the instance. A `Plan` also says how large its populations are.
        population: Whether populations walk it, or else long walkers.

    Returns:
        Nanoseconds, by a fixed rule.
    """
    if population:
        return in_population(walk, walk.population_size if isinstance(walk, Plan) else WALKERS)
    return _of_long_walker(walk) * (1 if walk.method == "parq" else ADAPTIVE_COST)


def in_population(walk: Walk, size: int) -> float:
    """Estimate the cost of a proposal in a population of a given size.

    Args:
        walk: The method and the instance.
        size: The number of walkers.

    Returns:
        Nanoseconds, by a fixed rule.
    """
    return proposal_nanoseconds(walk.instance.problem, size) * walk.slowing(population=True)


def _of_long_walker(walk: Walk) -> float:
    """The nanoseconds of a proposal under parQ's fixed weights."""
    return walk.instance.problem.nanoseconds * cache_misses(walk) * walk.slowing(population=False)


def cache_misses(walk: Walk) -> float:
    """Estimate how much a single walker is slowed by an instance that outgrows the CPU's caches.

    Args:
        walk: The method and the instance.

    Returns:
        A factor for `Problem.nanoseconds`, from 1 on.
    """
    excess = sum(array.nbytes for array in walk.instance.arrays.values()) / CACHED_BYTES
    return min(max(excess, 1) ** SLOWING_POWER, MOST_SLOWING)


def budget(walk: Walk, population: bool) -> int:
    """Find the most proposals that a walk may make.

    Args:
        walk: The method and the instance.
        population: Whether populations walk it, or else long walkers.

    Returns:
        The user's number, or else the default. Several methods share the default time, and get one number.
    """
    if walk.options.budget:
        return walk.options.budget
    methods = walking_methods(walk)
    if methods > 1:
        return default_budget(ADAPTIVE_COST * _of_long_walker(walk) * methods)
    if population:
        return default_budget(in_population(walk, WALKERS))
    return default_budget(nanoseconds(walk, population))


def walking_methods(walk: Walk) -> int:
    """Count the methods that share the default time.

    Args:
        walk: That of any one method.

    Returns:
        How many of the study's methods walk.
    """
    return sum(METHODS[method].walks for method in walk.options.methods)


def budget_is_time(walk: Walk) -> bool:
    """Tell whether time is the limit, or a number of proposals.

    Args:
        walk: The method and the instance.

    Returns:
        True if each sampler gets as many proposals as it makes in the default time.
    """
    return not walk.options.budget and walking_methods(walk) == 1
