"""Where the scheduler listens for workers on other nodes."""

import ipaddress
import re
import socket
import time
from contextlib import suppress

from distributed.utils import get_ip_interface

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.runtime.cluster_options import Cluster
from landscape_pipe.runtime.slurm.commands import Busy, command


def scheduler_host(config: Cluster) -> str:
    """The address that the scheduler binds: by default the one that faces Slurm's controller."""
    try:
        if config.interface:
            return get_ip_interface(config.interface)
        host = socket.gethostbyname(config.host or _facing_controller() or socket.gethostname())
        socket.create_server((host, 0)).close()
    except (OSError, ValueError) as error:
        raise LandscapeError(
            f"cannot listen for workers; set cluster.interface or cluster.host ({error})"
        ) from None
    return host


def _facing_controller() -> str | None:
    listed = re.search(r"SlurmctldHost\[0\] *= *([^\s(]+)(?:\((\S+)\))?", _slurms_config())
    if not listed:
        return None
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((listed[2] or listed[1], 1))  # picks a route; sends nothing
        host = probe.getsockname()[0]
    return None if ipaddress.ip_address(host).is_loopback else host


def _slurms_config() -> str:
    for pause in (10, 30, 60):
        with suppress(Busy):
            return command("scontrol", "show", "config")
        time.sleep(pause)
    return command("scontrol", "show", "config")
