"""A folder that version 0.1.0 wrote, less its figures and logs."""

import shutil
import tarfile
from pathlib import Path

import pytest
import xarray as xr
from running import NO_FIGURES, Project, new_proposals

import landscape_pipe as lp
from landscape_pipe.runtime import migration

# The default cutoff has moved, errors include its variation, and those over few runs are widened.
REVISED = ("cutoff", "barrier_err", "prefactor_err", "correlation_err")


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Project(tmp_path, (tmp_path / "study.yaml").read_text())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_same_config_loses_nothing_and_walks_nothing_again(old):
    before, stores = contents(old.output), old.stores()
    assert {store.attrs["format_version"] for store in stores.values()} == {1}
    old.run("--dry-run")
    assert contents(old.output) == before

    text = old.run("--no-hooks", *NO_FIGURES, cores=1)
    # The default schedules of optimisers have changed, and the slow mode is new.
    assert not new_proposals(
        "".join(line for line in text.splitlines() if "density" in line or "control" in line)
    )
    assert f"kept in {old.output / 'glass/format-1'}" in text
    after = contents(old.output)
    for path, content in before.items():
        if ".zarr" in str(path):
            assert after[Path(path.parts[0], "format-1", *path.parts[1:])] == content
    for name, store in old.stores().items():
        assert store.attrs["format_version"] == 3
        if "transitions" not in name and "optimization" not in name:
            same = [key for key in stores[name].variables if key not in REVISED]
            xr.testing.assert_allclose(store[same], stores[name][same], rtol=1e-7, atol=1e-9)
    assert old.stores()["glass/density.zarr"]["sampler_reason"] == "the folder was begun with them"
    assert "Nothing to be done" in old.run(*NO_FIGURES)

    shutil.rmtree(old.output / "glass/format-1")
    shutil.rmtree(old.output / "glass/checkpoints")
    old.configure((old.folder / "study.yaml").read_text().replace("0.3", "0.05"))
    assert new_proposals(old.run("results/glass/density.zarr", cores=1)) > 0
    fresh = lp.density(
        lp.problem("lattice", size=10), sampler="walkers", target_error=0.05, temperatures=[1, 2]
    )
    xr.testing.assert_equal(
        *(
            own.drop_vars(["sampler_reason", "settings"])
            for own in (old.stores()["glass/density.zarr"], fresh)
        )
    )


def test_a_folder_from_a_newer_version_is_left_alone(old):
    attributes = old.output / "cut/density.zarr/.zattrs"
    attributes.write_text(attributes.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(lp.LandscapeError, match="newer"):
        migration.migrate(old.output / "cut")
