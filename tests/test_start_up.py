"""A first call imports only what it needs, since imports are most of its time."""

import subprocess
import sys

import pytest

NEVER = {"dask.array", "distributed", "matplotlib", "scipy.stats", "snakemake", "zarr"}
FOR_COMPILING = {"numba.np.arraymath"}
FOR_OTHER_PROBLEMS = {"scipy.interpolate", "scipy.optimize", "scipy.spatial"}
CALLS = {
    "optimize": (
        "lp.optimize(lp.ising([[0, 1, -1], [0, 0, 1], [0, 0, 0]]), runs=2, sweeps=10)",
        {"dimod", "networkx", "landscape_pipe.analyses.density", *FOR_OTHER_PROBLEMS},
    ),
    "dimod": (
        "lp.DimodSampler().sample_ising({}, {(0, 1): -1, (0, 2): 1, (1, 2): -1}, num_reads=2, num_sweeps=10)",
        {"dask", "pandas", "xarray", *FOR_OTHER_PROBLEMS},
    ),
    "density": (
        "lp.density(lp.problem('lattice', size=3), methods='exact', temperatures=[1])",
        {"dimod", "networkx", "landscape_pipe.analyses.optimize", "scipy.interpolate"},
    ),
}


def modules_after(call):
    program = f"import sys\nimport landscape_pipe as lp\n{call}\nprint(*sys.modules)"
    ended = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, check=True)
    modules = set(ended.stdout.split())
    assert "landscape_pipe" in modules
    return modules


def test_the_package_alone_imports_no_library():
    assert not modules_after("") & {"numba", "numpy", "pydantic", "scipy", "xarray"}


@pytest.mark.parametrize("name", CALLS)
def test_a_first_call_leaves_heavy_libraries_alone(name):
    call, needless = CALLS[name]
    modules = modules_after(call)
    if modules & FOR_COMPILING:  # the cache was cold, and now is not
        modules = modules_after(call)
    assert sorted(modules & (needless | NEVER | FOR_COMPILING)) == []
