"""Time the calls that people make, each beside its fastest peer, on one core.

    PYTHONPATH=tests/support python -m benchmarks.calls [--list] [--quick] [NAME ...]

With names, only the rows whose names contain one of them are run. `rows.py` says how a row is timed.
"""

import argparse
import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
if hasattr(os, "sched_setaffinity"):  # before the package counts its cores
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

from benchmarks.calls import processes, quadratic, searches, structure, thermal  # noqa: E402
from benchmarks.calls.rows import HEADER, is_installed, line_of  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--list", action="store_true", help="print the names of the rows")
    parser.add_argument("--quick", action="store_true", help="leave out the large inputs")
    arguments = parser.parse_args()
    rows = [row for part in (quadratic, searches, thermal, structure, processes) for row in part.rows()]
    for name in arguments.names:
        if not any(name in row.name for row in rows):
            parser.error(f"no row has {name} in its name; see --list")
    rows = [row for row in rows if any(name in row.name for name in arguments.names or [""])]
    rows = [row for row in rows if not (arguments.quick and "-large" in row.name)]
    if arguments.list:
        print(*(row.name for row in rows), sep="\n")
        return
    for missing in sorted({peer.name for row in rows for peer in row.peers if not is_installed(peer)}):
        print(f"{missing} is not installed, and is left out.\n")
    print(HEADER, flush=True)
    for row in rows:
        if any(map(is_installed, row.peers)):
            print(line_of(row), flush=True)


if __name__ == "__main__":
    main()
