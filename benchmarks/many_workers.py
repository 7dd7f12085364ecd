"""A simulation of 400 workers on one 50×50 glass: python benchmarks/many_workers.py [PROPOSALS]

Snakemake, the scheduler, the runner, TLS, checkpoints and all other tasks are real. Only a population's
anneal is not: it sleeps for as long as the kernel would take, and returns the counts of a real one.
"""

import asyncio
import json
import logging
import multiprocessing
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import dask
import psutil
from distributed import Client, Worker

import landscape_pipe as lp
from landscape_pipe.analyses.density.methods.counting_anneal import Anneal, AnnealSegment
from landscape_pipe.core.deadline import NEVER, Deadline
from landscape_pipe.runtime import keys
from landscape_pipe.runtime.clusters import ON_SLURM
from landscape_pipe.workflow.host import TASK_SECONDS

WORKERS, PROCESSES = 400, 2
STUDY = "studies: {{glass: {{problem: {{kind: lattice, size: 50}}, density: {{proposals: {}}}}}}}"
QUIET = {"distributed.admin.system-monitor.interval": "1h", "distributed.admin.tick.interval": "1h"}
QUIET |= {"distributed.worker.profile.enabled": False, "distributed.worker.memory.monitor-interval": "1h"}
"""So that hundreds of workers fit on one core. Their heartbeats stay as they are."""


def access(folder):
    address = json.loads((folder / "scheduler.json").read_text())["address"]
    return address, keys.security(folder / "cert.pem", folder / "cert.pem", folder / "key.pem")


class Captured(Exception):
    pass


def real_messages():
    """The counts of a whole anneal, and a population on its way."""
    real = AnnealSegment.proceed

    def capture(segment, *_):
        raise Captured(real(segment, None, NEVER).counts, real(segment, None, Deadline(0)).population)

    try:
        with mock.patch.object(AnnealSegment, "proceed", capture):
            lp.density(lp.problem("lattice", size=50), proposals=1e12)
    except Captured as captured:
        return captured.args


def serve(folders, slept, counts, population):
    def proceed(segment, state, deadline):
        done = state.steps if state else 0
        steps = min(segment.steps - done, int(1e9 * TASK_SECONDS / segment.nanoseconds))
        time.sleep(seconds := 1e-9 * steps * segment.nanoseconds)
        with slept.get_lock():
            slept.value += seconds
        return Anneal(None if done + steps == segment.steps else population, done + steps, counts)

    async def work(address, security):
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
        options = {"nthreads": 1, "memory_limit": 0, "security": security, "protocol": "tls", **local}
        workers = await asyncio.gather(*(Worker(address, **options) for _ in range(WORKERS // PROCESSES)))
        await asyncio.gather(*(worker.finished() for worker in workers))

    AnnealSegment.proceed = proceed
    logging.disable(logging.INFO)
    with dask.config.set(QUIET):
        asyncio.run(work(*access(folders.get())))


def main(proposals="3e15"):
    fresh = multiprocessing.get_context("spawn")
    folders, slept = fresh.Queue(), fresh.Value("d")
    arguments = folders, slept, *real_messages()
    nodes = [fresh.Process(target=serve, args=arguments, daemon=True) for _ in range(PROCESSES)]
    for node in nodes:
        node.start()
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "config.yaml").write_text(STUDY.format(proposals))
        command = [Path(sys.executable).with_name("landscape-pipe"), "run", "--cores", "1"]
        saturation = str(ON_SLURM["distributed.scheduler.worker-saturation"])
        environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__WORKER_SATURATION": saturation}
        run = psutil.Popen([*command, "--omit-from", "reduce_density"], cwd=name, env=environment)
        while not (found := list(Path(name).glob("results/.run-*/scheduler.json"))):
            time.sleep(0.05)
        time.sleep(0.2)
        address, security = access(found[0].parent)
        with Client(address, security=security) as client:
            own = list(client.nthreads())
            for _ in nodes:
                folders.put(found[0].parent)
            client.wait_for_workers(WORKERS + 1)
            client.retire_workers(own)
        begun, early, memory = time.monotonic(), slept.value, 0
        while run.poll() is None:
            with suppress(
                psutil.NoSuchProcess
            ):  # Snakemake, its jobs and the host; Slurm needs no forkserver
                family = [
                    own for own in run.children(recursive=True) if "forkserver" not in str(own.cmdline())
                ]
                memory = max(memory, sum(own.memory_info().rss for own in [run, *family]))
            time.sleep(1)
        seconds = time.monotonic() - begun
        disk = sum(file.stat().st_size for file in Path(name).rglob("*") if file.is_file())
    assert not run.returncode
    busy = (slept.value - early) / (WORKERS * seconds)
    print(
        f"{WORKERS} simulated workers anneal for {busy:.1%} of {seconds:.0f} s, until "
        "transitions.zarr is written"
    )
    print(f"Login node: {memory / 1e6:.0f} MB at most. Disk: {disk / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
