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
from landscape_pipe.execution.tasks import single_threaded
from landscape_pipe.problems.instance import Instance
from landscape_pipe.science.density import dataset as density_dataset
from landscape_pipe.science.density import kac_ward, legs
from landscape_pipe.science.density.estimate import Estimate
from landscape_pipe.science.density.methods import open_ledger, scales_of
from landscape_pipe.science.density.plan import Choices
from landscape_pipe.science.relaxation import dataset as relaxation_dataset
from landscape_pipe.science.relaxation import series
from landscape_pipe.storage.stores import provenance

Map = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]


def density(problem: Instance, *, seed: int = 1, client: Any = None, **options: Any) -> xr.Dataset:
    """ln g and thermodynamics, as in `density.zarr`.

    `options` are the keys of a study's `density` section. Walkers run on `client`, a Dask client, or
    else in threads.
    """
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
    labels = {"name": problem.name, "size": problem.size, "variables": problem.variables, "system_index": 0}
    labels = {key: [value] for key, value in (labels | {"system_name": problem.name}).items()}
    result = density_dataset.assemble(rows, settings.methods, temperatures, labels)
    return result.assign_attrs(provenance(seed, {"density": settings.model_dump(mode="json")}))


def relaxation(problem: Instance, *, seed: int = 1, client: Any = None, **options: Any) -> xr.Dataset:
    """Relaxation times and their Arrhenius fit, as in `relaxation.zarr`.

    `options` are the keys of a study's `relaxation` section. Runs go to `client`, a Dask client, or
    else to threads.
    """
    settings, stream = validate(Relaxation, options), problem.stream(seed)
    lengths = settings.model_dump(include={"temperatures", "steps", "burn_in"})
    system = relaxation_dataset.plan_system(problem, seed, problem.name, problem.size, 1, **lengths)
    repeats = range(settings.runs_on(1))
    with _workers(problem, client) as run, single_threaded():
        done = iter(run(_series, [(stream, system, r, t) for r in repeats for t in system.temperatures]))
        runs = [{t: next(done) for t in system.temperatures} for _ in repeats]
        walked = relaxation_dataset.autocorrelation([system], [runs])
        result = relaxation_dataset.relaxation(walked, settings.cutoffs_for(1)[:1])
    return result.assign_attrs(provenance(seed, {"relaxation": settings.model_dump(mode="json")}))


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
