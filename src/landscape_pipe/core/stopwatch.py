"""The time that each thread has spent in kernels, for the log of a run, and times in words."""

import threading

_own = threading.local()


def add(seconds: float, what: str = "kernels") -> None:
    """Count time spent in a kernel, or on "compiling" one."""
    setattr(_own, what, take(what) + seconds)


def take(what: str = "kernels") -> float:
    """The time so far, after which it starts from zero."""
    return vars(_own).pop(what, 0.0)


def read(what: str) -> float:
    """The time so far."""
    return vars(_own).get(what, 0.0)


def duration(seconds: float) -> str:
    """In the largest unit that suits it."""
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"
