"""What happens on a worker: one call, or one stretch of a work unit."""

import copy
import dataclasses
import functools
import io
import math
import pickle
import threading
import time
from collections.abc import Callable, Sequence, Sized
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import scipy.linalg  # noqa: F401  (loads the BLAS libraries that are to be limited)
from threadpoolctl import ThreadpoolController

from landscape_pipe import __version__
from landscape_pipe.core import stopwatch
from landscape_pipe.core.deadline import NEVER, Deadline
from landscape_pipe.core.errors import LandscapeError, explaining_a_full_disk
from landscape_pipe.core.work import Context, Future, WorkUnit
from landscape_pipe.runtime import shared_files
from landscape_pipe.runtime.checkpoints import Checkpoints


@dataclass(frozen=True)
class Limits:
    """What all tasks of a run share."""

    seconds: float = math.inf
    """How long a task works on a unit before it saves and hands over."""
    shared: Path | None = None
    """A folder that every worker must see."""
    version: str = __version__


@dataclass(frozen=True)
class Task:
    """A function and its arguments, in which futures stand for the results of other tasks."""

    call: bytes
    limits: Limits
    builds_unit: bool = False
    """Whether the function returns a `WorkUnit`, which is then advanced."""
    checkpoints: Checkpoints | None = None
    saved: str = ""
    """The checkpoint that the unit's last task wrote, perhaps on another node."""


@dataclass(frozen=True)
class Report:
    """What the runner learns of a task, without fetching its result."""

    error: str = ""
    finished: bool = True
    nbytes: int = 0
    length: int = 0
    worked: float = 0.0
    done: float = 0.0
    total: float = 0.0
    seconds: float = 0.0
    kernel_seconds: float = 0.0
    compile_seconds: float = 0.0
    remark: str = ""
    foreseen: bool = True
    saved: str = ""


@dataclass(frozen=True)
class Outcome:
    """A task's result. For a unit that is not finished, the unit and its state."""

    report: Report
    value: object = None

    def __sizeof__(self) -> int:  # by which Dask decides where to run what needs it
        return self.report.nbytes

    def result(self) -> object:
        """The finished value.

        A result that was lost with its worker is computed again, and may stop short. It is finished here.
        """
        if self.report.error:
            raise LandscapeError(self.report.error)
        if self.report.finished:
            return self.value
        assert isinstance(self.value, tuple)
        return self.value[0].advance(copy.deepcopy(self.value[1]), Context(NEVER, lambda _: None)).result


def pack(function: Callable[..., object], arguments: Sequence[object]) -> tuple[bytes, list[object]]:
    """The call as bytes, and the handles of the futures that it needs."""
    handles: list[object] = []

    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            if not isinstance(value, Future):
                return None
            handles.append(value.handle)
            return len(handles) - 1

    Packer(stream := io.BytesIO()).dump((function, arguments))
    needed = handles.copy()
    handles.clear()  # the class lives until the next garbage collection, and would keep the results alive
    return stream.getvalue(), needed


def execute(
    task: Task, inputs: list[Outcome], earlier: Outcome | None, cancelled: threading.Event | None = None
) -> Outcome:
    """Run a task. `earlier` is its unit so far, if no checkpoint has that. Errors of users come as text."""
    begun, deadline = time.monotonic(), Deadline(task.limits.seconds, cancelled)
    try:
        _check_worker(task.limits)
        with single_threaded(), explaining_a_full_disk():
            unpacker = _Unpacker(io.BytesIO(task.call))
            unpacker.inputs = inputs
            function, arguments = unpacker.load()
            value, report = function(*arguments), Report()
            if task.checkpoints and task.saved:
                shared_files.wait_for(task.checkpoints.folder / task.saved)
            if task.builds_unit:
                value, report = _advance(value, task.checkpoints, earlier, deadline)
    except LandscapeError as error:
        return Outcome(Report(error=str(error)))
    report = dataclasses.replace(
        report,
        nbytes=_nbytes(value),
        length=len(value) if isinstance(value, Sized) else 0,
        seconds=time.monotonic() - begun,
        kernel_seconds=stopwatch.take(),
        compile_seconds=stopwatch.take("compiling"),
    )
    return Outcome(report, value)


class _Unpacker(pickle.Unpickler):
    inputs: list[Outcome]

    def persistent_load(self, number: int) -> object:
        return self.inputs[number].result()


def _advance(
    unit: WorkUnit, checkpoints: Checkpoints | None, earlier: Outcome | None, deadline: Deadline
) -> tuple[object, Report]:
    if earlier and earlier.report.finished:
        return earlier.result(), Report()
    load, name = checkpoints.load if checkpoints else lambda _: None, unit.name
    saved = copy.deepcopy(earlier.value[1]) if earlier and isinstance(earlier.value, tuple) else load(name)
    if saved is not None and (length := unit.overshoots(saved)):
        name = f"{name}.{length}"
        saved = load(name)
    step = unit.advance(saved, Context(deadline, load))
    written = ""
    if checkpoints and (step.worked or step.changed):
        checkpoints.save(written := name, step.state)
    finished = step.result is not None
    told = {name: getattr(step, name) for name in ("worked", "done", "total", "remark", "foreseen")}
    report = Report(finished=finished, saved=written, **told)
    return step.result if finished else (unit, step.state), report


def _nbytes(value: object) -> int:
    buffers: list[pickle.PickleBuffer] = []
    return len(pickle.dumps(value, 5, buffer_callback=buffers.append)) + sum(b.raw().nbytes for b in buffers)


def single_threaded() -> AbstractContextManager[object]:
    """A context in which BLAS uses one thread, since its rounding depends on how many it has."""
    return _libraries().limit(limits=1)


_libraries = functools.cache(ThreadpoolController)


def _check_worker(limits: Limits) -> None:
    if limits.version != __version__:
        raise LandscapeError(f"a worker has landscape-pipe {__version__}, but the run uses {limits.version}")
    if limits.shared and not limits.shared.is_dir():
        raise LandscapeError(f"a worker cannot see {limits.shared}; put output on a shared file system")
