"""The Snakemake jobs that a config asks for, and what each depends on.

Each job has a digest of all that its results depend on: its own settings and the digests of its inputs. So a
change of the config makes exactly those jobs run again whose digest it changes.
"""

from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.base import Analysis, Stage
from landscape_pipe.core.identity import digest
from landscape_pipe.core.version import FORMAT_VERSION, PACKAGE_VERSION
from landscape_pipe.formats import READER_VERSION
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.workflow.config import Config

GENERATE = "generate"
REPORT = "report"
REPORT_ON_THE_REST = "report_on_the_rest"  # no rule, but a request to the host after some jobs have failed
FIGURES = ".figures"
"""In a study's folder: a copy of each analysis's figures, which Snakemake may delete and put in a report."""


@dataclass(frozen=True)
class Step:
    """One Snakemake job: a rule for one study, or the report."""

    rule: str
    study: str
    """The name of its study; empty for the report."""
    output: Path
    """The first output that its rule declares."""
    settings: dict[str, JsonValue]
    """The part of the config that its results depend on."""
    digest: str
    """Changes with those settings, and with all that its inputs depend on."""
    analysis: Analysis | None = None
    """None for the instances and the report."""
    stage: Stage | None = None
    """None for those, and for the figures of an analysis."""

    @property
    def folder(self) -> Path:
        """The folder of its study."""
        parent = self.output.parent
        return parent.parent if parent.name == FIGURES else parent

    @property
    def writes_store(self) -> bool:
        """Whether its output is a store, rather than figures or the report."""
        return self.rule == GENERATE or self.stage is not None

    @property
    def method_versions(self) -> tuple[int, ...]:
        """The versions of the methods that compute its store. For instances, that of the file readers."""
        return self.analysis.versions if self.analysis else (READER_VERSION,)

    @property
    def label(self) -> str:
        """What messages call it, such as `walk density of glass`."""
        words = self.rule.replace("_", " ")
        return f"{words} of {self.study}" if self.study else words


def steps(config: Config) -> dict[tuple[str, str], Step]:
    """List all jobs of a config.

    Args:
        config: The whole config.

    Returns:
        The steps by rule and study, each after those that it needs. The figures of an analysis come right
        after its result, and the report comes last.
    """
    found = [step for name in config.studies for step in _steps_of_study(config, name)]
    everything = digest([(step.rule, step.study, step.digest) for step in found])
    found.append(Step(REPORT, "", config.output / "report.html", {}, everything))
    return {(step.rule, step.study): step for step in found}


def _steps_of_study(config: Config, name: str) -> list[Step]:
    """The instances, and then the stages and the figures of each analysis."""
    study = config.studies[name]
    folder = config.output / name
    problem: dict[str, JsonValue] = {"problem": study.problem.settings() | {"instances": study.instances}}
    instances_digest = digest(
        PACKAGE_VERSION, FORMAT_VERSION, config.seed, problem, study.problem.places, READER_VERSION
    )
    found = [Step(GENERATE, name, folder / INSTANCES.store, problem, instances_digest)]
    digest_of_store = {INSTANCES.store: instances_digest}

    for section, options in study.analyses.items():
        analysis = ANALYSES[section]
        in_force = options.in_force(study.problem.kind)
        input_digests = [digest_of_store[schema.store] for schema in (INSTANCES, *options.needs())]
        for stage in analysis.stages_for(options):
            heeded = {key: value for key, value in in_force.items() if key not in stage.ignores}
            settings = problem | {section: heeded}
            stage_digest = digest(settings, input_digests, analysis.versions)
            store = stage.schema.store
            found.append(Step(stage.rule, name, folder / store, settings, stage_digest, analysis, stage))
            digest_of_store[store] = stage_digest
            input_digests = [stage_digest]
        result_digest = digest_of_store[analysis.result.store]
        found.append(Step(f"plot_{section}", name, folder / FIGURES / section, {}, result_digest, analysis))
    return found
