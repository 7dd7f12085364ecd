"""The protocol of samplers: rounds of independent work, each chosen from all that came before."""

import copy
import dataclasses
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from pydantic import JsonValue

from landscape_pipe.analyses.density.estimate.ln_g import Estimate
from landscape_pipe.analyses.density.estimate.sample import Sample
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.work import Advance, Context, WorkUnit


class Stepped(Protocol):
    """The state of a `Segment`."""

    steps: int
    """Proposals made so far."""


State = TypeVar("State", bound=Stepped)


@dataclass(frozen=True)
class Segment(WorkUnit[State, State]):
    """One walker's or one population's part in a round. It is a pure function of the rounds before it."""

    plan: Plan
    key: str
    """Tells it from the other segments of its walk."""
    steps: int
    """The proposals to make."""
    known: State | None = field(default=None, kw_only=True)
    """How far an earlier run got with it, if that is not in its own checkpoint."""

    @abstractmethod
    def proceed(self, state: State | None, deadline: Deadline) -> State:
        """Go on from `state` or from the start, until the segment is finished or the deadline has passed."""

    @property
    def nanoseconds(self) -> float:
        """The estimated cost of a proposal."""
        return self.plan.problem.nanoseconds

    @property
    def seconds(self) -> float:
        """The estimated cost of the whole segment."""
        return 1e-9 * self.nanoseconds * self.steps

    def finished(self, state: State) -> bool:
        """Whether there is nothing left to do."""
        return state.steps == self.steps

    @property
    def name(self) -> str:
        return f"{self.plan.name}.{self.key}"

    def overshoots(self, saved: State) -> str:
        return str(self.steps) if saved.steps > self.steps else ""

    def advance(self, saved: State | None, context: Context) -> Advance[State, State]:
        state = max(filter(None, (saved, self.known)), key=lambda own: own.steps, default=None)
        before = state.steps if state else 0
        if not (state and self.finished(state)):
            state = self.proceed(copy.deepcopy(state), context.deadline)
        result = state if self.finished(state) else None
        return Advance(state, result, state.steps - before, state.steps, self.steps)


@dataclass(frozen=True)
class Choice:
    """Which sampler runs and why, and how much it may do."""

    reason: str
    budget: int
    """Proposals in all."""
    pilot: int = 0
    """Those of them that a pilot, or a start on other bins, has already made."""


class Rounds(ABC, Generic[State]):
    """Work on one instance, as far as it has got."""

    piecewise = False
    """Whether `add` takes the first few segments of a round without the others."""

    def __init__(self, plan: Plan, choice: Choice) -> None:
        self.plan, self.choice = plan, choice
        self.proposals = choice.pilot
        self.expected: float = choice.budget
        """The proposals that it will probably have made at the end."""
        self.foreseen = not plan.options.target
        """Whether `expected` is more than a cap."""
        self.target_met = False

    @abstractmethod
    def segments(self) -> Sequence[Segment[State]]:
        """The next round; none when the budget is spent or the target is met."""

    @abstractmethod
    def add(self, states: list[State]) -> None:
        """Enter that round. Attributes must be replaced, not changed in place."""

    def after(self, states: list[State]) -> "Rounds":
        """How things stand once the next round is finished. This object stays as it is."""
        later = copy.copy(self)
        later.proposals += sum(state.steps for state in states)
        later.add(states)
        return later


class Sampler(Rounds[State]):
    """Rounds in which one method counts transitions."""

    @abstractmethod
    def sample(self) -> Sample:
        """What has been counted so far."""

    def deeper(self, lowest: float, spent: int) -> "Sampler | None":
        """A fresh start on other bins, if `lowest` lies below the finest and most of the budget is left."""
        plan = self.plan.deepened(lowest) if 3 * spent <= self.choice.budget else None
        return type(self)(plan, dataclasses.replace(self.choice, pilot=spent)) if plan else None

    def estimate(self) -> Estimate:
        """From the rounds so far."""
        sample = self.sample()
        return Estimate(sample, METHODS[sample.method].solve(sample), self.plan.aim)

    def result(self) -> Sample:
        """The sample, with why it ended."""
        capped = "max_proposals reached" if self.plan.options.target else "budget spent"
        stopped, sample = "target_error met" if self.target_met else capped, self.sample()
        return dataclasses.replace(sample, stopped=stopped, settings=json.dumps(self.settings()))

    def settings(self) -> dict[str, JsonValue]:
        """What the options that have no fixed default came to."""
        levels, target = self.plan.spectrum.levels, self.plan.options.target
        own: dict[str, JsonValue] = (
            {"target_error": target, "max_proposals": self.choice.budget} if target else {}
        )
        return own | ({"bin_width": levels.width} if levels.binned and not levels.uneven else {})
