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

Stamp = tuple[Path, list[int]]


def stampings(output: Path, others: Iterable[Path] = ()) -> list[Callable[[], Stamp]]:
    """A step for each file of a job: of its first output, which may still be a draft, and its others."""
    inside = sorted(file for file in output.rglob("*") if file.is_file()) if output.is_dir() else [output]
    files = (file for file in [*inside, *others] if file != _place(output))
    return [functools.partial(lambda own: (own, _stamp(own)), file) for file in files]


def write(output: Path, digest: str, stamps: Iterable[Stamp]) -> None:
    """With the results of those steps."""
    receipt = _place(output)
    files = {os.path.relpath(file, receipt.parent): stamp for file, stamp in stamps}
    receipt.write_text(json.dumps({"settings": digest, "files": files}), encoding="utf-8")


def holds(output: Path, digest: str) -> bool:
    """Whether the job's files are as it left them, and were made under these settings."""
    receipt = _place(output)
    try:
        content = json.loads(receipt.read_bytes())
        files = (
            (Path(os.path.normpath(receipt.parent / name)), own) for name, own in content["files"].items()
        )
        return content["settings"] == digest and all(_unchanged(*own) for own in files)
    except (OSError, ValueError, KeyError):
        return False


def _place(output: Path) -> Path:
    return output / ".receipt" if output.is_dir() else output.with_name(f".{output.name}.receipt")


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns, zlib.crc32(file.read_bytes())]


def _unchanged(file: Path, stamp: list[int]) -> bool:
    """A file with another time, as after copying, is read to be sure."""
    status = file.stat()
    return status.st_size == stamp[0] and (status.st_mtime_ns == stamp[1] or _stamp(file)[2] == stamp[2])
