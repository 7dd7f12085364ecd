"""The command of every Snakemake rule: ask the host to do a job, and relay what it says.

Usage: python request.py SOCKET RULE STUDY LOG. It imports nothing of the package, so it starts at once.
"""

import json
import socket
import sys
from contextlib import suppress
from pathlib import Path


def request(address: str, rule: str, study: str, log: Path) -> int:
    """Have the host do a job, and wait for its end.

    The host answers in lines of JSON: texts for the user, and at last a number.

    Args:
        address: The path of the host's socket.
        rule: The name of the job's rule.
        study: The name of its study, or an empty one for the report.
        log: A file to which the texts are added.

    Returns:
        The job's exit status.
    """
    with suppress(OSError, KeyboardInterrupt), socket.socket(socket.AF_UNIX) as host:
        host.connect(address)
        host.sendall(json.dumps([rule, study]).encode() + b"\n")
        for line in host.makefile("rb"):
            message = json.loads(line)
            if isinstance(message, int):
                return message
            print(message, file=sys.stderr)
            with suppress(OSError), log.open("a", encoding="utf-8") as file:  # the disk may be full
                print(message, file=file)
    print("Stopped. The same command resumes the run.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    address, rule, study, log = sys.argv[1:]
    sys.exit(request(address, rule, study, Path(log)))
