"""How a run grows with its number of instances: python benchmarks/scaling.py [COUNT ...]"""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

CONFIG = """
studies:
  many:
    problem: {{kind: sk, size: 12, instances: {count}}}
    density: {{proposals: 2e5}}
    relaxation: {{steps: 2e4, burn_in: 1000, temperatures: [.inf, 8, 4]}}
"""


def measure(count):
    with tempfile.TemporaryDirectory() as name:
        folder, begun, peak = Path(name), time.monotonic(), 0
        (folder / "config.yaml").write_text(CONFIG.format(count=count))
        with (folder / "log").open("w") as log:
            command = [Path(sys.executable).with_name("landscape-pipe"), "run"]
            run = psutil.Popen(command, cwd=folder, stderr=log, stdout=subprocess.DEVNULL)
            while run.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(p.memory_info().rss for p in [run, *run.children(recursive=True)]))
                time.sleep(0.5)
        text = (folder / "log").read_text()
        if run.returncode:
            sys.exit(text)
        jobs = len(re.findall("^Finished jobid", text, re.MULTILINE))
        return jobs, len(list(folder.rglob("*"))), time.monotonic() - begun, peak / 1e6


if __name__ == "__main__":
    measure(1)  # compiles the kernels
    print("instances  Snakemake jobs  files and folders  seconds  peak MB")
    for count in map(int, sys.argv[1:] or [10, 100, 1000]):
        print("{:9} {:15} {:18} {:8.0f} {:8.0f}".format(count, *measure(count)), flush=True)
