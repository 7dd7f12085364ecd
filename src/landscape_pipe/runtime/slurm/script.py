"""The shell script that starts Dask workers on a node, and what its log says when that fails."""

import shlex
import sys
from pathlib import Path
from urllib.parse import urlsplit

from dask_jobqueue.slurm import SLURMJob

from landscape_pipe.runtime.cluster_options import Site

MARK = "landscape-pipe: "  # begins a line of the log that names the setting to change


def worker_script(site: Site, address: str, name: str, *options: str) -> str:
    """`name` and `options` may use Slurm's variables. Workers are called `name`, or `name`-0, `name`-1, …"""
    config, quote, url = site.cluster, shlex.quote, urlsplit(address)
    python, cert, key = quote(sys.executable), *(quote(str(site.folder / n)) for n in ("cert.pem", "key.pem"))
    knock = f"import socket; print(socket.create_connection({(url.hostname, url.port)}, 20).getsockname()[0])"
    # These also end at once a job that starts after its run is over.
    needs = {
        f"{python} -c ''": f"a compute node cannot run {sys.executable}; install landscape-pipe on a shared "
        "file system, and load any modules in cluster.setup",
        f"test -r {key}": f"a node cannot see {site.folder.parent}; put output on a shared file system",
        f"own=$({python} -c {quote(knock)})": f"workers cannot reach the scheduler at {url.netloc}; set "
        "cluster.interface (such as ib0) or cluster.host to a network that the compute nodes share",
    }
    return SLURMJob(
        address,
        name=name,
        cores=1,
        processes=1,
        memory="1GiB",
        interface=config.interface,
        python=python,
        death_timeout=60,
        job_directives_skip=["--mem", "--cpus-per-task"],  # `Queue` has the say
        job_extra_directives=[],
        job_script_prologue=[
            *(config.setup or []),
            *(f"{test} || {{ echo {quote(MARK + text)}; exit 1; }}" for test, text in needs.items()),
            "export DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False",
        ],
        worker_extra_args=[
            f"--protocol tls --tls-ca-file {cert} --tls-cert {cert} --tls-key {key}",
            "" if config.interface else '--host "$own"',  # else a worker listens on all networks
            "--no-dashboard --dashboard-address 127.0.0.1:0",
            "--memory-limit 0",  # Dask would pause a full worker for good; Slurm kills it
            *options,
        ],
    ).job_script()


def read_log(log: Path) -> str:
    """Empty if there is none."""
    try:
        return log.read_text(errors="replace").strip()
    except OSError:
        return ""


def why_no_worker(log: Path) -> str:
    """For the user, from the log of a script that has ended."""
    if not (text := read_log(log)):
        return f"no worker started, nor wrote to {log}; check cluster.setup, and that output is shared"
    if MARK in text:
        return f"{text.rpartition(MARK)[2].splitlines()[0]} (see {log})"
    return f"no worker started; check cluster.setup and cluster.memory. {log} ends: {text.splitlines()[-1]}"
