"""Where the phases coexist, as the pilots have seen it.

Each branch must go on until its phase is negligible beside another, but no further: it would then begin to
turn into that one. A wall between the phases keeps each state in one
branch alone, so that none is counted twice.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.density.phases.pilots import (
    NEGLIGIBLE,
    BranchPilot,
    OrderedState,
    deficit,
    wall_between,
)
from landscape_pipe.sampling.melting import Verdict

# By how much ln Z of a branch should fall below that of the other. A weak transition leaves less room.
COLD_MARGINS = (NEGLIGIBLE, 8.0, 5.0, 3.0)
WARM_MARGINS = (*COLD_MARGINS, 1.5, 0.0)
TYPICAL = 3  # standard deviations above its mean energy, up to which a phase reaches


class Phase(NamedTuple):
    """An ordered phase."""

    ordered: OrderedState
    pilot: BranchPilot
    """Up to the warmest temperature at which it is needed."""
    wall: float
    """The distance from the ordered state up to which a walker belongs to it."""
    twins: tuple[np.ndarray, ...] = ()
    """Other states of the phase that are as low as the ordered one."""

    @property
    def highest_energy(self) -> float:
        """The raw energy up to which levels are typical of it."""
        return self.pilot.means[-1] + TYPICAL * self.pilot.spreads[-1]

    def has(self, state: np.ndarray) -> bool:
        """Tell whether a state belongs to this phase.

        Args:
            state: Any.

        Returns:
            True if it lies within the wall.
        """
        return bool(self.ordered.copies.distances(state[:, None]) < self.wall)


class Window(NamedTuple):
    """The branches that together cover all temperatures."""

    cooled: BranchPilot
    """Down to the coldest temperature at which the disordered phase is needed."""
    phases: list[Phase]
    """By rising energy."""

    @property
    def betas(self) -> tuple[float, float]:
        """The lowest and the highest raw β at which phases coexist."""
        return min(phase.pilot.betas[-1] for phase in self.phases), self.cooled.betas[-1]

    @property
    def reach(self) -> Verdict:
        """The raw temperature and energy below which nothing may be given without the ordered phases."""
        return Verdict(1 / self.betas[0], max(phase.highest_energy for phase in self.phases))


def find(ordered: list[OrderedState], heated: list[BranchPilot], cooled: BranchPilot) -> Window | None:
    """Look for temperatures at which the disordered phase gives way to ordered ones.

    Args:
        ordered: The states that were heated, by rising energy.
        heated: The pilot of each.
        cooled: The pilot from disorder.

    Returns:
        The window, or None if the branches are not in distinct phases on both sides of a transition.
    """
    # The disordered phase must be seen to end. That of a glass lives on, with other basins as deep as these.
    is_outweighed = deficit(heated, cooled, np.array(cooled.betas)).max() > NEGLIGIBLE
    if not (is_outweighed or _are_one_phase(heated[0], 0, cooled, len(cooled.betas))):
        return None
    for margin in COLD_MARGINS:
        if window := _with_margin(ordered, heated, cooled, margin):
            return window
    return None


def _with_margin(
    ordered: list[OrderedState], heated: list[BranchPilot], cooled: BranchPilot, margin: float
) -> Window | None:
    cooled_steps = _steps_until(deficit(heated, cooled, np.array(cooled.betas)) > margin)
    if not cooled_steps:
        return None

    phases: list[Phase] = []
    for number, (state, pilot) in enumerate(zip(ordered, heated, strict=True)):
        home = next((k for k, phase in enumerate(phases) if phase.has(state.low.state)), None)
        if home is not None:
            if np.isclose(state.low.energy, phases[home].ordered.low.energy, rtol=1e-12):
                phases[home] = phases[home]._replace(twins=(*phases[home].twins, state.low.state))
            continue
        if phases and _is_negligible(pilot, cooled, phases):
            continue
        if phase := _phase(state, number, pilot, cooled, cooled_steps):
            phases.append(phase)
        elif not (phases and _are_one_phase(pilot, number, cooled, cooled_steps)):
            return None
    return Window(cooled.first_steps(cooled_steps), phases)


def _phase(
    ordered: OrderedState, number: int, heated: BranchPilot, cooled: BranchPilot, cooled_steps: int
) -> Phase | None:
    """The branch of one ordered state, as far as it stays clear of the cooled one, if that is enough."""
    deficits = cooled.ln_z_at(np.array(heated.betas)) - heated.ln_z
    for margin in WARM_MARGINS:
        steps = _steps_until(deficits > margin)
        if not steps:
            continue
        in_window = slice(
            min(cooled.nearest_step(heated.betas[steps - 1]).start, cooled_steps - 1), cooled_steps
        )
        wall = wall_between(heated, slice(steps), cooled, in_window, number)
        if wall is not None:
            return Phase(ordered, heated.first_steps(steps), wall)
    return None


def _steps_until(is_last: np.ndarray) -> int:
    """The number of steps up to and with the first that is marked, or 0 if none is."""
    return int(is_last.argmax()) + 1 if is_last.any() else 0


def _is_negligible(pilot: BranchPilot, cooled: BranchPilot, phases: list[Phase]) -> bool:
    """Whether another branch far outweighs this pilot at each of its temperatures."""
    betas = np.array(pilot.betas)
    others = [other.ln_z_at(betas) for other in (cooled, *(phase.pilot for phase in phases))]
    return bool((np.array(pilot.ln_z) < np.max(others, axis=0) - NEGLIGIBLE).all())


def _are_one_phase(heated: BranchPilot, number: int, cooled: BranchPilot, cooled_steps: int) -> bool:
    """Whether a heated pilot is in the phase that the cooled one has after so many steps."""
    last = slice(cooled_steps - 1, cooled_steps)
    return wall_between(heated, heated.nearest_step(cooled.betas[last.start]), cooled, last, number) is None
