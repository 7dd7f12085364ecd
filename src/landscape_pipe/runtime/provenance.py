"""The attributes by which a result says what computed it, in a store and in memory alike."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from pydantic import JsonValue

from landscape_pipe.core.version import FORMAT_VERSION, PACKAGE_VERSION

Attributes = dict[str, JsonValue]


def provenance(seed: int, config: Mapping[str, object], method_versions: Sequence[int] = ()) -> Attributes:
    """Say what wrote a store, and from which settings.

    Args:
        seed: The seed of the run.
        config: The sections of the config that the store depends on.
        method_versions: The versions of the methods that computed it.

    Returns:
        The attributes of the store.
    """
    return {
        "format_version": FORMAT_VERSION,
        "package_version": PACKAGE_VERSION,
        "method_versions": list(method_versions),
        "seed": seed,
        "config": json.dumps(config),
    }


def resolved(options: dict[str, JsonValue], store: xr.Dataset) -> dict[str, JsonValue]:
    """Fill in the defaults that were chosen only once the instances were seen.

    Args:
        options: The options of an analysis that had a value beforehand.
        store: Its store. The variable `settings`, if there is one, has the choices for each instance.

    Returns:
        All options. One that differs between instances is a list.
    """
    choices: dict[str, list[JsonValue]] = {}
    if "settings" in store:
        for text in store["settings"].values.flat:
            for key, value in json.loads(text).items():
                choices.setdefault(key, []).append(value)
    defaults: dict[str, JsonValue] = {}
    for key, values in choices.items():
        all_equal = values.count(values[0]) == len(values)
        defaults[key] = values[0] if all_equal else values
    if "method" in store.coords:
        defaults["methods"] = store["method"].values.tolist()
    if "temperature" in store.coords:
        temperatures = store["temperature"].values.tolist()
        defaults["temperatures"] = [t if t < np.inf else "Infinity" for t in temperatures]
    return defaults | options
