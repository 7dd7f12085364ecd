"""The analyses for notebooks and scripts. They run on the workflow's runner, and give its results.

Every function takes the keys of its config section, which docs/configuration.md explains, and these:

seed
    Of the walkers. None draws a new one, which the result's attribute `seed` records.
client
    A `distributed.Client` to run on. By default the work runs in threads.
checkpoints
    A folder in which to keep the progress, so that an interrupted or extended call goes on from there.
progress
    Whether to show a bar. By default one is shown in terminals and notebooks.
"""

import os
import sys
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, cast

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.base import Options
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.starts import best_of
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import Seed, seed_from
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance
from landscape_pipe.runtime.explain import validate
from landscape_pipe.runtime.in_memory import Session

if TYPE_CHECKING:
    from distributed import Client

Names: TypeAlias = str | Sequence[str]
State: TypeAlias = ArrayLike | Mapping[Hashable, float] | Path | xr.Dataset


def density(
    problem: Instance,
    *,
    methods: Names | None = None,
    sampler: Literal["auto", "population", "walkers"] | None = None,
    target_error: float | None = None,
    max_proposals: float | None = None,
    proposals: float | None = None,
    walkers: int | None = None,
    windows: int | None = None,
    temperature_range: ArrayLike | None = None,
    energy_range: ArrayLike | None = None,
    bin_width: float | None = None,
    temperatures: ArrayLike | None = None,
    sweeps: float | None = None,
    schedule: Literal["linear", "exponential"] | None = None,
    ladder: ArrayLike | None = None,
    known_states: State | Sequence[State] | None = None,
    kac_ward: bool | None = None,
    overlap: bool | None = None,
    overlap_error: float | None = None,
    overlap_proposals: float | None = None,
    seed: Seed = 1,
    client: "Client | None" = None,
    checkpoints: str | Path | None = None,
    progress: bool | None = None,
    **more: object,
) -> xr.Dataset:
    """ln g with its errors, and the thermodynamics that follows, as in `density.zarr`.

    `seed` is that of the walkers, `client` a Dask client, and `checkpoints` a folder to resume from. Other
    keywords are the keys of a `density` section; None stands for the default.

    >>> import landscape_pipe as lp
    >>> ring = lp.problem("lattice", size=8, dimensions=1, couplings="ferro")
    >>> lp.density(ring, temperatures=[1, 2])["energy"].values.ravel()
    array([-8., -4.,  0.,  4.,  8.])
    """
    known_states = cast(State, _samples_of_results(known_states, problem, "known_states"))
    session, options = _understand("density", locals())
    return session.run(ANALYSES["density"], problem, options, {})


def relaxation(
    problem: Instance,
    *,
    temperatures: ArrayLike | None = None,
    runs: int | None = None,
    steps: float | None = None,
    burn_in: float | None = None,
    cutoffs: ArrayLike | None = None,
    published: Mapping[str, object] | None = None,
    seed: Seed = 1,
    client: "Client | None" = None,
    checkpoints: str | Path | None = None,
    progress: bool | None = None,
    **more: object,
) -> xr.Dataset:
    """Relaxation times and their Arrhenius fit, as in `relaxation.zarr`.

    `seed` is that of the walkers, `client` a Dask client, and `checkpoints` a folder to resume from. Other
    keywords are the keys of a `relaxation` section; None stands for the default.

    >>> import landscape_pipe as lp
    >>> times = lp.relaxation(lp.problem("sk", size=40), temperatures=[float("inf")])
    >>> 9.3 < times["tau"].item() < 9.7  # −1 / ln(1 − 4/N) = 9.49
    True
    """
    session, options = _understand("relaxation", locals())
    if len(options.model_dump()["cutoffs"] or []) > 1:
        raise LandscapeError("cutoffs: one problem has one cutoff")
    if published:
        raise LandscapeError(
            "published has no effect here, since c1 to c4 need a study of three sizes or more"
        )
    return session.run(ANALYSES["relaxation"], problem, options, {})


def optimize(
    problem: Instance,
    *,
    methods: Names | None = None,
    runs: int | None = None,
    sweeps: ArrayLike | None = None,
    proposals: float | None = None,
    seconds: float | None = None,
    start: State | None = None,
    stop: bool | None = None,
    schedule: str | ArrayLike | None = None,
    temperature_range: ArrayLike | None = None,
    order: Literal["sequential", "random"] | None = None,
    target: float | None = None,
    q: float | None = None,
    gamma: float | None = None,
    tau: float | None = None,
    rank_range: ArrayLike | None = None,
    ranks: ArrayLike | None = None,
    landscape: tuple[xr.Dataset, xr.Dataset] | None = None,
    seed: Seed = 1,
    client: "Client | None" = None,
    checkpoints: str | Path | None = None,
    progress: bool | None = None,
    **more: object,
) -> xr.Dataset:
    """Optimisation runs, as in `optimization.zarr`.

    `seed` is that of the walkers, `client` a Dask client, and `checkpoints` a folder to resume from. For
    `schedule="landscape"`, pass the results of `density` and `relaxation` as `landscape`. The other keywords
    are the keys of an `optimize` section; None stands for the default.

    >>> import landscape_pipe as lp
    >>> square = lp.tsp([[0, 0], [1, 1], [0, 1], [1, 0]])
    >>> lp.optimize(square, methods=["sa", "ta"], runs=4)["best_energy"].min().item()
    4.0
    """
    start = cast(State, _samples_of_results(start, problem, "start"))
    session, options = _understand("optimize", locals() | {"landscape": None})
    assert isinstance(options, OptimizeOptions)
    try:
        options.check_keys(problem.kind)
    except ValueError as error:
        raise LandscapeError(str(error)) from None
    if not options.needs():
        if landscape:
            raise LandscapeError("landscape has no effect without schedule='landscape'")
        return session.run(ANALYSES["optimize"], problem, options, {})
    stores = [own for own in landscape or () if isinstance(own, xr.Dataset)]
    if not (landscape and len(landscape) == len(stores) == 2 and "ln_g" in stores[0] and "tau" in stores[1]):
        raise LandscapeError("schedule='landscape' needs landscape=(density, relaxation), in that order")
    for own in landscape:
        others = set(np.ravel(own.get("fingerprint", ""))) - {"", problem.fingerprint}
        if others or list(own["variables"].values) != [problem.variables]:
            raise LandscapeError("landscape must hold the results of this problem, and of no other")
    given = {schema.store: own for schema, own in zip(options.needs(), landscape, strict=True)}
    return session.run(ANALYSES["optimize"], problem, options, given)


def control(
    problem: Instance,
    *,
    schedules: Names | None = None,
    objectives: Names | None = None,
    steps: ArrayLike | None = None,
    model: Literal["states", "barrier-tree"] | None = None,
    q: float | None = None,
    flat_histogram: int | None = None,
    seed: Seed = 1,
    client: "Client | None" = None,
    checkpoints: str | Path | None = None,
    progress: bool | None = None,
    **more: object,
) -> xr.Dataset:
    """Optimal schedules of a small problem by the master equation, as in `control.zarr`.

    `client` is a Dask client, and `checkpoints` a folder to resume from. Nothing here is random, so `seed` is
    only recorded. The other keywords are the keys of a `control` section; None stands for the default.

    >>> import landscape_pipe as lp
    >>> value = lp.control(lp.problem("sk", size=6), steps=20)["value"].squeeze()
    >>> bool(value.sel(schedule="threshold") >= value.sel(schedule="temperature"))
    True
    """
    session, options = _understand("control", locals())
    return session.run(ANALYSES["control"], problem, options, {})


def minima(
    problem: Instance,
    *,
    target_error: float | None = None,
    max_proposals: float | None = None,
    bin_width: float | None = None,
    leaves: int | None = None,
    states: float | None = None,
    seed: Seed = 1,
    client: "Client | None" = None,
    checkpoints: str | Path | None = None,
    progress: bool | None = None,
    **more: object,
) -> xr.Dataset:
    """The number of local minima at each energy, and the barrier tree of the lowest, as in `minima.zarr`.

    `seed` is that of the walkers, `client` a Dask client, and `checkpoints` a folder to resume from. Other
    keywords are the keys of a `minima` section; None stands for the default.

    >>> import landscape_pipe as lp
    >>> lp.minima(lp.problem("lattice", size=8, dimensions=1, couplings="ferro"))["barrier"].values[0]
    array([[-8., -4.],
           [-4., -8.]])
    """
    session, options = _understand("minima", locals())
    return session.run(ANALYSES["minima"], problem, options, {})


def pareto(
    problems: Sequence[Instance],
    *,
    methods: Names | None = None,
    runs: int | None = None,
    sweeps: float | None = None,
    seed: Seed = 1,
    client: "Client | None" = None,
    checkpoints: str | Path | None = None,
    progress: bool | None = None,
    **more: object,
) -> xr.Dataset:
    """The Pareto front of problems that share their states, as in `pareto.zarr`.

    `seed` is that of the walkers, `client` a Dask client, and `checkpoints` a folder to resume from. Other
    keywords are the keys of a `pareto` section; None stands for the default.

    >>> import landscape_pipe as lp
    >>> ring = lp.problem("lattice", size=4, dimensions=1, couplings="ferro")
    >>> rival = lp.ising({(0, 1): -1, (1, 2): -1, (2, 3): -1, (0, 3): -1})
    >>> lp.pareto([ring, rival], runs=4)["energy"].values[0]
    array([[-4.,  4.],
           [ 0.,  0.],
           [ 4., -4.]])
    """
    arguments = dict(locals())
    if not isinstance(arguments.pop("problems"), Sequence) or not problems:
        raise LandscapeError("pareto takes a list of problems, which are its objectives")
    for own in problems:
        session, options = _understand("pareto", arguments | {"problem": own})
    return session.run(ANALYSES["pareto"], problems, options, {})


def _samples_of_results(given: object, problem: Instance, key: str) -> object:
    """With its best sample in the place of each earlier result."""
    if isinstance(given, xr.Dataset) and isinstance(problem, Instance):
        return best_of(given, problem, key)
    if isinstance(given, list | tuple) and any(isinstance(entry, xr.Dataset) for entry in given):
        return [_samples_of_results(entry, problem, key) for entry in given]
    return given


def _understand(analysis: str, arguments: dict) -> tuple[Session, Options]:
    """From all arguments of one of the functions above."""
    given = {key: value for key, value in (arguments | arguments["more"]).items() if value is not None}
    problem, _, seed = given.pop("problem", None), given.pop("more"), given.pop("seed", None)
    if not isinstance(problem, Instance):
        raise LandscapeError("the problem must come from lp.problem, lp.ising, lp.tsp or their like")
    if (only := KINDS[problem.kind].only_analysis) not in (None, analysis):
        raise LandscapeError(f"only {only} applies to the kind {problem.kind}")
    if folder := given.pop("checkpoints", None):
        if not isinstance(folder, str | os.PathLike):
            raise LandscapeError("checkpoints must be the path of a folder")
        (folder := Path(folder).expanduser().resolve()).mkdir(parents=True, exist_ok=True)
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    session = Session(seed_from(seed), given.pop("client", None), folder, given.pop("progress", watched))
    return session, validate(ANALYSES[analysis].options, given)
