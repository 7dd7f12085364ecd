"""One run at a time on an output folder. The system frees the lock of a killed run."""

import fcntl
import os
import time
from pathlib import Path

from landscape_pipe.errors import LandscapeError

PATIENCE = 6.0  # seconds; a run that was just killed may still be closing its cluster


def acquire(output: Path, patience: float = PATIENCE) -> int:
    """A descriptor that holds the lock until it is closed."""
    output.mkdir(parents=True, exist_ok=True)
    descriptor, give_up = (
        os.open(output / ".lock", os.O_RDWR | os.O_CREAT, 0o666),
        time.monotonic() + patience,
    )
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            if time.monotonic() >= give_up:
                os.close(descriptor)
                raise LandscapeError(
                    f"another run is already using {output}; wait for it, or choose another output"
                ) from None
            time.sleep(0.2)
