"""The state that the option `start` or `known_states` means: from a file, an earlier result, or values."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from landscape_pipe.analyses.state_options import Start, StateOfEach, Values
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest
from landscape_pipe.formats import solutions
from landscape_pipe.formats.labels import as_text
from landscape_pipe.formats.text import Text
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance

if TYPE_CHECKING:
    from dimod import SampleSet

MARK_LENGTH = 8  # digits of the mark that tells two solution files of like names apart


def file_stems(names: Sequence[str]) -> list[str]:
    """Name the solution files in `best/`.

    Args:
        names: Of a study's instances.

    Returns:
        Each file's name without its suffix, and without characters that are unsafe in a path. Those that
        would then be alike get a mark that follows from the instance's name, so that `start` finds them.
    """
    alike = Counter(_stem(name).casefold() for name in names)  # some file systems ignore letter case
    return [_marked_stem(name) if alike[_stem(name).casefold()] > 1 else _stem(name) for name in names]


def _stem(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name).lstrip(".-")


def _marked_stem(name: str) -> str:
    return f"{_stem(name)}-{digest(name)[:MARK_LENGTH]}"


def state(instance: Instance, start: Start | None, key: str = "start") -> np.ndarray | None:
    """Turn the value of an option into a state, or raise a `LandscapeError` if it is none of this instance.

    Args:
        instance: Whose state it should be.
        start: A solution file, a folder of them, a store of `optimize`, or values by label or in order.
        key: The name of the option, for messages.

    Returns:
        The state as walkers hold it; None if `start` is None.
    """
    if start is None:
        return None
    if isinstance(start, StateOfEach):
        start = start.by_name[instance.name]
    try:
        values = _read(instance, start, key) if isinstance(start, Path) else start
        if isinstance(values, dict):
            values = in_order(instance, values)
        return instance.problem.space.state_of(np.array(values, float).ravel())
    except ValueError as error:
        where = f"{key}: {start}" if isinstance(start, Path) else key
        why = re.sub(
            "could not convert string to float: (.*)", r"\1 is no number; is it for another kind?", str(error)
        )
        raise LandscapeError(f"{where} is no solution of {instance.name}: {why}") from None


def known_states(instance: Instance, given: Sequence[Start] | None) -> list[np.ndarray]:
    """Read the option `known_states`, or raise a `LandscapeError` if one is no state of this instance.

    Args:
        instance: Whose states they should be.
        given: The value of the option.

    Returns:
        The states as walkers hold them.
    """
    states = (state(instance, start, "known_states") for start in given or ())
    return [known for known in states if known is not None]


def best_of(result: xr.Dataset, instance: Instance, key: str = "start") -> Values:
    """Take the best sample from an earlier result of `optimize`.

    Args:
        result: It must have an instance of the same name, or only one instance.
        instance: For which a state is wanted.
        key: The name of the option, for messages.

    Returns:
        The values in order, or by label if the result's labels differ from the instance's.
    """
    if "best_sample" not in result:
        raise LandscapeError(f"{key} must be a result of optimize, with its best_sample")
    if result.sizes.get("instance", 1) > 1:
        names = result["name"].values.tolist()
        if instance.name not in names:
            raise LandscapeError(f"{key} has no instance named {instance.name!r}")
        result = result.isel(instance=names.index(instance.name))

    samples = result["best_sample"].values
    by_run = samples.reshape(-1, samples.shape[-1])
    padded = by_run[np.argmin(result["best_energy"].values)]
    sample = padded[: int(result["entries"].max())].tolist()

    labels = [as_text(label) for label in result["label"].values.flat][: len(sample)]
    if labels == [as_text(label) for label in instance.labels]:
        return sample
    if not instance.problem.space.by_variable:
        raise LandscapeError(f"{key} is a result for other variables than those of {instance.name}")
    return dict(zip(labels, sample, strict=False))


def lowest_of(samples: "SampleSet", key: str = "start") -> Values:
    """Take the sample of lowest energy from what a sampler of dimod returned.

    Args:
        samples: The samples.
        key: The name of the option, for messages.

    Returns:
        Its values by label.
    """
    if not len(samples):
        raise LandscapeError(f"{key} is a SampleSet without samples")
    return {as_text(label): float(value) for label, value in samples.first.sample.items()}


def _read(instance: Instance, path: Path, key: str) -> Values:
    """The values in a store of `optimize`, in a solution file, or in the instance's file within a folder."""
    if path.suffix == ".zarr":
        with Text(path).blamed("a store of optimize"), xr.open_zarr(path, chunks=None) as result:
            return best_of(result, instance, key)
    kind = KINDS[instance.kind]
    if path.is_dir():
        marked = path / f"{_marked_stem(instance.name)}{kind.suffix}"
        path = marked if marked.exists() else path / f"{_stem(instance.name)}{kind.suffix}"
    text = Text(path)
    if text.head(r'\A\s*\{\s*"'):
        from dimod import SampleSet  # slow to import

        with text.blamed("the JSON of a SampleSet's to_serializable"):
            return lowest_of(SampleSet.from_serializable(json.loads(text.raw())), key)
    by_variable = instance.problem.space.by_variable
    lines = solutions.lines_of(text, instance.labels, by_variable, kind.has_dimacs_comments)
    return kind.read_solution(instance, lines)


def in_order(instance: Instance, by_label: dict[str, float]) -> list[float]:
    """Put values into the order of an instance's variables.

    Args:
        instance: Whose variables they are.
        by_label: The value of each, by the text of its label.

    Returns:
        The values in order.

    Raises:
        ValueError: It names a variable that is missing or unknown.
    """
    labels = [as_text(label) for label in instance.labels]
    ((commonest, count),) = Counter(labels).most_common(1)
    if count > 1:
        raise ValueError(f"two variables are written {commonest}; give the values in order, without labels")
    for label in labels:
        if label not in by_label:
            raise ValueError(f"it has no value for {label}")
    unknown = by_label.keys() - set(labels)
    if unknown:
        raise ValueError(f"there is no variable {min(unknown)}")
    return [by_label[label] for label in labels]
