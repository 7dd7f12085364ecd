"""Result stores -> figures, tables and report.html"""

from pathlib import Path

from landscape_pipe.execution import markers
from landscape_pipe.report import page, sections
from landscape_pipe.stages.graph import Job
from landscape_pipe.storage import stores


def plot(job: Job) -> None:
    (section,) = (sections.SECTIONS[name] for name in job.config.keys() - {"problem"})
    markers.write(job.marker, section.write(stores.read(job.folder, section.schema).load(), job.folder))


def report(output: Path, analyses: dict[str, list[str]], marker: Path) -> None:
    studies = {
        study: {name: stores.read(output / study, sections.SECTIONS[name].schema) for name in names}
        for study, names in analyses.items()
    }
    (output / "report.html").write_text(page.render(output, studies), encoding="utf-8")
    markers.write(marker, [])  # Snakemake itself watches the page
