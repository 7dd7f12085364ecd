import dataclasses
import itertools

import direct
import exact
import numpy as np
import pytest
import xarray as xr
from dwave.samplers import SimulatedAnnealingSampler
from scipy import sparse

import landscape_pipe as lp
from landscape_pipe.analyses.optimize import sweeping
from landscape_pipe.analyses.optimize.methods import branch_and_bound
from landscape_pipe.analyses.optimize.methods.tsallis import Tsallis
from landscape_pipe.kernels.search import lanes
from landscape_pipe.problems import KINDS
from landscape_pipe.sampling.annealing import Schedule

ANNEALING, EXTREMAL = ["greedy", "sa", "ta", "tsallis", "stun"], ["eo", "tau-eo", "fta"]
CASES = {
    "lattice": (
        {"kind": "lattice", "size": 4},
        [*ANNEALING, *EXTREMAL, "tabu", "population", "parallel-tempering", "genetic"],
    ),
    "sk": ({"kind": "sk", "size": 14, "couplings": "gaussian"}, ANNEALING + EXTREMAL),
    "tsp": ({"kind": "tsp", "size": 9}, [*ANNEALING, "fta", "steepest"]),
    "bipartition": ({"kind": "bipartition", "size": 13, "edge_probability": 0.4}, ANNEALING + EXTREMAL),
    "labs": ({"kind": "labs", "size": 12}, ANNEALING + EXTREMAL),
    "custom": ({"kind": "custom", "size": 12, "module": exact.PARTITIONING}, ANNEALING + EXTREMAL),
}


def render(instance, state, energy):
    kind = KINDS[instance.kind]
    return kind.suffix, "".join(f"{line}\n" for line in kind.solution(instance, state, energy))


def assert_energies_are_those_of_the_states(instance, one):
    states = one["best_state"].values
    np.testing.assert_array_equal(
        [[instance.problem.energy(s) for s in by_run] for by_run in states], one["best_energy"]
    )
    np.testing.assert_array_equal(
        [[instance.problem.energy(s) for s in by_run] for by_run in one["final_state"].values],
        one["final_energy"],
    )
    assert (one["best_so_far"][..., -1] >= one["best_energy"]).all()
    assert (one["best_so_far"].diff("moment") <= 1e-9).all()


@pytest.mark.parametrize("name", CASES)
def test_methods_find_the_optimum_and_report_what_they_found(name):
    instance = lp.problem(**CASES[name][0])
    one = lp.optimize(instance, methods=CASES[name][1], runs=24, sweeps=200).isel(instance=0)
    assert_energies_are_those_of_the_states(instance, one)
    lowest = one["best_energy"].min("run").drop_sel(method=["greedy", "eo"], errors="ignore")
    np.testing.assert_allclose(lowest, exact.spectrum(instance).min(), atol=1e-9)


@pytest.mark.parametrize(
    "keys",
    [{"kind": "sk", "size": 60, "couplings": "gaussian"}, {"kind": "tsp", "size": 30}],
    ids=["in order", "general"],
)
@pytest.mark.parametrize(("q", "limit"), [(1 - 1e-9, "sa"), (1 + 1e-9, "sa"), (-1e9, "ta")])
def test_tsallis_has_annealing_and_threshold_accepting_as_limits(keys, q, limit):
    result = lp.optimize(lp.problem(**keys), methods=["tsallis", limit], q=q, runs=8, sweeps=10).squeeze()
    np.testing.assert_array_equal(*result["final_energy"])
    assert len(np.unique(result["final_energy"])) > 2


def test_the_lanes_exponential_is_the_logarithm():
    for bits in np.geomspace(1, 2**32 - 1, 2000).astype(np.uint32):
        assert lanes.exponential(bits) == pytest.approx(-np.log((bits // 2 + 0.5) / 2**31), abs=4e-6)


@pytest.mark.parametrize("weights", ["small", "large", "real"])
def test_lanes_are_independent_and_sample_what_the_general_kernel_does(weights):
    rng = np.random.default_rng(0)
    values = {
        "small": rng.integers(-2, 3, (8, 8)),
        "large": rng.integers(-(10**6), 10**6, (8, 8)),
        "real": rng.normal(size=(8, 8)),
    }[weights]
    instance, spins = lp.ising(np.triu(values, 1), values.diagonal()), exact.all_spins(8)
    energies, temperature = np.array([instance.problem.energy(s) for s in spins]), 2 * values.std()
    expected = exact.thermodynamics(energies, [temperature])
    spread = temperature * expected["heat_capacity"][0] ** 0.5
    for order in ("sequential", "random"):
        result = lp.optimize(instance, runs=1500, sweeps=40, schedule=[temperature], order=order)
        final = result["final_energy"].values.ravel()
        assert abs(final.mean() - expected["mean_energy"][0]) < 4 * spread / 1500**0.5
        assert final.std() == pytest.approx(spread, rel=0.1)
        assert abs(np.corrcoef(final[1:], final[:-1])[0, 1]) < 0.1


@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "lattice", "size": 5},
        {"kind": "lattice", "size": 6, "couplings": "gaussian", "field": 0.3},
        {"kind": "sk", "size": 37, "couplings": "gaussian"},
    ],
)
def test_runs_in_turn_make_the_flips_that_they_make_in_lanes(keys):
    instance, options = lp.problem(**keys), {"methods": ["sa", "ta", "tsallis"], "sweeps": 3}
    kernels = [direct.batches(instance, runs=runs, **options)[0].optimiser.spin_kernel for runs in (4, 64)]
    assert kernels == ["in turn", "lanes"]
    few, many = (lp.optimize(instance, runs=runs, temperature_range=[1, 2], **options) for runs in (4, 64))
    np.testing.assert_array_equal(few["final_state"], many["final_state"].isel(run=slice(4)))
    assert len(np.unique(many["final_state"][0, 0], axis=0)) > 50


@pytest.mark.parametrize("method", ["sa", "ta", "stun", "tau-eo", "tabu", "population", "genetic"])
def test_a_run_depends_neither_on_its_batch_nor_on_where_it_is_cut(method):
    (batch,) = direct.batches(
        lp.problem("lattice", size=6, couplings="gaussian"),
        methods=method,
        sweeps=60,
        runs=4 if method in ("ta", "tabu", "population", "genetic") else 20,  # ta in turn, and sa in lanes
    )
    whole, pieces = direct.finish(batch), None
    for count in (2, 4):
        while True:
            step = dataclasses.replace(batch, numbers=range(count)).advance(pieces, direct.HURRIED)
            pieces = step.state
            if step.result:
                break
    assert len(pieces) == 4
    for ours, theirs in zip(pieces, whole, strict=False):
        np.testing.assert_equal(
            *(vars(run) | {"walker": vars(run.walker), "seconds": 0} for run in (ours, theirs))
        )


@pytest.mark.parametrize(
    ("shape", "values", "expected"),
    [
        ("linear", [4, 1], [4, 3, 2, 1]),
        ("geometric", [8, 1], [8, 4, 2, 1]),
        ("logarithmic", [1, 1 / 3], 1 / (1 + np.log2([1, 2, 3, 4]))),
        ("steps", [5, 0], [5, 5, 0, 0]),
    ],
)
def test_schedules(shape, values, expected):
    np.testing.assert_allclose(Schedule(shape, np.array(values), 4)(np.arange(4)), expected)


@pytest.mark.parametrize("seed", range(4))
def test_branch_and_bound_improves_a_poor_start_to_the_optimum(seed):
    rng = np.random.default_rng(seed)
    matrix, h = np.triu(rng.normal(size=(12, 12)), 1), rng.normal(size=12)
    spins = exact.all_spins(12)
    cases = [(lp.ising(matrix, h), -np.einsum("si,ij,sj->s", spins, matrix, spins) - spins @ h)]
    for keys in (
        {"kind": "lattice", "size": 4},
        {"kind": "tsp", "size": 9},
        {"kind": "tsp", "size": 8, "distances": "uniform"},
    ):
        cases.append((instance := lp.problem(seed=seed, **keys), exact.spectrum(instance)))
    for instance, energies in cases:
        one = lp.optimize(instance, methods="branch-and-bound", sweeps=1, runs=1, schedule=[1e9]).isel(
            instance=0
        )
        assert one["proved"]
        assert one["best_energy"].item() == pytest.approx(energies.min())
        assert_energies_are_those_of_the_states(instance, one)


def test_branch_and_bound_claims_no_proof_when_it_gives_up(monkeypatch):
    monkeypatch.setattr(branch_and_bound, "WORK", 100.0)
    assert not lp.optimize(lp.problem("sk", size=30), methods="branch-and-bound", runs=1)["proved"]


def test_lennard_jones_cluster_and_its_xyz_file():
    instance = lp.problem("lennard-jones", size=7)
    one = lp.optimize(instance, methods=["fta", "tau-eo"], runs=2, sweeps=4).isel(instance=0)
    assert_energies_are_those_of_the_states(instance, one)
    assert one["target"] == pytest.approx(-16.505384, abs=1e-6)
    suffix, text = render(instance, one["best_state"].values[0, 0], 0.0)
    atoms = np.loadtxt(text.splitlines()[2:], usecols=(1, 2, 3))
    r = np.array([np.linalg.norm(a - b) for a, b in itertools.combinations(atoms, 2)])
    assert (suffix, np.sum(4 * (r**-12 - r**-6))) == (".xyz", pytest.approx(one["best_energy"].values[0, 0]))


def test_solutions_use_the_files_own_labels(tmp_path):
    (tmp_path / "a.coo").write_text("# vartype=BINARY\n3 3 -1\n3 70 5\n70 70 1\n")
    instance = lp.problem("bqm", file=tmp_path / "a.coo")
    state = lp.optimize(instance, runs=1)["best_state"].values.ravel()
    assert render(instance, state, -1) == (".spins", "# energy -1\n3 1\n70 0\n")
    assert render(lp.problem("tsp", size=4), np.array([2, 0, 1, 3]), 1)[1].endswith(
        "SECTION\n3\n1\n2\n4\n-1\nEOF\n"
    )
    assert render(lp.problem("bipartition", size=4), np.array([2, 0, 1, 3]), 1) == (
        ".ptn",
        "0\n1\n0\n1\n",
    )


def test_success_and_time_to_solution_have_exact_binomial_limits():
    from scipy.stats import binomtest

    instance = lp.problem("sk", size=40)
    one = lp.optimize(instance, runs=50, sweeps=8).squeeze()
    hits = int((one["best_so_far"][:, -1] == one["target"]).sum())
    assert 0 < hits < 50
    assert [one["success_low"], one["success_high"]] == pytest.approx(binomtest(hits, 50).proportion_ci())
    assert one["time_to_solution"] == pytest.approx(320 * np.log(0.01) / np.log(1 - hits / 50))
    never = lp.optimize(instance, runs=50, sweeps=8, target=-1000).squeeze()
    assert np.isnan(never["time_to_solution"])
    assert never["time_to_solution_low"] > 320
    assert never["reason"].item()


@pytest.mark.parametrize("stop", [False, True])
def test_seconds_to_solution_count_the_cpu_time_of_each_proposal(stop, monkeypatch):
    """The clock is one on which a sweep of a run takes a second."""
    swept, sweep = [0], Tsallis.sweep

    def counted(self, problem, runs, controls, history):
        swept[0] += history.size
        sweep(self, problem, runs, controls, history)

    monkeypatch.setattr(Tsallis, "sweep", counted)
    monkeypatch.setattr(sweeping, "cpu_seconds", lambda: swept[0])
    instance = lp.problem("sk", size=40)
    target = lp.optimize(instance, sweeps=30)["target"].item()
    one = lp.optimize(instance, runs=50, sweeps=30, target=target, stop=stop).squeeze()
    assert one["stopped_after"].notnull().any() == stop
    assert one["seconds_to_solution"].item() == pytest.approx(one["time_to_solution"].item() / 40)


@pytest.mark.parametrize(
    ("keys", "method", "message"),
    [
        ({"kind": "tsp", "size": 9}, "tabu", "quadratic"),
        ({"kind": "tsp", "size": 9}, "genetic", "genetic applies to quadratic problems"),
        ({"kind": "sk", "size": 100}, "branch-and-bound", "up to 64"),
        ({"kind": "xy", "size": 5}, "eo", "fitness"),
    ],
)
def test_a_method_that_does_not_apply_says_so(keys, method, message):
    with pytest.raises(lp.LandscapeError, match=message):
        lp.optimize(lp.problem(**keys), methods=method)


def test_the_landscape_schedule_serves_another_annealer():
    arrays = lp.problem("lattice", size=12).arrays
    instance = lp.maxcut(sparse.coo_array((arrays["weights"], np.sort(arrays["edges"]).T), (144, 144)))
    measured = lp.density(instance, proposals=2e7), lp.relaxation(instance, steps=5e5, runs=2)
    one = lp.optimize(instance, schedule="landscape", landscape=measured, sweeps=50).squeeze()
    assert (one["schedule"].diff("point") < 0).all()
    assert one["schedule_extrapolated"].values[[0, -1]].tolist() == [False, True]
    couplings = dict(zip(map(tuple, arrays["edges"].tolist()), arrays["weights"], strict=True))

    def final(**options):
        return (
            SimulatedAnnealingSampler()
            .sample_ising({}, couplings, num_reads=400, seed=1, **options)
            .record.energy
        )

    theirs = final(beta_schedule_type="custom", beta_schedule=(one["ising_scale"] / one["schedule"]).values)
    assert theirs.mean() < final(num_sweeps=50).mean()
    # The same anneal in both programs, so β has the right scale.
    cuts = xr.DataArray((theirs - arrays["weights"].sum()) / 2)
    assert abs(cuts.mean() - one["final_energy"].values.mean()) < 4 * cuts.std() * (1 / 64 + 1 / 400) ** 0.5


@pytest.mark.parametrize("keys", [{"size": 4}, {"size": 3, "dimensions": 3}], ids=["2d", "3d"])
def test_packed_runs_are_independent_and_anneal_as_the_lanes_do(keys):
    instance, options = lp.problem("lattice", **keys), {"sweeps": 30, "schedule": [4, 2.5]}
    assert direct.batches(instance, runs=1500, **options)[0].optimiser.spin_kernel == "packed"
    one = lp.optimize(instance, runs=1500, **options).isel(instance=0)
    assert_energies_are_those_of_the_states(instance, one)
    other = lp.optimize(
        instance, methods="tsallis", q=1 - 1e-9, runs=1500, target=float(one["target"]), **options
    )
    noise = np.hypot(one["objective_mean_err"].values, other["objective_mean_err"].values[0])
    assert (np.abs(one["objective_mean"].values - other["objective_mean"].values[0]) <= 4 * noise).all()
    final = one["final_energy"].values[0]
    assert abs(np.corrcoef(final[1:], final[:-1])[0, 1]) < 0.1
    if instance.variables == 16:
        expected = exact.thermodynamics(exact.spectrum(instance), [2.5])["mean_energy"][0]
        assert abs(final.mean() - expected) < 4 * final.std() / 1500**0.5


def test_domain_walls_on_a_ring_meet():
    ring = lp.problem("lattice", size=64, dimensions=1, couplings="ferro")
    assert lp.optimize(ring, target=-64)["success"] > 0.5


def test_a_forbidden_edge_does_not_set_the_temperatures():
    points = np.random.default_rng(0).random((30, 2))
    table = np.linalg.norm(points[:, None] - points, axis=-1)
    plain = lp.optimize(lp.tsp(distances=table), runs=8)["target"]
    table[table == table.max()] = 1e5
    assert lp.optimize(lp.tsp(distances=table), runs=8)["target"] == pytest.approx(plain)


def test_success_and_visits_refer_to_the_target():
    instance, options = lp.problem("lattice", size=4, couplings="ferro"), {"schedule": [3], "sweeps": 400}
    assert lp.optimize(instance, target=-33, **options)["success"] == 0
    assert np.isnan(lp.optimize(instance, target=-20, **options)["objective_mean"].sel(objective="O3"))
    visits = [
        lp.optimize(instance, order=order, **options)["objective_mean"].sel(objective="O3").item()
        for order in ("sequential", "random")
    ]
    assert visits[0] == pytest.approx(visits[1], rel=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank_range": [2, 5]}, "rank_range has no effect with sa; it is for the method fta"),
        ({"methods": "fta", "rank_range": [2]}, "rank_range: should be two numbers"),
        ({"methods": "stun", "gama": 1}, "did you mean 'gamma'"),
    ],
)
def test_an_optimisers_own_keys_are_checked(options, message):
    with pytest.raises(lp.LandscapeError, match=message):
        lp.optimize(lp.problem("sk", size=8), **options)
