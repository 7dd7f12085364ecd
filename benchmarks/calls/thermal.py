"""Densities of states, samples and relaxation times."""

import functools
import math

import exact
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from scipy import fft

import landscape_pipe as lp
from benchmarks.calls import plain
from benchmarks.calls.models import ENUMERATION, SEED, couplings_of, dimod_model, enumerated, generated
from benchmarks.calls.rows import Row, Side, doubling
from benchmarks.counting_peers import ganak
from validation.samples import exact_energy

TARGET_ERRORS = (0.32, 0.16, 0.08, 0.04, 0.02, 0.01)
LN_G_ERROR = 0.02  # the goal, as a mean over all levels
DRAWS = 1000
RELAXATION_RUNS = 8


def rows():
    small = generated("lattice", size=4)
    yield small_density("density-small", lp.density, small, with_magnetisation=False)
    yield strip_density(width=8, length=32)
    yield count("density-sat-small", generated("sat", size=30, clauses=3.5))
    yield count("density-sat-large", generated("sat", size=100, clauses=3.5))
    yield small_density("joint-small", lp.joint, small, with_magnetisation=True)
    yield ring_joint(size=64)
    yield small_sample(generated("sk", size=16))
    yield large_sample(generated("lattice", size=16, couplings="gaussian"))
    yield relaxation("relaxation-small", "SK 40", generated("sk", size=40), steps=10**5)
    yield relaxation("relaxation-large", "32×32 ±J", generated("lattice", size=32), steps=10**7)


def small_density(name, analysis, instance, with_magnetisation):
    """Our defaults, beside a list of all states."""

    def ours(_, seed):
        return analysis(instance, seed=seed, progress=False)["ln_g"].max()

    def listed(_, __):
        spins, _, energies = enumerated(instance)
        keys = energies + with_magnetisation * spins.sum(axis=1) / (4 * instance.variables)
        return math.log(np.unique(keys, return_counts=True)[1].max())

    return Row(name, "4×4 ±J, by default; the largest ln g", Side("ours", ours), [Side(ENUMERATION, listed)])


def strip_density(width, length):
    instance = lp.ising(exact.strip_couplings(width, length, SEED))

    @functools.cache
    def reference():
        energies, ln_g = exact.strip(instance, width)
        return energies, np.zeros(len(energies), int), ln_g

    work = f"{width}×{length} ±J; mean error of ln g"
    return to_error("density-large", work, lp.density, instance, reference)


def ring_joint(size):
    @functools.cache
    def reference():
        """A state with k domains of each sign has 2k walls, and its spins are shared out among them."""
        cells = [(-size, 0, 1), (-size, size, 1)]
        for up in range(1, size):
            for k in range(1, min(up, size - up) + 1):
                ways = size * math.comb(up - 1, k - 1) * math.comb(size - up - 1, k - 1) / k
                cells.append((4 * k - size, up, ways))
        energies, ups, counts = np.transpose(cells)
        return energies, ups.astype(int), np.log(counts)

    instance = generated("lattice", size=size, dimensions=1, couplings="ferro")
    return to_error(
        "joint-large", f"A ring of {size} spins; mean error of ln g", lp.joint, instance, reference
    )


def to_error(name, work, analysis, instance, reference):
    """`reference` gives the exact energy, number of spins that are up, and ln g of each cell."""
    problem = instance.problem

    def ours(target_error, seed):
        energies, ups, ln_g = reference()
        result = analysis(instance, target_error=target_error, seed=seed, progress=False).squeeze()
        our_ups = (result["value"].values + problem.size) / 2 if ups.any() else 0 * result["energy"].values
        cells = zip(result["energy"].values.round(), our_ups, strict=True)
        found = dict(zip(cells, result["ln_g"].values, strict=True))
        return np.abs([found.get(cell, np.nan) for cell in zip(energies, ups, strict=True)] - ln_g).mean()

    def wang_landau(steps, seed):
        energies, ups, ln_g = reference()
        raw = (energies - problem.offset) / problem.unit
        cells = np.rint(raw - raw.min()).astype(int), ups
        exists = np.zeros([axis.max() + 1 for axis in cells], bool)
        exists[cells] = True
        return np.abs(plain.wang_landau(problem, raw.min(), exists, steps, seed)[cells] - ln_g).mean()

    peer = Side("plain Numba Wang-Landau 1/t", wang_landau, doubling(1e7, 2e9))
    return Row(name, work, Side("ours", ours, TARGET_ERRORS), [peer], LN_G_ERROR, seeds=2)


def count(name, formula):
    def ours(_, seed):
        result = lp.density(formula, seed=seed, progress=False).squeeze()
        return result["ln_g"].values[result["energy"].values == 0].item()

    clauses = formula.arrays["literals"].reshape(-1, 3).tolist()
    peer = Side("Ganak", lambda _, __: math.log(ganak(clauses)), needs="pyganak")
    work = f"Random 3-SAT with {formula.variables} variables, by default; ln of the number of solutions"
    return Row(name, work, Side("ours", ours), [peer], seeds=1)


def small_sample(instance):
    def listed(_, seed):
        energies = enumerated(instance)[2]
        weights = np.exp(energies.min() - energies)
        return np.random.default_rng(seed).choice(energies, DRAWS, p=weights / weights.sum()).mean()

    ours = Side("ours", lambda _, seed: _draws(instance, seed).mean())
    return Row(
        "sample-small", f"{DRAWS:,} states of SK 16 at T = 1; mean energy", ours, [Side(ENUMERATION, listed)]
    )


def large_sample(instance):
    model, mean = dimod_model(couplings_of(instance)), functools.cache(lambda: exact_energy(instance, 1.0))

    def bias(energies):
        return abs(energies.mean() - mean()) / (energies.std() / math.sqrt(DRAWS))

    def anneals(sweeps, seed):
        keys = {"beta_range": (0.5, 1), "beta_schedule_type": "linear", "num_sweeps": sweeps, "seed": seed}
        return bias(SimulatedAnnealingSampler().sample(model, num_reads=DRAWS, **keys).record.energy)

    ours = Side("ours", lambda _, seed: bias(_draws(instance, seed)))
    work = f"{DRAWS:,} states of 16×16 Gaussian at T = 1; bias of the energy in standard errors"
    return Row("sample-large", work, ours, [Side("dwave-samplers", anneals, doubling(20, 5120))], 2, seeds=2)


def relaxation(name, words, instance, steps):
    """The same steps on both sides. The baseline keeps every N/16-th energy, and correlates them by FFT."""
    problem, temperature, burn_in = instance.problem, 3.0, steps // 100
    spacing = problem.size // 16

    def ours(_, seed):
        keys = {"temperatures": [temperature], "steps": steps, "burn_in": burn_in, "runs": RELAXATION_RUNS}
        return lp.relaxation(instance, seed=seed, progress=False, **keys)["tau"].item()

    def one_run(rng):
        temperatures = np.full((burn_in + steps) // spacing, temperature)
        energies = plain.metropolis(problem, temperatures, spacing, rng)[burn_in // spacing :]
        padded = fft.next_fast_len(len(energies) + 1000, real=True)
        correlation = fft.irfft(np.abs(fft.rfft(energies - energies.mean(), padded)) ** 2, padded)
        lags = np.arange(np.argmax(correlation < 0.1 * correlation[0]))
        return -spacing / np.polyfit(lags, np.log(correlation[lags]), 1)[0]

    def theirs(_, seed):
        return np.mean([one_run(rng) for rng in np.random.default_rng(seed).spawn(RELAXATION_RUNS)])

    work = f"{words} at T = 3, {RELAXATION_RUNS} runs of 1e{math.log10(steps):.0f} steps; τ"
    return Row(name, work, Side("ours", ours), [Side("plain Numba Metropolis and an FFT", theirs)], seeds=2)


def _draws(instance, seed):
    return lp.sample(instance, temperatures=1, count=DRAWS, seed=seed, progress=False)["energy"].values
