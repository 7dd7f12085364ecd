"""One run at a time on an output folder. A killed run leaves no lock that its user must remove."""

import atexit
import fcntl
import os
import re
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from landscape_pipe.core.errors import LandscapeError

PATIENCE = 6.0  # seconds; a run that was just killed may still be closing its cluster
LEASE = 180.0  # seconds after which a claim from another machine has lapsed, unless it was renewed


def acquire(output: Path, patience: float = PATIENCE) -> int:
    """A descriptor that holds the lock until it is closed."""
    output.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(output / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
    give_up = time.monotonic() + patience
    while True:
        if not (advice := _obstacle(descriptor, output)):
            return descriptor
        if time.monotonic() >= give_up:
            os.close(descriptor)
            raise LandscapeError(f"another run is already using {output}; {advice}")
        time.sleep(0.2)


def _obstacle(descriptor: int, output: Path) -> str:
    """Take the lock, or say what to do. Without a `flock` across nodes, a claim serves."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        mounts = [own for own in psutil.disk_partitions(all=True) if output.is_relative_to(own.mountpoint)]
        options = max(mounts, key=lambda own: len(own.mountpoint)).opts if mounts else ""
        if not re.search("localflock|local_lock=(all|flock)", options):
            return ""
    except BlockingIOError:
        return "wait for it, or choose another output"
    except OSError:
        pass
    return (
        ""
        if _claim(output / ".claim")
        else f"if it was killed on another machine, wait {LEASE / 60:.0f} minutes"
    )


def _claim(file: Path) -> bool:
    """Hold a file with this process's name in it, and keep it fresh for as long as the process lives."""
    with suppress(FileNotFoundError):
        host, _, pid = file.read_text().rpartition(" ")
        dead = host == socket.gethostname() and not psutil.pid_exists(int(pid))
        if dead or time.time() - file.stat().st_mtime > LEASE:
            file.unlink()
    try:
        with file.open("x") as new:
            new.write(f"{socket.gethostname()} {os.getpid()}")
    except FileExistsError:
        return False

    def renew() -> None:
        while True:
            time.sleep(LEASE / 12)
            with suppress(OSError):
                os.utime(file)

    threading.Thread(target=renew, daemon=True).start()
    atexit.register(file.unlink, missing_ok=True)
    return True
