"""The analyses for notebooks and scripts: in memory, with the workflow's results."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr

from landscape_pipe.config.analyses import Density, Relaxation
from landscape_pipe.config.load import validate
from landscape_pipe.config.optimize import Optimize
from landscape_pipe.errors import LandscapeError
from landscape_pipe.execution.tasks import single_threaded
from landscape_pipe.problems.instance import Instance
from landscape_pipe.science.density import dataset as density_dataset
from landscape_pipe.science.density import kac_ward, legs
from landscape_pipe.science.density.estimate import Estimate
from landscape_pipe.science.density.methods import open_ledger, scales_of
from landscape_pipe.science.density.plan import Choices
from landscape_pipe.science.optimize import batches
from landscape_pipe.science.optimize import dataset as optimization_dataset
from landscape_pipe.science.optimize.recipes import Settings, recipes
from landscape_pipe.science.optimize.schedules import Schedule
from landscape_pipe.science.relaxation import dataset as relaxation_dataset
from landscape_pipe.science.relaxation import series
from landscape_pipe.storage.stores import provenance

Map = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]


def density(problem: Instance, *, seed: int = 1, client: Any = None, **options: Any) -> xr.Dataset:
    """ln g and thermodynamics, as in `density.zarr`.

    `options` are the keys of a study's `density` section. Walkers run on `client`, a Dask client, or
    else in threads.
    """
    _check(problem)
    settings, built, stream = validate(Density, options), problem.problem, problem.stream(seed)
    with _workers(problem, client) as run, single_threaded():
        scales = scales_of(built, stream)
        choices = [Choices(**settings.choices(method)) for method in settings.methods]
        ledgers = [open_ledger(built, stream, scales, own, settings.budget) for own in choices]
        for ledger in ledgers:
            while steps := ledger.steps(settings.budget):
                if settings.target and ledger.periods and Estimate(ledger).worst_error <= settings.target:
                    break
                pairs = zip(ledger.orders(), ledger.starts(), strict=True)
                ledger.add(run(_leg, [(ledger.plan, orders, start, steps) for orders, start in pairs]))
        ranges = np.array([density_dataset.temperature_range(built, ledger.plan) for ledger in ledgers])
        temperatures = np.sort(
            settings.temperatures or density_dataset.default_temperatures(ranges.min(), ranges.max())
        )
        rows = [density_dataset.summarise(ledger, temperatures, settings.target) for ledger in ledgers]
        if settings.kac_ward:
            exact = kac_ward.ln_z(problem, temperatures)
            rows = [row | {"exact_ln_z": exact} for row in rows]
    labels = _labels(problem) | {"system_name": [problem.name]}
    result = density_dataset.assemble(rows, settings.methods, temperatures, labels)
    return result.assign_attrs(provenance(seed, {"density": settings.model_dump(mode="json")}))


def relaxation(problem: Instance, *, seed: int = 1, client: Any = None, **options: Any) -> xr.Dataset:
    """Relaxation times and their Arrhenius fit, as in `relaxation.zarr`.

    `options` are the keys of a study's `relaxation` section. Runs go to `client`, a Dask client, or
    else to threads.
    """
    _check(problem)
    settings, stream = validate(Relaxation, options), problem.stream(seed)
    if len(settings.cutoffs_for(1)) > 1:
        raise LandscapeError("cutoffs: one problem has one cutoff")
    lengths = settings.model_dump(include={"temperatures", "steps", "burn_in"})
    system = relaxation_dataset.plan_system(problem, seed, problem.name, problem.size, 1, **lengths)
    repeats = range(settings.runs_on(1))
    with _workers(problem, client) as run, single_threaded():
        done = iter(run(_series, [(stream, system, r, t) for r in repeats for t in system.temperatures]))
        runs = [{t: next(done) for t in system.temperatures} for _ in repeats]
        walked = relaxation_dataset.autocorrelation([system], [runs])
        result = relaxation_dataset.relaxation(walked, settings.cutoffs_for(1))
    return result.assign_attrs(provenance(seed, {"relaxation": settings.model_dump(mode="json")}))


def optimize(
    problem: Instance,
    *,
    seed: int = 1,
    client: Any = None,
    landscape: tuple[xr.Dataset, xr.Dataset] | None = None,
    **options: Any,
) -> xr.Dataset:
    """Optimisation runs, as in `optimization.zarr`.

    `options` are the keys of a study's `optimize` section. For `schedule="landscape"`, pass the results
    of `density` and `relaxation` as `landscape`.
    """
    _check(problem, continuous=True)
    given, built, stream = validate(Optimize, options), problem.problem, problem.stream(seed)
    settings, methods, designed = Settings(**given.settings()), given.methods_for(problem.kind), None
    if given.schedule == "landscape":
        designed = _design(problem, landscape, settings.sweeps_for(built))
    elif landscape:
        raise LandscapeError("landscape has no effect without schedule='landscape'")
    own = recipes(built, stream, methods, settings, designed)
    with _workers(problem, client) as run, single_threaded():
        done = [
            run(_batch, [(recipe, stream, part) for part in batches.cut(built, recipe, given.runs)])
            for recipe in own
        ]
    runs = [[one for batch in parts for one in batch] for parts in done]
    row = optimization_dataset.summarise(problem, own, runs, given.runs, given.target, designed)
    result = optimization_dataset.assemble([row], methods, _labels(problem))
    return result.assign_attrs(provenance(seed, {"optimize": given.model_dump(mode="json")}))


def _labels(instance: Instance) -> dict[str, Any]:
    return {key: [getattr(instance, key)] for key in ("name", "size", "variables")} | {"system_index": [0]}


def _check(problem: Any, continuous: bool = False) -> None:
    if not isinstance(problem, Instance):
        raise LandscapeError("the problem must come from lp.problem, lp.ising, lp.tsp or their like")
    if problem.kind == "lennard-jones" and not continuous:
        raise LandscapeError("lennard-jones has continuous states, so only optimize applies")


def _design(problem: Instance, measured: Any, sweeps: int) -> Schedule:
    if not (measured and len(measured) == 2 and "ln_g" in measured[0] and "tau" in measured[1]):
        raise LandscapeError("schedule='landscape' needs landscape=(density, relaxation), in that order")
    if any(list(own["variables"].values) != [problem.variables] for own in measured):
        raise LandscapeError("landscape must hold the results of this problem alone")
    if designed := optimization_dataset.design(measured[0], measured[1], 0, sweeps):
        return designed
    raise LandscapeError("there are too few values of C or τ for a schedule; raise their budgets")


def _batch(instance: Instance, recipe: Any, stream: str, numbers: range) -> list[Any]:
    batch: list[Any] = []
    batches.advance(instance.problem, recipe, stream, numbers, batch)
    return batch[: len(numbers)]


def _leg(instance: Instance, *arguments: Any) -> legs.Leg:
    return legs.walk(instance.problem, *arguments)


def _series(instance: Instance, stream: str, system: Any, repeat: int, temperature: float) -> Any:
    run = series.begin(instance.problem, stream, repeat, temperature)
    series.advance(instance.problem, run, temperature, system.burn_in, system.steps)
    return run.summary


@contextmanager
def _workers(instance: Instance, client: Any) -> Iterator[Map]:
    """A function that calls `function(instance, *arguments)` for each tuple, side by side."""
    if client is not None:
        pool, shared = client.get_executor(pure=False), client.submit(_same, instance, pure=False)
    else:
        pool, shared = ThreadPoolExecutor(os.cpu_count()), instance

    def run(function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        futures = [pool.submit(function, shared, *arguments) for arguments in calls]
        try:
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()

    try:
        yield run
    finally:
        pool.shutdown(wait=False)


def _same(instance: Instance) -> Instance:
    return instance
