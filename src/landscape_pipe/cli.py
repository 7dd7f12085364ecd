"""The `landscape-pipe` command."""

import argparse
import functools
import shutil
import signal
import sys
from pathlib import Path

from landscape_pipe.core import imports
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.version import PACKAGE_VERSION
from landscape_pipe.runtime.cluster_options import Workers

_PACKAGE = Path(__file__).parent
WORKFLOW = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parent.parent
"""Where the Snakefile is: in the wheel, or at the top of a checkout."""
PROFILES: dict[str, Workers] = {"slurm": "jobs", "slurm/allocation": "allocation"}
"""The Snakemake profiles that come with the package, and where the workers of each come from."""
DEFAULT_CONFIG = Path("config.yaml")


def init(folder: Path) -> None:
    """Write a config and an example plug-in to start from. Nothing is overwritten.

    Args:
        folder: Where they go. It is made if need be.
    """
    config = folder / DEFAULT_CONFIG
    if config.exists():
        raise LandscapeError(f"{config} already exists; it was left as it is")
    folder.mkdir(parents=True, exist_ok=True)
    for original in (WORKFLOW / DEFAULT_CONFIG, WORKFLOW / "examples" / "number_partitioning.py"):
        copy = folder / original.name
        if not copy.exists():
            shutil.copyfile(original, copy)
            print(f"Wrote {copy}")
    print(f"Edit the config, then: landscape-pipe run {config}")


def snakemake_arguments(arguments: list[str]) -> list[str]:
    """Turn the arguments of `landscape-pipe run` into those of Snakemake, and check the config on the way.

    Args:
        arguments: What follows `run`: perhaps the config's file, and then options for Snakemake.

    Returns:
        What follows `snakemake` on a command line.
    """
    from landscape_pipe.workflow.config import load  # slow to import

    if arguments and not arguments[0].startswith("-"):
        file, *options = arguments
    else:
        file = str(DEFAULT_CONFIG)
        options = arguments
    load([Path(file).absolute()])  # Snakemake's message for broken YAML would not give the line
    fixed = ["--configfile", file, "--snakefile", str(WORKFLOW / "Snakefile"), "--cores", "all"]
    return [*fixed, *_with_paths_of_profiles(options)]


def _with_paths_of_profiles(options: list[str]) -> list[str]:
    """The options, with the name of each of our profiles replaced by its path, where Snakemake finds it."""
    words: list[str] = []
    for option in options:
        for word in option.split("=", 1) if option.startswith("--profile=") else [option]:
            names_our_profile = bool(words) and words[-1] == "--profile" and word in PROFILES
            words.append(str(WORKFLOW / word) if names_our_profile else word)
    return words


def _run(arguments: list[str]) -> None:
    """Run Snakemake in this process, which already has the imports that the Snakefile needs."""
    with imports.at_start_of_process():
        sys.argv[1:] = snakemake_arguments(arguments)
        from snakemake.cli import main as snakemake
    snakemake()


def _check(file: Path, profile: str | None) -> None:
    from landscape_pipe.workflow.check import check  # slow to import
    from landscape_pipe.workflow.config import load

    for number in (signal.SIGTERM, signal.SIGHUP):  # these act as Ctrl-C does, so that its job is cancelled
        signal.signal(number, signal.default_int_handler)
    workers = PROFILES[profile] if profile else "local"
    check(load([file.absolute()]), workers, functools.partial(print, flush=True))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="landscape-pipe", description="Measure the landscape of a hard problem."
    )
    parser.add_argument("--version", action="version", version=PACKAGE_VERSION)
    commands = parser.add_subparsers(dest="command", required=True)

    init_parser = commands.add_parser("init", help="write a config and an example plug-in to start from")
    init_parser.add_argument("folder", nargs="?", type=Path, default=Path())

    check_parser = commands.add_parser("check", help="try a config, estimate its cost, and test the cluster")
    check_parser.add_argument("file", nargs="?", type=Path, default=DEFAULT_CONFIG)
    check_parser.add_argument("--profile", choices=PROFILES, help="also start one worker under Slurm")

    commands.add_parser(
        "run",
        help="run the studies of a config",
        usage="landscape-pipe run [FILE] [snakemake options]",
        description="FILE defaults to config.yaml. Useful options: --cores N, --profile slurm, --dry-run.",
        allow_abbrev=False,
    )
    return parser


def main() -> None:
    """Do what the command line asks for. An error that the user can put right ends in one line."""
    parser = _parser()
    arguments, for_snakemake = parser.parse_known_args()
    try:
        if arguments.command == "run":
            _run(for_snakemake)
            return
        arguments = parser.parse_args()  # the other commands refuse what they do not know
        if arguments.command == "init":
            init(arguments.folder)
        else:
            _check(arguments.file, arguments.profile)
    except (LandscapeError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped.")
