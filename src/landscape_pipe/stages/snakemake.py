"""What the Snakefile needs from the package."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.cli import get_argument_parser

from landscape_pipe.config.load import load
from landscape_pipe.errors import LandscapeError
from landscape_pipe.execution import launch, lock, markers
from landscape_pipe.execution.tasks import DISK_FULL
from landscape_pipe.stages.graph import Graph

JOBS_AT_ONCE = 32  # they only wait for the cluster, but each is a process


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except LandscapeError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        sys.exit(f"error: {DISK_FULL if full else error}")


class Pipeline:
    """Validates the config and voids the markers of damaged results, before the graph is built."""

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        with plain_errors():
            settings = workflow.config_settings
            self.config = load(settings.configfiles or [Path("config.yaml").absolute()], settings.config)
            self.graph = Graph(self.config)
            self.output = self.path(self.config.output)
            if {"{", "}"} & set(self.output):
                raise LandscapeError(f"output: Snakemake cannot have braces in a path, as in {self.output}")
            self._void_damaged()
        workflow.register_resource("stages", JOBS_AT_ONCE)

    @staticmethod
    def path(path: Path) -> str:
        """Relative where that is shorter, as people would type it as a target."""
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def needs(self, stage: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: [
            self.path(marker) for marker in self.graph.jobs[wildcards.study, stage].needs
        ]

    def markers(self) -> list[str]:
        return [self.path(marker) for marker in self.graph.markers]

    def start(self) -> None:
        with plain_errors():
            cores = self.workflow.resource_settings.cores or 1
            launch.start(self.config.output, self.config.cluster, self._on_slurm(), cores, self.graph.tasks)

    def finish(self) -> None:
        report = self.config.output / "report.html"
        if markers.holds(self.graph.marker):
            print(f"Report: {report}", file=sys.stderr)

    def _on_slurm(self) -> bool:
        """Any other flag can replace what a profile sets, so ask also whether the profile was named."""
        named = get_argument_parser().parse_known_args(sys.argv[1:])[0].profile or []
        by_name = any("slurm" in (Path(profile).name, Path(profile).parent.name) for profile in named)
        return by_name or "dask_on_slurm" in self.workflow.resource_settings.resources

    def _void_damaged(self) -> None:
        if not self.config.output.exists():
            return
        try:
            held = lock.acquire(self.config.output, 0 if self.workflow.dryrun else lock.PATIENCE)
        except LandscapeError:
            if self.workflow.dryrun:
                return
            raise
        for marker in self.graph.markers:
            if not markers.holds(marker):
                marker.unlink(missing_ok=True)
        os.close(held)
