import os
import shutil
import subprocess
import sys
import tracemalloc

import exact
import numpy as np
import pytest
from running import ROOT

import landscape_pipe as lp
from landscape_pipe.analyses.relaxation import series
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives import rng
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers import metropolis
from landscape_pipe.kernels.walkers.correlator import LAGS, Correlator


def test_generator_is_numpys_sfc64():
    reference = np.random.SFC64(5)
    words = tuple(reference.state["state"]["state"])
    for expected in reference.random_raw(20):
        assert rng.peek(words) == expected
        words = tuple(map(np.uint64, rng.advance(words)))


def test_acceptance_equals_the_exponential_test():
    draws = np.random.default_rng(0)
    for bits in draws.integers(0, 2**32, 3000):
        edge = -np.log((bits + 1) / 2**32)
        assert rng.accept(edge * (1 - 1e-9), bits)
        assert not rng.accept(edge * (1 + 1e-9), bits)
    assert rng.accept(0.0, 2**32 - 1)


@pytest.mark.parametrize(
    ("keys", "temperature"),
    [
        ({"kind": "lattice", "size": 3}, 2.0),
        ({"kind": "sk", "size": 12}, 1.0),
        ({"kind": "tsp", "size": 6}, 0.4),
        ({"kind": "bipartition", "size": 10, "edge_probability": 0.4}, 0.15),
    ],
    ids=str,
)
def test_metropolis_samples_the_boltzmann_distribution(keys, temperature):
    instance = lp.problem(**keys)
    problem = instance.problem
    walker = Walker.start(problem, generator(1))
    seen = problem.unit * metropolis.trace(problem, walker, problem.unit / temperature, 2_000_000)
    energies, ln_g = exact.levels(exact.spectrum(instance))
    p = np.exp(ln_g - energies / temperature)
    shares = np.bincount(np.searchsorted(energies, seen - 1e-7), minlength=len(p)) / len(seen)
    np.testing.assert_allclose(shares, p / p.sum(), atol=0.006)


def test_streamed_correlation_is_equation_3():
    values = 1e6 + np.cumsum(np.random.default_rng(0).standard_normal(50_001)) % 30
    correlator = Correlator.start(values[0])
    for part in np.split(values, [3, 10, 4100, 4101, 30_000]):
        correlator.add(part)
    streamed = correlator.correlation()
    assert np.isfinite(streamed[LAGS <= 4096]).all()
    for lag, r in zip(LAGS[1:], streamed[1:], strict=True):
        if np.isfinite(r):
            stride = max(1, 2 ** int(np.ceil(np.log2(lag))) // 16)
            thinned, shift = values[::stride], lag // stride
            assert r == pytest.approx(np.corrcoef(thinned[:-shift], thinned[shift:])[0, 1], abs=1e-10)
    assert correlator.mean_and_variance() == pytest.approx((values.mean(), values.var()))


def test_memory_of_a_run_does_not_grow_with_its_steps():
    problem, peaks = lp.problem("sk", size=20).problem, []
    for steps in (1000, 500_000, 5_000_000):  # the first compiles
        tracemalloc.start()
        series.advance(problem, series.begin(problem, "stream", 0, 2.0), 2.0, 100, steps)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_a_second_process_compiles_nothing_and_an_edited_problem_recompiles(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    script = """
import landscape_pipe as lp
from numba.core import event
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives import walker
from landscape_pipe.kernels.walkers import metropolis
problem = lp.problem("lattice", size=4).problem
with event.install_recorder("numba:compile") as compiled:
    changes = metropolis.sample_deltas(problem, walker.Walker.start(problem, generator(1)), 50)
print(len(compiled.buffer), abs(changes).sum())
"""

    def run():
        env = os.environ | {"PYTHONPATH": str(tmp_path / "src"), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return list(map(float, subprocess.check_output([sys.executable, "-c", script], env=env).split()))

    compiled, total = run()
    assert compiled
    assert run() == [0, total]
    file = tmp_path / "src/landscape_pipe/problems/spin_model.py"
    file.write_text(file.read_text().replace("return spins[site] *", "return 3 * spins[site] *"))
    assert run()[1] == 3 * total
