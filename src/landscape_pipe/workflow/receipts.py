"""What a job left, and for which settings.

Snakemake notices a missing store, but not a damaged one, and it forgets the settings when results are moved.
So each job lists its files in a receipt. If that no longer holds, the job runs again.
"""

import functools
import json
import os
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    """What a receipt says of one file."""

    size: int
    modified_ns: int
    checksum: int


def stamping_steps(output: Path, others: Iterable[Path] = ()) -> list[Callable[[], tuple[Path, Stamp]]]:
    """Cut the reading of a job's files into steps, since those of a large store take long.

    Args:
        output: The job's first output, a file or a folder. A store may still be a draft.
        others: The other files that it has written.

    Returns:
        A step for each file, which returns the file and its stamp.
    """
    inside = sorted(file for file in output.rglob("*") if file.is_file()) if output.is_dir() else [output]
    receipt = _receipt_of(output)
    return [functools.partial(_with_stamp, file) for file in [*inside, *others] if file != receipt]


def write(output: Path, digest: str, stamps: Iterable[tuple[Path, Stamp]]) -> None:
    """Write the receipt of a job.

    Args:
        output: The job's first output.
        digest: The digest of all that its results depend on.
        stamps: The results of the `stamping_steps`.
    """
    receipt = _receipt_of(output)
    files = {os.path.relpath(file, receipt.parent): stamp for file, stamp in stamps}
    receipt.write_text(json.dumps({"settings": digest, "files": files}), encoding="utf-8")


def write_at_once(output: Path, digest: str, others: Iterable[Path] = ()) -> None:
    """Stamp the files of a job that has only small ones, and write its receipt.

    Args:
        output: The job's first output.
        digest: The digest of all that its results depend on.
        others: The other files that it has written.
    """
    write(output, digest, [step() for step in stamping_steps(output, others)])


def holds(output: Path, digest: str) -> bool:
    """Check the receipt of a job.

    Args:
        output: The job's first output.
        digest: The digest of all that its results should depend on.

    Returns:
        Whether the job's files were made under that digest, and are as it left them.
    """
    receipt = _receipt_of(output)
    try:
        content = json.loads(receipt.read_bytes())
        return content["settings"] == digest and all(
            _is_unchanged(Path(os.path.normpath(receipt.parent / name)), Stamp(*stamp))
            for name, stamp in content["files"].items()
        )
    except (OSError, ValueError, KeyError):
        return False


def _receipt_of(output: Path) -> Path:
    """A folder has its receipt inside, and a file has it beside itself."""
    return output / ".receipt" if output.is_dir() else output.with_name(f".{output.name}.receipt")


def _with_stamp(file: Path) -> tuple[Path, Stamp]:
    status = file.stat()
    return file, Stamp(status.st_size, status.st_mtime_ns, zlib.crc32(file.read_bytes()))


def _is_unchanged(file: Path, stamp: Stamp) -> bool:
    """Size and time suffice. A file with another time, as after copying, is read to be sure."""
    status = file.stat()
    if status.st_size != stamp.size:
        return False
    return status.st_mtime_ns == stamp.modified_ns or zlib.crc32(file.read_bytes()) == stamp.checksum
