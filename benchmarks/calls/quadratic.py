"""Ising models, cuts and QUBOs, through the dimod sampler and through `lp.optimize`."""

import dimod
import networkx as nx
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from scipy import sparse

import landscape_pipe as lp
from benchmarks.calls.models import SEED, couplings_of, dimod_model, generated
from benchmarks.calls.rows import PEERS_BEST, Row, Side, doubling

USUAL_SWEEPS = 1000
RUNS = 16  # in the rows with a goal


def rows():
    rng = np.random.default_rng(SEED)
    for size in (20, 30):
        model = dimod.BQM(np.triu(rng.normal(size=(size, size))), "SPIN")
        for reads, seeds in ((1, 100), (100, 5), (1000, 3)):
            work = f"`DimodSampler`, {size} spins, Gaussian, all coupled, num_reads={reads}; mean energy"
            peers = [dwave(model, reads)]
            yield Row(f"sampler-{size}-reads-{reads}", work, sampler(model, reads), peers, seeds=seeds)

    pegasus = pegasus_like(rng)
    yield from same_call("one-run-square", "32×32 ±J", generated("lattice", size=32))
    cube = generated("lattice", size=10, dimensions=3, couplings="gaussian")
    yield from same_call("one-run-cube", "10×10×10 Gaussian", cube)
    yield from same_call("one-run-pegasus", "1,152 spins of degree 15, ±J", pegasus)
    for couplings, words in (("pm1", "±1"), ("gaussian", "Gaussian")):
        glass = generated("sk", size=300, couplings=couplings)
        yield from same_call(f"dense-{couplings}", f"SK 300, {words}", glass, runs=64, seeds=1)

    glasses = {
        "lattice-small": ("6×6 ±J", generated("lattice", size=6)),
        "lattice-large": ("50×50 Gaussian", generated("lattice", size=50, couplings="gaussian")),
        "sk-small": ("SK 30", generated("sk", size=30)),
        "sk-large": ("SK 600", generated("sk", size=600)),
        "ising-small": ("24 spins, all coupled", lp.ising(np.triu(rng.normal(size=(24, 24)), 1))),
        "ising-large": ("1,152 spins of degree 15", pegasus),
    }
    for name, (words, glass) in glasses.items():
        yield to_goal(name, words, glass, dimod_model(couplings_of(glass)))
    for scale, size, density in (("small", 40, 0.5), ("large", 1000, 0.1)):
        biases = np.triu(rng.integers(-100, 101, (size, size)) * (rng.random((size, size)) < density))
        words = f"A QUBO of {size:,} bits, {density:.0%} filled"
        yield to_goal(f"bqm-{scale}", words, lp.qubo(biases), dimod.BQM(biases, "BINARY"))
    for scale, size in (("small", 40), ("large", 2000)):
        graph = sparse.triu(nx.to_scipy_sparse_array(nx.gnm_random_graph(size, 4 * size, SEED)))
        model = dimod_model(graph / 2, offset=-graph.sum() / 2)
        yield to_goal(f"maxcut-{scale}", f"A random graph of {size:,} nodes", lp.maxcut(graph), model)


def pegasus_like(rng):
    """A ±J glass on two layers of 24×24 spins. Each has 14 neighbours near it, and one in the other layer."""
    sites = np.arange(2 * 24 * 24).reshape(2, 24, 24)
    shifts = [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (1, 2)]
    pairs = [(sites, np.roll(sites, shift, axis=(1, 2))) for shift in shifts] + [tuple(sites)]
    ends = np.sort(np.hstack([np.reshape(pair, (2, -1)) for pair in pairs]), axis=0)
    return lp.ising(sparse.coo_array((rng.choice([-1.0, 1.0], ends.shape[1]), ends), (sites.size,) * 2))


def same_call(name, words, glass, runs=1, seeds=12):
    """Both sides make the same number of runs and of sweeps, each with its default schedule."""
    model = dimod_model(couplings_of(glass))
    peers = [dwave(model, runs)]
    work = f"{words}, {runs} × {USUAL_SWEEPS:,} sweeps; mean energy"
    yield Row(f"{name}-sampler", f"`DimodSampler`, {work}", sampler(model, runs), peers, seeds=seeds)
    yield Row(f"{name}-optimize", f"`optimize`, {work}", optimiser(glass, runs), peers, seeds=seeds)


def to_goal(name, words, instance, model):
    """The goal is the mean energy of dwave-samplers with its defaults."""
    sweeps = doubling(15, 4 * USUAL_SWEEPS)
    peers = [dwave(model, RUNS, doubling(15, USUAL_SWEEPS)), openjij(model, sweeps)]
    if name == "sk-large":  # it works on dense matrices
        peers.append(bifurcation(model, sweeps))
    ours, seeds = optimiser(instance, RUNS, sweeps), 5 if instance.variables < 100 else 1
    return Row(f"optimize-{name}", f"{words}; mean energy of {RUNS} runs", ours, peers, PEERS_BEST, seeds)


def optimiser(instance, runs, efforts=(USUAL_SWEEPS,), **keys):
    def call(sweeps, seed):
        result = lp.optimize(instance, runs=runs, sweeps=sweeps, seed=seed, progress=False, **keys)
        return result["best_energy"].values.mean()

    return Side("ours", call, efforts)


def sampler(model, reads):
    return Side("ours", lambda _, seed: _mean(lp.DimodSampler().sample(model, num_reads=reads, seed=seed)))


def dwave(model, reads, efforts=(USUAL_SWEEPS,)):
    def call(sweeps, seed):
        return _mean(SimulatedAnnealingSampler().sample(model, num_reads=reads, num_sweeps=sweeps, seed=seed))

    return Side("dwave-samplers", call, efforts)


def openjij(model, efforts):
    def call(sweeps, _):  # with a seed, all its reads would be the same
        import openjij

        return _mean(openjij.SASampler().sample(model, num_reads=RUNS, num_sweeps=sweeps))

    return Side("OpenJij", call, efforts, needs="openjij")


def bifurcation(model, efforts):
    couplings = np.zeros((len(model),) * 2, np.float32)
    _, (tails, heads, weights), _ = model.to_numpy_vectors(range(len(model)))
    couplings[tails, heads] = weights

    def call(steps, seed):
        import simulated_bifurcation
        import torch

        torch.manual_seed(seed)
        keys = {"agents": RUNS, "max_steps": steps, "best_only": False, "early_stopping": False}
        _, energies = simulated_bifurcation.minimize(couplings, domain="spin", verbose=False, **keys)
        return energies.mean()

    return Side("simulated-bifurcation", call, efforts, needs="simulated_bifurcation")


def _mean(samples):
    return samples.record.energy.mean()
