"""One run at a time on an output folder. A killed run leaves no lock that its user must remove.

The lock is the system's `flock`, which ends with its process. Some cluster file systems have none, or one
that holds on a single node only. There a run makes a claim instead: a file with its host and process number,
which lapses unless the run keeps touching it.
"""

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
PAUSE = 0.2  # seconds between two tries
LEASE = 180.0  # seconds after which a claim from another machine has lapsed, unless it was renewed
RENEWALS_PER_LEASE = 12
LOCAL_FLOCK = re.compile("localflock|local_lock=(all|flock)")
"""The mount options of Lustre and NFS with which a `flock` holds on one node only."""


def acquire(output: Path, patience: float = PATIENCE) -> int:
    """Lock an output folder, and make it if need be.

    Args:
        output: The folder, as an absolute path.
        patience: How many seconds to wait for another run to let go.

    Returns:
        A file descriptor that holds the lock until it is closed.

    Raises:
        LandscapeError: If another run still holds the lock.
    """
    output.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(output / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
    give_up = time.monotonic() + patience
    while True:
        advice = _try_to_lock(descriptor, output)
        if advice is None:
            return descriptor
        if time.monotonic() >= give_up:
            os.close(descriptor)
            raise LandscapeError(f"another run is already using {output}; {advice}")
        time.sleep(PAUSE)


def _try_to_lock(descriptor: int, output: Path) -> str | None:
    """Take the lock and return None, or else say what the user can do."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not LOCAL_FLOCK.search(_mount_options(output)):
            return None
    except BlockingIOError:
        return "wait for it, or choose another output"
    except OSError:
        pass  # the file system has no flock
    if _claim(output / ".claim"):
        return None
    return f"if it was killed on another machine, wait {LEASE / 60:.0f} minutes"


def _mount_options(path: Path) -> str:
    """The options with which the file system that holds a path is mounted."""
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    if not mounts:
        return ""
    return max(mounts, key=lambda mount: len(mount.mountpoint)).opts


def _claim(file: Path) -> bool:
    """Try to make a claim, which then lasts as long as this process. Returns whether that worked."""
    with suppress(FileNotFoundError):
        if _has_lapsed(file):
            file.unlink()
    try:
        with file.open("x") as new:
            new.write(f"{socket.gethostname()} {os.getpid()}")
    except FileExistsError:
        return False
    threading.Thread(target=_keep_renewing, args=[file], daemon=True).start()
    atexit.register(file.unlink, missing_ok=True)
    return True


def _has_lapsed(claim: Path) -> bool:
    """Whether the run that made a claim has died on this machine, or has stopped renewing it."""
    host, _, process = claim.read_text().rpartition(" ")
    if host == socket.gethostname() and not psutil.pid_exists(int(process)):
        return True
    return time.time() - claim.stat().st_mtime > LEASE


def _keep_renewing(claim: Path) -> None:
    while True:
        time.sleep(LEASE / RENEWALS_PER_LEASE)
        with suppress(OSError):
            os.utime(claim)
