"""What starts a new process: a first call from Python, and whole studies through the workflow."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import xarray as xr

from benchmarks.calls.models import SEED
from benchmarks.calls.rows import Row, Side

PAUSE = 0.05  # seconds between two looks at a command's processes
BONDS = "{(j, k): (-1) ** (j * k // 3) for k in range(20) for j in range(k)}"
ISING = f"lp.ising({{pair: -bias for pair, bias in {BONDS}.items()}})"
OPTIMIZE = f"import landscape_pipe as lp; print(lp.optimize({ISING})['best_energy'].values.min())"
SAMPLE = f"print(Sampler().sample_ising({{}}, {BONDS}, num_reads=64, seed=1).first.energy)"
OUR_SAMPLER = f"from landscape_pipe import DimodSampler as Sampler; {SAMPLE}"
DWAVE = f"from dwave.samplers import SimulatedAnnealingSampler as Sampler; {SAMPLE}"
STUDIES = [
    ("tiny", "A tiny study: 32×32 ±J, density with 4e7 proposals", 32, "density", {"proposals": 4e7}),
    ("density", "16×16 ±J, density by default", 16, "density", {}),
    ("optimize", "32×32 ±J, optimize by default", 32, "optimize", {}),
]
STORES = {"density": "density.zarr", "optimize": "optimization.zarr"}


class Commands:
    """Runs commands, and adds up the CPU time of all their processes."""

    def __init__(self):
        self.seconds = 0.0

    def output(self, command, folder=None, environment=None):
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
            self.seconds += cpu_seconds_until_end(process)
            log.seek(0)
            text = log.read()
        if process.returncode:
            sys.exit(text)
        return text


def cpu_seconds_until_end(process):
    """Workers need not be waited for by their parents, so each is also timed while it lives."""
    seen, before = {}, _seconds_of_children()
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(process.pid)
            for member in [root, *root.children(recursive=True)]:
                seen[member] = sum(member.cpu_times()[:2])
        time.sleep(PAUSE)
    return max(sum(seen.values()), _seconds_of_children() - before)


def _seconds_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def rows():
    commands = Commands()

    def row(name, work, ours, peer, seeds):
        return Row(name, work, ours, [peer], seeds=seeds, clock=lambda: commands.seconds)

    dwave, work = script("dwave-samplers", DWAVE, commands), "64 runs on 20 spins; lowest energy"
    yield row(
        "start-optimize", f"Import and `optimize`, {work}", script("ours", OPTIMIZE, commands), dwave, 3
    )
    ours = script("ours", OUR_SAMPLER, commands)
    yield row("start-sampler", f"Import and `DimodSampler`, {work}", ours, dwave, 3)
    ours = script("ours", OUR_SAMPLER, commands, is_compiled=False)
    yield row("start-uncompiled", "The same in a new installation", ours, dwave, 1)

    for name, words, side, analysis, keys in STUDIES:
        problem = {"kind": "lattice", "size": side}
        call = f"lp.{analysis}(lp.problem(seed={SEED}, **{problem}), seed={SEED}, **{keys})"
        code = f"import landscape_pipe as lp; print({call}['best_energy'].min().item())"
        peer = script("the same call from Python, without stores and report", code, commands)
        ours = study({"problem": problem, analysis: keys}, STORES[analysis], commands, code)
        yield row(f"workflow-{name}", f"{words}, from command to report; lowest energy", ours, peer, 1)


def script(name, code, commands, is_compiled=True):
    """The result is what the code prints last."""

    def call(_, seed):
        with tempfile.TemporaryDirectory() as empty:
            environment = None if is_compiled else os.environ | {"NUMBA_CACHE_DIR": empty}
            if is_compiled and seed == 1:
                Commands().output([sys.executable, "-c", code])
            return commands.output([sys.executable, "-c", code], environment=environment).split()[-1]

    return Side(name, call)


def study(sections, store, commands, same_in_python):
    def call(_, __):
        Commands().output([sys.executable, "-c", same_in_python])  # compiles the kernels
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "config.yaml").write_text(json.dumps({"seed": SEED, "studies": {"glass": sections}}))
            commands.output([Path(sys.executable).with_name("landscape-pipe"), "run", "--cores", "1"], folder)
            return xr.open_zarr(folder / "results" / "glass" / store)["best_energy"].values.min()

    return Side("ours", call)
