"""What a study will probably cost, and telling the user. No result depends on anything here."""

import math
from collections.abc import Callable, Iterable

from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.budget import HOUR
from landscape_pipe.analyses.job import Job, OptionsType, systems
from landscape_pipe.core.stopwatch import duration
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance, Loadable

Forecast = Callable[[Instance, OptionsType, int, int], Cost]
"""The function `forecast` of an analysis."""

STEERING_SECONDS = 0.15  # that an instance takes outside its kernels, however small it is
PROPOSALS_A_CUBED_ENTROPY = 3500  # for the default target; fitted to small glasses, tours and partitions
WORTH_TELLING = 1.5  # the limit is given if it is so many times the likely time
MOST_REMARKS = 8  # that a run shows; `check` shows all


def proposals_to_target(problem: Problem) -> float:
    """Guess the proposals with which a walk across the spectrum meets its default target.

    The levels grow in number as the entropy S at T = ∞, and diffusing across them takes S² steps. The errors
    of S levels add up, so about S crossings are needed. A glass may take much longer, and a ferromagnet less.

    Args:
        problem: What is walked.

    Returns:
        Their number.
    """
    entropy = problem.size * math.log(2)
    if problem.space.ln_states > entropy:  # it is NaN if unknown
        entropy = problem.space.ln_states
    return PROPOSALS_A_CUBED_ENTROPY * entropy**3


def total(costs: Iterable[Cost], times: int = 1) -> Cost:
    """Add up costs.

    Args:
        costs: Any.
        times: How often each arises.

    Returns:
        Their sum, with all their remarks.
    """
    costs = list(costs)
    return Cost(
        seconds=times * sum(cost.seconds for cost in costs),
        nbytes=times * sum(cost.nbytes for cost in costs),
        remark="; ".join(cost.remark for cost in costs if cost.remark),
        to_target=times * sum(cost.likely_seconds for cost in costs),
    )


def time_in_words(cost: Cost) -> str:
    """Word the likely time, and the limit if that is much longer.

    Args:
        cost: Any.

    Returns:
        Such as "probably 12 s of CPU time, and at most 2.5 h".
    """
    likely = max(cost.likely_seconds, 1)
    if cost.seconds < WORTH_TELLING * likely:
        return f"about {_rounded(likely)} of CPU time"
    return f"probably {_rounded(likely)} of CPU time, and at most {_rounded(cost.seconds)}"


def _rounded(seconds: float) -> str:
    """Long times stay in hours, in which clusters count."""
    if seconds < 2 * HOUR:
        return duration(seconds)
    return f"{float(f'{seconds / HOUR:.2g}'):,.12g} h"


async def announce(job: Job[OptionsType], forecast: Forecast[OptionsType]) -> None:
    """Tell the user what a stage will cost, from the first instance of each system.

    Args:
        job: The stage.
        forecast: That of its analysis.
    """
    first_instances = [(system[0].source, len(system)) for system in systems(job.members)]
    costs = await job.fetch(
        await job.call("forecast", _costs, forecast, first_instances, job.options, job.seed)
    )
    job.say(time_in_words(total(costs)))
    for remark in [cost.remark for cost in costs if cost.remark][:MOST_REMARKS]:
        job.say(remark)


def _costs(
    forecast: Forecast[OptionsType],
    first_instances: list[tuple[Loadable, int]],
    options: OptionsType,
    seed: int,
) -> list[Cost]:
    return [forecast(source.load(), options, seed, count) for source, count in first_instances]
