"""Short pieces of work that share one task and one checkpoint, so that small instances make few of both.

Whether work counts as short depends on the study, so a piece may have had a checkpoint of its own in an
earlier run. It goes on from whichever state is further.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import cast

from landscape_pipe.core import codec
from landscape_pipe.core.work import Context, Result, State, WorkUnit

Entries = dict[str, bytes]
"""The content of a shared checkpoint: states by name. They stay encoded, since few are needed at a time."""


class Batchable(WorkUnit[State, Result]):
    """A work unit that can run in a `Batch` as well as on its own."""

    @abstractmethod
    def made(self, state: State) -> int:
        """Tell how far a state has got.

        Args:
            state: One that does not overshoot the unit.

        Returns:
            The proposals that were made on the way to it.
        """

    @abstractmethod
    def finished(self, state: State) -> bool:
        """Tell whether there is nothing left to do.

        Args:
            state: One that does not overshoot the unit.

        Returns:
            True if it is the unit's final state.
        """


class Batch:
    """Runs units one after the other within a task, and keeps their states in one checkpoint."""

    def __init__(self, saved: Entries | None) -> None:
        self.entries = dict(saved or {})
        self.changed = False
        """Whether the checkpoint must be saved."""
        self.worked = 0.0
        """Proposals made by this task."""
        self.done = 0.0
        """Proposals that the units have made so far, in any task."""

    def get(self, name: str) -> object:
        """Read an entry.

        Args:
            name: Under which it was put.

        Returns:
            Its value, or None.
        """
        return codec.decode(self.entries[name]) if name in self.entries else None

    def put(self, name: str, value: object) -> None:
        """Write an entry.

        Args:
            name: Any that no unit has.
            value: What a checkpoint can hold.
        """
        self.entries[name] = codec.encode(value)
        self.changed = True

    def find(self, unit: Batchable[State, Result]) -> tuple[str, State | None]:
        """Look up a unit. If a longer run has gone beyond its end, it gets an entry apart.

        Args:
            unit: Any.

        Returns:
            The name of its entry, and the state in it if there is one.
        """
        name = unit.name
        state = cast(State | None, self.get(name))
        if state is not None and (length := unit.overshoots(state)):
            name = f"{name}.{length}"
            state = cast(State | None, self.get(name))
        return name, state

    def complete(self, units: Sequence[Batchable[State, Result]], context: Context) -> list[Result] | None:
        """Advance the units in turn.

        Args:
            units: Short ones.
            context: Of the task.

        Returns:
            Their results, or None if the deadline passed first.
        """
        results = []
        for unit in units:
            name, state = self.find(unit)
            if state is None or not unit.finished(state):
                state = _further(unit, state, cast(State | None, context.load(unit.name)))
            advance = unit.advance(state, context)
            self.worked += advance.worked
            self.done += advance.done
            if advance.worked or advance.changed:
                self.put(name, advance.state)
            if advance.result is None or (advance.worked and context.deadline.passed):
                return None
            results.append(advance.result)
        return results


def _further(unit: Batchable[State, Result], one: State | None, other: State | None) -> State | None:
    usable = [state for state in (one, other) if state is not None and not unit.overshoots(state)]
    return max(usable, key=unit.made, default=None)
