"""A simulation of 400 workers on one 50×50 glass: python benchmarks/many_workers.py [PROPOSALS]

Snakemake, the scheduler, the runner, TLS, checkpoints and all other tasks are real. Only a population's
anneal is not: it sleeps for as long as the kernel would take, and returns the counts of a real one.
"""

import asyncio
import dataclasses
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask
import psutil
from distributed import Client, Worker

from landscape_pipe.analyses.density.population.anneal import Anneal, AnnealSegment
from landscape_pipe.deadline import NEVER, Deadline
from landscape_pipe.runtime import keys
from landscape_pipe.workflow.host import TASK_SECONDS

WORKERS, PROCESSES = 400, 2
STUDY = "studies: {{glass: {{problem: {{kind: lattice, size: 50}}, density: {{proposals: {}}}}}}}"
QUIET = {"distributed.admin.system-monitor.interval": "1h", "distributed.admin.tick.interval": "1h"}
QUIET |= {"distributed.worker.profile.enabled": False, "distributed.worker.memory.monitor-interval": "1h"}
"""So that hundreds of workers fit on one core. Their heartbeats stay as they are."""


def access(folder):
    address = json.loads((folder / "scheduler.json").read_text())["address"]
    return address, keys.security(folder / "cert.pem", folder / "cert.pem", folder / "key.pem")


def serve(folders, slept):
    real, samples, lock = AnnealSegment.proceed, [], multiprocessing.Lock()

    def proceed(segment, state, deadline):
        with lock:
            if not samples:  # a short anneal through all temperatures, and a population on its way
                schedule = dataclasses.replace(
                    segment.schedule,
                    repeats=segment.schedule.repeats * 0 + 1,
                    burn_in=segment.schedule.burn_in * 0 + 4,
                )
                steps = int(schedule.ends[-1]) * 512 * 2500
                short = dataclasses.replace(segment, schedule=schedule, steps=steps)
                samples.extend([real(short, None, NEVER).counts, real(short, None, Deadline(0)).lineage])
        done = state.steps if state else 0
        steps = min(segment.steps - done, int(1e9 * TASK_SECONDS / segment.nanoseconds))
        time.sleep(seconds := 1e-9 * steps * segment.nanoseconds)
        with slept.get_lock():
            slept.value += seconds
        return Anneal(None if done + steps == segment.steps else samples[1], done + steps, samples[0])

    async def work(address, security):
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
        options = {"nthreads": 1, "memory_limit": 0, "security": security, "protocol": "tls", **local}
        workers = await asyncio.gather(*(Worker(address, **options) for _ in range(WORKERS // PROCESSES)))
        await asyncio.gather(*(worker.finished() for worker in workers))

    AnnealSegment.proceed = proceed
    with dask.config.set(QUIET | {"logging.distributed": "error"}):
        asyncio.run(work(*access(folders.get())))


def main(proposals="3e15"):
    folders, slept = multiprocessing.Queue(), multiprocessing.Value("d")
    nodes = [
        multiprocessing.Process(target=serve, args=(folders, slept), daemon=True) for _ in range(PROCESSES)
    ]
    for node in nodes:
        node.start()
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "config.yaml").write_text(STUDY.format(proposals))
        command = [Path(sys.executable).with_name("landscape-pipe"), "run", "--cores", "1"]
        run = psutil.Popen([*command, "--omit-from", "reduce_density"], cwd=name, stdout=subprocess.DEVNULL)
        while not (found := list(Path(name).glob("results/.run-*/scheduler.json"))):
            time.sleep(0.05)
        time.sleep(0.2)
        address, security = access(found[0].parent)
        with Client(address, security=security) as client:
            client.retire_workers(list(client.nthreads()))  # the run's own
            for _ in nodes:
                folders.put(found[0].parent)
            client.wait_for_workers(WORKERS)
        begun, early, memory = time.monotonic(), slept.value, 0
        while run.poll() is None:
            try:
                memory = max(memory, sum(p.memory_info().rss for p in [run, *run.children(recursive=True)]))
            except psutil.NoSuchProcess:
                continue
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
