"""Files that another node has just written.

NFS remembers for up to a minute that a name was missing, or which file it stood for. It asks the server again
once the folder has been opened.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

PATIENCE = 90.0  # seconds; longer than NFS remembers
PAUSE = 0.2  # seconds between two looks


def look_again(folder: Path) -> None:
    """Make this node forget what it knows of the names in a folder, if they have changed.

    Args:
        folder: The folder, which need not exist.
    """
    with suppress(OSError), os.scandir(folder) as entries:
        next(entries, None)


def wait_for(path: Path) -> None:
    """Wait until a file can be seen on this node, or until it must be taken for deleted.

    Args:
        path: A file that is known to have been written. Its folder may be new too.
    """
    give_up = time.monotonic() + PATIENCE
    while not path.exists() and time.monotonic() < give_up:
        look_again(path.parent)
        look_again(path.parent.parent)
        time.sleep(PAUSE)
