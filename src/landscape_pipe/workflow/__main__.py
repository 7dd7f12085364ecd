"""Starts the host: python -m landscape_pipe.workflow [local ANALYSIS ...]

Local workers are forked from a process that has imported what they need. That takes longest, so it is set
going first, while the host does its own imports.
"""

import gc
import os
import sys
from multiprocessing import forkserver

PRELOAD = [
    "distributed.dashboard.worker",
    "dask.array",
    "landscape_pipe.workflow.rules",
    "landscape_pipe.report.page",
]

if __name__ == "__main__":
    # Workers inherit descriptor 1, and must not write into a pipe that nobody reads.
    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    # Left to itself, glibc keeps freed arrays of up to 32 MB, and a worker grows by hundreds.
    os.environ |= {"MALLOC_MMAP_THRESHOLD_": str(4 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}
    if sys.argv[1:2] == ["local"]:
        forkserver.set_forkserver_preload(
            PRELOAD + [f"landscape_pipe.analyses.{n}.stages" for n in sys.argv[2:]]
        )
        forkserver.ensure_running()

    gc.disable()  # imports leave no garbage, and looking for it takes a fifth of their time
    from landscape_pipe.workflow.host import main

    gc.freeze()
    gc.enable()
    main(parent)
    sys.stderr.flush()
    os._exit(0)  # all is cleared up, and the user would wait another second for Python to unload
