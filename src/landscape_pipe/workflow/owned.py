"""Remove the figures, tables and solutions that only an earlier run wrote, and nothing else."""

import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def replace(folder: Path, rule: str, written: Iterable[Path]) -> None:
    """Note the files that a rule has now written in a study's folder. A file that the user edited stays."""
    record, now = (
        folder / ".written" / f"{rule}.json",
        {str(f.relative_to(folder)): _checksum(f) for f in written},
    )
    with suppress(OSError, ValueError):  # without a record, nothing is known to be ours
        for name, checksum in json.loads(record.read_bytes()).items():
            if name not in now and (folder / name).is_file() and _checksum(folder / name) == checksum:
                (folder / name).unlink()
    record.parent.mkdir(exist_ok=True)
    record.write_text(json.dumps(now), encoding="utf-8")


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
