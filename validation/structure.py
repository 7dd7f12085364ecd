"""Minima, barriers and Pareto fronts, against enumeration and formulas."""

import time

import exact
import numpy as np

import landscape_pipe as lp
from landscape_pipe import markov
from validation.cache import cached


@cached
def small_run(kind, seed):
    keys = {"size": 20} if kind == "sk" else {"shape": [4, 5]}
    instance = lp.problem(kind, couplings=["gaussian", "pm1"][seed % 2], seed=seed, **keys)
    energies, states = exact.spectrum(instance), np.arange(2**20)
    stable = np.logical_and.reduce([energies <= energies[states ^ (1 << k)] + 1e-9 for k in range(20)])
    return exact.minima_sigmas(
        lp.minima(instance, leaves=0, seed=seed).squeeze("instance"), energies[stable], 0.0
    ).tolist()


@cached
def chain_run(seed):
    rng = np.random.default_rng(seed)
    couplings = (
        rng.normal(size=99) if seed % 2 else rng.permutation(np.arange(1, 100)) * rng.choice([-1, 1], 99)
    )
    one = lp.minima(lp.ising(np.diag(couplings, 1)), leaves=0, seed=seed).squeeze("instance")
    energies, ln_g = exact.chain_minima(couplings)
    reached = (
        one["bin_low"][0] <= energies[0] + 1e-9 and one["reliable"][: int(one["ln_g"].argmax("level"))].all()
    )
    return exact.minima_sigmas(one, energies, ln_g).tolist(), one["ln_minima_err"].item(), bool(reached)


def coverage(label, runs, least_share):
    totals, levels = np.abs([own[0] for own in runs]), np.abs(np.concatenate([own[1:] for own in runs]))
    given = levels[~np.isnan(levels)]
    share = len(given) / len(levels)
    text = f"{label}: totals within {totals.max():.1f}σ; {share:.0%} of the levels given"
    return (
        f"{text}, 2σ covers {(given < 2).mean():.0%}, the worst is {given.max():.1f}σ",
        totals.max() < 4 and given.max() < 5 and (given < 2).mean() >= 0.88 and share >= least_share,
    )


def minima():
    """Counts with default settings: 12 glasses of 20 spins, and 4 chains of 100."""
    yield coverage(
        "N = 20", [small_run(kind, seed) for kind in ("sk", "lattice") for seed in range(500, 506)], 1
    )
    sigmas, errors, reached = zip(*(chain_run(seed) for seed in range(500, 504)), strict=True)
    yield coverage("Chains", sigmas, 0.85)
    yield (
        f"Chains: errors of the total up to {np.max(errors):.3f}; {sum(reached)} reach the ground state",
        np.max(errors) < 0.1 and all(reached),
    )


@cached
def glass_run(size, seed):
    instance = lp.problem("sk", size=size, couplings="gaussian", seed=seed)
    return lp.minima(instance, leaves=0, target_error=0.2, max_proposals=2e5 * size**2, seed=seed)[
        "ln_minima"
    ].item()


def growth():
    """The mean number of minima of Gaussian SK glasses (6 each of 20, 40, 60 spins) is exp(0.1992 N)."""
    sizes = [20, 40, 60]
    counts = np.exp([[glass_run(size, seed) for seed in range(500, 506)] for size in sizes])
    errors = counts.std(axis=1, ddof=1) / counts.mean(axis=1) / 6**0.5
    fit, covariance = np.polyfit(sizes, np.log(counts.mean(axis=1)), 1, w=1 / errors, cov="unscaled")
    yield f"rate {fit[0]:.4f} ± {covariance[0, 0] ** 0.5:.4f}", abs(fit[0] / 0.1992 - 1) < 0.1


@cached
def same_tree(kind, couplings):
    instance = lp.problem(kind, size=16 if kind == "sk" else 4, couplings=couplings, seed=500)
    one, tree = (
        lp.minima(instance, leaves=1000).squeeze("instance"),
        markov.barrier_tree(markov.Model.of(instance)),
    )
    return exact.forks(one["node_energy"].values, one["node_parent"].values) == exact.forks(
        tree.energies, tree.parents
    )


@cached
def large_tree(seed):
    begun = time.process_time()
    one = lp.minima(lp.problem("lattice", size=10, couplings="gaussian", seed=seed), seed=seed).squeeze(
        "instance"
    )
    return (
        time.process_time() - begun,
        int(one["leaf_energy"].count()),
        int(one["flooded"]),
        one["node_exact"].values[50:].tolist(),
    )


def barriers():
    """Trees of 16 spins against `markov`, and of 10×10 Gaussian glasses with default settings."""
    same = [same_tree(kind, couplings) for kind in ("sk", "lattice") for couplings in ("gaussian", "pm1")]
    yield f"N = 16: {sum(same)} of {len(same)} trees are the same", all(same)
    for seconds, leaves, states, forks in map(large_tree, (500, 501)):
        text = f"10×10: {leaves} leaves in {seconds:.0f} CPU s; {states:,} states flooded"
        yield (
            f"{text}, {sum(forks)} of {len(forks)} forks exact",
            seconds < 60 and leaves == 50 and states >= 10**6,
        )


@cached
def kro_fronts():
    instances = [lp.problem("tsp", file=exact.DATA / f"tsplib/kro{k}100.tsp") for k in "AB"]
    lp.pareto(instances, runs=1, sweeps=1)  # compiles
    lp.optimize(lp.tsp(distances=instances[0].problem.data.values / 3), runs=1, sweeps=1)
    begun = time.process_time()
    ours = lp.pareto(instances, seed=500)
    middle, tables, points = time.process_time(), [own.problem.data.values for own in instances], []
    for share in np.linspace(0, 1, 100):
        tour = lp.optimize(lp.tsp(distances=share * tables[0] + (1 - share) * tables[1]), runs=4).squeeze()
        points.append(
            [
                own.problem.energy(tour["best_state"].values[tour["best_energy"].values.argmin()])
                for own in instances
            ]
        )
    theirs = exact.area(exact.pareto_front(np.array(points)), ours["reference"].values)
    return (ours["hypervolume"].values / theirs).tolist(), middle - begun, time.process_time() - middle


def fronts():
    """kroA100 with kroB100, against 100 weighted sums that `optimize` solves with 4 runs each."""
    (annealed, extremal), ours, theirs = kro_fronts()
    yield (
        f"hypervolume: {annealed:.4f} (sa) and {extremal:.4f} (eo) times theirs",
        annealed > 0.99 and extremal > 0.99,
    )
    yield f"CPU time: {ours:.0f} s for both, against {theirs:.0f} s", ours < theirs


CHECKS = {check.__name__: check for check in (minima, growth, barriers, fronts)}
