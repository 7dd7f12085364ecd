"""Slurm's commands, which may hang, and which heed variables in the user's environment."""

import os
import re
import shlex
import subprocess
import time
from contextlib import suppress

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest
from landscape_pipe.runtime.cluster_options import Site

TIMEOUT = 60.0  # seconds for one command
CLEARING = 120.0  # seconds for which the end of a run tries to cancel its jobs
# These would hide our jobs from us. Other SBATCH_ variables stay, as defaults that the config overrides.
UNHEEDED = re.compile(r"SQUEUE_|SCANCEL_|SLURM_CLUSTERS$|SBATCH_(ARRAY_INX|CLUSTERS|WAIT)$")
PASSING = re.compile(r"timed out|unable to contact|temporarily|SubmitJob|SubmitLimit", re.IGNORECASE)
SETTINGS = {
    "partition": "queue",
    "account": "account",
    "time limit": "walltime",
    "mem": "memory",
    "cpu|processor": "cores",
    "node configuration": "cores and cluster.memory",
}
"""The key of `cluster` to change, by what a refusal mentions."""


class Busy(LandscapeError):
    """A refusal that passes by itself."""


def command(*words: str, script: str = "") -> str:
    """What a Slurm command prints."""
    environment = {name: value for name, value in os.environ.items() if not UNHEEDED.match(name)}
    try:
        done = subprocess.run(
            words, input=script, env=environment, timeout=TIMEOUT, capture_output=True, errors="replace"
        )
    except FileNotFoundError:
        raise LandscapeError(f"--profile slurm needs {words[0]}, which is not on the PATH") from None
    except subprocess.TimeoutExpired:
        raise Busy(f"{words[0]} did not answer within {TIMEOUT:.0f} s") from None
    if done.returncode:
        text = f"Slurm refused: {' '.join(done.stderr.split())}"
        raise Busy(text) if PASSING.search(text) else LandscapeError(text)
    return done.stdout


class Queue:
    """A run's jobs as Slurm knows them.

    Their name is the same for every run on an output, so that a run can clear up after one that was killed.
    """

    def __init__(self, site: Site) -> None:
        self.site, config = site, site.cluster
        self.name = f"landscape-{digest(str(site.folder if site.trial else site.folder.parent))[:8]}"
        self._mine = (f"--name={self.name}", f"--user={os.getuid()}")
        given = config.memory or config.memory_directive or any("SBATCH_MEM_PER" in v for v in os.environ)
        self._usual_memory = [] if given else ["--mem-per-cpu=2G"]

    def submit(self, script: str) -> str:
        """The new job's number. Where a site refuses our default memory, its own applies."""
        try:
            return self._sbatch(script, *self._usual_memory)
        except Busy:
            raise
        except LandscapeError as refusal:
            with suppress(LandscapeError):
                if self._usual_memory:
                    number, self._usual_memory = self._sbatch(script), []
                    return number
            keys = [key for sign, key in SETTINGS.items() if re.search(sign, str(refusal), re.IGNORECASE)]
            named = " or ".join(f"cluster.{key}" for key in keys or ["directives"])
            raise LandscapeError(f"{refusal}; check {named}") from None

    def _sbatch(self, script: str, *more: str) -> str:
        """All is on the command line, since SBATCH_ variables override the lines of a script."""
        config, log = self.site.cluster, str(self.site.logs).replace("%", "%%") + "/%j.log"
        own = {"job-name": self.name, "output": log, "error": log, "cpus-per-task": config.cores}
        own |= {"partition": config.queue, "account": config.account}
        own |= {"time": config.walltime, "mem": config.memory}
        options = [f"--{name}={value}" for name, value in own.items() if value]
        options += [word for line in config.directives or () for word in shlex.split(line, comments=True)]
        reply = command("sbatch", "--parsable", "--no-requeue", *options, *more, script=script)
        return "".join(reply.split()[-1:]).partition(";")[0]

    def states(self) -> dict[str, tuple[str, str]]:
        """The state and the reason of each job, in hidden partitions too."""
        lines = command("squeue", "--all", "--noheader", *self._mine, "--format=%i|%T|%r").splitlines()
        rows = (line.split("|", 2) for line in lines if line.count("|") > 1)
        return {number: (state, reason) for number, state, reason in rows}

    def cancel(self, *numbers: str) -> None:
        """These jobs, or else all. Only `states` tells whether that has worked."""
        with suppress(LandscapeError):
            command("scancel", *(numbers or self._mine))

    def shorten(self, number: str) -> None:
        """To two minutes, if the site allows that."""
        with suppress(LandscapeError):
            command("scontrol", "update", f"JobId={number}", "TimeLimit=2")

    def clear(self) -> None:
        """Cancel all jobs until Slurm lists none. Those that it is slow to complete are left to it."""
        begun = time.monotonic()
        while True:
            self.cancel()
            time.sleep(min(0.5 + time.monotonic() - begun, 20))
            waited = time.monotonic() - begun
            with suppress(LandscapeError):
                if all(state == "COMPLETING" and waited > 5 for state, _ in self.states().values()):
                    return
            if waited > CLEARING:
                raise LandscapeError(
                    f"Slurm may still hold jobs of this run; try: scancel --name={self.name}"
                )
