"""The keywords by which dwave-samplers sets a schedule, and our schedule for them."""

import dataclasses
from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.sampling.annealing import Schedule

SCHEDULE_TYPES = ("linear", "geometric", "custom")
USUAL_SWEEPS = 1000  # of a run, as in dwave-samplers
HOTTEST = 1e30  # the raw temperature that stands for β = 0, within the range of single precision


@dataclasses.dataclass(frozen=True)
class Cooling:
    """What the user asked of the schedule."""

    shape: str
    """One of `SCHEDULE_TYPES`."""
    sweeps: int
    """Of a whole run."""
    sweeps_per_beta: int
    ends: tuple[float, float] | None
    """The first and last β, or None if the schedule is left to us."""
    listed: np.ndarray | None
    """Each β of a custom schedule."""

    @classmethod
    def of(
        cls,
        beta_range: Sequence[float] | None,
        beta_schedule: ArrayLike | None,
        shape: str | None,
        sweeps: int | None,
        sweeps_per_beta: int,
    ) -> "Cooling":
        """Read the keywords of `sample`, and refuse those that contradict each other.

        Args:
            beta_range: As the user gave it.
            beta_schedule: Likewise.
            shape: The keyword `beta_schedule_type`.
            sweeps: The keyword `num_sweeps`.
            sweeps_per_beta: The keyword `num_sweeps_per_beta`.

        Returns:
            What they ask for.
        """
        sweeps_per_beta = whole_number("num_sweeps_per_beta", sweeps_per_beta, least=1)
        sweeps = None if sweeps is None else whole_number("num_sweeps", sweeps, least=0)
        if shape not in (None, *SCHEDULE_TYPES):
            raise LandscapeError(f"beta_schedule_type must be one of {', '.join(SCHEDULE_TYPES)}")
        if shape is not None and (shape == "custom") != (beta_schedule is not None):
            raise LandscapeError("beta_schedule goes with beta_schedule_type='custom', and only with that")
        ends = None
        if beta_range is not None:
            given = _betas("beta_range", beta_range)
            if len(given) != 2 or np.isinf(given).any():
                raise LandscapeError("beta_range must be two finite numbers, the first β and the last")
            first, last = given.tolist()
            ends = (first, last)

        if beta_schedule is not None:
            listed = _betas("beta_schedule", beta_schedule)
            total = len(listed) * sweeps_per_beta
            listed_ends = (float(listed[0]), float(listed[-1]))
            if sweeps not in (None, total):
                raise LandscapeError(f"num_sweeps is {sweeps}, but beta_schedule makes {total}; leave it out")
            if ends not in (None, listed_ends):
                raise LandscapeError("beta_range differs from the ends of beta_schedule; leave it out")
            return cls("custom", total, sweeps_per_beta, listed_ends, listed)

        sweeps = USUAL_SWEEPS if sweeps is None else sweeps
        if sweeps % sweeps_per_beta:
            raise LandscapeError(f"num_sweeps, {sweeps}, must be a multiple of num_sweeps_per_beta")
        if ends is not None and min(ends) == 0 < max(ends):
            if shape == "geometric" and sweeps > sweeps_per_beta:
                raise LandscapeError(
                    "a geometric schedule cannot reach β = 0; use beta_schedule_type='linear'"
                )
            shape = shape or "linear"
        return cls(shape or "geometric", sweeps, sweeps_per_beta, ends, None)

    def schedule(self, default: np.ndarray | None, unit: float) -> tuple[Schedule, list[float]]:
        """Make the schedule.

        Args:
            default: Our raw temperatures at evenly spaced times. They are needed if there are no `ends`.
            unit: The problem's.

        Returns:
            The schedule in raw temperatures, and its first and last β.
        """
        count = max(self.sweeps // self.sweeps_per_beta, 1)
        if self.ends is not None:
            first, last = self.ends
        else:
            assert default is not None
            first, last = (1 / (unit * default[[0, -1]])).tolist()
            if self.shape == "geometric" and count > 1:
                temperatures = Schedule("landscape", default, count)(np.arange(count))
                return Schedule("steps", temperatures, self.sweeps), [first, last]

        if self.listed is not None:
            betas = self.listed
        elif count == 1 or first == last:
            betas = np.array([last])
        elif self.shape == "linear":
            betas = np.linspace(first, last, count)
        else:
            betas = np.geomspace(first, last, count)
        return Schedule("steps", 1 / np.maximum(unit * betas, 1 / HOTTEST), self.sweeps), [first, last]


def whole_number(name: str, given: object, least: int) -> int:
    """Check a keyword that counts something.

    Args:
        name: The keyword.
        given: Its value.
        least: The smallest that is allowed.

    Returns:
        The value as an integer.
    """
    if not isinstance(given, Real) or not float(given).is_integer() or float(given) < least:
        raise LandscapeError(f"{name} must be a whole number from {least} on, not {given!r}")
    return int(float(given))


def _betas(name: str, given: ArrayLike) -> np.ndarray:
    """Check that the keyword `name` is a list of inverse temperatures."""
    complaint = LandscapeError(f"{name} must be a list of numbers, none of them negative")
    try:
        betas = np.array(given, float)
    except (TypeError, ValueError):
        raise complaint from None
    if betas.ndim != 1 or not len(betas) or not (betas >= 0).all():
        raise complaint
    return betas
