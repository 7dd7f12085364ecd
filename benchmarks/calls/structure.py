"""Local minima, Pareto fronts and optimal schedules."""

import math

import moocore
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from scipy.optimize import minimize

import landscape_pipe as lp
from benchmarks.calls import plain
from benchmarks.calls.models import ENUMERATION, SEED, couplings_of, dimod_model, enumerated, generated
from benchmarks.calls.rows import PEERS_BEST, Row, Side, doubling
from landscape_pipe.core.jit import inline
from landscape_pipe.markov import Model
from landscape_pipe.problems.base import Problem
from landscape_pipe.spaces.spins import Spins

WEIGHTED_SUMS = 64
STEPS = 100  # of a schedule


def rows():
    yield small_minima(generated("sk", size=16, couplings="gaussian"))
    yield chain_minima(np.random.default_rng(SEED).normal(size=49))
    yield small_front(objectives(16))
    yield large_front(objectives(100))
    tree = lp.problem("tree", energies=[3, 2, 2.2, 1, 0.5, 0, 1.2])
    yield control("control-tree-small", "A tree of 7 nodes", tree)
    heights = 6 - np.floor(np.log2(np.arange(1, 128))) + np.random.default_rng(SEED).random(127)
    yield control("control-tree-large", "A tree of 127 nodes", lp.problem("tree", energies=heights.tolist()))
    yield control("control-sk-large", "SK 11", generated("sk", size=11))


def small_minima(instance):
    def listed(_, __):
        spins, fields, _ = enumerated(instance)
        return math.log((spins * fields <= 0).all(axis=1).sum())

    ours = Side("ours", lambda _, seed: _ln_minima(instance, seed))
    work = "SK 16, by default but without a tree; ln of the number of minima"
    return Row("minima-small", work, ours, [Side(ENUMERATION, listed)])


@inline
def _unstable_near(bonds, spins, site):
    """Count the spins that a flip would improve, among a site and its neighbours. Bond k precedes spin k."""
    count = 0
    for k in range(max(site - 1, 0), min(site + 2, len(spins))):
        field = bonds[k] * spins[k - 1] + bonds[k + 1] * spins[min(k + 1, len(spins) - 1)]
        count += spins[k] * field < 0
    return count


@inline
def _change_of_unstable(bonds, spins, cache, site, _):
    before = _unstable_near(bonds, spins, np.int64(site))
    spins[site] = -spins[site]
    after = _unstable_near(bonds, spins, np.int64(site))
    spins[site] = -spins[site]
    return after - before


@inline
def _flip(bonds, spins, cache, site, _):
    spins[site] = -spins[site]


class UnstableSpins(Problem):
    """The number of spins of an open chain that a flip would improve. Minima are the states with none."""

    delta = staticmethod(_change_of_unstable)
    apply = staticmethod(_flip)

    def __init__(self, couplings):
        self.data = np.pad(couplings, 1)
        self.space = Spins(len(couplings) + 1)

    def raw_energy(self, state):
        fields = self.data[:-1] * np.roll(state, 1) + self.data[1:] * np.roll(state, -1)
        return (state * fields < 0).sum()


def chain_minima(couplings):
    """The count is known, since a bond may be broken in a minimum if it is weaker than both beside it."""
    instance, size = lp.ising(np.diag(couplings, 1)), len(couplings) + 1
    strengths = np.abs(couplings)
    expected = math.log(2) * (1 + (strengths[1:-1] < np.minimum(strengths[:-2], strengths[2:])).sum())

    def ours(target_error, seed):
        return abs(_ln_minima(instance, seed, target_error=target_error) - expected)

    def wang_landau(steps, seed):
        ln_g = plain.wang_landau(UnstableSpins(couplings), 0, np.ones((size + 1, 1), bool), steps, seed)
        return abs(ln_g[0, 0] - expected)

    peer = Side("plain Numba Wang-Landau 1/t in the unstable spins", wang_landau, doubling(1e6, 1e9))
    work = f"A Gaussian chain of {size} spins; error of ln of the number of minima"
    return Row("minima-large", work, Side("ours", ours, (0.2, 0.05)), [peer], goal=0.05)


def _ln_minima(instance, seed, **keys):
    return lp.minima(instance, leaves=0, seed=seed, progress=False, **keys)["ln_minima"].item()


def objectives(size):
    return list(lp.ensemble("sk", size=size, couplings="gaussian", instances=2, seed=SEED))


def small_front(glasses):
    def listed(_, __):
        return _area(np.column_stack([enumerated(glass)[2] for glass in glasses]))

    peers = [Side(f"{ENUMERATION}, and moocore", listed)]
    return Row("pareto-small", "Two SK 16; minus the hypervolume", _front(glasses), peers, PEERS_BEST)


def large_front(glasses):
    matrices = [couplings_of(glass).toarray() for glass in glasses]

    def weighted_sums(sweeps, seed):
        states = []
        for share in np.linspace(0, 1, WEIGHTED_SUMS):
            model = dimod_model(share * matrices[0] + (1 - share) * matrices[1])
            found = SimulatedAnnealingSampler().sample(model, num_reads=4, num_sweeps=sweeps, seed=seed)
            states.append(found.record.sample[:, np.argsort(found.variables)])
        spins = np.vstack(states)
        return _area(np.column_stack([((spins @ matrix) * spins).sum(axis=1) for matrix in matrices]))

    peers = [Side("dwave-samplers on weighted sums", weighted_sums, doubling(15, 1000))]
    return Row(
        "pareto-large", "Two SK 100; minus the hypervolume", _front(glasses), peers, PEERS_BEST, seeds=2
    )


def _front(glasses):
    def call(sweeps, seed):
        result = lp.pareto(glasses, methods="sa", sweeps=sweeps, seed=seed, progress=False)
        return _area(result["energy"].values[0])

    return Side("ours", call, doubling(15, 4000))


def _area(energies):
    return -moocore.hypervolume(energies[(energies < 0).all(axis=1)], ref=[0, 0])


def control(name, words, instance):
    def ours(_, __):
        return lp.control(instance, schedules="temperature", steps=STEPS, progress=False)["value"].item()

    def gradient_descent(_, __):
        model = Model.of(instance)
        start = np.linspace(0.5, 3, STEPS)
        return -minimize(_cost_and_gradient, start, (model,), jac=True, bounds=[(0, None)] * STEPS).fun

    work = f"{words}, {STEPS} temperatures; chance to end in the ground state, the higher the better"
    peer = Side("SciPy's L-BFGS-B on the master equation", gradient_descent)
    return Row(name, work, Side("ours", ours), [peer], seeds=1)


def _cost_and_gradient(betas, model):
    """Minus the chance to end in the ground state, and its gradient from a backward pass."""
    sources, targets, states = model.sources, model.targets, len(model.energies)
    rises = np.maximum(model.energies[targets] - model.energies[sources], 0)
    distinct, kind = np.unique(rises, return_inverse=True)
    rates = model.proposals * np.exp(-np.outer(betas, distinct))[:, kind]
    chances, flows = model.start, []
    for rate in rates:
        flows.append(rate * chances[sources])
        chances = chances + np.bincount(targets, flows[-1], states) - np.bincount(sources, flows[-1], states)
    costs = -1.0 * np.isclose(model.energies, model.energies.min())
    value, gradient = costs @ chances, np.zeros(len(betas))
    for step in reversed(range(len(betas))):
        changes = costs[targets] - costs[sources]
        gradient[step] = -(rises * flows[step]) @ changes
        costs = costs + np.bincount(sources, rates[step] * changes, states)
    return value, gradient
