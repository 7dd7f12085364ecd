"""Every option changes the result, or is refused; and the API refuses what it cannot use."""

import json

import dimod
import exact
import numpy as np
import pytest
from cases import long_except
from running import untimed

import landscape_pipe as lp
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.optimize.methods import OPTIMISERS, branch_and_bound
from landscape_pipe.problems import KINDS
from landscape_pipe.workflow.config import parse

# A value other than the default for each key. A new key fails its test until it is listed here.
DENSITY = {
    "sampler": "population",
    "proposals": 3e5,
    "target_error": 0.5,
    "max_proposals": 3e5,
    "walkers": 2,
    "windows": 2,
    "bin_width": 9,
    "temperatures": 3,
    "energy_range": [-8, 0],
    "temperature_range": [0.5, 1],
    "sweeps": 16,
    "schedule": "exponential",
    "ladder": 3,
    "wave_vectors": ["pi", 0],
    "kac_ward": True,
    "overlap": True,
}
OPTIMIZE = {
    "runs": 3,
    "sweeps": 3,
    "proposals": 300,
    "schedule": "linear",
    "temperature_range": [30, 50],
    "order": "random",
    "target": 0,
    "q": 1.9,
    "gamma": 50,
    "tau": 5,
    "rank_range": [20, 30],
    "ranks": [40, 1],
    "start": np.ones(64),
    "rungs": 7,
}
RELAXATION = {"temperatures": [9, 7], "runs": 3, "steps": 3e4, "burn_in": 3000, "cutoffs": 8}
CONTROL = {"model": "barrier-tree", "objectives": "O1", "steps": 3, "q": 0, "flat_histogram": 3}
SAMPLE = {"temperatures": 3, "count": 9, "independence": 0.999, "max_proposals": 1e5, "known_states": None}
MINIMA = {"target_error": 0.012, "max_proposals": 2e7, "bin_width": 9, "leaves": 1, "states": 9}
JOINT = {
    "temperatures": 3,
    "fields": 3,
    "proposals": 9e5,
    "target_error": 0.001,
    "max_proposals": 9e5,
    "walkers": 8,
    "bin_width": 9,
}
PARETO = {"runs": 9, "sweeps": 30}
PROBLEM = {
    "size": 9,
    "shape": [3, 5],
    "geometry": "kagome",
    "negative_fraction": 0.1,
    "dilution": 0.3,
    "random_field": 1,
    "crystal_field": 2,
    "field": 0.5,
    "states": 5,
    "radius": 4,
    "instances": 2,
    "dimensions": 1,
    "couplings": "gaussian",
    "boundary": "open",
    "distances": "uniform",
    "move": "swap",
    "edge_probability": 0.9,
    "colors": 4,
    "vartype": "binary",
    "format": "metis",
    "energies": [3, 1, 0],
    "columns": ["weight", "source", "target"],
    "clauses": 2,
    "literals": 2,
    "order": 2,
    "parameters": {"largest": 5},
}


def assert_heeded(analysis, instance, base, changes, chosen):
    """`base` may be overridden, or lose keys that are set to None."""
    plain = untimed(analysis(instance, **base)).drop_vars("settings", errors="ignore")
    for change in changes:
        try:
            other = untimed(analysis(instance, **base | change)).drop_vars("settings", errors="ignore")
        except lp.LandscapeError as error:
            refusal = str(error)
        else:
            assert not other.equals(plain), f"{change} has no effect with {chosen}"
            continue
        assert f"{next(iter(change))} has no effect with {chosen}; it is for" in refusal


def test_the_tables_above_are_complete():
    listed = {
        "density": [*DENSITY, "methods", "overlap_error", "overlap_proposals", "known_states"],
        "optimize": [*OPTIMIZE, "methods", "seconds", "stop", "exchanges", "selection", "selection_share"],
        "relaxation": [*RELAXATION, "published"],
        "sample": SAMPLE,
        "joint": [*JOINT, "observable"],
        "minima": MINIMA,
        "pareto": [*PARETO, "methods"],
        "control": [*CONTROL, "schedules"],
    }
    assert {name: set(own.options.known_keys()) for name, own in ANALYSES.items()} == {
        name: set(keys) for name, keys in listed.items()
    }
    assert {key for kind in KINDS.values() for key in kind.known_keys()} == {
        *PROBLEM,
        "kind",
        "file",
        "module",
        "systems",
        "weighted",
    }


@pytest.mark.parametrize("method", long_except(METHODS, "parq", "exact", "wang-landau-1/t"))
def test_density(method):
    base = {"methods": method, "temperatures": 2} | (
        {} if method == "exact" else {"max_proposals": 4e6, "target_error": 1e-3}
    )
    changes = [{key: value} for key, value in DENSITY.items()]
    changes[1] |= {"max_proposals": None, "target_error": None}
    assert_heeded(lp.density, lp.problem("lattice", size=4), base, changes, method)


@pytest.mark.parametrize(
    "method", long_except(OPTIMISERS, *set(OPTIMISERS) - {"lin-kernighan", "basin-hopping"})
)
def test_optimize(method, monkeypatch):
    changes = [{key: value} for key, value in OPTIMIZE.items()] + [{"schedule": [9, 8]}]
    changes[2] |= {"sweeps": None}
    monkeypatch.setattr(branch_and_bound, "WORK", 10.0)  # a search that ends finds the optimum from any start
    instance, base = lp.problem("lattice", size=8), {"methods": method, "sweeps": 6, "runs": 4}
    if method == "lin-kernighan":  # its first descent alone takes some hundred sweeps
        instance, base = lp.problem("tsp", size=64), base | {"sweeps": 3000}
        changes[list(OPTIMIZE).index("start")] = {"start": np.arange(64)}
    if method == "basin-hopping":
        instance = lp.problem("lennard-jones", size=8)
        changes[list(OPTIMIZE).index("start")] = {"start": 1.1 * np.indices((2, 2, 2)).T.ravel() - 0.55}
    assert_heeded(lp.optimize, instance, base, changes, method)


def test_joint():
    changes = [{key: value} for key, value in JOINT.items()]
    changes[2] |= {"max_proposals": None, "target_error": None}
    base = {"temperatures": 2, "fields": 1, "max_proposals": 3e6, "target_error": 0.5}
    assert_heeded(lp.joint, lp.problem("lattice", size=4), base, changes, "")


@pytest.mark.long
def test_minima_and_pareto(tmp_path):
    changes = [[{k: v} for k, v in own.items()] for own in (MINIMA, PARETO)]
    base = {"target_error": 0.005, "checkpoints": tmp_path}
    assert_heeded(lp.minima, lp.problem("sk", size=8, couplings="gaussian"), base, changes[0], "")
    instances = [lp.problem("tsp", size=20, seed=seed) for seed in (1, 2)]
    assert_heeded(lp.pareto, instances, {"runs": 1, "sweeps": 1}, changes[1], "")


def test_sample():
    changes = [{key: value} for key, value in SAMPLE.items() if value]
    assert_heeded(lp.sample, lp.problem("lattice", size=4), {"temperatures": [0, 1]}, changes, "")


def test_relaxation_and_control():
    instance, changes = (
        lp.problem("lattice", size=3),
        [[{k: v} for k, v in own.items()] for own in (RELAXATION, CONTROL)],
    )
    assert_heeded(lp.relaxation, instance, {"temperatures": [np.inf, 9, 7], "steps": 2e4}, changes[0], "")
    for schedule in ("temperature", "threshold"):
        assert_heeded(lp.control, instance, {"schedules": schedule, "steps": 4}, changes[1], schedule)
    published = {"source": "a", **{f"c{k}": [1, 1] for k in range(1, 5)}}
    with pytest.raises(lp.LandscapeError, match="published has no effect"):
        parse(
            {
                "studies": {
                    "a": {"problem": {"kind": "sk", "size": 8}, "relaxation": {"published": published}}
                }
            },
            exact.DATA,
            "",
        )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("source", ["size", "file"])
def test_problems(kind, source, tmp_path):
    texts = {"tsp": "0 0\n0 1\n2 2\n3 1\n4 4\n", "sat": "p cnf 3 2\n1 2 0\n-3 0\n"}
    (file := tmp_path / "a.txt").write_text(texts.get(kind, "1 2 2\n2 3 1\n3 4 5\n4 5 3\n"))
    base = {"size": 8} if source == "size" else {"file": file}
    base |= {"coloring": {"colors": 3}, "potts": {"states": 3}, "custom": {"module": exact.PARTITIONING}}.get(
        kind, {}
    )
    base |= {"vartype": "spin"} if kind in ("bqm", "polynomial") and source == "file" else {}
    if kind == "tree":
        base = {"energies": [2, 1, 0]}
    elif source not in KINDS[kind].sources or (kind, source) == ("custom", "file"):
        with pytest.raises(lp.LandscapeError, match=r"needs|'file'"):
            lp.problem(kind, **base)
        return

    def outcome(**keys):
        """All that a walker or the master equation could notice."""
        try:
            made = lp.problem(kind, **base | keys)
        except lp.LandscapeError:
            return None
        if kind == "tree":
            return made.fingerprint
        state = made.problem.random_state(np.random.default_rng(0))
        states = [state, *(made.problem.random_state(np.random.default_rng(k)) for k in range(1, 9))]
        return (
            made.problem.space.moves,
            "keep_move" in made.options,
            [made.problem.energy(own) for own in states],
        )

    assert (plain := outcome())
    for key in PROBLEM.keys() & set(KINDS[kind].known_keys()):
        assert outcome(**{key: PROBLEM[key]}) != plain, key
    if "shape" in KINDS[kind].known_keys() and source == "size":
        assert outcome(size=None, shape=[3, 5])[0][0] == 15
    if "weighted" in KINDS[kind].known_keys():
        either = [outcome(weighted=value) for value in (True, False)]
        assert None in either or either[0] != either[1]


def test_seeds():
    instance = lp.problem("sk", size=30)
    first, second = (lp.optimize(instance, sweeps=2, seed=None) for _ in range(2))
    assert not untimed(first).equals(untimed(second))
    assert untimed(lp.optimize(instance, sweeps=2, seed=first.attrs["seed"])).identical(untimed(first))
    drawn = [lp.problem("sk", size=30, seed=np.random.default_rng(k)).fingerprint for k in (0, 0, 1)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert (
        lp.problem("sk", size=30, seed=None).fingerprint != lp.problem("sk", size=30, seed=None).fingerprint
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: lp.optimize(p, seed="one"), "seed: should be a whole number"),
        (lambda p: lp.relaxation(p, steps=1e18), "steps: should be less than"),
        (lambda p: lp.optimize(p, sweeps=1e18), "sweeps: should be less than"),
        (lambda p: lp.from_dimod({(0, 1): 1}), "not a dict.*lp.qubo"),
        (lambda p: lp.from_dimod(dimod.ConstrainedQuadraticModel()), "cqm_to_bqm"),
        (lambda p: lp.density(p, kac_ward=True), "kac_ward needs a lattice"),
        (lambda p: lp.density(lp.problem("lattice", size=3, field=1), kac_ward=True), "no field"),
        (lambda p: lp.density(p, overlap_error=0.1), "no effect without overlap"),
    ],
)
def test_what_cannot_be_used_gets_a_message(call, message):
    with pytest.raises(lp.LandscapeError, match=message):
        call(lp.problem("sk", size=8))


def test_the_landscape_of_another_problem_of_the_same_size_is_refused():
    ours, other = (lp.problem("sk", size=10, seed=seed) for seed in (1, 2))
    densities, times = (
        [lp.density(own, methods="exact") for own in (ours, other)],
        [lp.relaxation(own, steps=3e4) for own in (ours, other)],
    )
    lp.optimize(ours, schedule="landscape", landscape=(densities[0], times[0]), sweeps=5)
    for landscape in ((densities[1], times[0]), (densities[0], times[1])):
        with pytest.raises(lp.LandscapeError, match="of no other"):
            lp.optimize(ours, schedule="landscape", landscape=landscape)


@pytest.mark.parametrize(
    ("name", "options", "filled"),
    [
        ("density", {}, {"target_error", "max_proposals", "walkers", "bin_width", "temperatures"}),
        ("relaxation", {"steps": 2e4}, {"runs", "burn_in", "temperatures"}),
        (
            "optimize",
            {"methods": ["stun", "fta"], "runs": 2},
            {"sweeps", "gamma", "rank_range", "temperature_range"},
        ),
        ("control", {"steps": 2}, {"q"}),
    ],
)
def test_the_stored_config_has_the_values_that_were_used(name, options, filled):
    result = getattr(lp, name)(lp.problem("sk", size=8, couplings="gaussian"), **options)
    assert "null" not in result.attrs["config"]
    assert json.loads(result.attrs["config"])[name].keys() >= filled
