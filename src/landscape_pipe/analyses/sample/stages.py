"""instances.zarr -> samples.zarr"""

import functools
import math

import numpy as np

from landscape_pipe.analyses import forecasts, starts
from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.job import Job, Member
from landscape_pipe.analyses.sample import phases, results, rounds
from landscape_pipe.analyses.sample.options import SampleOptions
from landscape_pipe.analyses.sample.plan import FIRST_ROUND_COST, GENERATION, checked_walk
from landscape_pipe.analyses.sample.rounds import SamplePopulations
from landscape_pipe.core.schema import Row
from landscape_pipe.core.work import Future, Part, Tasks, side_by_side
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling import heating, search
from landscape_pipe.sampling.annealer import COOLING
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.melting import HeatedWalkers
from landscape_pipe.sampling.pilot import usual_steps
from landscape_pipe.sampling.round_tasks import WalkSoFar, all_rounds, remaining_rounds
from landscape_pipe.sampling.rounds import Rounds
from landscape_pipe.sampling.until_target import TASK_SECONDS

DOUBLINGS = 6  # of the populations within a budget, roughly, until each takes a task
USUAL_SWEEPS = 6  # at each temperature, with which populations pass their checks; a cold glass needs more
COMPRESSION = 4  # of states on disk, roughly


async def draw(job: Job[SampleOptions]) -> None:
    """Draw the states of each instance.

    A first search for low states follows the pilot, and tells where populations should begin in an ordered
    phase. A second and longer one follows the populations, and checks them.

    Args:
        job: The study, whose `samples.zarr` this publishes.
    """
    steer = functools.partial(_draw_instance, job.options, job.seed, len(job.members))
    rows = await side_by_side(job.each_instance(steer))
    await job.publish(await job.call("store", results.assemble, rows, job.members, job.options.temperatures))


async def _draw_instance(
    options: SampleOptions, seed: int, instances: int, tasks: Tasks, rank: int, member: Member
) -> Future[Row]:
    """One instance's row, in a study of so many `instances`."""

    def part(name: str) -> Part:
        return Part((member.system_index, name), rank)

    async def finish(planned: Future[list[Rounds]], number: int) -> Future[WalkSoFar]:
        onward = await tasks.call("plan", _one_of, planned, number)
        name = ("cooled", "ordered")[number]
        return await remaining_rounds(
            tasks, onward, label="populations", part=part(name), instances=instances
        )

    piloted = await all_rounds(
        tasks,
        member.source,
        functools.partial(checked_walk, seed, options),
        rounds.begin,
        label="pilot",
        part=part("cooled"),
        instances=instances,
        pauses=_has_piloted,
    )
    found, heated = await heating.search_and_heat(tasks, _search_plan, [piloted], part("search"))
    transition = await tasks.call("plan", _transition, piloted, found, heated)
    planned = await tasks.call("plan", _after_pilot, piloted, transition)
    walks = await side_by_side(finish(planned, number) for number in range(planned.length))
    found, heated = await heating.search_and_heat(tasks, _search_plan, walks, part("search"))
    return await tasks.call("collect", _row, walks, transition, found, heated)


def forecast(instance: Instance, options: SampleOptions, seed: int, count: int) -> Cost:
    """Estimate the cost, and refuse what a run would refuse.

    Args:
        instance: One of a system.
        options: The study's.
        seed: The study's.
        count: The instances of that system.

    Returns:
        CPU time and disk space for all of them.
    """
    walk = checked_walk(seed, options, instance)
    seconds = 1e-9 * walk.budget * walk.population_nanoseconds
    populations = GENERATION * DOUBLINGS + seconds / TASK_SECONDS / 2
    checkpoints = populations * walk.draw_bytes * max(1, walk.first_size / options.count)
    nbytes = (checkpoints + 2 * walk.draw_bytes) / COMPRESSION
    seconds *= 1 + search.SEARCH_SHARE + heating.HEATING_SHARE
    size = instance.problem.size
    proposals = (
        FIRST_ROUND_COST * usual_steps(size) * USUAL_SWEEPS * size * max(walk.first_size, options.count)
    )
    to_target = forecasts.STEERING_SECONDS + seconds * proposals / walk.budget
    return Cost(count * seconds, count * math.ceil(nbytes), to_target=count * to_target)


def _has_piloted(so_far: Rounds) -> bool:
    return isinstance(so_far, SamplePopulations)


def _populations(walks: list[WalkSoFar]) -> list[SamplePopulations]:
    return [walk.rounds for walk in walks if isinstance(walk.rounds, SamplePopulations)]


def _walk_seconds(walks: list[WalkSoFar]) -> float:
    """What the walks have cost by the fixed estimate; but at least what a first round does."""
    every = _populations(walks)
    proposals = sum(
        max(walk.proposals, walk.pilot.steps + walk.first_goals[COOLING] * bool(walk.pools)) for walk in every
    )
    return 1e-9 * proposals * every[0].plan.population_nanoseconds


def _search_plan(walks: list[WalkSoFar]) -> search.SearchPlan:
    plan = _populations(walks)[0].plan
    known = starts.known_states(plan.instance, plan.options.known_states)
    return search.SearchPlan(plan.instance, plan.seed, plan.scales, _walk_seconds(walks), known)


def _heated_walkers(heated: Row) -> HeatedWalkers:
    walkers = heating.heated_walkers({name: np.asarray(heated[name]) for name in heating.HEATED}, 0)
    assert walkers
    return walkers


def _transition(piloted: WalkSoFar, found: list[list[LowState]], heated: Row) -> phases.Transition:
    (cooled,) = _populations([piloted])
    return phases.find_transition(cooled, _search_plan([piloted]).with_known(found), _heated_walkers(heated))


def _after_pilot(piloted: WalkSoFar, transition: phases.Transition) -> list[Rounds]:
    """The populations from disorder, and those of an ordered phase if there is one. They share the budget."""
    (first,) = _populations([piloted])
    plan, pilot = first.plan, first.pilot
    is_ordered = transition.is_ordered(plan.betas)
    cooled = np.flatnonzero(~is_ordered & ~phases.out_of_reach(plan, pilot, transition)).tolist()
    if not is_ordered.any():
        return [SamplePopulations(plan, pilot, cooled, plan.budget)]
    share = max(plan.budget - pilot.steps, 0) // (2 if cooled else 1)
    return [
        SamplePopulations(plan, pilot, cooled, plan.budget - share),
        phases.begin_ordered(plan, np.flatnonzero(is_ordered).tolist(), transition.starts, share),
    ]


def _one_of(planned: list[Rounds], number: int) -> WalkSoFar:
    return WalkSoFar(planned[number])


def _row(
    walks: list[WalkSoFar], transition: phases.Transition, found: list[list[LowState]], heated: Row
) -> Row:
    lowest = _search_plan(walks).with_known(found)[0]
    return results.row_of(_populations(walks), transition, lowest, _heated_walkers(heated))
