"""The `cluster` section of a config, and where a run takes place."""

import math
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from landscape_pipe.core.sections import Count, Located, OneOrMore, Section


def _word(value: object) -> str:
    if isinstance(value, int | float):  # Snakemake has read a module's config, and 2024_045 as a number
        raise ValueError("should be in quotes")
    if not re.fullmatch(r"[\w.,:@+-]+", str(value)):
        raise ValueError(f"should be one word, not {value!r}")
    return str(value)


def _memory(value: object) -> str:
    match = re.fullmatch(r"(\d+\.?\d*) *([MGT])(i?)B?", str(value).strip(), re.IGNORECASE)
    if not match or not float(match[1]):
        raise ValueError(f"should be an amount with its unit, such as 4GB, not {value!r}")
    return (
        f"{max(int(float(match[1]) * 1024 ** 'MGT'.index(match[2].upper())), 1)}M"  # a GB is a GiB to Slurm
    )


def wall_seconds(text: str) -> int:
    """Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", text):
        raise ValueError(f'should be a time such as "01:00:00" or "2-00:00:00", not {text!r}')
    days, _, rest = text.rpartition("-")
    parts = [int(part) for part in rest.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))


def _walltime(text: str) -> str:
    if wall_seconds(text) < 60:
        raise ValueError("should be at least a minute; note that Slurm reads 00:30 as 30 seconds")
    return text


def _directive(text: str) -> str:
    text = text.removeprefix("#SBATCH").strip()
    if not text.startswith("-") or "\n" in text:
        raise ValueError(f"should be one sbatch option, such as --qos=long, not {text!r}")
    shlex.split(text, comments=True)  # refuses an open quote
    if re.match(r"--(clusters?|array|job-name|output|wait)\b(?!-)|-[MaJoW]", text):
        raise ValueError(f"{text} would keep the run from tracking its jobs; remove it")
    return text


Workers = Literal["local", "jobs", "allocation"]
"""On this machine, in Slurm jobs of their own, or on the nodes of the job that the run is in."""
Word = Annotated[str, BeforeValidator(_word)]


class Tls(Section):
    """The files with which to join a cluster that already runs."""

    ca_file: Located
    cert: Located
    key: Located | None = None


class Cluster(Section):
    """docs/cluster.md explains each key."""

    queue: Word | None = None
    """The Slurm partition. Default: Slurm's."""
    account: Word | None = None
    """The account to charge. Default: Slurm's."""
    jobs: Count = 4
    """The most Slurm jobs at once."""
    cores: Count = 1
    """The cores of a job, with one worker on each."""
    memory: Annotated[str, BeforeValidator(_memory)] | None = None
    """The memory of a job; a worker needs about 1GB. The default gives way to a directive such as
    `--mem-per-cpu`, and to a site that refuses it. Default: 2GB a core."""
    walltime: Annotated[str, BeforeValidator(str), AfterValidator(_walltime)] = "01:00:00"
    """The time limit of a job, as Slurm reads it: `04:00` is four minutes."""
    interface: Word | None = None
    """The network on which workers reach the scheduler, such as `ib0`. Default: the one that faces Slurm's
    controller."""
    host: Word | None = None
    """The name or address at which workers reach the scheduler, instead of `interface`."""
    directives: OneOrMore[Annotated[str, AfterValidator(_directive)]] | None = None
    """More options for `sbatch`, such as `[--qos=long]`."""
    setup: OneOrMore[str] | None = None
    """Shell lines to run before each worker, such as `module load`."""

    address: Annotated[str, Field(pattern=r"^\S+:\d+$")] | None = None
    """The `host:port` of a Dask scheduler that already runs."""
    scheduler_file: Located | None = None
    """The scheduler file of such a cluster, instead of `address`."""
    tls: Tls | None = None
    """If that cluster uses TLS: the files `ca_file`, `cert` and `key`."""

    @property
    def attached(self) -> bool:
        """Whether the run uses a cluster that someone else started."""
        return bool(self.address or self.scheduler_file)

    @property
    def seconds(self) -> int:
        """Of a job: `walltime`, unless a directive overrides it."""
        given = re.findall(r"(?:^| )(?:--time[= ]|-t ?)([\d:-]+)", " ".join(self.directives or ()))
        return wall_seconds(given[-1] if given else self.walltime) or 10**9  # to Slurm, 0 is no limit

    @property
    def memory_directive(self) -> bool:
        """Whether the `directives` say how much memory a job gets."""
        return any(re.search(r"--mem(-per-\w+)?[= ]", line) for line in self.directives or ())

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.memory and any("--mem-per-" in line for line in self.directives or ()):
            raise ValueError("give either memory or a directive for it")
        if self.interface and self.host:
            raise ValueError("give either interface or host")
        if self.address and self.scheduler_file:
            raise ValueError("give either address or scheduler_file")
        if self.tls and not self.attached:
            raise ValueError("tls goes with address or scheduler_file; other clusters get keys of their own")
        return self


@dataclass(frozen=True)
class Site:
    """Where one run's workers come from."""

    cluster: Cluster
    workers: Workers
    cores: int
    """For local workers."""
    folder: Path
    """Within the output: private to this run, and visible to its workers."""
    scratch: Path
    """On the local disk."""
    trial: bool = False
    """Whether it is only to be seen that a worker starts. A run on the same output is left alone."""

    @property
    def logs(self) -> Path:
        """Of Slurm's jobs."""
        return self.folder.parent / ".logs" / "slurm"

    @property
    def longest_task(self) -> float:
        """In seconds, so that little is lost when a job's time is up."""
        return self.cluster.seconds / 12 if self.workers == "jobs" else math.inf
