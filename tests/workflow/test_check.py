"""`landscape-pipe check` without a cluster."""

import re

import pytest
from landscapes import LIST

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.workflow.check import check
from landscape_pipe.workflow.config import load

EVERYTHING = """
studies:
  cut: {problem: {kind: maxcut, file: g}, density: {overlap: true}, relaxation: {}, minima: {}, control: {},
        optimize: {methods: [sa, tabu, eo], schedule: landscape}, sample: {temperatures: [0, 1]}}
  pair: {problem: {kind: tsp, size: 9}, pareto: {}}
  large: {problem: {kind: lattice, size: 50, instances: 10}, density: {proposals: 1e15}}
"""


def checked(folder, text, graph=LIST):
    (folder / "config.yaml").write_text(text)
    (folder / "g").write_text(graph)
    (folder / "h").write_text("1 2 1\n")
    check(load([folder / "config.yaml"]), "local", (lines := []).append)
    return "\n".join(lines)


def test_it_reads_the_files_estimates_the_cost_and_writes_nothing(tmp_path):
    text = checked(tmp_path, EVERYTHING)
    assert "cut: g read as an edge list" in text
    hours, disk = re.search(r"large: about (\S+) h of CPU time; up to (\S+) GiB", text).groups()
    assert 100 < float(hours) < 400  # 1e16 proposals at 0.07 to 0.08 ns
    assert 3 < float(disk) < 30
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    "analysis", ["density: {}", "joint: {}", "minima: {}", "sample: {temperatures: [1]}"]
)
def test_it_gives_seconds_for_a_small_study_and_the_limit_too(tmp_path, analysis):
    text = checked(tmp_path, f"studies: {{small: {{problem: {{kind: maxcut, file: g}}, {analysis}}}}}")
    likely, limit = re.search(r"small: probably (\d+) s of CPU time, and at most (\S+) min", text).groups()
    assert int(likely) < 5
    assert 2 < float(limit) < 5


def test_a_stricter_target_takes_longer_but_never_beyond_the_budget(tmp_path):
    def forecast(target):
        study = f"{{problem: {{kind: sk, size: 60, instances: 1}}, density: {{target_error: {target}}}}}"
        return re.search(r"a: (.*);", checked(tmp_path, f"studies: {{a: {study}}}"))[1]

    loose, strict = (int(re.match(r"probably (\d+) s", forecast(target))[1]) for target in (0.02, 0.01))
    assert 3 < strict / loose < 5
    assert re.fullmatch(r"about 3\.\d min of CPU time", forecast(1e-4))


@pytest.mark.parametrize(
    ("text", "graph", "message"),
    [
        (EVERYTHING, "1 2 3\n2 3\n3 4 x y\n", "study 'cut': .*line"),
        (EVERYTHING.replace("pareto: {}", "optimize: {methods: tabu}"), LIST, "study 'pair': tabu"),
        (EVERYTHING.replace("tsp, size: 9", "maxcut, file: [g, h]"), LIST, "5 variables against 2"),
        (EVERYTHING + "output: g/results", LIST, "output: .* is a file"),
        (EVERYTHING.replace("instances: 10", "instances: 1e5").replace("1e15", "1e18"), LIST, "output: only"),
        (EVERYTHING.replace("size: 9", "size: 10000"), LIST, "study 'pair': pareto with sa .* CPU hours"),
    ],
    ids=["file", "method", "objectives", "output", "disk", "cost"],
)
def test_it_names_what_would_stop_the_run(tmp_path, text, graph, message):
    with pytest.raises(LandscapeError, match=message):
        checked(tmp_path, text, graph)
