"""config -> instances.zarr"""

from landscape_pipe import sources
from landscape_pipe.execution import markers
from landscape_pipe.stages.graph import Job
from landscape_pipe.storage import instances, stores
from landscape_pipe.variables import INSTANCES


def generate(job: Job) -> None:
    systems = sources.systems(job.study.problem, job.seed, job.study.instances)
    instances.save(job.folder, systems, stores.provenance(job.seed, job.config))
    markers.write(job.marker, [job.folder / INSTANCES.store])
