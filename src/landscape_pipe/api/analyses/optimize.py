"""`lp.optimize`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from landscape_pipe.analyses.job import system_indices
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.api.analyses.call import Names, Problems, State, understand
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import Seed
from landscape_pipe.problems.instance import Instance

if TYPE_CHECKING:
    from distributed import Client


def optimize(
    problem: Problems,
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
    exchanges: bool | None = None,
    rungs: int | None = None,
    selection: Literal["threshold", "boltzmann"] | None = None,
    selection_share: float | None = None,
    landscape: tuple[xr.Dataset, xr.Dataset] | None = None,
    seed: Seed = 1,
    client: "Client | None" = None,
    checkpoints: str | Path | None = None,
    progress: bool | None = None,
    **more: object,
) -> xr.Dataset:
    """Search for the state of lowest energy, in many independent runs of one or more methods.

    A keyword that is left at None has its default. docs/methods/optimization.md explains the methods.

    Args:
        problem: From `lp.problem`, `lp.ising`, `lp.tsp` or their like; or a list of them, for one result.
        methods: One name or several. Default: "sa", which is simulated annealing; for atoms "fta". The others
            are "auto", "steepest", "greedy", "ta", "tsallis", "stun", "eo", "tau-eo", "tabu", "population",
            "parallel-tempering", "genetic", "lin-kernighan", "basin-hopping" and "branch-and-bound".
        runs: The number of independent runs of each method. Default: 64.
        sweeps: The length of a run, or a list of lengths among which to find the best. A sweep is one
            proposal for each variable. Default: 1,000 for most methods and problems; "auto" chooses its own.
        proposals: The length of a run in proposals, instead of `sweeps`.
        seconds: Instead of a length: the CPU time for all runs of one method. The result then depends on the
            machine.
        start: Where runs begin: a list of values, a dict or Series of them by label, a solution file, an
            earlier result of `optimize`, or dimod's `SampleSet`. Not for "population". Default: random
            states.
        stop: Whether a run ends as soon as it reaches a given `target`. Default: only in runs of over 1e6
            proposals.
        schedule: How to cool: "geometric" (the default), "linear", "logarithmic", "landscape", or a list of
            temperatures that share the sweeps equally.
        temperature_range: The two ends of a geometric, linear or logarithmic schedule. Default: from the
            problem.
        order: The order in which "greedy", "sa", "ta" and "tsallis" visit the variables. Default:
            "sequential" for quadratic problems, else "random".
        target: The energy that counts as success. Default: the lowest found, if two runs found it.
        q: For "tsallis": the parameter of its acceptance rule. Default: 0.
        gamma: For "stun": how strongly it flattens the landscape above the best energy. Default: from the
            problem.
        tau: For "tau-eo": the exponent of its power law of ranks. Default: 1 + 2 / ln N, or 3.5 for tours.
        rank_range: For "fta": the two ends of its schedule of ranks. Default: N/4 down to 3.
        ranks: For "fta": any list of ranks instead, such as a schedule from `control`.
        exchanges: For "population" and "parallel-tempering" on quadratic problems: whether walkers exchange
            clusters. Default: if a trial shows that it pays.
        rungs: For "parallel-tempering": the number of temperatures. Default: from the problem.
        selection: For "genetic": how parents are drawn, "threshold" (the default) or "boltzmann".
        selection_share: For "genetic": the share of the population that is in effect eligible as parents.
            Default: 0.75.
        landscape: For `schedule="landscape"`: the results of `density` and `relaxation` for `problem`.
        seed: The seed of the walkers: a whole number, or a NumPy `Generator` to draw one from. None gives a
            new one, which the result's attribute `seed` records.
        client: A `distributed.Client` to run on. By default the work runs in threads.
        checkpoints: A folder that keeps the progress, so that an interrupted or extended call goes on from
            there.
        progress: Whether to show a bar. By default one is shown in terminals and notebooks.
        **more: Other spellings of the keywords, in any letter case. An unknown one is refused.

    Returns:
        The dataset that a study stores as `optimization.zarr`. Over (instance, method, run) it has
        `best_energy`, and `best_sample` with the values of the variables in the order of `label`. Over
        (instance, method) it has `success`, the share of runs that reached the `target`, and
        `time_to_solution`. A value that cannot be trusted is NaN, and `reason` says why.

    >>> import landscape_pipe as lp
    >>> square = lp.tsp([[0, 0], [1, 1], [0, 1], [1, 0]])
    >>> lp.optimize(square, methods=["sa", "ta"], runs=4)["best_energy"].min().item()
    4.0
    """
    call = understand("optimize", locals())
    assert isinstance(call.options, OptimizeOptions)
    try:
        call.options.check_keys(call.problems[0].kind)
    except ValueError as error:
        raise LandscapeError(str(error)) from None
    return call.run(_landscape_stores(landscape, call.problems, call.options))


def _landscape_stores(
    landscape: Sequence[xr.Dataset] | None, problems: list[Instance], options: OptimizeOptions
) -> dict[str, xr.Dataset]:
    """Check the results from which a landscape schedule is designed, and return them by store."""
    if not options.needs():
        if landscape:
            raise LandscapeError("landscape has no effect without schedule='landscape'")
        return {}
    if not landscape or not _is_density_and_relaxation(landscape):
        raise LandscapeError("schedule='landscape' needs landscape=(density, relaxation), in that order")
    density, relaxation = landscape
    if not _are_results_of(density, relaxation, problems):
        raise LandscapeError("landscape must hold the results of this problem or list, and of no other")
    return {schema.store: result for schema, result in zip(options.needs(), landscape, strict=True)}


def _are_results_of(density: xr.Dataset, relaxation: xr.Dataset, problems: list[Instance]) -> bool:
    """Compare sizes, and fingerprints where a result has them. A relaxation has one for a lone instance."""
    systems = system_indices(problem.system for problem in problems)
    if list(density["system_index"].values) != systems or relaxation.sizes["system"] != max(systems) + 1:
        return False
    for result in (density, relaxation.isel(system=systems)):
        if list(result["variables"].values) != [problem.variables for problem in problems]:
            return False
        fingerprints = np.ravel(result.get("fingerprint", ""))
        if any(
            theirs not in ("", ours.fingerprint) for theirs, ours in zip(fingerprints, problems, strict=False)
        ):
            return False
    return True


def _is_density_and_relaxation(results: Sequence[xr.Dataset]) -> bool:
    if len(results) != 2 or not all(isinstance(result, xr.Dataset) for result in results):
        return False
    first, second = results
    return "ln_g" in first and "tau" in second
