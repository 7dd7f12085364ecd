"""What every local worker needs. The process from which the workers are forked imports this, once for all."""

from landscape_pipe.core import imports

MODULES = (
    "distributed.dashboard.worker",
    "dask.array",
    "landscape_pipe.workflow.rules",
    "landscape_pipe.report.page",
)

with imports.at_start_of_process():
    for name in MODULES:
        imports.import_module(name)
