"""The state that the option `start` or `known_states` means: from a file, an earlier result, or values."""

import re
from pathlib import Path

import numpy as np
import xarray as xr

from landscape_pipe.analyses.state_options import Start
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.formats.text import Text
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance


def file_stem(name: str) -> str:
    """Of an instance's file in `best/`."""
    return re.sub(r"[^\w.-]+", "_", name).lstrip(".-")


def state(instance: Instance, start: Start | None, key: str = "start") -> np.ndarray | None:
    """Refuses what is not a state of this instance, naming the option `key`."""
    if start is None:
        return None
    kind, where = KINDS[instance.kind], f"{key}: {start}" if isinstance(start, Path) else key
    try:
        if isinstance(start, Path) and start.suffix == ".zarr":
            with xr.open_zarr(start, chunks=None) as result:
                start = best_of(result, instance, key)
        elif isinstance(start, Path):
            text = Text(start / f"{file_stem(instance.name)}{kind.suffix}" if start.is_dir() else start)
            start = kind.read_solution(
                instance, [line for line in text.spaced().splitlines() if line.strip()]
            )
        if isinstance(start, dict):
            start = _by_label(instance, start)
        return instance.problem.space.state_of(np.array(start, float).ravel())
    except ValueError as error:
        why = re.sub(
            "could not convert string to float: (.*)", r"\1 is no number; is it for another kind?", str(error)
        )
        raise LandscapeError(f"{where} is no solution of {instance.name}: {why}") from None


def best_of(result: xr.Dataset, instance: Instance, key: str = "start") -> dict[str, float] | list[float]:
    """The best sample of an earlier result: of the instance of the same name, or of its only one."""
    if "best_sample" not in result:
        raise LandscapeError(f"{key} must be a result of optimize, with its best_sample")
    if result.sizes.get("instance", 1) > 1:
        if instance.name not in (names := _names(result)):
            raise LandscapeError(f"{key} has no instance named {instance.name!r}")
        result = result.isel(instance=names.index(instance.name))
    samples = result["best_sample"].values
    sample = samples.reshape(-1, samples.shape[-1])[np.argmin(result["best_energy"].values)][
        : int(result["entries"].max())
    ]
    labels = list(map(str, result["label"].values.flat))[: len(sample)]
    if labels != list(map(str, instance.labels)):
        if not instance.problem.space.by_variable:
            raise LandscapeError(f"{key} is a result for other variables than those of {instance.name}")
        return dict(zip(labels, sample.tolist(), strict=False))
    return sample.tolist()


def _names(result: xr.Dataset) -> list[str]:
    return result["name"].values.tolist()


def _by_label(instance: Instance, values: dict[str, float]) -> list[float]:
    labels = list(map(str, instance.labels))
    if missing := [label for label in labels if label not in values]:
        raise ValueError(f"it has no value for {missing[0]}")
    if len(values) > len(labels):
        raise ValueError(f"there is no variable {min(values.keys() - set(labels))}")
    return [values[label] for label in labels]
