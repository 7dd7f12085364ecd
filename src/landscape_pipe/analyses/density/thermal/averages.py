"""Disorder averages. One withheld instance withholds the average, since dropping hard ones would bias it."""

from collections.abc import Mapping

import numpy as np

from landscape_pipe.analyses.density.variables import DENSITY
from landscape_pipe.core.schema import Row
from landscape_pipe.statistics.errors import error_of_mean
from landscape_pipe.statistics.jackknife import Jackknife

ONE_INSTANCE = "one instance gives no sample-to-sample error"
MOST_NAMES = 8
BUDGETS = {"overlap_reason": ("suggested_overlap_proposals", "overlap_proposals")}
"""For a kind of reason: the variable that suggests a budget, and the key that takes it."""


def over_systems(own: Mapping[str, np.ndarray]) -> Row:
    """From variables over the instances, with their `name` and `system_index`."""
    systems = [np.flatnonzero(own["system_index"] == k) for k in np.unique(own["system_index"])]
    row: Row = {}
    for name in [name for name in own if f"average_{name}" in DENSITY.variables]:
        if name.endswith("reason"):
            row[f"average_{name}"] = [_why(own, name, system) for system in systems]
        elif not name.endswith("_err"):
            row[f"average_{name}"] = [own[name][system].mean(axis=0) for system in systems]
            row[f"average_{name}_err"] = [error_of_mean(own[name][system]) for system in systems]
    if "overlap_squared" in own:
        spins = own["variables"][[system[0] for system in systems], None, None]
        for end in ("", "_err"):
            row[f"average_glass_susceptibility{end}"] = spins * np.array(row[f"average_overlap_squared{end}"])
        binder = [glass_binder(own["overlap_squared"][s], own["overlap_fourth"][s]) for s in systems]
        row["average_glass_binder"], row["average_glass_binder_err"] = np.swapaxes(binder, 0, 1)
    return row


def glass_binder(squared: np.ndarray, fourth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(3 − [⟨q⁴⟩] / [⟨q²⟩]²) / 2 (Bhatt and Young 1985), with a jackknife over the first axis."""
    value, others = (3 - fourth.mean(axis=0) / squared.mean(axis=0) ** 2) / 2, len(squared) - 1
    if not others:
        return value, value * np.nan
    without = (3 - others * (fourth.sum(axis=0) - fourth) / (squared.sum(axis=0) - squared) ** 2) / 2
    return value, Jackknife("equal").error(value, without)


def _why(own: Mapping[str, np.ndarray], name: str, system: np.ndarray) -> np.ndarray:
    """Names the instances that block each average, with the first one's reason and a budget for all."""
    reasons, names = own[name][system], own["name"][system]
    variable, key = BUDGETS.get(name, ("suggested_proposals", "proposals"))
    found = np.full(reasons.shape[1:], "" if len(system) > 1 else ONE_INSTANCE, object)
    for place in np.argwhere((reasons != "").any(axis=0)):
        blocking = np.flatnonzero(reasons[:, *place] != "")
        more = f" and {len(blocking) - MOST_NAMES} more" * (len(blocking) > MOST_NAMES)
        budget = np.fmax.reduce(own[variable][system[blocking], place[0]])
        found[*place] = (
            f"withheld for {', '.join(names[blocking[:MOST_NAMES]])}{more}: {reasons[blocking[0], *place]}"
            + f"; try {key}: {budget:.0e}" * bool(np.isfinite(budget))
        )
    return found
