"""The time that each thread has spent in kernels, for the log of a run."""

import threading

_own = threading.local()


def add(seconds: float) -> None:
    _own.seconds = take() + seconds


def take() -> float:
    """The time so far, after which it starts from zero."""
    return vars(_own).pop("seconds", 0.0)
