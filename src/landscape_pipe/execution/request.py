"""The command of every Snakemake rule: ask the host to do a job, and relay what it says.

Usage: python -m landscape_pipe.execution.request MARKER LOG
"""

import os
import sys
from multiprocessing.connection import Client
from pathlib import Path

SOCKET_VARIABLE = "LANDSCAPE_PIPE_HOST"


def request(marker: Path, log: Path) -> int:
    if SOCKET_VARIABLE not in os.environ:
        sys.exit("error: no cluster was started; run without --no-hooks and without a Snakemake executor")
    with log.open("w", encoding="utf-8") as file:
        try:
            with Client(os.environ[SOCKET_VARIABLE]) as host:
                host.send(str(marker.resolve()))
                while isinstance(message := host.recv(), str):
                    print(message, file=sys.stderr)
                    print(message, file=file, flush=True)
                return message
        except (EOFError, ConnectionError, FileNotFoundError, KeyboardInterrupt):
            print("Stopped. The same command resumes the run.", file=sys.stderr)
            return 1


if __name__ == "__main__":
    sys.exit(request(Path(sys.argv[1]), Path(sys.argv[2])))
