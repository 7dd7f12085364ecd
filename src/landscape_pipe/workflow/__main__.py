"""Starts the host: python -m landscape_pipe.workflow [local ANALYSIS ...]

Local workers are forked from a process that has imported what they need. That takes longest, so it is set
going first, while the host does its own imports.
"""

import os
import sys
from multiprocessing import forkserver

from landscape_pipe.core import imports
from landscape_pipe.runtime import open_files

MEGABYTE = 1 << 20
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Left to itself, glibc keeps freed arrays of up to 32 MB, and a worker grows by hundreds.
    "MALLOC_MMAP_THRESHOLD_": str(4 * MEGABYTE),
    "MALLOC_TRIM_THRESHOLD_": str(16 * MEGABYTE),
}
STDOUT = 1  # file descriptors
STDERR = 2

if __name__ == "__main__":
    # Standard output is a pipe to Snakemake. Workers would inherit it, and must not write into a pipe that
    # nobody reads, so the host keeps a copy for itself and they get the log.
    parent = os.fdopen(os.dup(STDOUT), "w")
    os.dup2(STDERR, STDOUT)
    os.environ |= WORKER_ENVIRONMENT
    open_files.raise_limit()  # now, so that the workers inherit it
    stages = []
    match sys.argv[1:]:
        case ["local", *analyses]:
            stages = [f"landscape_pipe.analyses.{name}.stages" for name in analyses]
            forkserver.set_forkserver_preload(["landscape_pipe.workflow.worker_imports", *stages])
            forkserver.ensure_running()

    with imports.at_start_of_process():
        from landscape_pipe.workflow.host import main

        for name in stages:  # while it would only wait for the workers
            imports.import_module(name)
    main(parent)
    sys.stderr.flush()
    os._exit(0)  # all is cleared up, and the user would wait another second for Python to unload
