"""Results kept on disk, so that validation resumes. An edit to the package starts afresh."""

import functools
import json
import subprocess
import sys
from pathlib import Path

import landscape_pipe
from landscape_pipe.core.identity import digest

ROOT = Path(__file__).parents[1]
SOURCES = digest([file.read_text() for file in sorted(Path(landscape_pipe.__file__).parent.rglob("*.py"))])
FOLDER = ROOT / "results" / "validation" / SOURCES


def cached(function):
    """For a function whose arguments and result are JSON."""

    @functools.wraps(function)
    def wrapper(*arguments, **options):
        path = FOLDER / f"{function.__name__}-{digest(arguments, options)}.json"
        if not path.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".new").write_text(json.dumps(function(*arguments, **options)))
            path.with_suffix(".new").replace(path)
        return json.loads(path.read_text())

    return wrapper


def workflow(config):
    """Run a config, given as a file or as studies, and return its output folder."""
    if isinstance(config, dict):
        FOLDER.mkdir(parents=True, exist_ok=True)
        text, config = json.dumps({"studies": config}), FOLDER / f"{digest(config)}.yaml"
        config.write_text(text)
    output = FOLDER / config.stem
    command = [sys.executable, "-m", "snakemake", "--cores", "all", "--configfile", config]
    done = subprocess.run(
        [*command, "--config", f"output={output}"], cwd=ROOT, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr)
    return output
