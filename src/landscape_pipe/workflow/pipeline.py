"""What the Snakefile and its rules call."""

import argparse
import ast
import importlib.util
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient
from snakemake.workflow import Workflow

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.core.errors import LandscapeError, explaining_a_full_disk
from landscape_pipe.core.identity import digest
from landscape_pipe.runtime import lock
from landscape_pipe.runtime.cluster_options import Workers
from landscape_pipe.workflow import config, graph, launch, receipts, upgrade
from landscape_pipe.workflow.request import request
from landscape_pipe.workflow.snakemake_internals import Internals

JOBS_AT_ONCE = 32  # they only wait for the cluster, but each is a process
Wildcards = Mapping[str, str]


@contextmanager
def plain_errors() -> Iterator[None]:
    """End Snakemake with one line instead of a traceback, on an error that the user can put right.

    Yields:
        Nothing; it is used in a `with` statement.
    """
    try:
        with explaining_a_full_disk():
            yield
    except (LandscapeError, OSError) as error:
        sys.exit(f"error: {error}")


class Pipeline:
    """The config as Snakemake sees it. It writes nothing to `output` until a job is about to run."""

    def __init__(self, workflow: Workflow, given: Mapping[str, object]) -> None:
        """Read the config and lay out its jobs.

        Args:
            workflow: Snakemake's variable of that name.
            given: Snakemake's variable `config`. Only a module takes it. Otherwise the files are read again
                here, for better messages.
        """
        self.workflow = workflow
        self._started = False
        self._internals = Internals(workflow)
        self._is_module = self._internals.is_module
        with plain_errors():
            checked = self._read_config(given)
            self.output = _as_typed(checked.output)
            """The output folder as the rules name it."""
            if "{" in self.output or "}" in self.output:
                raise LandscapeError(f"output: Snakemake cannot have braces in a path, as in {self.output}")
            # A module may have a prefix, which Snakemake puts before all paths.
            prefixed = self._internals.with_prefix(self.path("report.html")).parent
            self.config = checked.model_copy(update={"output": prefixed.resolve()})
            self.steps = graph.steps(self.config)
        self._host_variable = f"LANDSCAPE_HOST_{digest(prefixed.as_posix())}"
        """The environment variable with the socket of the host. Several modules each have theirs."""
        self._internals.set_resource("stages", JOBS_AT_ONCE)

    def _read_config(self, given: Mapping[str, object]) -> config.Config:
        if self._is_module:  # other keys belong to the workflow that uses the module
            keys = {key: given[key] for key in given if str(key).lower() in config.Config.model_fields}
            return config.parse(keys, Path.cwd(), "the config of the landscape_pipe module")
        files = self._internals.config_files or [Path("config.yaml").absolute()]
        return config.load(files, self._internals.config_overrides)

    def path(self, name: str) -> str:
        """Name a file in the output folder.

        Args:
            name: Its path within that folder.

        Returns:
            Its path for a rule.
        """
        return str(Path(self.output, name))

    def file(self, name: str) -> str:
        """Name a file that any study may have.

        Args:
            name: Its path within the study's folder.

        Returns:
            Its path for a rule, with the wildcard `study`.
        """
        return self.path(f"{{study}}/{name}")

    def log(self, rule: str) -> str:
        """Name the log of a rule.

        Args:
            rule: Its name.

        Returns:
            The path, with the wildcard `study`.
        """
        return self.path(f".logs/{{study}}/{rule}.log")

    def studies(self, analysis: str | None = None) -> str:
        """Make the wildcard constraint of an analysis's rules.

        Args:
            analysis: Its name, or None for a rule that runs in every study.

        Returns:
            A pattern for the names of the studies that have the analysis.
        """
        studies = self.config.studies
        return _any_of(name for name in studies if analysis is None or analysis in studies[name].analyses)

    def studies_with(self, rule: str) -> str:
        """Make the wildcard constraint of a rule that only some options ask for.

        Args:
            rule: Its name.

        Returns:
            A pattern for the names of the studies in which it runs.
        """
        return _any_of(step.study for step in self.steps.values() if step.rule == rule)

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
        """Make an input function for the results of other analyses that this one reads.

        Args:
            analysis: Its name.

        Returns:
            A function that lists the stores which the study's options ask for.
        """

        def stores(wildcards: Wildcards) -> list[str]:
            study = wildcards["study"]
            options = self.config.studies[study].analyses[analysis]
            return [self.path(f"{study}/{schema.store}") for schema in options.needs()]

        return stores

    def results(self) -> list[str]:
        """List what the report is made from.

        Returns:
            The result store and the folder of figures of every analysis of every study.
        """
        paths = []
        for name, study in self.config.studies.items():
            for analysis in study.analyses:
                paths.append(self.path(f"{name}/{ANALYSES[analysis].result.store}"))
                paths.append(self.path(f"{name}/{graph.FIGURES}/{analysis}"))
        return paths

    def figure_folder(self, analysis: str) -> str:
        """Name the folder with the copies of an analysis's figures for `snakemake --report`.

        The rule declares a folder, since it depends on the result which figures there are.

        Args:
            analysis: Its name.

        Returns:
            The path, with the wildcard `study`.
        """
        return self.file(f"{graph.FIGURES}/{analysis}")

    def figures(self, analysis: str) -> list[str]:
        """List the figures that every result of an analysis has, so that they can be asked for as targets.

        Args:
            analysis: Its name.

        Returns:
            Their paths, with the wildcard `study`.
        """
        return [
            self.file(f"figures/{name}.{suffix}")
            for name in ANALYSES[analysis].figures
            for suffix in ("png", "pdf")
        ]

    @staticmethod
    def captions(analysis: str) -> dict[str, str]:
        """Read the captions of an analysis's figures from their source, without importing Matplotlib.

        Args:
            analysis: Its name.

        Returns:
            The docstring of each public function in its `figures`, by name.
        """
        module = importlib.util.find_spec(f"{ANALYSES[analysis].package}.figures")
        assert module and module.origin
        source = Path(module.origin)
        is_folder = bool(module.submodule_search_locations)
        captions = {}
        for file in source.parent.glob("*.py") if is_folder else [source]:
            for node in ast.parse(file.read_bytes()).body:
                if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                    captions[node.name] = " ".join((ast.get_docstring(node) or "").split())
        return captions

    def settings(self, rule: str) -> Callable[[Wildcards], str]:
        """Make an input function by which a job runs again if its settings changed or its files are damaged.

        Args:
            rule: The name of the job's rule.

        Returns:
            A function that names a file newer than any output. While the job's receipt holds, it tells
            Snakemake to ignore the age of that file.
        """

        def newest_file(wildcards: Wildcards) -> str:
            step = self.steps[rule, wildcards.get("study", "") or ""]
            if receipts.holds(step.output, step.digest):
                return ancient(self._newest_file)
            return self._newest_file

        return newest_file

    @cached_property
    def _newest_file(self) -> str:
        file = Path(".snakemake", "landscape-pipe", "settings")
        now = time.time_ns()
        with plain_errors():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(str(now))
            os.utime(file, ns=(now, now))
        return str(file.absolute() if self._is_module else file)  # a module's prefix spares absolute paths

    def command(self, rule: str) -> str:
        """Write the shell command of a rule, which hands the job to the host and waits.

        Args:
            rule: Its name.

        Returns:
            The command, with Snakemake's placeholders for the study and the log.
        """
        study = "''" if rule == graph.REPORT else "{wildcards.study:q}"
        # Paths come by the environment, since Snakemake would run a job again whenever its command changed.
        program = '"$LANDSCAPE_PYTHON" -I -S "$LANDSCAPE_REQUEST"'
        return f'{program} "${self._host_variable}" {rule} {study} {{log:q}}'

    def prepare_run(self, _: Wildcards) -> int:
        """Call `start` when Snakemake asks for a job's resource `stages`.

        It does so before it deletes the job's old outputs. `onstart` is not enough, since a module has none
        and `--no-hooks` skips it.

        Returns:
            How much of that resource a job takes.
        """
        self.start()
        return 1

    def start(self) -> None:
        """In a real run, once: lock the output, keep its outdated stores, and start its cluster."""
        if self._started or not self._internals.runs_jobs:
            return
        self._started = True
        os.environ["LANDSCAPE_PYTHON"] = sys.executable
        os.environ["LANDSCAPE_REQUEST"] = str(Path(__file__).with_name("request.py"))
        with plain_errors():
            held_lock = lock.acquire(self.config.output)
            for line in upgrade.keep_outdated_stores(self.steps.values()):
                print(line, file=sys.stderr)
            socket = launch.start(self.config, self.steps, self._workers(), self._cores(), held_lock)
            os.environ[self._host_variable] = str(socket)

    def finish(self) -> None:
        """Say where the report is, and let Snakemake end at once."""
        self._internals.cancel_timers()
        report = self.steps[graph.REPORT, ""]
        if receipts.holds(report.output, report.digest):
            print(f"Report: {report.output}", file=sys.stderr)

    def report_on_the_rest(self) -> None:
        """After a failure, write the report on the studies that are finished."""
        socket = os.environ.get(self._host_variable)
        if not socket:
            return
        report = self.steps[graph.REPORT, ""].output
        written_before = _time_of_writing(report)
        request(socket, graph.REPORT_ON_THE_REST, "", log=Path(os.devnull))
        if _time_of_writing(report) not in (None, written_before):
            print(f"Report on the other results: {report}", file=sys.stderr)

    def _cores(self) -> int:
        try:
            return self.workflow.cores
        except WorkflowError:  # with a remote executor, `--cores` need not be given
            return 1

    def _workers(self) -> Workers:
        """Where the workers come from. Each Slurm profile says so by setting a resource.

        Another flag can replace the resources that a profile sets, so the profile's name counts too.
        """
        profile_folders = {name for profile in _profiles() for name in Path(profile).parts[-2:]}
        if "allocation" in profile_folders or self._internals.has_resource("dask_in_allocation"):
            return "allocation"
        if "slurm" in profile_folders or self._internals.has_resource("dask_on_slurm"):
            return "jobs"
        return "local"


def _profiles() -> list[str]:
    """Those that Snakemake was given: on its command line, or else by its variable."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append")
    known, _ = parser.parse_known_args(sys.argv[1:])
    return known.profile or [os.environ.get("SNAKEMAKE_PROFILE", "")]


def _as_typed(path: Path) -> str:
    """A path as people would type it in a target: relative if it lies in the working folder."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _any_of(names: Iterable[str]) -> str:
    """A regular expression for exactly these names. Without any, one that matches nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


def _time_of_writing(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None
