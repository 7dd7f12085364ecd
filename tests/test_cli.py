"""The command from a wheel, outside the checkout, on the user's own files."""

import os
import shutil
import subprocess
import sys

import exact
import pytest
import xarray as xr
from landscapes import LIST
from running import ROOT, jobs_done

import landscape_pipe as lp

CONFIG = """
studies:
  mine:
    problem: {kind: maxcut, file: "graphs/*"}
    density: {proposals: 1e6}
  plug:
    problem: {kind: custom, module: number_partitioning.py, size: 12, instances: 1}
    relaxation: {steps: 1e5, temperatures: [.inf, 500], runs: 2}
"""
HOSTILE = "=1+1 <b>$x^$"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    shutil.unpack_archive(next(folder.glob("*.whl")), folder, "zip")
    return folder


def command(site, folder, *words):
    script = f"import landscape_pipe.cli as cli; assert cli.__file__.startswith({str(site)!r}); cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        check=False,
    )
    return done.returncode, done.stderr


def test_init_never_overwrites_and_broken_yaml_gets_its_line(site, tmp_path):
    assert command(site, tmp_path, "init")[0] == 0
    assert (tmp_path / "config.yaml").read_text() == (ROOT / "config.yaml").read_text()
    (tmp_path / "config.yaml").write_text("studies:\n  a: {\n")
    assert "already exists" in command(site, tmp_path, "init")[1]
    assert command(site, tmp_path, "run")[1].startswith("error: config.yaml, line 3")


def test_own_files_and_plug_in_then_an_edit(site, tmp_path):
    (tmp_path / "graphs").mkdir()
    shutil.copy(exact.PARTITIONING, tmp_path)
    (tmp_path / "mine.yaml").write_text(CONFIG)
    for name in ("g", HOSTILE):
        (tmp_path / "graphs" / name).write_text("5 5\n" + LIST)
    status, text = command(site, tmp_path, "run", "mine.yaml", "--dry-run", "--profile", "slurm/allocation")
    assert status == 0, text
    status, text = command(site, tmp_path, "run", "mine.yaml", "--cores", "1")
    assert status == 0, text
    account = (
        "g read as an edge list with the columns 1, 2, 3: 5 nodes, 5 edges; ignored nothing; E = −(the weight"
    )
    assert account in text
    assert account in (tmp_path / "results/report.html").read_text()
    assert "<b>" not in (tmp_path / "results/report.html").read_text()
    assert f"\n'{HOSTILE}," in (tmp_path / "results/mine/tables/density.csv").read_text()
    direct = lp.problem("custom", module=exact.PARTITIONING, size=12)
    expected = lp.relaxation(direct, steps=1e5, temperatures=["inf", 500], runs=2)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "results/plug/relaxation.zarr"), expected)

    (tmp_path / "graphs/g").write_text("5 5\n" + LIST.replace("4 5 5", "4 5 15"))
    status, text = command(site, tmp_path, "run", "mine.yaml", "--cores", "1")
    assert {job.split()[-1] for job in jobs_done(text)} == {"mine", "report"}
    assert xr.open_zarr(tmp_path / "results/mine/density.zarr")["best_energy"].values.ravel().tolist() == [
        -15,
        -25,
    ]
