"""The time that each thread has spent in kernels, for the log of a run, and times in words."""

import threading

_own = threading.local()


def add(seconds: float) -> None:
    """Count time spent in a kernel."""
    _own.seconds = take() + seconds


def take() -> float:
    """The time so far, after which it starts from zero."""
    return vars(_own).pop("seconds", 0.0)


def duration(seconds: float) -> str:
    """In the largest unit that suits it."""
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"
