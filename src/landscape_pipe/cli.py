"""The `landscape-pipe` command."""

import argparse
import functools
import os
import shutil
import signal
import sys
from pathlib import Path

from landscape_pipe import __version__
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.runtime.cluster_options import Workers
from landscape_pipe.workflow.config import load

_PACKAGE = Path(__file__).parent
WORKFLOW = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
"""Where the Snakefile is: in the wheel, or at the top of a checkout."""
PROFILES: dict[str, Workers] = {"slurm": "jobs", "slurm/allocation": "allocation"}


def init(folder: Path) -> None:
    """Write a config and an example plug-in, unless they are there."""
    originals = [WORKFLOW / "config.yaml", WORKFLOW / "examples" / "number_partitioning.py"]
    if (folder / "config.yaml").exists():
        raise LandscapeError(f"{folder / 'config.yaml'} already exists; it was left as it is")
    folder.mkdir(parents=True, exist_ok=True)
    for original in originals:
        if not (folder / original.name).exists():
            print(f"Wrote {shutil.copyfile(original, folder / original.name)}")
    print(f"Edit the config, then: landscape-pipe run {folder / 'config.yaml'}")


def snakemake_command(arguments: list[str]) -> list[str]:
    """What `landscape-pipe run` becomes."""
    named = bool(arguments) and not arguments[0].startswith("-")
    file, options = Path(arguments[0] if named else "config.yaml"), arguments[named:]
    load([file.absolute()])  # Snakemake's own message for broken YAML would not give the line
    options = [
        word
        for option in options
        for word in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for k in range(1, len(options)):
        if options[k - 1] == "--profile" and options[k] in PROFILES:
            options[k] = str(WORKFLOW / options[k])
    fixed = ["--configfile", str(file), "--snakefile", str(WORKFLOW / "Snakefile"), "--cores", "all"]
    return [sys.executable, "-P", "-m", "snakemake", *fixed, *options]


def main() -> None:
    """The entry point."""
    parser = argparse.ArgumentParser(
        prog="landscape-pipe", description="Measure the landscape of a hard problem."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    starter = commands.add_parser("init", help="write a config and an example plug-in to start from")
    starter.add_argument("folder", nargs="?", type=Path, default=Path())
    checker = commands.add_parser("check", help="try a config, estimate its cost, and test the cluster")
    checker.add_argument("file", nargs="?", type=Path, default=Path("config.yaml"))
    checker.add_argument("--profile", choices=PROFILES, help="also start one worker under Slurm")
    commands.add_parser(
        "run",
        help="run the studies of a config",
        usage="landscape-pipe run [FILE] [snakemake options]",
        description="FILE defaults to config.yaml. Useful options: --cores N, --profile slurm, --dry-run.",
        allow_abbrev=False,
    )
    arguments, rest = parser.parse_known_args()
    try:
        if arguments.command == "init":
            init(parser.parse_args().folder)
        elif arguments.command == "check":
            from landscape_pipe.workflow.check import check

            for number in (signal.SIGTERM, signal.SIGHUP):  # so as to cancel its job
                signal.signal(number, signal.default_int_handler)
            config = load([parser.parse_args().file.absolute()])
            check(config, PROFILES.get(arguments.profile, "local"), functools.partial(print, flush=True))
        else:
            os.execv(sys.executable, snakemake_command(rest))
    except (LandscapeError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped.")
