"""A real one-node Slurm on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PATH = os.environ["PATH"] + ":/usr/sbin"


def missing():
    """Why Slurm cannot be started here, if it cannot."""
    if absent := [
        name for name in ("munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(name, path=PATH)
    ]:
        return f"Slurm is not installed (no {absent[0]})"
    if os.geteuid():
        return "starting Slurm needs root"
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        return "the Slurm daemons would listen beyond loopback, where this host's name points"
    return ""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving():
    """Yields the environment in which Slurm's commands talk to this server."""
    if reason := missing():
        raise RuntimeError(reason)
    with ExitStack() as stack:
        home = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-", ignore_cleanup_errors=True))
        )
        home.chmod(0o755)
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": "localhost(127.0.0.1)",
            "SlurmctldPort": free_port(),
            "SlurmdPort": free_port(),
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "SlurmUser": "root",
            "AuthInfo": f"socket={home}/munge.socket",
            "StateSaveLocation": home,
            "SlurmdSpoolDir": home,
            "SlurmctldPidFile": home / "controller.pid",
            "SlurmdPidFile": home / "node.pid",
            "ProctrackType": "proctrack/linuxproc",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
            "ReturnToService": 2,
            "KillWait": 2,
            "NodeName": "localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000",
            "PartitionName": "debug Nodes=localhost Default=YES MaxTime=600 State=UP",
        }
        (home / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        env = os.environ | {"SLURM_CONF": str(home / "slurm.conf"), "PATH": PATH}

        def daemon(*command):
            log = stack.enter_context((home / f"{command[0]}.log").open("w"))
            process = stack.enter_context(subprocess.Popen(command, env=env, stdout=log, stderr=log))
            stack.callback(process.terminate)

        def until(*command, shows):
            for _ in range(100):
                if (
                    shows
                    in subprocess.run(command, env=env, capture_output=True, text=True, check=False).stdout
                ):
                    return
                time.sleep(0.2)
            raise RuntimeError("\n".join(log.read_text() for log in home.glob("*.log")))

        subprocess.run(["mungekey", "--create", f"--keyfile={home}/munge.key"], env=env, check=True)
        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        daemon("munged", "--foreground", f"--socket={home}/munge.socket", *files)
        until("munge", "--no-input", f"--socket={home}/munge.socket", shows="MUNGE")
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D", "-N", "localhost")
        until("sinfo", shows="idle")
        stack.callback(subprocess.run, ["scancel", "--partition=debug"], env=env, check=False)
        yield env
