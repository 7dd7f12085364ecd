"""A quick anneal of a few walkers, which tells whether to recombine states, and where to put rungs."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator

import numpy as np

from landscape_pipe.analyses.optimize.lockstep import inverse_temperatures
from landscape_pipe.analyses.optimize.methods.tsallis import temperatures
from landscape_pipe.analyses.optimize.optimiser import require
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.shared_keys import SharedKeys
from landscape_pipe.core.identity import generator
from landscape_pipe.core.sections import Section
from landscape_pipe.kernels.populations import Sweeper, Sweeps, Walkers, sweeper_for
from landscape_pipe.kernels.populations.exchanges import FEWEST_WALKERS
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.exchanges import recombined_share

TEMPERATURES = 32
SWEEPS = 4  # at each
FIRST_SWEEPS = 32  # to forget the random start
PAYING_SHARE = 0.006
"""Of the spins that an exchange must recombine. It is 0.001 to 0.004 in cubes, 0.01 on Chimera graphs,
and 0.05 or more in planes. A search gains from less than an average does, since one good child is enough."""


class ExchangeKeys(Section):
    """The key that the methods with cluster exchanges share."""

    exchanges: bool | None = None
    """For `population` and `parallel-tempering` on quadratic problems: whether walkers exchange clusters.
    Default: if a trial shows that it pays."""


def makes_exchanges(method: str, request: Request) -> bool:
    """Decide on cluster exchanges, or refuse them where there can be none.

    Args:
        method: Its name in the config.
        request: The instance and the user's options.

    Returns:
        The user's choice, or else whether they pay.
    """
    wanted = request.options.method_keys(ExchangeKeys).exchanges
    if not isinstance(request.problem, SpinModel):
        require(not wanted, method, "makes exchanges only on quadratic problems in spins or bits")
        return False
    return recombination_pays(request.problem, request.stream) if wanted is None else wanted


@functools.lru_cache(maxsize=4)
def recombination_pays(problem: SpinModel, stream: str) -> bool:
    """Tell whether cold walkers differ in many separate clusters, and not in a single one.

    Args:
        problem: The instance.
        stream: The name of its random stream.

    Returns:
        Whether trial exchanges recombine `PAYING_SHARE` of the spins.
    """
    request = Request(problem, stream, SharedKeys())
    sweeper = sweeper_for(problem)(problem, request.step, binned=True, walkers=FEWEST_WALKERS)
    colder_half = itertools.islice(_anneal(sweeper, request), TEMPERATURES // 2, None)
    return bool(np.mean([recombined_share(sweeper, walkers) for _, walkers in colder_half]) >= PAYING_SHARE)


def thermodynamic_length(sweeper: Sweeper, request: Request) -> tuple[np.ndarray, np.ndarray]:
    """Measure the distance along the schedule, in standard deviations of the energy.

    Since σ² = T² d⟨E⟩/dT, a step adds σ Δβ = √(Δ⟨E⟩ ΔT) / T. Unlike the spread of the energies, that ceases
    to grow once the walkers are frozen.

    Args:
        sweeper: Walks the problem.
        request: The instance and the user's options.

    Returns:
        Falling raw temperatures, and the distance of each from the first.
    """
    tried, means = np.transpose([(at, walkers.energies.mean()) for at, walkers in _anneal(sweeper, request)])
    steps = np.sqrt(np.abs(np.diff(np.minimum.accumulate(means)) * np.diff(tried))) / tried[:-1]
    return tried, np.append(0, np.cumsum(steps))


def _anneal(sweeper: Sweeper, request: Request) -> Iterator[tuple[float, Walkers]]:
    """Each raw temperature, with the walkers after their sweeps there."""
    schedule = dataclasses.replace(temperatures(request), sweeps=TEMPERATURES)
    betas = inverse_temperatures(schedule(np.arange(TEMPERATURES)), request.step).tolist()
    walkers = sweeper.start(generator(request.stream, "trial anneal"))
    sweeper.sweep(walkers, Sweeps(betas[0], FIRST_SWEEPS))
    for beta in betas:
        sweeper.sweep(walkers, Sweeps(beta, SWEEPS))
        yield 1 / beta, walkers
