"""From the runs of a study to the contents of `autocorrelation.zarr` and `relaxation.zarr`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from landscape_pipe.analyses.job import Member
from landscape_pipe.analyses.relaxation import arrhenius, slow_times
from landscape_pipe.analyses.relaxation.decay import NOT_WALKED, ONE_RUN, Runs, measure
from landscape_pipe.analyses.relaxation.options import RelaxationOptions
from landscape_pipe.analyses.relaxation.series import (
    Summary,
    default_burn_in,
    default_steps,
    default_temperatures,
)
from landscape_pipe.analyses.relaxation.slow_mode import Mode
from landscape_pipe.analyses.relaxation.variables import AUTOCORRELATION, RELAXATION
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.walkers.correlator import LAGS
from landscape_pipe.statistics.errors import error_of_mean, standard_error

COEFFICIENTS = ["c1", "c2", "c3", "c4"]
Row = Mapping[str, ArrayLike]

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
    fingerprint: str

    @property
    def slow_walkers(self) -> tuple[int, int]:
        """How many seek the slow mode of an instance, and their steps: together, those of its runs."""
        runs = -(-self.runs // self.instances)
        walkers = int(np.clip(runs, 4, 8))
        return walkers, self.steps * min(runs, walkers) // walkers


class _Fit(NamedTuple):
    """The Arrhenius fit of one system under one rule. Arrays end with (prefactor, barrier)."""

    row: Row
    statistical: np.ndarray
    varied: np.ndarray


def plan_system(first: Member, instances: int, seed: int, options: RelaxationOptions) -> System:
    """Fill in the defaults, which follow from the first instance so that adding others changes nothing."""
    instance, n = first.source.load(), first.variables
    rng = generator(instance.stream(seed), "probe")
    temperatures = options.temperatures or default_temperatures(instance.problem, rng)
    lengths = options.steps or default_steps(n), options.burn_in or default_burn_in(n)
    runs, fingerprint = options.runs_on(instances), instance.fingerprint * (instances == 1)
    return System(first.system_name, first.size, n, instances, runs, temperatures, *lengths, fingerprint)


def autocorrelation(
    systems: Sequence[System], runs: Sequence[dict[float, Summary]], modes: Sequence[list[dict[float, Mode]]]
) -> xr.Dataset:
    """The summaries of all `runs`, end to end, go by system, instance, run and temperature.

    So do the `modes` of each system, without the run.
    """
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
    slow = np.full((2, len(systems), min(systems[0].instances, shape[1]), shape[2]), np.nan)
    for s, (system, parts) in enumerate(zip(systems, modes, strict=True)):
        for k, (temperature, mode) in enumerate(pair for part in parts for pair in part.items()):
            slow[:, s, k // len(system.temperatures), temperatures.index(temperature)] = mode.tau, mode.error
    values: dict[str, ArrayLike] = {
        key: [getattr(s, key) for s in systems]
        for key in ("name", "size", "variables", "steps", "burn_in", "fingerprint")
    }
    values |= {
        "slow_tau": slow[0],
        "slow_tau_err": slow[1],
        "slow_steps": [np.prod(s.slow_walkers) for s in systems],
    }
    values["settings"] = [
        json.dumps({"runs": s.runs, "steps": s.steps, "burn_in": s.burn_in}) for s in systems
    ]
    values["instance"] = [np.arange(shape[1]) % system.instances for system in systems]
    values |= {"temperature": temperatures, "lag": lags, "correlation": correlation}
    return AUTOCORRELATION.dataset(values | {"mean_energy": mean, "energy_variance": variance})


def relaxation(series: xr.Dataset, cutoffs: Sequence[float | None]) -> xr.Dataset:
    """τ and the Arrhenius fits. `cutoffs` has an entry for each system; None chooses it by rule."""
    measured = [_system(series.isel(system=s), cutoff) for s, cutoff in enumerate(cutoffs)]
    values: dict[str, ArrayLike] = {
        key: series[key].values
        for key in ("name", "size", "variables", "temperature", "lag", "fingerprint", "settings")
    }
    by_rule = {rule: [fits[rule] for _, fits in measured] for rule in measured[0][1]}
    in_force = next(iter(by_rule.values()))
    values |= {**_stack([row for row, _ in measured]), **_stack([fit.row for fit in in_force])}
    sizes = series["variables"].values.astype(float)
    if len(set(sizes)) >= 3:
        scalings = np.array([_scaling(sizes, fits) for fits in by_rule.values()])
        for name, value, error in zip(COEFFICIENTS, *scalings[0], strict=True):
            values[name], values[f"{name}_err"] = value, error
        values |= {
            "scaling_reason": FEW_SIZES if np.isnan(scalings[0, 0, 0]) else "",
            "rule": list(by_rule),
            "coefficient": COEFFICIENTS,
            "rule_cutoff": np.array([[fit.row["cutoff"] for fit in fits] for fits in by_rule.values()]),
            "rule_coefficients": scalings[:, 0],
            "rule_coefficients_err": scalings[:, 1],
        }
    return RELAXATION.dataset(values)


def _stack(rows: Sequence[Row]) -> dict[str, np.ndarray]:
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def _scaling(sizes: np.ndarray, fits: list[_Fit]) -> np.ndarray:
    """c1 to c4, and their errors. The cutoffs of all sizes are varied together."""
    values = np.array([[fit.row["prefactor"], fit.row["barrier"]] for fit in fits])
    good = np.isfinite(values[:, 1])
    if len(set(sizes[good])) < 3:
        return np.full((2, 4), np.nan)
    per, errors = np.column_stack([sizes, sizes**0]), np.array([fit.statistical for fit in fits])

    def coefficients(own: np.ndarray) -> np.ndarray:
        columns = zip((own / per)[good].T, (errors / per)[good].T, strict=True)
        return np.concatenate([arrhenius.second_pass(sizes[good], *column) for column in columns], axis=1)

    found, error = coefficients(values)
    varied = np.stack([fit.varied for fit in fits], axis=1)
    others = np.array([coefficients(own)[0] for own in np.where(np.isnan(varied), values, varied)])
    return np.array([found, arrhenius.with_variation(found, error, others)])


def _system(series: xr.Dataset, cutoff: float | None) -> tuple[Row, dict[str, _Fit]]:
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
    cutoffs = {"given": cutoff} if cutoff else {}
    cutoffs["slowdown"] = arrhenius.slowdown_cutoff(temperatures[walked], tau[walked])
    cutoffs["scatter"] = arrhenius.scatter_cutoff(
        temperatures[walked], (spread / tau)[walked], r_squared[walked]
    )
    times: dict[str, ArrayLike] = {
        "tau": tau,
        "tau_err": error_of_mean(taus),
        "r_squared": r_squared,
        "reason": reasons,
    }
    times |= {"correlation": r.mean(axis=0), "correlation_err": error_of_mean(r)}
    modes = np.array([series["slow_tau"].values, series["slow_tau_err"].values])
    times |= slow_times.summarise(temperatures, walked, modes, (lengths[0], int(series["slow_steps"])))
    return times, {
        rule: _fit(temperatures, walked, taus, own, rule == "slowdown") for rule, own in cutoffs.items()
    }


def _fit(temperatures: np.ndarray, walked: np.ndarray, taus: np.ndarray, cutoff: float, smooth: bool) -> _Fit:
    own, taus = temperatures[walked], taus[:, walked]
    weights = arrhenius.window(own, taus.mean(axis=0), cutoff, smooth)
    (fit, statistical), varied = arrhenius.first_pass(own, taus, weights), arrhenius.varied(own, taus, cutoff)
    errors, enough = arrhenius.with_variation(fit, statistical, varied), np.isfinite(fit[1])
    row: Row = {
        "fitted": np.isin(temperatures, own[weights > 0]) & enough,
        "cutoff": (cutoff if smooth else own[weights > 0].min()) if enough else np.nan,
        "prefactor": fit[0],
        "prefactor_err": errors[0],
        "barrier": fit[1],
        "barrier_err": errors[1],
        "fit_reason": FEW_TEMPERATURES if not enough else ONE_RUN if len(taus) == 1 else "",
    }
    return _Fit(row, statistical, varied)
