"""All that the workflow needs of Snakemake and that Snakemake does not document.

Any release may change these attributes, so `pyproject.toml` allows only the series that is tested.
To allow a later one, raise that bound, run `make pins`, and run the tests.
"""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.workflow import Workflow


class Internals:
    """Questions to Snakemake's variable `workflow`."""

    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow

    @property
    def is_module(self) -> bool:
        """Whether the Snakefile that is being read is a module of another."""
        return not self._workflow.modifier.is_main_snakefile()

    @property
    def config_files(self) -> Sequence[Path]:
        """Those of `--configfile`."""
        return self._workflow.config_settings.configfiles

    @property
    def config_overrides(self) -> Mapping[str, object]:
        """The keys and values of `--config`."""
        return self._workflow.config_settings.config

    @property
    def runs_jobs(self) -> bool:
        """Whether this process will run jobs, as it does not for `--dry-run`, `--touch` or `--report`."""
        workflow = self._workflow
        only_looks = workflow.dryrun or workflow.touch
        return bool(workflow.executor_plugin) and workflow.is_main_process and not only_looks

    def with_prefix(self, path: str) -> Path:
        """Find where an output of the Snakefile that is being read will lie.

        Args:
            path: As a rule names it.

        Returns:
            The path, after any `prefix` of the module.
        """
        return Path(self._workflow.modifier.modify_path(path, "output"))

    def has_resource(self, name: str) -> bool:
        """Tell whether a profile or `--resources` has set a resource.

        Args:
            name: Of the resource.

        Returns:
            Whether it has a value.
        """
        return name in self._workflow.resource_settings.resources

    @staticmethod
    def cancel_timers() -> None:
        """Spare the second that Python would wait, after the last job, for the scheduler's next look."""
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer) and thread.function.__module__ == JobScheduler.__module__:
                thread.cancel()

    def set_resource(self, name: str, amount: int) -> None:
        """Limit a resource. A profile cannot do that for us, since `--resources` replaces all its limits.

        Args:
            name: Of the resource.
            amount: How much of it all running jobs may take together.
        """
        self._workflow.register_resource(name, amount)
