"""How the pilot chooses its way through the temperature β and the penalty λ.

The trunk cools with λ = 0. A branch raises λ at a fixed β until enough of its walkers sit in minima. The
first branch, at T = ∞, is then heated for the high minima. Cooling ends when the minima are all alike.
"""

from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.minima.plan import Plan
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.kernels.populations import instability
from landscape_pipe.sampling.population import Population

STRIDE = 0.7  # the standard deviation of the change of ln weight, from one ensemble to the next
IN_MINIMA = 0.08  # the share of walkers in minima, below which λ grows
FROZEN = 0.7  # the share of those with the same, last energy at which a path ends
SPACING = 1.6  # β from one branch to the next, times the standard deviation of the minima's energy
RIGID = 3  # heating ends when it needs so many times the penalty, since walkers then hardly move
STRONGEST = 30  # λV of a single improving move, at which a cold branch gives up
HOTTEST = 3  # −β times the temperature at which the probe saw a minimum freeze
LONGEST = 10  # a path ends at so many times its usual length
FINEST = 1e-3  # β times the rounding error of the energy, at which a path ends

Ensemble = tuple[float, float]
"""β and λ."""


@checkpointed
@dataclass(frozen=True)
class Point:
    """One ensemble of a path, with a population's estimate of its ln Z."""

    beta: float
    penalty: float
    ln_z: float


def usual_points(size: int) -> int:
    """Estimate how many ensembles a path has, before any pilot has run.

    Args:
        size: The number of variables.

    Returns:
        A rough number, for forecasts of the cost.
    """
    return round(11 * size**0.5 + 10)


def next_of_pilot(
    plan: Plan, path: list[Point], population: Population, trunk: Population | None, next_branch: float
) -> tuple[Ensemble | None, float]:
    """Choose the pilot's next ensemble.

    Args:
        plan: Of the instance.
        path: The ensembles so far.
        population: In the last of them.
        trunk: The population that was put aside, if this one is a branch.
        next_branch: The β from which another branch is due.

    Returns:
        The ensemble, or None at the end; and the new value of `next_branch`.
    """
    if not path:
        return (0.0, 0.0), next_branch
    scales, beta, penalty = plan.scales, population.beta, population.penalty
    if len(path) > LONGEST * usual_points(plan.problem.size) or beta * scales.rounding > FINEST:
        return None, next_branch

    minima = population.energies[population.penalised == 0]
    has_enough = len(minima) >= IN_MINIMA * population.size
    is_frozen = beta != 0 and has_enough and _are_alike(minima, beta, scales.rounding)
    more_penalty = min(STRIDE / max(population.penalised.std(), 1e-9), 1 / instability.LEAST)

    if trunk is None:
        if len(path) == 1 or (beta >= next_branch and not has_enough):
            return (beta, more_penalty), next_branch
        return (None if is_frozen else (beta + _stride(plan, population), 0.0)), next_branch

    is_rigid = penalty > _strongest_penalty(path, beta)
    if not (has_enough or is_rigid):
        return (beta, penalty + more_penalty), next_branch
    if beta >= 0:
        spread = float(minima.std()) if has_enough else 0
        next_branch = beta + SPACING / max(spread, scales.step / 8)
    if beta <= 0 and not (is_rigid or is_frozen or -beta * scales.cold > HOTTEST):
        return (beta - _stride(plan, population), penalty), next_branch
    return (trunk.beta + _stride(plan, trunk), 0.0), next_branch


def _are_alike(minima: np.ndarray, beta: float, rounding: float) -> bool:
    last = minima.min() if beta > 0 else minima.max()
    return bool(np.mean(np.abs(minima - last) <= rounding) > FROZEN)


def _strongest_penalty(path: list[Point], beta: float) -> float:
    if beta >= 0:
        return STRONGEST / instability.LEAST
    at_infinity = max(point.penalty for point in path if point.beta == 0)
    return RIGID * max(at_infinity, 1 / instability.MOST)


def _stride(plan: Plan, population: Population) -> float:
    """|Δβ| to the next ensemble: at most one over the typical |ΔE|, or a quarter of |β| if that is more."""
    longest = max(1 / plan.scales.step, abs(population.beta) / 4)
    return STRIDE / max(float(population.energies.std()), STRIDE / longest)
