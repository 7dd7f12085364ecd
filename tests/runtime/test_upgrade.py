"""Folders that versions 0.1.0 (format 1) and 0.2.0 (format 2) wrote, less their figures and logs.

The second archive also has what `lp.energy_distribution` of 0.2.0 gave for its densities. To keep it small,
its study `binned` lacks the transitions and the checkpoints.
"""

import errno
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from running import NO_FIGURES, Project, assert_identical, new_proposals

import landscape_pipe as lp
from landscape_pipe.analyses import density
from landscape_pipe.core.version import FORMAT_VERSION
from landscape_pipe.runtime.provenance import provenance
from landscape_pipe.workflow import config, graph, upgrade

RELEASES = {1: "0.1.0", 2: "0.2.0"}


def unpack(number, folder):
    with tarfile.open(Path(__file__).with_name(f"format-{number}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return Project(folder, (folder / "study.yaml").read_text())


@pytest.fixture
def old(tmp_path):
    return unpack(2, tmp_path)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def steps(project):
    return graph.steps(config.load([project.folder / "study.yaml"])).values()


def keep(project):
    return "\n".join(upgrade.keep_outdated_stores(steps(project)))


def kept_folders(project, study="glass"):
    return sorted(path.name for path in (project.output / study).glob("kept-*"))


def relabel(project, **changed):
    """Make the stores say that today's code wrote them, but for the `changed` attributes."""
    for step in steps(project):
        if step.writes_store and step.output.exists():
            attributes = provenance(1, {}, step.method_versions) | changed
            (step.output / ".zattrs").write_text(json.dumps(attributes))


@pytest.mark.parametrize(("number", "flags"), [(1, ["--no-hooks"]), (2, [])])
def test_a_run_keeps_the_old_stores_and_walks_again(tmp_path, number, flags):
    old = unpack(number, tmp_path / "old")
    before, old_stores = contents(old.output), old.stores()
    assert {store.attrs["format_version"] for store in old_stores.values()} == {number}
    assert {store.attrs["package_version"] for store in old_stores.values()} == {RELEASES[number]}
    old.run("--dry-run")
    assert contents(old.output) == before

    text = old.run(*flags, *NO_FIGURES, cores=1)
    kept = f"kept-{RELEASES[number]}"
    assert f"kept in {old.output / 'glass' / kept}" in text
    assert "walks again" in text
    after = contents(old.output)
    for path, content in before.items():
        study, *within = path.parts
        if ".zarr" in str(path):
            assert after[Path(study, kept, *within)] == content
        elif "checkpoints" in within:
            assert after[path] == content
    for name, store in old_stores.items():
        xr.testing.assert_identical(xr.open_zarr(old.output / name.replace("/", f"/{kept}/")).load(), store)

    assert new_proposals(text) > 0
    if number == 2:  # whose checkpoints are still there, and must have made no difference
        fresh = Project(tmp_path / "fresh", (old.folder / "study.yaml").read_text())
        assert new_proposals(fresh.run(*NO_FIGURES, cores=1)) == pytest.approx(new_proposals(text))
        assert "walks again" not in fresh.text()
        assert_identical(old.stores(), fresh.stores())
    assert {store.attrs["format_version"] for store in old.stores().values()} == {FORMAT_VERSION}
    assert "Nothing to be done" in old.run(*NO_FIGURES)
    assert not keep(old)


@pytest.mark.parametrize("study", ["glass", "binned"])
def test_a_kept_density_of_format_2_gives_the_values_that_it_gave_then(old, study):
    keep(old)
    stored = xr.open_zarr(old.output / study / "kept-0.2.0/density.zarr")
    again = lp.thermodynamics(stored, stored["temperature"].values)
    for name in ("ln_z", "mean_energy", "heat_capacity", "entropy", "free_energy", "susceptibility"):
        for key in (name, f"{name}_err"):
            assert np.isfinite(stored[key]).any()
            np.testing.assert_allclose(again[key], stored[key], rtol=1e-9, err_msg=key)
    distribution = lp.energy_distribution(stored, [1, 2])
    for key, then in json.loads((old.folder / "energy_distribution.json").read_text())[study].items():
        assert np.isfinite(then).any()
        np.testing.assert_allclose(distribution[key], then, rtol=1e-9, err_msg=key)


def test_the_api_leaves_old_checkpoints_unused_and_says_so_once(old, capsys):
    folder = old.output / "glass/checkpoints"
    before = contents(folder)
    problem, options = lp.problem("lattice", size=4), {"steps": 2e4, "runs": 2, "temperatures": [np.inf, 8]}
    fresh = lp.relaxation(problem, **options)
    for is_first in (True, False):
        xr.testing.assert_identical(lp.relaxation(problem, checkpoints=folder, **options), fresh)
        assert ("walks again" in capsys.readouterr().err) == is_first
    assert before.items() < contents(folder).items()


def test_old_checkpoints_without_their_stores_are_also_mentioned(old):
    for store in old.output.glob("*/*.zarr"):
        shutil.rmtree(store)
    assert f"{old.output / 'glass/checkpoints/density'} are of another format" in keep(old)
    assert not kept_folders(old)


def test_another_version_of_the_package_or_of_a_method_counts_and_another_config_does_not(old, monkeypatch):
    for checkpoints in old.output.glob("*/checkpoints"):
        shutil.rmtree(checkpoints)
    relabel(old)
    old.configure((old.folder / "study.yaml").read_text().replace("size: 4", "size: 6"))
    assert not keep(old)
    assert not kept_folders(old)

    relabel(old, package_version="0.2.9")
    assert "walks again" not in keep(old)
    assert kept_folders(old) == ["kept-0.2.9"]

    relabel(old)
    monkeypatch.setitem(vars(density.ANALYSIS), "versions", (99,))  # in place, as the registry keeps it
    assert "walks again" in keep(old)
    # Other analyses may have read the density, and are then replaced with it.
    assert (old.output / f"glass/kept-{lp.__version__}/optimization.zarr").is_dir()


def test_stores_are_kept_once_and_an_earlier_copy_is_never_overwritten(old):
    told = keep(old)
    first = contents(old.output / "glass/kept-0.2.0")
    shutil.rmtree(old.output / "glass/instances.zarr")  # as a killed run would leave them
    shutil.rmtree(old.output / "glass/density.zarr/ln_g")
    assert keep(old) == told
    assert kept_folders(old) == ["kept-0.2.0"]

    (old.output / "glass/density.zarr/energy/0.0.0").write_bytes(b"from another run of 0.2.0")
    assert "kept-0.2.0-2" in keep(old)
    assert kept_folders(old) == ["kept-0.2.0", "kept-0.2.0-2"]
    assert contents(old.output / "glass/kept-0.2.0") == first


def test_a_copy_that_is_cut_short_does_not_pass_for_a_whole_one(old, monkeypatch):
    copy = shutil.copy2

    def until_the_disk_is_full(source, target):
        if "density.zarr" in source:
            raise OSError(errno.ENOSPC, "No space left on device")
        copy(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copy2", until_the_disk_is_full)
        with pytest.raises(lp.LandscapeError, match="is full"):
            keep(old)
    assert not kept_folders(old)
    keep(old)
    for store in old.output.glob("glass/*.zarr"):
        assert contents(old.output / "glass/kept-0.2.0" / store.name) == contents(store)
    assert not (old.output / "glass" / upgrade.UNFINISHED).exists()


def test_a_store_that_lost_its_attributes_is_known_by_its_consolidated_metadata(old):
    for attributes in old.output.glob("*/*.zarr/.zattrs"):
        attributes.unlink()
    keep(old)
    assert kept_folders(old) == ["kept-0.2.0"]


def test_a_folder_from_a_newer_version_is_left_alone(old):
    relabel(old, format_version=99)
    before = contents(old.output / "glass")
    assert "written by a newer landscape-pipe" in old.run("--no-hooks", *NO_FIGURES, ok=False)
    assert contents(old.output / "glass") == before
