"""The Arrhenius coefficients of Gehring et al. (2003), and the slowest mode."""

import numpy as np
import xarray as xr

import landscape_pipe as lp
from landscape_pipe.markov import Model
from validation.cache import ROOT, cached, workflow

# Centre and half-width (about four standard errors) from an independent implementation, with the
# cutoffs of the paper's Table 2.
RANGES = {
    "STSP": [(0.502, 0.006), (-1.21, 0.12), (0.437, 0.020), (0.5, 1.0)],
    "ETSP": [(0.500, 0.006), (-1.19, 0.12), (0.478, 0.040), (0.2, 1.4)],
    "SPG": [(0.245, 0.003), (-0.42, 0.05), (2.20, 0.09), (-5.6, 3.5)],
    "GBP": [(0.1253, 0.0006), (-0.413, 0.015), (0.027, 0.005), (1.29, 0.30)],
}
# At T = ∞ and large N, one step lowers R by 1 / (c1 N).
EXACT_C1 = {
    "STSP": ({"kind": "tsp", "distances": "uniform"}, 1 / 2),
    "ETSP": ({"kind": "tsp"}, 1 / 2),
    "SPG": ({"kind": "sk"}, 1 / 4),
    "GBP": ({"kind": "bipartition"}, 1 / 8),
}


def row(label, result, name, centre, width):
    value, error = float(result[name]), float(result[f"{name}_err"])
    return f"{label} {name} = {value:.4f} ± {error:.4f} (expected {centre} ± {width})", abs(
        value - centre
    ) <= width


def default_cutoff():
    """The four problems at five sizes with default settings: c1 within 1% of its exact value."""
    studies = {
        name: {"problem": keys | {"size": [20, 40, 60, 80, 100]}, "relaxation": {}}
        for name, (keys, _) in EXACT_C1.items()
    }
    output = workflow(studies)
    for name, (_, c1) in EXACT_C1.items():
        result = xr.open_zarr(output / name / "relaxation.zarr")
        yield row(name, result, "c1", c1, c1 / 100)
        if name == "SPG":
            # Its plot bends upwards, from a slope of √(8/π) = 1.6 at T = ∞ to the paper's 2.0 in its window.
            yield row(name, result, "c3", 1.8, 0.2)


def gehring():
    """The whole campaign, with the cutoffs of Table 2."""
    output = workflow(ROOT / "workflow/configs/gehring.yaml")
    for study, ranges in RANGES.items():
        result = xr.open_zarr(output / study / "relaxation.zarr").load()
        for k, (centre, width) in enumerate(ranges, 1):
            yield row(study, result, f"c{k}", centre, width)
        for rule in ("slowdown", "scatter"):
            yield (
                f"{study}, {rule}: {result['rule_coefficients'].sel(rule=rule).values.round(3)}",
                None,
            )


@cached
def slow_run(family, seed):
    """slow_tau, its error and the exact time, at the default temperatures but ∞."""
    rng = np.random.default_rng(seed)
    instance = {
        "SK": lp.problem("sk", size=10, couplings="gaussian", seed=seed),
        "SK in random fields": lp.ising(np.triu(rng.normal(size=(9, 9)), 1) / 3, rng.normal(size=9) / 2),
        "bipartition": lp.problem("bipartition", size=10, edge_probability=0.4, seed=seed),
    }[family]
    one, model = (
        lp.relaxation(instance, seed=seed).squeeze().isel(temperature=slice(1, None)),
        Model.of(instance),
    )
    # The second largest eigenvalue. When hot, one near −1 has a larger modulus: each flip changes the parity.
    chains = [model.annealing(t) for t in one["temperature"].values]
    exact = [-1 / np.log1p(-1 / (own.rate * own.relaxation_time(continuous=True))) for own in chains]
    return one["slow_tau"].values.tolist(), one["slow_tau_err"].values.tolist(), exact


def slow_mode():
    """Against the second eigenvalue of the exact chain, on ten instances of each family."""
    for family in ("SK", "SK in random fields", "bipartition"):
        tau, error, exact = np.hstack([slow_run(family, seed) for seed in range(100, 110)])
        given = np.isfinite(tau)
        covered, off = (np.abs(tau - exact) < 2 * error)[given].mean(), np.abs(np.log(tau / exact))[given]
        yield (
            f"{family}: {given.mean():.0%} given, of which 2σ covers {covered:.0%}; the median deviation is "
            f"{np.median(off):.0%}, and {(off > np.log(2)).mean():.0%} are off by a factor of two",
            covered >= 0.85 and given.mean() >= 0.95,
        )


CHECKS = {check.__name__: check for check in (default_cutoff, gehring, slow_mode)}
