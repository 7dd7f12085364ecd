"""Work in rounds. The segments of a round are independent, and each round is chosen from all before it.

So a round can be spread over any number of cores, and the result does not depend on how it was.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.work import Advance, Context
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.batching import Batchable

CPU_SECONDS = 150.0  # the default budget of an analysis for one instance, by the kernels' estimated costs


def default_budget(nanoseconds: float) -> int:
    """Turn `CPU_SECONDS` into proposals.

    Args:
        nanoseconds: The estimated cost of a proposal. It is never measured, so that results are reproducible.

    Returns:
        Their number, rounded to two digits.
    """
    return int(float(f"{CPU_SECONDS * 1e9 / nanoseconds:.1e}"))


class Planned(Protocol):
    """What all segments of one walk share."""

    @property
    def name(self) -> str:
        """Of its checkpoints. Budget and target are no part of it, so a longer run finds a shorter one's."""

    @property
    def problem(self) -> Problem:
        """The energy and the moves."""


class Progress(Protocol):
    """The state of a `Segment`."""

    steps: int
    """Proposals made so far."""


PlanType = TypeVar("PlanType", bound=Planned)
State = TypeVar("State", bound=Progress)


@dataclass(frozen=True)
class Segment(Batchable[State, State], Generic[PlanType, State]):
    """One walker's or one population's part in a round. It is a pure function of the rounds before it."""

    plan: PlanType
    key: str
    """Tells it from the other segments of its walk."""
    steps: int
    """The proposals to make."""
    known: State | None = field(default=None, kw_only=True)
    """How far an earlier run got with it, if that is not in its own checkpoint."""

    @abstractmethod
    def proceed(self, state: State | None, deadline: Deadline) -> State:
        """Walk until the segment is finished or the deadline has passed.

        Args:
            state: From where to go on, which may be changed; or None to begin.
            deadline: When to stop.

        Returns:
            The state then.
        """

    @property
    def nanoseconds(self) -> float:
        """The estimated cost of a proposal."""
        return self.plan.problem.nanoseconds

    @property
    def seconds(self) -> float:
        """The estimated cost of the whole segment."""
        return 1e-9 * self.nanoseconds * self.steps

    @property
    def name(self) -> str:
        return f"{self.plan.name}.{self.key}"

    def made(self, state: State) -> int:
        return state.steps

    def finished(self, state: State) -> bool:
        return state.steps == self.steps

    def overshoots(self, saved: State) -> str:
        return str(self.steps) if saved.steps > self.steps else ""

    def advance(self, saved: State | None, context: Context) -> Advance[State, State]:
        state = max(filter(None, (saved, self.known)), key=self.made, default=None)
        before = state.steps if state else 0
        if not (state and self.finished(state)):
            state = self.proceed(copy.deepcopy(state), context.deadline)
        result = state if self.finished(state) else None
        return Advance(state, result, state.steps - before, state.steps, self.steps)


class Rounds(ABC, Generic[PlanType, State]):
    """A walk on one instance, as far as it has got."""

    piecewise = False
    """Whether `after` takes the first few segments of a round without the others."""
    sampler_name = ""
    """What the user is told if a walk that an earlier run began now goes on by other means."""

    def __init__(self, plan: PlanType, budget: int, spent: int = 0) -> None:
        self.plan = plan
        self.budget = budget
        """Proposals in all."""
        self.proposals = spent
        """Those made so far."""
        self.expected: float = budget
        """Those that it will probably have made at the end, for the progress line."""
        self.foreseen = False
        """Whether `expected` is more than a cap."""
        self.target_met = False

    @abstractmethod
    def segments(self) -> Sequence[Segment[PlanType, State]]:
        """List the next round.

        Returns:
            Its segments; none when the budget is spent or the target is met.
        """

    @abstractmethod
    def after(self, states: list[State]) -> "Rounds":
        """Enter the next round. Tasks may run twice, so this object must stay as it is.

        Args:
            states: The final state of each segment, in their order.

        Returns:
            The walk after that round.
        """


class PilotRound(Rounds[PlanType, State]):
    """A single round whose results decide what follows."""

    def __init__(
        self,
        plan: PlanType,
        budget: int,
        pilots: Sequence[Segment[PlanType, State]],
        then: Callable[[list[State]], Rounds],
        spent: int = 0,
    ) -> None:
        super().__init__(plan, budget, spent)
        self._pilots, self._then = pilots, then

    def segments(self) -> Sequence[Segment[PlanType, State]]:
        return self._pilots

    def after(self, states: list[State]) -> Rounds:
        return self._then(states)
