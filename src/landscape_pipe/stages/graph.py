"""The jobs that a config asks for, and what each depends on. Snakemake imports this, so it stays light."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from landscape_pipe import __version__
from landscape_pipe.config.schema import Config, Study
from landscape_pipe.execution.tasks import Task, task
from landscape_pipe.identity import digest

# Stage: the stage it follows, its function, its section of the config, and keys there that it ignores.
STAGES: dict[str, tuple[str | None, str, str, set[str]]] = {
    "generate": (None, "instances:generate", "problem", set()),
    "walk_density": ("generate", "density:walk", "density", {"temperatures", "kac_ward"}),
    "reduce_density": ("walk_density", "density:reduce", "density", set()),
    "plot_density": ("reduce_density", "report:plot", "density", set()),
    "walk_relaxation": ("generate", "relaxation:walk", "relaxation", {"cutoffs", "published"}),
    "fit_relaxation": ("walk_relaxation", "relaxation:fit", "relaxation", set()),
    "plot_relaxation": ("fit_relaxation", "report:plot", "relaxation", set()),
    "optimize": ("generate", "optimize:optimize", "optimize", set()),
    "plot_optimize": ("optimize", "report:plot", "optimize", set()),
    "control": ("generate", "control:solve", "control", set()),
    "plot_control": ("control", "report:plot", "control", set()),
}


@dataclass(frozen=True)
class Job:
    """One stage of one study."""

    name: str
    study: Study
    seed: int
    folder: Path
    config: dict[str, Any]
    """The resolved settings that the stage's results depend on."""
    marker: Path
    needs: list[Path]


class Graph:
    def __init__(self, config: Config) -> None:
        self.output = config.output
        self.jobs: dict[tuple[str, str], Job] = {}
        self.tasks: dict[str, Task] = {}
        for name, study in config.studies.items():
            problem = study.problem.settings() | {"instances": study.instances}
            for stage, (_, _, section, _) in STAGES.items():
                if getattr(study, section):
                    self._add(stage, name, study, problem, config.seed)
        markers = [job.marker for job in self.jobs.values()]
        self.marker = self.output / ".done" / f"report-{digest([(m.parts[-3], m.name) for m in markers])}"
        analyses = {name: study.analyses for name, study in config.studies.items()}
        report = task("report", "landscape_pipe.stages.report:report", self.output, analyses, self.marker)
        self.tasks[str(self.marker.resolve())] = report
        self.markers = [*markers, self.marker]

    def _add(self, stage: str, name: str, study: Study, problem: dict[str, Any], seed: int) -> None:
        follows, function, section, ignored = STAGES[stage]
        earlier = [follows] if follows else []
        if stage == "optimize" and study.optimize and study.optimize.schedule == "landscape":
            earlier += ["reduce_density", "fit_relaxation"]
        needs = [self.jobs[name, other].marker for other in earlier]
        settings = {"problem": problem}
        if section != "problem":
            settings[section] = getattr(study, section).model_dump(mode="json", exclude=ignored)
        folder = self.output / name
        marker = folder / ".done" / f"{stage}-{digest(__version__, seed, settings, [m.name for m in needs])}"
        job = self.jobs[name, stage] = Job(name, study, seed, folder, settings, marker, needs)
        label = f"{stage.replace('_', ' ')} of {name}"
        self.tasks[str(marker.resolve())] = task(label, f"landscape_pipe.stages.{function}", job)
