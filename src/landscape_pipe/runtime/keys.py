"""TLS keys for one run. Whoever can reach an open Dask scheduler can run code as its owner."""

import os
from pathlib import Path

from distributed import Security

OWNER_ONLY = 0o600  # the permissions of a file that nobody else may read


def security(ca_file: Path, cert: Path, key: Path | None) -> Security:
    """Give scheduler, workers and client the same identity, and refuse connections without it.

    Args:
        ca_file: The certificate of the authority that has signed `cert`.
        cert: The certificate that each of them shows.
        key: Its private key, or None if that is in the file `cert`.

    Returns:
        Dask's settings for TLS.
    """
    files: dict[str, str | None] = {}
    for role in ("scheduler", "worker", "client"):
        files[f"tls_{role}_cert"] = str(cert)
        files[f"tls_{role}_key"] = str(key) if key else None
    return Security(require_encryption=True, tls_ca_file=str(ca_file), **files)


def create(folder: Path) -> Security:
    """Make a new key and a self-signed certificate, in files that only the user can read.

    Args:
        folder: Where `cert.pem` and `key.pem` go. They must not exist yet.

    Returns:
        Dask's settings for TLS with these files.
    """
    texts = Security.temporary().get_tls_config_for_role("client")
    cert = folder / "cert.pem"
    key = folder / "key.pem"
    _write_privately(cert, texts["cert"])
    _write_privately(key, texts["key"])
    return security(cert, cert, key)


def _write_privately(path: Path, text: str) -> None:
    """The file has its permissions from the start, so there is no moment at which others could open it."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, OWNER_ONLY)
    with os.fdopen(descriptor, "w") as file:
        file.write(text)
