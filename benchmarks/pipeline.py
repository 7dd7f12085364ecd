"""What the workflow costs: python benchmarks/pipeline.py [overhead] [memory]"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDY = "studies: {{glass: {{problem: {{kind: lattice, size: {}}}, density: {{proposals: {}}}}}}}"


def workflow(size, proposals, cores):
    """Seconds from command to report, in tasks, and in kernels."""
    with tempfile.TemporaryDirectory() as name:
        folder, begun = Path(name), time.monotonic()
        (folder / "config.yaml").write_text(STUDY.format(size, proposals))
        command = [Path(sys.executable).with_name("landscape-pipe"), "run", "--cores", str(cores)]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        times = re.search(
            r"took (\S+) s, of which (\S+) s", (folder / "results/.logs/cluster.log").read_text()
        )
        return time.monotonic() - begun, float(times[1]), float(times[2])


def overhead():
    workflow(32, "4e7", 2)  # compiles the kernels
    tiny = workflow(32, "4e7", 2)[0]
    print(f"A tiny study: {tiny:.1f} s from command to report", flush=True)
    workflow(12, "1e10", 2)
    wall, busy, kernels = workflow(50, "2e13", 2)
    print(
        f"A long study on two cores: {wall:.0f} s, {kernels / 2 / wall:.1%} of core time in kernels",
        flush=True,
    )
    print(f"  serial time {wall - busy / 2:.1f} s, time in tasks {busy:.0f} s", flush=True)
    print(f"Two cores against one at 3e12: {workflow(50, '3e12', 1)[0] / workflow(50, '3e12', 2)[0]:.2f}×")


def peak(call):
    """Megabytes that a call adds to a process which has already made a small one."""
    script = (
        "import tracemalloc, landscape_pipe as lp\n"
        f"call = lambda size, steps: {call[0]}\n"
        f"call(8, 1e5); tracemalloc.start(); call{call[1:]}; print(tracemalloc.get_traced_memory()[1] / 1e6)"
    )
    return float(subprocess.check_output([sys.executable, "-c", script]))


def memory():
    glass = "lp.problem('lattice', size=size)"
    for name, call, steps in (
        ("density", f"lp.density({glass}, proposals=steps)", 2e8),
        (
            "relaxation",
            f"lp.relaxation({glass}, steps=steps / 4, burn_in=1000, runs=1, temperatures=[4])",
            2e8,
        ),
    ):
        few, many = peak((call, 16, steps)), peak((call, 16, 10 * steps))
        small, large = peak((call, 316, steps)), peak((call, 1000, steps))
        print(
            f"{name}: ten times the steps {few:.1f} to {many:.1f} MB; "
            f"1e5 to 1e6 spins {small:.0f} to {large:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    for part in (overhead, memory):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
