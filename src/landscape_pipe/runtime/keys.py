"""TLS keys for one run. Whoever can reach an open Dask scheduler can run code as its owner."""

import os
from pathlib import Path

from distributed import Security


def security(ca_file: Path, cert: Path, key: Path | None) -> Security:
    """The same identity for scheduler, workers and client."""
    files = {"cert": str(cert), "key": key and str(key)}
    roles = {
        f"tls_{role}_{what}": file
        for role in ("scheduler", "worker", "client")
        for what, file in files.items()
    }
    return Security(require_encryption=True, tls_ca_file=str(ca_file), **roles)


def create(folder: Path) -> Security:
    """New keys, in files that only the user can read."""
    made = Security.temporary().get_tls_config_for_role("client")
    cert, key = folder / "cert.pem", folder / "key.pem"
    for path, text in ((cert, made["cert"]), (key, made["key"])):
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(text)
    return security(cert, cert, key)
