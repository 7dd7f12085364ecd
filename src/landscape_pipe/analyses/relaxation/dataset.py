"""From the runs of a study to the contents of `autocorrelation.zarr` and `relaxation.zarr`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from landscape_pipe.analyses.relaxation import arrhenius
from landscape_pipe.analyses.relaxation.decay import Runs, measure
from landscape_pipe.analyses.relaxation.options import RelaxationOptions
from landscape_pipe.analyses.relaxation.series import (
    Summary,
    default_burn_in,
    default_steps,
    default_temperatures,
)
from landscape_pipe.analyses.relaxation.variables import AUTOCORRELATION, RELAXATION
from landscape_pipe.analyses.statistics import standard_error, widening
from landscape_pipe.analyses.work import Member
from landscape_pipe.identity import generator
from landscape_pipe.kernels.correlator import LAGS

COEFFICIENTS = ["c1", "c2", "c3", "c4"]
Row = Mapping[str, ArrayLike]

NOT_WALKED = "outside this system's default temperatures"
ONE_RUN = "one run gives no error bar"
FEW_TEMPERATURES = "fewer than two temperatures above the cutoff have a relaxation time"
FEW_SIZES = "fewer than three sizes have an Arrhenius fit"


@dataclass(frozen=True)
class System:
    """One size or one file, and how it is walked."""

    name: str
    size: int
    variables: int
    instances: int
    runs: int
    temperatures: list[float]
    steps: int
    burn_in: int


def plan_system(first: Member, instances: int, seed: int, options: RelaxationOptions) -> System:
    """Fill in the defaults, which follow from the first instance so that adding others changes nothing."""
    instance, n = first.source.load(), first.variables
    rng = generator(instance.stream(seed), "probe")
    temperatures = options.temperatures or default_temperatures(instance.problem, rng)
    lengths = options.steps or default_steps(n), options.burn_in or default_burn_in(n)
    return System(
        first.system_name, first.size, n, instances, options.runs_on(instances), temperatures, *lengths
    )


def autocorrelation(systems: Sequence[System], runs: Sequence[dict[float, Summary]]) -> xr.Dataset:
    """The summaries of all `runs`, end to end, go by system, instance, run and temperature."""
    temperatures = sorted({t for system in systems for t in system.temperatures}, reverse=True)
    lags = LAGS[max(system.steps for system in systems) / 8 >= LAGS]
    shape = (len(systems), systems[0].runs, len(temperatures))
    correlation = np.full((*shape, len(lags)), np.nan)
    mean, variance = np.full((2, *shape), np.nan)
    summaries = (pair for run in runs for pair in run.items())
    for s, r in sorted(np.ndindex(shape[:2]), key=lambda at: (at[0], at[1] % systems[at[0]].instances)):
        for temperature, summary in islice(summaries, len(systems[s].temperatures)):
            at = (s, r, temperatures.index(temperature))
            correlation[at] = summary.correlation[: len(lags)]
            mean[at], variance[at] = summary.mean, summary.variance
    values: dict[str, ArrayLike] = {
        key: [getattr(s, key) for s in systems] for key in ("name", "size", "variables", "steps", "burn_in")
    }
    values["instance"] = [np.arange(shape[1]) % system.instances for system in systems]
    values |= {"temperature": temperatures, "lag": lags, "correlation": correlation}
    return AUTOCORRELATION.dataset(values | {"mean_energy": mean, "energy_variance": variance})


def relaxation(series: xr.Dataset, cutoffs: Sequence[float | None]) -> xr.Dataset:
    """τ and the Arrhenius fits. `cutoffs` has an entry for each system; None chooses it by rule."""
    measured = [_system(series.isel(system=s), cutoff) for s, cutoff in enumerate(cutoffs)]
    values: dict[str, ArrayLike] = {
        key: series[key].values for key in ("name", "size", "variables", "temperature", "lag")
    }
    by_rule = {rule: _stack([fits[rule] for _, fits in measured]) for rule in measured[0][1]}
    in_force = next(iter(by_rule))
    values |= {**_stack([row for row, _ in measured]), **by_rule[in_force]}
    sizes = series["variables"].values.astype(float)
    if len(set(sizes)) >= 3:
        scalings = np.array([_scaling(sizes, fits) for fits in by_rule.values()])
        for name, value, error in zip(COEFFICIENTS, *scalings[0], strict=True):
            values[name], values[f"{name}_err"] = value, error
        values |= {
            "scaling_reason": FEW_SIZES if np.isnan(scalings[0, 0, 0]) else "",
            "rule": list(by_rule),
            "coefficient": COEFFICIENTS,
            "rule_cutoff": [fits["cutoff"] for fits in by_rule.values()],
            "rule_coefficients": scalings[:, 0],
            "rule_coefficients_err": scalings[:, 1],
        }
    return RELAXATION.dataset(values)


def _stack(rows: Sequence[Row]) -> dict[str, np.ndarray]:
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def _scaling(sizes: np.ndarray, fits: dict[str, np.ndarray]) -> np.ndarray:
    """c1 to c4, and their errors."""
    good = np.isfinite(fits["barrier"])
    if len(set(sizes[good])) < 3:
        return np.full((2, 4), np.nan)
    lines = [
        arrhenius.second_pass(sizes[good], (fits[key] / per)[good], (fits[f"{key}_err"] / per)[good])
        for key, per in (("prefactor", sizes), ("barrier", 1))
    ]
    return np.concatenate(lines, axis=1)


def _system(series: xr.Dataset, cutoff: float | None) -> tuple[Row, dict[str, Row]]:
    """The relaxation times, and their Arrhenius fit under each rule. The first rule is the one in force."""
    temperatures, lags, instances = (series[key].values for key in ("temperature", "lag", "instance"))
    r, means, variances = (series[key].values for key in ("correlation", "mean_energy", "energy_variance"))
    taus = np.full(means.shape, np.nan)
    r_squared, reasons = np.full(len(temperatures), np.nan), [NOT_WALKED] * len(temperatures)
    lengths = int(series["steps"]), int(series["burn_in"])
    walked = np.flatnonzero(np.isfinite(means[0]))
    for t in walked:
        decay = measure(lags, Runs(r[:, t], means[:, t], variances[:, t], instances), *lengths)
        taus[:, t], r_squared[t] = decay.taus, decay.r_squared
        reasons[t] = decay.reason or (ONE_RUN if len(taus) == 1 else "")

    spread = standard_error(taus)
    if instances.max() > 0:  # runs on one instance are not independent samples of the ensemble
        taus, r = (
            np.array([x[instances == k].mean(axis=0) for k in np.unique(instances)]) for x in (taus, r)
        )
    tau = taus.mean(axis=0)
    windows = {"given": arrhenius.window(temperatures[walked], tau[walked], cutoff)} if cutoff else {}
    windows["slowdown"] = arrhenius.window(temperatures[walked], tau[walked], None)
    windows["scatter"] = arrhenius.scatter_window(tau[walked], spread[walked], r_squared[walked])
    times: dict[str, ArrayLike] = {
        "tau": tau,
        "tau_err": widening(len(taus)) * standard_error(taus),
        "r_squared": r_squared,
        "reason": reasons,
    }
    times |= {"correlation": r.mean(axis=0), "correlation_err": standard_error(r)}
    return times, {rule: _fit(temperatures, taus, walked[window]) for rule, window in windows.items()}


def _fit(temperatures: np.ndarray, taus: np.ndarray, chosen: np.ndarray) -> Row:
    enough = len(chosen) >= 2
    fit, errors = (
        arrhenius.first_pass(temperatures[chosen], taus[:, chosen]) if enough else np.full((2, 2), np.nan)
    )
    return {
        "fitted": np.isin(np.arange(len(temperatures)), chosen) & enough,
        "cutoff": temperatures[chosen].min() if enough else np.nan,
        "prefactor": fit[0],
        "prefactor_err": errors[0],
        "barrier": fit[1],
        "barrier_err": errors[1],
        "fit_reason": FEW_TEMPERATURES if not enough else ONE_RUN if len(taus) == 1 else "",
    }
