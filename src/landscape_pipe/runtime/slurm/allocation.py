"""Workers on all nodes of the Slurm job that the run itself is in. It submits no others."""

import os
import re
import subprocess
from typing import Self

from distributed import Client

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.runtime.cluster_options import Site
from landscape_pipe.runtime.slurm.script import why_no_worker, worker_script

# The job's tasks say how many cores it has. As a layout for our step, which has one task a node, they clash.
LAYOUT = re.compile(r"(SLURM|SRUN)_(NTASKS.*|NPROCS|CPUS_PER_TASK|TRES_PER_TASK|TASKS_PER_NODE|CPU_BIND.*)$")
ENDING_SECONDS = 30  # that `srun` gets to end its workers, before it is killed


def job_nodes() -> str:
    """Find out how large the Slurm job is that this process is in.

    Returns:
        Its number of nodes, as Slurm writes it.

    Raises:
        LandscapeError: If it is in none.
    """
    nodes = os.environ.get("SLURM_JOB_NUM_NODES")
    if not nodes:
        raise LandscapeError(
            "--profile slurm/allocation is for a run inside sbatch or salloc; here, use --profile slurm"
        )
    return nodes


class Allocation:
    """One `srun` starts a worker on every core. Leaving the context ends it."""

    def __init__(self, site: Site, client: Client) -> None:
        self.site = site
        self.scheduler = client.cluster.scheduler
        self.log = site.logs / f"{os.environ['SLURM_JOB_ID']}-workers.log"

    def __enter__(self) -> Self:
        nodes = job_nodes()
        script = self.site.folder / "workers.sh"
        script.write_text(
            worker_script(
                self.site, self.scheduler.address, "$SLURMD_NODENAME", "--nworkers $SLURM_CPUS_ON_NODE"
            )
        )
        layout = [f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1", "--whole", "--overlap"]
        lasting = ["--no-kill", "--kill-on-bad-exit=0", "--wait=0"]  # a lost node leaves the others at work
        with self.log.open("w") as log:
            self._srun = subprocess.Popen(
                ["srun", *layout, *lasting, "--export=ALL", "--cpu-bind=none", "--mpi=none", "bash", script],
                env={name: value for name, value in os.environ.items() if not LAYOUT.match(name)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._srun.terminate()
        try:
            self._srun.wait(ENDING_SECONDS)
        except subprocess.TimeoutExpired:
            self._srun.kill()

    def tend(self, tasks: int) -> None:
        """Check that there still are workers.

        Args:
            tasks: The number of unfinished tasks. An allocation cannot grow or shrink with it.

        Raises:
            LandscapeError: Once no worker is left.
        """
        if self._srun.poll() is not None:
            raise LandscapeError(why_no_worker(self.log))
