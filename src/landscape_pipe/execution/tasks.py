"""Work units.

A task is a function call that returns either a value or a `Fork`: more tasks, and what follows them.
So a stage unfolds on the workers, and the driver only passes sealed calls along. It imports none of the
science and stays light enough for a login node. Tasks must be safe to run twice.
"""

import errno
import math
import pickle
import pkgutil
import time
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from landscape_pipe import __version__, stopwatch
from landscape_pipe.errors import LandscapeError


@dataclass(frozen=True)
class Task:
    label: str
    """The name on the dashboard, whose progress bars show only the first dozen letters."""
    function: str
    arguments: bytes


@dataclass(frozen=True)
class Fork:
    """Run `tasks` side by side, and then `then`, whose result stands for that of the forking task."""

    tasks: list[Task]
    then: Task
    gather: bool = False
    """Whether `then` gets the list of their results as its first argument."""


@dataclass(frozen=True)
class Setting:
    """What all tasks of a run share."""

    folder: Path | None = None
    """Exists as long as the run does, and is different for each run."""
    seconds: float = math.inf
    """How long a task should walk before it saves and hands over."""
    version: str = __version__


@dataclass
class Outcome:
    result: bytes | Fork = b""
    worked: float = 0.0
    """Steps made by this task."""
    seconds: float = 0.0
    kernel_seconds: float = 0.0
    progress: dict[Any, tuple[float, float]] = field(default_factory=dict)
    """Steps done and steps expected, for each part of the stage that the task knows of."""
    parts: int = 0
    error: str = ""


@dataclass
class Context:
    setting: Setting
    deadline: float
    outcome: Outcome


_context: ContextVar[Context] = ContextVar("context")
_pools: list[ThreadpoolController] = []


def task(label: str, function: Callable[..., Any] | str, *arguments: Any) -> Task:
    name = function if isinstance(function, str) else f"{function.__module__}:{function.__qualname__}"
    return Task(label, name, pickle.dumps(arguments))


def after(tasks: Iterable[Task], then: Task) -> Fork:
    return Fork(list(tasks), then)


def gather(tasks: Iterable[Task], then: Task) -> Fork:
    return Fork(list(tasks), then, gather=True)


def context() -> Context:
    """Of the task that is running."""
    return _context.get()


def execute(unit: Task, gathered: list[bytes] | None, setting: Setting) -> Outcome:
    """Run a task, on a worker. Failures that the user can mend come back as a message."""
    outcome = Outcome()
    try:
        _check_worker(setting)
        function, arguments = pkgutil.resolve_name(unit.function), pickle.loads(unit.arguments)
        if gathered is not None:
            arguments = ([pickle.loads(result) for result in gathered], *arguments)
        _context.set(Context(setting, time.monotonic() + setting.seconds, outcome))
        with single_threaded():
            begun = time.monotonic()
            result = function(*arguments)
            outcome.seconds, outcome.kernel_seconds = time.monotonic() - begun, stopwatch.take()
        outcome.result = result if isinstance(result, Fork) else pickle.dumps(result)
    except LandscapeError as error:
        outcome.error = str(error)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        outcome.error = DISK_FULL
    return outcome


DISK_FULL = "the disk or your quota is full; free some space, and the same command resumes the run"


def single_threaded() -> Any:
    """A context in which BLAS uses one thread, since its rounding depends on how many it has."""
    if not _pools:
        import scipy.linalg  # noqa: F401  (loads the libraries that are to be limited)

        _pools.append(ThreadpoolController())
    return _pools[0].limit(limits=1)


def _check_worker(setting: Setting) -> None:
    if setting.version != __version__:
        raise LandscapeError(f"a worker has landscape-pipe {__version__}, but the run uses {setting.version}")
    if setting.folder and not setting.folder.is_dir():
        raise LandscapeError(f"a worker cannot see {setting.folder}; put output on a shared file system")
