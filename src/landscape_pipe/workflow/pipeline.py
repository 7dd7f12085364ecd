"""What the Snakefile and its rules call."""

import ast
import importlib.util
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from snakemake.cli import get_argument_parser
from snakemake.io import ancient
from snakemake.workflow import Workflow

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.core.errors import LandscapeError, explaining_a_full_disk
from landscape_pipe.core.identity import digest
from landscape_pipe.runtime import lock
from landscape_pipe.runtime.cluster_options import Workers
from landscape_pipe.workflow import config, graph, launch, receipts, upgrade
from landscape_pipe.workflow.request import request

JOBS_AT_ONCE = 32  # they only wait for the cluster, but each is a process
Wildcards = Mapping[str, str]


@contextmanager
def plain_errors() -> Iterator[None]:
    """End Snakemake with one line, where it would show a traceback."""
    try:
        with explaining_a_full_disk():
            yield
    except (LandscapeError, OSError) as error:
        sys.exit(f"error: {error}")


class Pipeline:
    """The config as Snakemake sees it. It writes nothing to `output` until a job is about to run."""

    def __init__(self, workflow: Workflow, given: Mapping[str, object]) -> None:
        """As a module it takes the `given` config. Else it reads the files itself, for better messages."""
        self.workflow, self._started = workflow, False
        self._is_module = not workflow.modifier.is_main_snakefile()
        with plain_errors():
            if not self._is_module:
                settings = workflow.config_settings
                own = config.load(settings.configfiles or [Path("config.yaml").absolute()], settings.config)
            else:
                keys = {k: v for k, v in given.items() if str(k).lower() in config.Config.model_fields}
                own = config.parse(keys, Path.cwd(), "the config of the landscape_pipe module")
            self.output = (
                os.path.relpath(own.output) if own.output.is_relative_to(Path.cwd()) else str(own.output)
            )
            """Relative where that is shorter, as people would type it in a target."""
            if {"{", "}"} & set(self.output):
                raise LandscapeError(f"output: Snakemake cannot have braces in a path, as in {self.output}")
            prefixed = Path(workflow.modifier.modify_path(self.path("report.html"), "output"))
            self.config = own.model_copy(update={"output": prefixed.parent.resolve()})
            self.steps = graph.steps(self.config)
        self._variable = f"LANDSCAPE_HOST_{digest(prefixed.parent.as_posix())}"
        workflow.register_resource("stages", JOBS_AT_ONCE)

    def path(self, name: str) -> str:
        """Within the output."""
        return str(Path(self.output, name))

    def file(self, name: str) -> str:
        """Within a study's folder, with the study as a wildcard."""
        return self.path(f"{{study}}/{name}")

    def log(self, rule: str) -> str:
        """Of a rule, with the study as a wildcard."""
        return self.path(f".logs/{{study}}/{rule}.log")

    def studies(self, analysis: str | None = None) -> str:
        """A pattern for the names of the studies that have an analysis."""
        names = (name for name, study in self.config.studies.items() if analysis in (None, *study.analyses))
        return "|".join(map(re.escape, names)) or "(?!)"

    def studies_with(self, rule: str) -> str:
        """Make the wildcard constraint of a rule that only some options ask for.

        Args:
            rule: Its name.

        Returns:
            A pattern for the names of the studies in which it runs.
        """
        names = (step.study for step in self.steps.values() if step.rule == rule)
        return "|".join(map(re.escape, names)) or "(?!)"

    def output_if_any(self, rule: str) -> Callable[[Wildcards], list[str]]:
        """Make an input function for the store of a rule that only some options ask for.

        Args:
            rule: Its name.

        Returns:
            A function that lists that store, or nothing if the rule does not run in the study.
        """

        def stores(wildcards: Wildcards) -> list[str]:
            step = self.steps.get((rule, wildcards["study"]))
            return [self.path(f"{step.study}/{step.output.name}")] if step else []

        return stores

    def needs(self, analysis: str) -> Callable[[Wildcards], list[str]]:
        """An input function for the stores of other analyses that a study's options ask for."""

        def stores(wildcards: Wildcards) -> list[str]:
            options = self.config.studies[wildcards["study"]].analyses[analysis]
            return [self.path(f"{wildcards['study']}/{schema.store}") for schema in options.needs()]

        return stores

    def results(self) -> list[str]:
        """The result store and the figures of every analysis of every study."""
        return [
            self.path(f"{study}/{name}")
            for study, own in self.config.studies.items()
            for analysis in own.analyses
            for name in (ANALYSES[analysis].result.store, f"{graph.FIGURES}/{analysis}")
        ]

    def figure_folder(self, analysis: str) -> str:
        """Where the copies for `snakemake --report` are. Which figures there are depends on the result."""
        return self.file(f"{graph.FIGURES}/{analysis}")

    def figures(self, analysis: str) -> list[str]:
        """The files that every result of the analysis has."""
        return [
            self.file(f"figures/{name}.{end}")
            for name in ANALYSES[analysis].figures
            for end in ("png", "pdf")
        ]

    @staticmethod
    def captions(analysis: str) -> dict[str, str]:
        """The docstrings of its figures, read without importing Matplotlib."""
        module = importlib.util.find_spec(f"{ANALYSES[analysis].package}.figures")
        assert module and module.origin
        files = (
            Path(module.origin).parent.glob("*.py")
            if module.submodule_search_locations
            else [Path(module.origin)]
        )
        functions = (
            n for file in files for n in ast.parse(file.read_bytes()).body if isinstance(n, ast.FunctionDef)
        )
        return {f.name: " ".join((ast.get_docstring(f) or "").split()) for f in functions if f.name[0] != "_"}

    def settings(self, rule: str) -> Callable[[Wildcards], str]:
        """An input function that makes a job run again if its settings changed or its files are damaged.

        The input is a file newer than any output. Snakemake ignores its age while the receipt holds.
        """

        def stamp(wildcards: Wildcards) -> str:
            step = self.steps[rule, wildcards.get("study", "") or ""]
            return ancient(self._stamp) if receipts.holds(step.output, step.digest) else self._stamp

        return stamp

    @cached_property
    def _stamp(self) -> str:
        file = Path(".snakemake", "landscape-pipe", "settings")
        with plain_errors():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(str(now := time.time_ns()))
            os.utime(file, ns=(now, now))
        return str(file.absolute() if self._is_module else file)  # a module's prefix spares absolute paths

    def command(self, rule: str) -> str:
        """The shell command of a rule: hand the job to the host, and wait."""
        study = "''" if rule == graph.REPORT else "{wildcards.study:q}"
        # Paths come by the environment, since Snakemake would run a job again whenever its command changed.
        return f'"$LANDSCAPE_PYTHON" -I -S "$LANDSCAPE_REQUEST" "${self._variable}" {rule} {study} {{log:q}}'

    def prepare_run(self, _: Wildcards) -> int:
        """The resource `stages` of a job. Snakemake asks for it before it deletes the job's old outputs.

        So this is where a module can `start`, since it has no `onstart` of its own.
        """
        self.start()
        return 1

    def start(self) -> None:
        """In a real run, once: lock the output, keep its outdated stores, and start its cluster."""
        workflow = self.workflow
        runs = (
            workflow.executor_plugin and workflow.is_main_process and not (workflow.dryrun or workflow.touch)
        )
        if runs and not self._started:
            self._started, script = True, Path(__file__).with_name("request.py")
            os.environ.update(LANDSCAPE_PYTHON=sys.executable, LANDSCAPE_REQUEST=str(script))
            with plain_errors():
                held = lock.acquire(self.config.output)
                for line in upgrade.keep_outdated_stores(self.steps.values()):
                    print(line, file=sys.stderr)
                cores = workflow.resource_settings.cores or 1
                os.environ[self._variable] = str(
                    launch.start(self.config, self.steps, self._workers(), cores, held)
                )

    def finish(self) -> None:
        """Say where the report is."""
        report = self.steps[graph.REPORT, ""]
        if receipts.holds(report.output, report.digest):
            print(f"Report: {report.output}", file=sys.stderr)

    def report_on_the_rest(self) -> None:
        """After a failure, write the report on the studies that are finished."""
        if host := os.environ.get(self._variable):
            report, log = self.steps[graph.REPORT, ""].output, Path(os.devnull)
            before = report.exists() and report.stat().st_mtime_ns
            request(host, graph.REPORT_ON_THE_REST, "", log)
            if report.exists() and report.stat().st_mtime_ns != before:
                print(f"Report on the other results: {report}", file=sys.stderr)

    def _workers(self) -> Workers:
        """Any other flag can replace what a profile sets, so ask also whether the profile was named."""
        named = get_argument_parser().parse_known_args(sys.argv[1:])[0].profile or []
        folders = {name for profile in named for name in Path(profile).parts[-2:]}
        resources = self.workflow.resource_settings.resources
        if "allocation" in folders or "dask_in_allocation" in resources:
            return "allocation"
        return "jobs" if "slurm" in folders or "dask_on_slurm" in resources else "local"
