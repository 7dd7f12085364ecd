"""The command of every Snakemake rule: ask the host to do a job, and relay what it says.

Usage: python -m landscape_pipe.execution.request MARKER LOG
"""

import os
import sys
from contextlib import suppress
from multiprocessing.connection import Client
from pathlib import Path

SOCKET_VARIABLE = "LANDSCAPE_PIPE_HOST"


def request(marker: Path, log: Path) -> int:
    if SOCKET_VARIABLE not in os.environ:
        sys.exit("error: no cluster was started; run without --no-hooks and without a Snakemake executor")
    try:
        with Client(os.environ[SOCKET_VARIABLE]) as host:
            host.send(str(marker.resolve()))
            while isinstance(message := host.recv(), str):
                print(message, file=sys.stderr)
                with suppress(OSError), log.open("a", encoding="utf-8") as file:  # the disk may be full
                    print(message, file=file)
            return message
    except (EOFError, ConnectionError, FileNotFoundError, KeyboardInterrupt):
        print("Stopped. The same command resumes the run.", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(request(Path(sys.argv[1]), Path(sys.argv[2])))
