"""What many small instances cost: python benchmarks/ensembles.py [INSTANCES [SEED]]

±J glasses of 6×6 spins at the default target, from Python and from a config. The workflow's time is that of
all its processes, from the command to the report. Neither time includes compiling.
"""

import sys
import tempfile
import time
from pathlib import Path

import xarray as xr
from running import Project

import landscape_pipe as lp
from benchmarks.calls.processes import cpu_seconds_until_end

GLASSES = {"kind": "lattice", "size": 6}


def from_python(count, seed):
    lp.density(lp.problem(**GLASSES))
    begun = time.process_time()
    result = lp.density(lp.ensemble(**GLASSES, instances=count, seed=seed), seed=seed)
    return result, time.process_time() - begun


def from_a_config(count, seed, folder):
    study = {"problem": GLASSES | {"instances": count}, "density": {}}
    project = Project(folder, {"seed": seed, "studies": {"glasses": study}})
    process = project.start(cores=2)
    seconds = cpu_seconds_until_end(process)
    project.finish(process)
    return xr.open_zarr(project.output / "glasses/density.zarr").load(), seconds


def main(count=1000, seed=1):
    ours, seconds = from_python(count, seed)
    met = int((ours["stopped"] == "target_error met").sum())
    print(
        f"From Python: {seconds:.0f} CPU s for {count:,} glasses, of which {met:,} met the target", flush=True
    )
    with tempfile.TemporaryDirectory() as folder:
        stored, seconds = from_a_config(count, seed, Path(folder))
    print(f"From a config: {seconds:.0f} CPU s, with {'the same' if ours.equals(stored) else 'OTHER'} bits")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
