"""The Snakemake jobs that a config asks for, and what each depends on."""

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

GENERATE, REPORT = "generate", "report"
REPORT_ON_THE_REST = "report_on_the_rest"  # no rule, but a request to the host after some jobs have failed
FIGURES = ".figures"
"""In a study's folder: a copy of each analysis's figures, which Snakemake may delete and put in a report."""


@dataclass(frozen=True)
class Step:
    """One rule for one study, or the report."""

    rule: str
    study: str
    output: Path
    """Its first declared one."""
    settings: dict[str, JsonValue]
    """The part of the config that its results depend on."""
    digest: str
    """Changes with those, and with all that its inputs depend on."""
    analysis: Analysis | None = None
    stage: Stage | None = None
    """None for the analysis's figures."""

    @property
    def folder(self) -> Path:
        """Of its study."""
        return self.output.parents[self.output.parent.name == FIGURES]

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
        """For messages."""
        return self.rule.replace("_", " ") + f" of {self.study}" * bool(self.study)


def steps(config: Config) -> dict[tuple[str, str], Step]:
    """By rule and study, each after those that it needs."""
    found: list[Step] = []
    for name, study in config.studies.items():
        folder = config.output / name
        problem: dict[str, JsonValue] = {"problem": study.problem.settings() | {"instances": study.instances}}
        digests = {
            INSTANCES.store: digest(
                PACKAGE_VERSION, FORMAT_VERSION, config.seed, problem, study.problem.places, READER_VERSION
            )
        }
        found.append(Step(GENERATE, name, folder / INSTANCES.store, problem, digests[INSTANCES.store]))
        for section, options in study.analyses.items():
            analysis, needs = ANALYSES[section], [digests[s.store] for s in (INSTANCES, *options.needs())]
            for stage in analysis.stages_for(options):
                in_force = options.in_force(study.problem.kind).items()
                settings = problem | {
                    section: {key: value for key, value in in_force if key not in stage.ignores}
                }
                digests[stage.schema.store] = own = digest(settings, needs, analysis.versions)
                found.append(
                    Step(stage.rule, name, folder / stage.schema.store, settings, own, analysis, stage)
                )
                needs = [own]
            found.append(Step(f"plot_{section}", name, folder / FIGURES / section, {}, own, analysis))
    everything = digest([(step.rule, step.study, step.digest) for step in found])
    found.append(Step(REPORT, "", config.output / "report.html", {}, everything))
    return {(step.rule, step.study): step for step in found}
