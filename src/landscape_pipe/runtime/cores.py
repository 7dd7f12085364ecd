"""How many threads a call from Python starts."""

import os

from landscape_pipe.runtime.slurm import granted


def usable_cores() -> int:
    """Count the cores that this process may use.

    Returns:
        Their number, which under `taskset` or in a Slurm job is lower than the machine's.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return granted.within_the_job(cores or 1)
