"""Accuracy and honesty of the density of states. "Error" is the mean of |ln g − exact| over all levels."""

import functools
import time

import exact
import numpy as np

import landscape_pipe as lp
from landscape_pipe.analyses.density.methods import METHODS
from validation.cache import cached


@functools.cache
def system(name):
    """The instance, its energies and its exact ln g."""
    if name == "8×32 strip":
        instance = lp.ising(exact.strip_couplings(8, 32, 0))
        return instance, *exact.strip(instance, 8)
    if name == "SK 20":
        instance = lp.problem("sk", size=20)
        return instance, *exact.levels(exact.spectrum(instance))
    side = int(name.partition("×")[0])
    return lp.problem("lattice", size=side, couplings="ferro"), *exact.ferromagnet(side)


@cached
def trial(name, seed, **options):
    instance, energies, ln_g = system(name)
    begun = time.process_time()
    result = lp.density(instance, seed=seed, temperatures=[2], **options)
    seconds = time.process_time() - begun
    one, deviation = exact.compare(result, energies, ln_g)
    z = np.abs(deviation / one["ln_g_err"].values)[one["reliable"]]
    counts = {
        "levels": len(energies),
        "found": len(deviation),
        "reliable": len(z),
        "within 2": (z < 2).sum(),
        "beyond 4": (~(z <= 4)).sum(),
    }
    return {"error": np.abs(deviation).mean(), "seconds": seconds} | {k: int(v) for k, v in counts.items()}


def trials(name, seeds, **options):
    rows = [trial(name, seed, **options) for seed in range(seeds)]
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def mean(values):
    return f"{values.mean():.4f} ± {values.std(ddof=1) / len(values) ** 0.5:.4f}"


def accuracy():
    """4e7 proposals, 32 seeds, beside Wang-Landau 1/t."""
    for name, limit, ratio in (("16×16 ferromagnet", 0.06, 0.7), ("8×32 strip", 0.06, 0.4)):
        ours, theirs = (trials(name, 32, proposals=4e7, methods=m) for m in ("parq", "wang-landau-1/t"))
        complete, share = (
            (ours["found"] == ours["levels"]).all(),
            ours["error"].mean() / theirs["error"].mean(),
        )
        yield (
            f"{name}: error {mean(ours['error'])}, all levels found",
            complete and ours["error"].mean() <= limit,
        )
        yield f"{name}: 1/t has {mean(theirs['error'])}; ratio {share:.2f} (≤ {ratio})", share <= ratio


def methods():
    """4e7 proposals, 8 seeds. The score is error · √(CPU time), relative to parQ."""
    for name in ("16×16 ferromagnet", "8×32 strip"):
        base = trials(name, 32, proposals=4e7, methods="parq")
        unit = base["error"].mean() * np.median(base["seconds"]) ** 0.5
        for method in sorted(METHODS.keys() - {"exact"}):
            own = trials(name, 8, proposals=4e7, methods=method)
            score = own["error"] * np.median(own["seconds"]) ** 0.5 / unit
            no_better = score.mean() + 2 * score.std(ddof=1) / 8**0.5 >= 1
            yield (
                f"{name}, {method}: error {mean(own['error'])}, score {score.mean():.1f}",
                None if method == "parq" else no_better,
            )


@cached
def reliable_levels(keys, seed, **options):
    instance, begun = lp.problem(**keys), time.process_time()
    one = lp.density(instance, seed=seed, temperatures=[1], **options).squeeze()
    seconds, own = time.process_time() - begun, one.isel(level=one["reliable"].values)
    return seconds, own["energy"].values.tolist(), own["ln_g"].values.tolist()


def elsewhere():
    """Scatter of ln g · √(CPU time) of Wang-Landau 1/t relative to parQ, over 12 seeds at 4e7 proposals."""
    for keys in ({"kind": "tsp", "size": 20}, {"kind": "bipartition", "size": 60}):
        sides = [
            [reliable_levels(keys, seed, proposals=4e7, methods=method) for seed in range(12)]
            for method in ("parq", "wang-landau-1/t")
        ]
        runs = [run for side in sides for run in side]
        common = np.linspace(max(run[1][0] for run in runs), min(run[1][-1] for run in runs), 50)
        ours, theirs = (
            np.std([np.interp(common, *run[1:]) for run in side], axis=0).mean()
            * np.median([run[0] for run in side]) ** 0.5
            for side in sides
        )
        yield f"{keys}: {theirs / ours:.1f}", None


def coverage():
    """Long walkers with the default target, 20 seeds."""
    for name in ("SK 20", "8×32 strip", "16×16 ferromagnet"):
        t = {key: values.sum() for key, values in trials(name, 20, walkers=4).items()}
        reliable, covered = t["reliable"] / t["levels"], t["within 2"] / t["reliable"]
        yield (
            f"{name}: {reliable:.1%} of levels reliable, 2σ covers {covered:.1%}",
            reliable >= 0.95 and 0.88 <= covered <= 0.99,
        )


def forced():
    """Biased settings on 4e7 proposals."""
    for name in ("16×16 ferromagnet", "8×32 strip"):
        for seeds, options in (
            (6, {"walkers": 64}),
            (2, {"walkers": 1000}),
            (6, {"methods": "parq-annealed", "sweeps": 100}),
        ):
            t = trials(name, seeds, proposals=4e7, **options)
            share, wrong = (
                t["reliable"].sum() / t["levels"].sum(),
                t["beyond 4"].sum() / max(t["reliable"].sum(), 1),
            )
            yield (
                f"{name}, {options}: error {t['error'].mean():.2f}; "
                f"{share:.0%} reliable, of which {wrong:.1%} beyond 4σ",
                wrong < 0.05,
            )


def windows():
    """The 32×32 ferromagnet at 1e9 proposals, 10 seeds."""
    four, many = (trials("32×32 ferromagnet", 10, proposals=1e9, windows=count) for count in (1, 16))
    complete, ratio = (four["found"] == four["levels"]).all(), many["error"].mean() / four["error"].mean()
    yield (
        f"4 walkers: error {mean(four['error'])}, all levels found",
        complete and four["error"].mean() <= 0.09,
    )
    yield f"64 walkers in 16 windows: error {mean(many['error'])}; ratio {ratio:.2f} (≤ 1.5)", ratio <= 1.5


@cached
def binder_curve(side):
    options = {"temperature_range": [2.2, 2.34], "temperatures": np.linspace(2.22, 2.32, 21), "walkers": 4}
    one = lp.density(lp.problem("lattice", size=side, couplings="ferro"), proposals=1e9, **options).squeeze()
    return [one[name].values.tolist() for name in ("temperature", "binder_cumulant", "binder_cumulant_err")]


def binder():
    """Where the Binder cumulants of the 16×16 and 32×32 ferromagnets cross; T_c = 2.2692."""
    (t, small, small_err), (_, large, large_err) = (np.array(binder_curve(side)) for side in (16, 32))
    crossing = np.interp(0, small - large, t)
    error = np.interp(crossing, t, np.hypot(small_err, large_err) / np.gradient(small - large, t))
    given = np.isfinite([small, small_err, large, large_err]).all()
    yield f"T = {crossing:.4f} ± {error:.4f}", given and abs(crossing - 2.2692) < 0.01


CHECKS = {
    check.__name__: check for check in (accuracy, methods, elsewhere, coverage, forced, windows, binder)
}
