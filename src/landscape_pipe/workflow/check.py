"""`landscape-pipe check`: what would stop a run, and what it would cost, found out beforehand."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from dask.utils import format_bytes

from landscape_pipe.analyses import ANALYSES, forecasts
from landscape_pipe.analyses.base import Cost
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.stopwatch import duration
from landscape_pipe.runtime import sources
from landscape_pipe.runtime.cluster_options import Site, Workers
from landscape_pipe.runtime.tasks import Limits, Task, execute, pack
from landscape_pipe.workflow.config import Config

FIGURE_BYTES = 1.5e6  # of one analysis, with their copies in the report
QUEUE_PATIENCE = 120.0  # seconds for a worker to start
PAUSE = 0.3  # seconds between two looks for it
Say = Callable[[str], None]


def check(config: Config, workers: Workers, say: Say) -> None:
    """Read the files of a config, estimate its cost, and try its cluster. Any results are left as they are.

    Args:
        config: The whole config.
        workers: Where the workers of a run would come from. Local ones are not tried.
        say: Shows a line to the user.

    Raises:
        LandscapeError: For what would stop a run. It names the setting to change.
    """
    costs = []
    for name in config.studies:
        try:
            study_costs = list(_costs_of_study(config, name, say))
        except LandscapeError as error:
            raise LandscapeError(f"study {name!r}: {error}") from None
        say(f"{name}: {_in_words(forecasts.total(study_costs))}")
        costs += study_costs
    total = forecasts.total(costs)
    say(f"In all: {_in_words(total)}. These are rough, and a hard glass may well spend its whole budget.")
    _check_disk(config.existing_output, total.nbytes)
    if workers != "local" or config.cluster.attached:
        _try_a_worker(config, workers, say)
    say("Ready to run.")


def _costs_of_study(config: Config, name: str, say: Say) -> Iterator[Cost]:
    """The items of a study's cost, from every file and from the first instance of each generated size."""
    study = config.studies[name]
    first = None
    variables: dict[str, list[int]] = {}
    for instance in sources.instances(study.problem, config.seed, count=1):
        if first is None:
            first = instance
        variables.setdefault(instance.system, []).append(instance.variables)
        if instance.reading:
            say(f"{name}: {instance.name} {instance.reading}")
        instance_bytes = sum(array.nbytes for array in instance.arrays.values())
        yield Cost(seconds=0, nbytes=study.instances * instance_bytes)
        for analysis, options in study.analyses.items():
            options.check_together(first, instance)
            cost = ANALYSES[analysis].forecast(instance, options, config.seed, study.instances)
            if cost.remark:
                say(f"{name}: {cost.remark}")
            yield cost
    for options in study.analyses.values():
        options.check_systems(variables)
    yield Cost(seconds=0, nbytes=FIGURE_BYTES * len(study.analyses))


def _in_words(cost: Cost) -> str:
    return f"{forecasts.time_in_words(cost)}; up to {format_bytes(int(cost.nbytes))} of disk"


def _check_disk(folder: Path, nbytes: float) -> None:
    if not os.access(folder, os.W_OK):
        raise LandscapeError(f"output: cannot write to {folder}")
    free = shutil.disk_usage(folder).free
    if free < nbytes:
        raise LandscapeError(f"output: only {format_bytes(free)} are free in {folder}")


def _try_a_worker(config: Config, workers: Workers, say: Say) -> None:
    """A worker must reach the scheduler, have our version, read the user's files and write to the output."""
    from landscape_pipe.runtime import clusters  # slow to import

    config.output.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(
            prefix=".check-", dir=config.output, ignore_cleanup_errors=True
        ) as folder,
        tempfile.TemporaryDirectory(prefix="landscape-") as scratch,
    ):
        site = Site(config.cluster, workers, cores=1, folder=Path(folder), scratch=Path(scratch), trial=True)
        task = Task(pack(_look_around, [site.folder, _users_files(config)]).call, Limits(shared=site.folder))
        with clusters.connect(site) as cluster:
            for remark in cluster.slurm.lines if cluster.slurm else ():
                say(remark)
            future = cluster.client.submit(execute, task, [], None, key=f"check-{uuid.uuid4().hex}")
            give_up = time.monotonic() + QUEUE_PATIENCE
            while not future.done():
                if cluster.slurm and (line := cluster.slurm.tend(1)):
                    say(line)
                if time.monotonic() > give_up and not cluster.client.nthreads():
                    raise LandscapeError(
                        f"no worker has started within {duration(QUEUE_PATIENCE)}, so the cluster is "
                        "untested; try again later, or with a less busy cluster.queue"
                    )
                time.sleep(PAUSE)
            outcome = future.result()
            if cluster.slurm and (line := cluster.slurm.tend(1)):  # what it has learnt from the worker
                say(line)
            say(f"A worker on {outcome.result()} started, reached the scheduler and sees {config.output}.")


def _users_files(config: Config) -> list[Path]:
    """All files that the config names: those of problems, plug-ins and analyses."""
    files: list[Path] = []
    for study in config.studies.values():
        files += study.problem.file or ()
        if plugin := getattr(study.problem, "module", None):
            files.append(plugin)
        for options in study.analyses.values():
            files += options.paths()
    return files


def _look_around(folder: Path, files: list[Path]) -> str:
    """On a worker: check that it can read the files and write to the folder. Returns the name of its node."""
    for file in files:
        if not os.access(file, os.R_OK):
            raise LandscapeError(f"a worker cannot read {file}; put it on a shared file system")
    if not os.access(folder, os.W_OK):
        raise LandscapeError(f"output: a worker cannot write to {folder.parent}")
    return os.uname().nodename
