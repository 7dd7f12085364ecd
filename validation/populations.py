"""Population parQ: its reach on large glasses, the honesty of its errors, and where it is chosen."""

import functools
import time

import exact
import landscapes
import numpy as np
import xarray as xr
from alternating_fields import random_fields

import landscape_pipe as lp
from landscape_pipe.analyses.density.thermal import kac_ward
from validation.cache import ROOT, cached, workflow

TEMPERATURES = np.array([0.35, 0.4, 0.5, 0.6, 0.8, 1, 1.5, 2, 4])


def in_error_bars(deviations, errors, given):
    """NaN where a value is withheld. One that is `given` without an error bar is infinitely far off."""
    return np.where(
        given, np.nan_to_num(deviations / errors, nan=np.inf, posinf=np.inf, neginf=-np.inf), np.nan
    )


def judged(label, deviations, errors, more=""):
    sigmas = np.abs(deviations / errors).max()
    passed = sigmas <= 3 and errors.max() <= 0.25
    return f"{label}: largest error bar {errors.max():.3f}, largest deviation {sigmas:.1f}σ{more}", bool(
        passed
    )


@cached
def public_torus(name):
    _, temperatures, ln_z = exact.torus(name)
    problem = {"kind": "ising", "file": str(exact.DATA / "ising" / name)}
    output = workflow({"glass": {"problem": problem, "density": {"temperatures": temperatures.tolist()}}})
    one = xr.open_zarr(output / "glass/density.zarr").squeeze()
    seconds = float((output / ".logs/cluster.log").read_text().split(" tasks took ")[1].split()[0])
    warm = temperatures >= 0.5
    return (one["ln_z"].values - ln_z)[warm].tolist(), one["ln_z_err"].values[warm].tolist(), seconds


def tori():
    """The three public periodic glasses through the workflow, with default settings, for T ≥ 0.5."""
    for name in ("torus-pm1-50-a.txt", "torus-pm1-50-b.txt", "torus-gaussian-24.txt"):
        deviations, errors, seconds = public_torus(name)
        text, passed = judged(name, np.array(deviations), np.array(errors), f", {seconds:.0f} s in tasks")
        yield text, passed and seconds <= 180


@functools.cache
def strip(seed):
    instance = lp.ising(exact.strip_couplings(10, 80, seed))
    return instance, *exact.strip(instance, 10)


# The least budget that leaves room for a few populations.
GLASSES = {"10×80 strip": 4e9, "32×32 ±J": 8e9, "8×8 Gaussian": 6e8}


@cached
def glass_run(name, seed, proposals):
    """Deviations from the exact answer in error bars, coldest first; NaN where a value is withheld."""
    options = {"seed": seed, "sampler": "population", "proposals": proposals, "temperatures": TEMPERATURES}
    if name == "10×80 strip":
        instance, energies, ln_g = strip(seed % 5)
        one, deviations = exact.compare(lp.density(instance, **options), energies, ln_g)
        ln_z = exact.thermodynamics(energies, TEMPERATURES, ln_g)["ln_z"]
        levels = np.pad(
            in_error_bars(deviations, one["ln_g_err"].values, one["reliable"].values),
            (len(ln_g) - len(deviations), 0),
            constant_values=np.nan,
        )
    else:
        keys = {"size": 32} if name == "32×32 ±J" else {"size": 8, "couplings": "gaussian"}
        instance, levels = lp.problem("lattice", seed=seed, **keys), []
        ln_z = kac_ward.ln_z(instance, TEMPERATURES)
        try:
            one = lp.density(instance, **options).squeeze()
        except lp.LandscapeError:  # the budget is refused
            return {"ln Z": [np.nan] * int(np.isfinite(ln_z).sum()), "ln g": []}
    known = np.isfinite(ln_z)
    return {
        "ln Z": in_error_bars(
            one["ln_z"].values - ln_z, one["ln_z_err"].values, one["ln_z"].notnull().values
        )[known].tolist(),
        "ln g": list(levels),
    }


def honesty():
    """120 runs on glasses with exact answers, at 1 to 16 times the least budget; ample is 8 or more."""
    runs = [
        (factor, glass_run(name, 1000 + 40 * k + repeat, least * factor))
        for k, (name, least) in enumerate(GLASSES.items())
        for repeat, factor in enumerate([1, 2, 4, 8, 16] * 8)
    ]
    for quantity in ("ln Z", "ln g"):
        each = [(factor, np.array(run[quantity])) for factor, run in runs if run[quantity]]
        given = [z[~np.isnan(z)] for _, z in each]
        z, coldest = np.abs(np.concatenate(given)), np.abs([own[0] for own in given if len(own)])
        covered, wild, cold = (z < 2).mean(), (z > 4).mean(), (coldest < 2).mean()
        yield (
            f"{quantity}: 2σ covers {covered:.1%}, of the coldest {cold:.1%}; {wild:.2%} are beyond 4σ",
            covered >= 0.88 and wild < 0.01 and cold >= 0.85,
        )
        starved, ample = (np.concatenate([z for f, z in each if f in own]) for own in ([1], [8, 16]))
        share, ratio = np.isfinite(ample).mean(), 1 / np.sqrt(np.nanmean(ample**2))
        yield (
            f"{quantity}: {np.isfinite(starved).mean():.0%} given at the least budget and {share:.0%} at "
            f"ample ones, where error bars are {ratio:.2f} times the scatter",
            share >= 0.9 and ratio <= 1.5,
        )


@cached
def g11_run(seed, **options):
    instance, begun = lp.problem("maxcut", file=exact.DATA / "maxcut/G11.txt"), time.process_time()
    one = lp.density(instance, seed=seed, temperatures=[1], **options).squeeze()
    reliable = one.isel(level=one["reliable"].values)
    return time.process_time() - begun, reliable["energy"].values.tolist(), reliable["ln_g"].values.tolist()


def choice():
    """What `auto` picks, and where that is populations, their scatter over 8 seeds at equal CPU time."""
    sides = [
        [g11_run(seed, **o) for seed in range(8)]
        for o in ({"walkers": 4, "proposals": 1e9}, {"proposals": 1e11})
    ]
    common = functools.reduce(np.intersect1d, [energies for side in sides for _, energies, _ in side])
    walkers, ours = (
        np.std([np.interp(common, *run[1:]) for run in side], axis=0).mean()
        * np.median([run[0] for run in side]) ** 0.5
        for side in sides
    )
    yield (
        f"G11, {len(common)} levels: {ours / walkers:.2f} times the scatter of long walkers",
        ours <= 1.3 * walkers,
    )

    potts = lp.problem("custom", module=landscapes.POTTS, size=60, parameters={"colors": 10})
    one, deviations = exact.compare(lp.density(potts), *exact.mean_field_potts(60, 10))
    reliable = one["reliable"].values
    sigmas = np.abs(deviations / one["ln_g_err"].values)[reliable]
    yield (
        f"Mean-field Potts plug-in: {one['sampler'].item()}; {reliable.mean():.0%} of the levels reliable, "
        f"the lowest {'too' if reliable[0] else 'not'}; 2σ covers {(sigmas < 2).mean():.0%}",
        reliable[0] and (sigmas < 4).mean() > 0.99,
    )
    one = lp.density(
        landscapes.blume_capel(12, 1.625), temperatures=[3], max_proposals=2e10, target_error=0.5
    ).squeeze()
    reason = one["sampler_reason"].item()
    yield f"Blume-Capel model in pairs of spins: {reason}", "first-order transition" in reason


def solved(name, seed):
    """An instance, and its exact ln Z as a function of the temperatures."""
    if name == "random fields":
        return random_fields(200 + 20 * (seed % 3))
    if name == "Potts plug-in":
        energies, ln_g = exact.mean_field_potts(160, 3)
        instance = lp.problem("custom", module=landscapes.POTTS, size=160, parameters={"colors": 3})
        return instance, lambda temperatures: exact.thermodynamics(energies, temperatures, ln_g)["ln_z"]
    instance = lp.problem("lattice", size=20, couplings=name, seed=seed)
    return instance, functools.partial(kac_ward.ln_z, instance)


@cached
def rung(name, seed, proposals):
    """The deviations of the coldest, a middle and the warmest ln Z given; None if the budget is refused."""
    instance, ln_z = solved(name, seed)
    try:
        one = lp.density(instance, seed=seed, proposals=proposals).squeeze()
    except lp.LandscapeError:
        return None
    given = np.flatnonzero(one["ln_z"].notnull())
    if not len(given):
        return []
    some = one.isel(temperature=given[[0, len(given) // 2, -1]])
    sigmas = ((some["ln_z"] - ln_z(some["temperature"].values)) / some["ln_z_err"]).values
    return sigmas[~np.isnan(sigmas)].tolist()  # the exact one is unknown when very cold


def short_budgets():
    """Budgets from 1e6 to 1e8 on five problems of 160 to 400 variables, with three seeds."""
    runs = [
        rung(name, seed, proposals)
        for name in ("pm1", "ferro", "gaussian", "random fields", "Potts plug-in")
        for seed in (71, 72, 73)
        for proposals in (1e6, 1e7, 1e8)
    ]
    made = [run for run in runs if run is not None]
    empty = sum(not run for run in made)
    yield f"{len(runs) - len(made)} of {len(runs)} runs are refused, and {empty} give nothing", empty == 0
    sigmas = np.abs(np.concatenate(made))
    covered = (sigmas < 2).mean()
    yield (
        f"2σ covers {covered:.1%} of {len(sigmas)} values; the worst is off by {sigmas.max():.1f}σ",
        covered >= 0.88 and (sigmas > 4).mean() < 0.01,
    )


def heilmann():
    """The thesis's five glasses: workflow/configs/heilmann.yaml."""
    output = workflow(ROOT / "workflow/configs/heilmann.yaml")
    result = xr.open_zarr(output / "density/density.zarr").load().isel(method=0)
    deviations = result["ln_z"] - result["exact_ln_z"]
    given = result["ln_z"].notnull()
    sigmas, relative = (
        float(np.abs(deviations / result[per]).where(given, 0).max(skipna=False))
        for per in ("ln_z_err", "ln_z")
    )
    is_whole = bool(given.all() and result["ground_entropy"].notnull().all())
    yield (
        f"Ground energies {result['ground_energy'].values}, with entropies "
        f"{result['ground_entropy'].values.round(2)} ± {result['ground_entropy_err'].values.round(2)}",
        is_whole,
    )
    yield f"It lies within {relative:.1e} (relative) and {sigmas:.1f}σ", bool(given.any()) and sigmas < 4
    for study in ("1e4-sweeps", "1e6-sweeps"):
        found = xr.open_zarr(output / study / "density.zarr")["own_best_energy"].load()
        for k, method in enumerate(found["method"].values):
            yield f"{study}, {method}: {found.values[:, k]}", None


CHECKS = {check.__name__: check for check in (tori, honesty, choice, short_budgets, heilmann)}
