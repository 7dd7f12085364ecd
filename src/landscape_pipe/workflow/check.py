"""`landscape-pipe check`: what would stop a run, and what it would cost, found out beforehand."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from dask.utils import format_bytes

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.base import Cost
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.stopwatch import duration
from landscape_pipe.runtime import sources
from landscape_pipe.runtime.cluster_options import Site, Workers
from landscape_pipe.runtime.tasks import Limits, Task, execute, pack
from landscape_pipe.workflow.config import Config, Study

FIGURE_BYTES = 1.5e6  # of one analysis, with their copies in the report
QUEUE_PATIENCE = 120.0  # seconds
Say = Callable[[str], None]


def check(config: Config, workers: Workers, say: Say) -> None:
    """Raises a `LandscapeError` that names the setting to change. It leaves any results as they are."""
    costs = []
    for name, study in config.studies.items():
        try:
            own = list(_costs(study, config.seed, lambda line, name=name: say(f"{name}: {line}")))  # type: ignore[misc]
        except LandscapeError as error:
            raise LandscapeError(f"study {name!r}: {error}") from None
        say(f"{name}: {_in_words(_total(own))}")
        costs += own
    total = _total(costs)
    say(
        f"In all: {_in_words(total)}. Both are rough. They count every cap as spent; easy instances "
        "meet their target far sooner."
    )
    if not os.access(existing := config.existing_output, os.W_OK):
        raise LandscapeError(f"output: cannot write to {existing}")
    if (free := shutil.disk_usage(existing).free) < total.nbytes:
        raise LandscapeError(f"output: only {format_bytes(free)} are free in {existing}")
    if workers != "local" or config.cluster.attached:
        _try_a_worker(config, workers, say)
    say("Ready to run.")


def _costs(study: Study, seed: int, say: Say) -> Iterator[Cost]:
    """From every file, and from the first instance of each generated size."""
    first = None
    for _, name, instance in sources.instances(study.problem, seed, 1):
        first = first or instance
        if instance.reading:
            say(f"{name} {instance.reading}")
        yield Cost(0, study.instances * sum(array.nbytes for array in instance.arrays.values()))
        for analysis, options in study.analyses.items():
            options.check_together(first, instance)
            yield ANALYSES[analysis].forecast(instance, options, seed, study.instances)
    yield Cost(0, FIGURE_BYTES * len(study.analyses))


def _total(costs: list[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))


def _in_words(cost: Cost) -> str:
    hours = max(float(f"{cost.seconds / 3600:.2g}"), 0.01)
    return f"up to about {hours:g} core hours, and {format_bytes(int(cost.nbytes))} of disk"


def _try_a_worker(config: Config, workers: Workers, say: Say) -> None:
    """It must reach the scheduler, have our version, read the user's files and write to the output."""
    from landscape_pipe.runtime import clusters

    config.output.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(
            prefix=".check-", dir=config.output, ignore_cleanup_errors=True
        ) as folder,
        tempfile.TemporaryDirectory(prefix="landscape-") as scratch,
        clusters.connect(Site(config.cluster, workers, 1, Path(folder), Path(scratch), True)) as (
            client,
            slurm,
            _,
        ),
    ):
        files = [file for study in config.studies.values() for file in _files(study)]
        task = Task(pack(_look_around, [Path(folder), files])[0], Limits(shared=Path(folder)))
        future, begun = (
            client.submit(execute, task, [], None, key=f"check-{uuid.uuid4().hex}"),
            time.monotonic(),
        )
        while not future.done():
            if slurm and (line := slurm.tend(1)):
                say(line)
            if time.monotonic() > begun + QUEUE_PATIENCE and not client.nthreads():
                raise LandscapeError(
                    f"no worker has started within {duration(QUEUE_PATIENCE)}, so the cluster is untested; "
                    "try again later, or with a less busy cluster.queue"
                )
            time.sleep(0.3)
        say(
            f"A worker on {future.result().result()} started, reached the scheduler and sees {config.output}."
        )


def _files(study: Study) -> list[Path]:
    starts = [path for options in study.analyses.values() for path in options.paths()]
    return [*(study.problem.file or ()), *filter(None, [getattr(study.problem, "module", None)]), *starts]


def _look_around(folder: Path, files: list[Path]) -> str:
    for file in files:
        if not os.access(file, os.R_OK):
            raise LandscapeError(f"a worker cannot read {file}; put it on a shared file system")
    if not os.access(folder, os.W_OK):
        raise LandscapeError(f"output: a worker cannot write to {folder.parent}")
    return os.uname().nodename
