import subprocess
import sys

SCRIPT = """
import sys
import landscape_pipe as lp
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.metropolis import sample_deltas

problem = lp.problem("lennard-jones", size=5).problem
state = problem.random_state(generator(1))
if sys.argv[1] == "shares first":
    problem.shares(state)
walker = Walker.start(problem, generator(3))
print(digest(walker.energy, sample_deltas(problem, walker, 1000)))
"""


def test_bits_do_not_depend_on_which_kernel_is_compiled_first(tmp_path, monkeypatch):
    digests = set()
    for order in ("shares first", "energy first"):
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / order))
        digests.add(subprocess.check_output([sys.executable, "-c", SCRIPT, order]))
    assert len(digests) == 1
