"""Remove the figures, tables and solutions that only an earlier run wrote, and nothing else.

Users keep files of theirs in the same folders. So each rule records what it has written, with checksums, in
`<study>/.written/<rule>.json`.
"""

import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from landscape_pipe.runtime import shared_files


def replace(folder: Path, rule: str, written: Iterable[Path]) -> None:
    """Record what a rule has now written, and remove what it wrote only before, unless the user edited that.

    Args:
        folder: The study's folder.
        rule: The name of the rule.
        written: All files that it has now written within that folder.
    """
    record = folder / ".written" / f"{rule}.json"
    checksums = {str(file.relative_to(folder)): _checksum(file) for file in written}
    with suppress(OSError, ValueError):  # without a record, nothing is known to be ours
        for name, earlier_checksum in json.loads(record.read_bytes()).items():
            file = folder / name
            if name not in checksums and file.is_file() and _checksum(file) == earlier_checksum:
                file.unlink()
    record.parent.mkdir(exist_ok=True)
    record.write_text(json.dumps(checksums), encoding="utf-8")


def _checksum(file: Path) -> int:
    shared_files.wait_for(file)
    return zlib.crc32(file.read_bytes())
