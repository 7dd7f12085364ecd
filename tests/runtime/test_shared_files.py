"""File systems that deny a new file for a while, or have no `flock`."""

import fcntl
import os
import socket
import threading
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import xarray as xr
import zarr

import landscape_pipe as lp
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime import executors, in_memory, lock, stores
from landscape_pipe.runtime.tasks import execute


def hide(file):
    """As NFS does on another node, for a moment."""
    hidden = file.rename(file.with_name(f"{file.name}.hidden"))
    threading.Timer(0.1, hidden.rename, [file]).start()


def test_a_checkpoint_that_is_slow_to_appear_loses_no_work(tmp_path, monkeypatch):
    instance, options = lp.problem("lattice", size=6), {"steps": 3e5, "runs": 1, "temperatures": [4]}
    expected, done = lp.relaxation(instance, **options), {}

    def on_another_node(*task):
        outcome = execute(*task)
        if (report := outcome.report).saved and not report.finished:
            assert report.done >= done.get(report.saved, 0) + report.worked
            done[report.saved] = report.done
            hide(task[0].checkpoints.folder / report.saved)
        return outcome

    monkeypatch.setattr(in_memory, "TASK_SECONDS", 0)
    monkeypatch.setattr(executors, "execute", on_another_node)
    xr.testing.assert_identical(lp.relaxation(instance, checkpoints=tmp_path, **options), expected)
    assert done


def test_a_chunk_that_is_slow_to_appear_is_not_filled_with_zeros(tmp_path):
    draft, part = stores.Draft.begin(tmp_path, INSTANCES), {"weights": np.arange(5.0)}
    _, lengths = draft.append([part], {})
    hide(draft.path / "weights/0")
    draft.append([part], lengths)
    assert zarr.open_array(draft.path / "weights")[:].tolist() == [0, 1, 2, 3, 4] * 2


def test_without_flock_a_second_run_is_refused_and_a_dead_one_is_not_waited_for(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(38, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    claim = tmp_path / ".claim"
    os.close(lock.acquire(tmp_path))
    for holder in (claim.read_text(), "elsewhere 1"):
        claim.write_text(holder)
        with pytest.raises(lp.LandscapeError, match="another run"):
            lock.acquire(tmp_path, 0)
    os.utime(claim, (0, 0))
    os.close(lock.acquire(tmp_path, 0))
    claim.write_text(f"{socket.gethostname()} {2**30}")
    os.close(lock.acquire(tmp_path, 0))


def test_a_flock_that_holds_on_one_node_only_is_not_trusted(tmp_path, monkeypatch):
    lustre = SimpleNamespace(mountpoint=str(tmp_path), opts="rw,localflock")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [lustre])
    (tmp_path / ".claim").write_text("elsewhere 1")
    with pytest.raises(lp.LandscapeError, match="another run"):
        lock.acquire(tmp_path, 0)
