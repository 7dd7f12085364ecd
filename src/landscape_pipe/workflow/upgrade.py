"""What a run does with results that another version wrote.

One rule serves every release. A store is outdated if its format, its package version or the version of one of
its methods is not today's. Snakemake deletes a store before it writes it anew, so before any job starts, a
study that has an outdated store gets a copy of its stores in `<study>/kept-<package version>/`. The copy has
all of them, since one store is computed from another. Nothing is converted, overwritten or removed.

A change of the config outdates no store in this sense: the user asked for other results.
"""

import filecmp
import itertools
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from landscape_pipe.core.errors import LandscapeError, explaining_a_full_disk
from landscape_pipe.core.version import FORMAT_VERSION, PACKAGE_VERSION
from landscape_pipe.runtime.checkpoints import CHECKPOINTS, Checkpoints
from landscape_pipe.workflow.graph import Step

KEPT_PREFIX = "kept-"
UNFINISHED = ".keeping"
"""The name of a kept folder until it is complete."""
SNAKEMAKES_MARK = ".snakemake_timestamp"
"""An empty file that Snakemake adds to a store, and that is no part of its contents."""


@dataclass(frozen=True)
class Versions:
    """What wrote a store, as its attributes say."""

    format: int
    package: str
    methods: tuple[int, ...]


def keep_outdated_stores(steps: Iterable[Step]) -> Iterator[str]:
    """Copy the stores of every study that has an outdated one, unless an earlier run has done that.

    The output folder must be locked.

    Args:
        steps: All steps of the config. Only their stores can be replaced, so only those are looked at.

    Yields:
        Lines for the user, which say where the copies are and what is walked again.

    Raises:
        LandscapeError: If a store has a later format than this version knows.
    """
    steps_by_study: dict[str, list[Step]] = {}
    for step in steps:
        if step.writes_store:
            steps_by_study.setdefault(step.study, []).append(step)
    for study, study_steps in steps_by_study.items():
        for line in _prepare_study(study_steps):
            yield f"{study}: {line}"


def _prepare_study(steps: Sequence[Step]) -> Iterator[str]:
    """Keep the stores of one study if need be, and yield the lines for the user."""
    folder = steps[0].folder
    outdated: dict[Path, Versions] = {}
    walks_again = False
    for step in steps:
        stored = _versions_of(step.output)
        if stored is None or stored == Versions(FORMAT_VERSION, PACKAGE_VERSION, step.method_versions):
            continue
        if stored.format > FORMAT_VERSION:
            raise LandscapeError(f"{step.output} was written by a newer landscape-pipe; upgrade")
        outdated[step.output] = stored
        if stored.format != FORMAT_VERSION or stored.methods != step.method_versions:
            walks_again = True

    if outdated:
        package = next(iter(outdated.values())).package
        kept = _earlier_copy(folder, list(outdated))
        if kept is None:
            kept = _unused_name(folder, package)
            _copy_stores([step.output for step in steps if step.output.is_dir()], kept)
        yield f"the stores that landscape-pipe {package} wrote are kept in {kept}"
    if walks_again:
        yield "the format or a method has changed, so this run walks again where checkpoints no longer fit"
        return
    # The stores may have been deleted, and their checkpoints left.
    for analysis in dict.fromkeys(step.analysis.name for step in steps if step.analysis):
        if notice := Checkpoints.of(folder / CHECKPOINTS, analysis).notice_of_other_formats():
            yield notice


def _versions_of(store: Path) -> Versions | None:
    """What wrote a store, or None if it is missing, or too damaged to tell."""
    attributes = _attributes(store)
    try:
        return Versions(
            format=int(attributes["format_version"]),
            package=str(attributes["package_version"]),
            methods=tuple(attributes.get("method_versions", ())),  # recorded from format 3 on
        )
    except (KeyError, TypeError, ValueError):
        return None


def _attributes(store: Path) -> dict:
    """The attributes of a store, from either of the two files that hold them. Zarr is slow to import."""
    with suppress(OSError, ValueError):
        return json.loads((store / ".zattrs").read_bytes())
    with suppress(OSError, ValueError, KeyError):
        return json.loads((store / ".zmetadata").read_bytes())["metadata"][".zattrs"]
    return {}


def _earlier_copy(folder: Path, stores: Sequence[Path]) -> Path | None:
    """The kept folder that already has these stores, as after a run that was stopped or made only some."""
    for kept in sorted(folder.glob(f"{KEPT_PREFIX}*")):
        if all(_is_contained_in(store, kept / store.name) for store in stores):
            return kept
    return None


def _is_contained_in(store: Path, copy: Path) -> bool:
    """Whether the copy has every file of the store. It has more if a killed run was deleting the store."""
    for file in store.rglob("*"):
        if file.is_file() and file.name != SNAKEMAKES_MARK:
            copied = copy / file.relative_to(store)
            if not (copied.is_file() and filecmp.cmp(file, copied)):
                return False
    return True


def _unused_name(folder: Path, package: str) -> Path:
    """The first of `kept-0.2.0`, `kept-0.2.0-2`, … that is not in the study's folder."""
    first = f"{KEPT_PREFIX}{package}"
    names = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    return next(folder / name for name in names if not (folder / name).exists())


def _copy_stores(stores: Sequence[Path], kept: Path) -> None:
    """Copy stores into a new folder, which gets its name last, so that a kill leaves all or nothing."""
    unfinished = kept.with_name(UNFINISHED)
    shutil.rmtree(unfinished, ignore_errors=True)
    for store in stores:
        shutil.copytree(store, unfinished / store.name, copy_function=_copy_file)
    unfinished.rename(kept)


def _copy_file(source: str, target: str) -> None:
    """Copy a file with its times. On a full disk, `copytree` alone would go on and then list every file."""
    with explaining_a_full_disk():
        shutil.copy2(source, target)
