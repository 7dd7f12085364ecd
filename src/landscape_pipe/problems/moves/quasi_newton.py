"""Descend to a minimum of a smooth energy by L-BFGS (Nocedal 1980), all in compiled code.

The last few steps, with the changes of the gradient over them, estimate the inverse of the Hessian. There is
no line search: a step is limited in length, and shortened until the energy falls. The limit keeps two
particles that overlap from being thrown out of their cluster.
"""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U, inline, reordered

MEMORY = 6  # steps
LONGEST_STEP = 0.5  # of all coordinates together
FIRST_SCALE = 0.01  # the guess of the inverse Hessian before the first step
MOST_STEPS = 5000
SHORTENINGS = 12  # of one step, each to a quarter
FLAT = 1e-5  # the length of the gradient at which a descent ends


class Work(NamedTuple):
    """The kernel's working arrays."""

    steps: np.ndarray
    """A ring of `MEMORY` rows."""
    changes: np.ndarray
    """Of the gradient, over each of those steps."""
    curvatures: np.ndarray
    """The product of each step with its change."""
    projections: np.ndarray
    direction: np.ndarray
    gradient: np.ndarray
    trial: np.ndarray
    trial_gradient: np.ndarray


def energy_and_gradient(positions: np.ndarray, gradient: np.ndarray) -> float:
    """Placeholder for the energy.

    Args:
        positions: The coordinates.
        gradient: Receives the gradient there.

    Returns:
        The energy there.
    """
    raise NotImplementedError


def minimum(energy: jit.Binding, start: np.ndarray) -> np.ndarray:
    """Descend from some coordinates.

    Args:
        energy: An inline function like `energy_and_gradient`. Its lengths must be of order one.
        start: The coordinates. They are not changed.

    Returns:
        Those of a local minimum.
    """
    positions = start.copy()
    work = Work(*np.zeros((2, MEMORY, len(start))), *np.zeros((2, MEMORY)), *np.zeros((4, len(start))))
    jit.compiled(_descend, energy_and_gradient=energy)(positions, work)
    return positions


@reordered
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for k in range(U(len(first))):
        total += first[k] * second[k]
    return total


@inline
def _add(result: np.ndarray, base: np.ndarray, factor: float, addend: np.ndarray) -> None:
    for k in range(U(len(result))):
        result[k] = base[k] + factor * addend[k]


@inline
def _copy(result: np.ndarray, original: np.ndarray) -> None:
    for k in range(U(len(result))):
        result[k] = original[k]


@inline
def _find_direction(work: Work, stored: int, scale: float) -> None:
    """Multiply the gradient by the estimated inverse Hessian, in Nocedal's two loops."""
    steps, changes, curvatures, projections, direction, gradient, _, _ = work
    oldest = max(stored - MEMORY, 0)
    _copy(direction, gradient)
    for number in range(stored - 1, oldest - 1, -1):
        row = number % MEMORY
        projections[row] = _dot(steps[row], direction) / curvatures[row]
        _add(direction, direction, -projections[row], changes[row])
    for k in range(U(len(direction))):
        direction[k] *= scale
    for number in range(oldest, stored):
        row = number % MEMORY
        _add(
            direction,
            direction,
            projections[row] - _dot(changes[row], direction) / curvatures[row],
            steps[row],
        )


def _descend(positions: np.ndarray, work: Work) -> None:
    steps, changes, curvatures, _, direction, gradient, trial, trial_gradient = work
    energy = energy_and_gradient(positions, gradient)
    stored = 0
    scale = FIRST_SCALE
    for _ in range(MOST_STEPS):
        if _dot(gradient, gradient) < FLAT**2:
            return
        _find_direction(work, stored, scale)
        length = min(1.0, LONGEST_STEP / math.sqrt(_dot(direction, direction)))
        for _ in range(SHORTENINGS):
            _add(trial, positions, -length, direction)
            trial_energy = energy_and_gradient(trial, trial_gradient)
            if trial_energy < energy:
                break
            length /= 4
        if not trial_energy < energy:
            if not stored:  # not even the gradient leads down, within rounding
                return
            stored = 0
            scale = FIRST_SCALE
            continue

        row = stored % MEMORY
        _add(steps[row], trial, -1.0, positions)
        _add(changes[row], trial_gradient, -1.0, gradient)
        curvatures[row] = _dot(steps[row], changes[row])
        if curvatures[row] > 0:
            stored += 1
            # An overlap is so stiff that its scale would stall the steps that follow.
            scale = max(curvatures[row] / _dot(changes[row], changes[row]), FIRST_SCALE / 100)
        else:  # the energy is concave here, so the memory is useless and longer steps are safe
            stored = 0
            scale *= 2
        energy = trial_energy
        _copy(positions, trial)
        _copy(gradient, trial_gradient)
