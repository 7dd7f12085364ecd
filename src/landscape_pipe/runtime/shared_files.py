"""Files that another node has just written.

NFS remembers for up to a minute that a name was missing, or which file it stood for. It asks the server again
once the folder has been opened.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

PATIENCE = 90.0  # seconds


def look_again(folder: Path) -> None:
    """Make this node forget what it knows of the names in a folder, if they have changed."""
    with suppress(OSError), os.scandir(folder) as entries:
        next(entries, None)


def wait_for(path: Path) -> None:
    """Until a file that is known to have been written can be seen, or must be taken for deleted."""
    give_up = time.monotonic() + PATIENCE
    while not path.exists() and time.monotonic() < give_up:
        for folder in path.parents[:2]:
            look_again(folder)
        time.sleep(0.2)
