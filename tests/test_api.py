"""What the API adds to the analyses: keywords, examples, resuming, progress and Ctrl-C."""

import asyncio
import doctest
import inspect
import re
import signal
import subprocess
import sys
import time

import pytest
import xarray as xr
from running import untimed

import landscape_pipe as lp
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.density import reanalysis
from landscape_pipe.analyses.hardness import ranking
from landscape_pipe.api import arrays, towns
from landscape_pipe.runtime import sources
from landscape_pipe.runtime.progress import StageProgress

ANALYSIS_MODULES = [inspect.getmodule(getattr(lp, name)) for name in ANALYSES]


@pytest.mark.parametrize("module", [*ANALYSIS_MODULES, arrays, towns, ranking, reanalysis, sources])
def test_the_examples_in_the_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", ANALYSES)
def test_every_key_of_a_section_is_a_keyword(name):
    keywords = inspect.signature(getattr(lp, name)).parameters
    assert keywords.keys() >= {
        *ANALYSES[name].options.known_keys(),
        "seed",
        "client",
        "checkpoints",
        "progress",
    }


PUBLIC_FUNCTIONS = [
    name for name in lp.__all__ if inspect.getmodule(getattr(lp, name)) in (*ANALYSIS_MODULES, arrays, towns)
]


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_help_lists_every_parameter_and_the_result(name):
    function = getattr(lp, name)
    arguments, returns, _ = inspect.getdoc(function).partition("\nReturns:\n")
    assert returns
    listed = re.findall(r"^    \**(\w+): ", arguments, re.MULTILINE)
    assert listed == list(inspect.signature(function).parameters)


@pytest.fixture
def worked(monkeypatch):
    """The proposals of all tasks since it was last called."""
    made = []
    count = StageProgress.count

    def count_and_note(progress, report):
        made.append(report.worked)
        count(progress, report)

    monkeypatch.setattr(StageProgress, "count", count_and_note)
    return lambda: sum(made.pop() for _ in range(len(made)))


@pytest.mark.parametrize(
    ("analysis", "size", "short", "long"),
    [
        (lp.density, 6, {"proposals": 2e7}, {"proposals": 3e7}),
        (lp.density, 10, {"proposals": 2e9}, {"proposals": 3e9}),
        (lp.relaxation, 6, {"steps": 4e5, "temperatures": 3}, {"steps": 6e5, "temperatures": 3}),
        (lp.relaxation, 6, {"steps": 5e6, "temperatures": 3}, {"steps": 7e6, "temperatures": 3}),
        (lp.optimize, 6, {"runs": 128}, {"runs": 200}),
    ],
    ids=["walkers", "populations", "short series", "series that become long", "runs"],
)
def test_checkpoints_extend_a_run_and_keep_the_longer_one(tmp_path, worked, analysis, size, short, long):
    instance = lp.problem("lattice", size=size)
    fresh, whole = untimed(analysis(instance, **long)), worked()
    shorter = analysis(instance, checkpoints=tmp_path, **short)
    worked()
    xr.testing.assert_identical(untimed(analysis(instance, checkpoints=tmp_path, **long)), fresh)
    assert 0 < worked() < whole / 2
    xr.testing.assert_identical(analysis(instance, checkpoints=tmp_path, **short), shorter)
    worked()
    xr.testing.assert_identical(untimed(analysis(instance, checkpoints=tmp_path, **long)), fresh)
    assert worked() == 0


def test_a_switch_of_sampler_is_announced_and_changes_no_result(tmp_path, capsys):
    instance = lp.problem("lattice", size=10)
    assert lp.density(instance, proposals=1e6, checkpoints=tmp_path)["sampler"] == "walkers"
    assert not capsys.readouterr().err
    more = lp.density(instance, proposals=3e9, checkpoints=tmp_path, progress=True)
    text = capsys.readouterr().err
    assert "switching from long walkers to populations, so the walk starts again" in text
    assert "of CPU time" in text
    assert "100%" in text
    xr.testing.assert_identical(more, lp.density(instance, proposals=3e9))


def test_it_works_where_an_event_loop_already_runs_as_in_a_notebook():
    async def cell():
        return lp.optimize(lp.problem("lattice", size=4, couplings="ferro"))["target"]

    assert asyncio.run(cell()) == -32


def test_ctrl_c_ends_an_endless_call_and_leaves_its_checkpoints(tmp_path):
    script = f"""
import landscape_pipe as lp, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
lp.relaxation(lp.problem("sk", size=20), steps=1e13, temperatures=3, checkpoints={str(tmp_path)!r})
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        try:
            give_up = time.monotonic() + 120
            while not list(tmp_path.glob("*/relaxation/*")):
                assert process.poll() is None
                assert time.monotonic() < give_up
                time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].strip().endswith("KeyboardInterrupt")
        finally:
            process.kill()
