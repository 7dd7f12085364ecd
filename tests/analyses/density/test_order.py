"""The model's order parameter, the signed magnetisation, the structure factor and the correlation length."""

import exact
import numpy as np
import orders
import pytest
from orders import ANTIFERRO, PI, TEMPERATURES, run
from scipy.special import iv, softmax

import landscape_pipe as lp
from landscape_pipe.analyses.density import budgets, cost
from landscape_pipe.analyses.density.figures.tables import csv_tables
from landscape_pipe.analyses.density.options import DensityOptions
from landscape_pipe.analyses.density.plan import Walk
from landscape_pipe.analyses.density.recording import recording_of

EXACT = {"methods": "exact"}
POPULATIONS = {"sampler": "population", "proposals": 1e8}
WALKERS = {"sampler": "walkers", "proposals": 4e6}


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *((model, EXACT) for model in ("antiferro", "stripes in a field", "triangular", "glass in a field")),
        *((model, EXACT) for model in ("potts", "spin 1")),
        *(
            long(model, EXACT)
            for model in ("ferro", "diluted", "random field", "bcc", "fcc", "potts antiferro")
        ),
        *(
            (model, POPULATIONS)
            for model in ("antiferro", "diluted", "stripes in a field", "potts", "spin 1")
        ),
        *(long(model, POPULATIONS) for model in ("ferro", "triangular", "random field", "potts antiferro")),
        ("antiferro", WALKERS),
        *(long(model, WALKERS) for model in ("random field", "potts", "spin 1")),
        long("antiferro", {"methods": "wang-landau-1/t", "proposals": 4e7}),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value.values())),
)
def test_all_agrees_with_enumeration(model, options):
    result, expected = run(model, options)
    for name, sigmas in orders.sigmas(result, expected).items():
        assert (np.abs(sigmas) < 4).all(), name
        assert (result[f"{name}_err"].values < 0.2 * (np.abs(expected[name]) + 0.5)).all(), name
    assert result["observable"].values.tolist() == ["abs_m", "m2", "m4"]
    again = lp.thermodynamics(result, TEMPERATURES)
    for name in [*expected, "order", "order_reason", "wave_vector"]:
        assert again[name].equals(result[name]), name


def test_the_staggered_order_of_a_honeycomb_is_the_magnetisation_of_its_ferromagnet():
    ferro, antiferro = (
        lp.density(
            lp.problem("lattice", geometry="honeycomb", shape=[3, 2], couplings=j), **EXACT, temperatures=2
        )
        for j in ("ferro", "antiferro")
    )
    assert antiferro["order_binder"].item() == pytest.approx(ferro["binder_cumulant"].item())
    assert antiferro["order_susceptibility"].item() == pytest.approx(ferro["susceptibility"].item())
    assert antiferro["correlation_length"].item() == pytest.approx(ferro["correlation_length"].item())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_frozen_antiferromagnet_has_perfect_order_and_no_ratio_of_zeros():
    one = lp.density(lp.problem("lattice", size=4, **ANTIFERRO), **EXACT, temperatures=0.015).squeeze()
    assert [one["order_parameter"].item(), one["order_binder"].item()] == pytest.approx([1, 2 / 3])
    assert np.isnan([one["binder_cumulant"].item(), one["correlation_length"].item()]).all()
    assert "vanishes" in one["reason"].item()
    assert "vanishes" in one["order_reason"].item()


@pytest.mark.long
def test_heated_branches_record_the_order():
    """A flip of one sublattice turns the ferromagnet into the antiferromagnet, and m into O."""
    ferro, antiferro = (
        lp.density(
            lp.problem("blume-capel", size=16, crystal_field=1.99, couplings=couplings),
            max_proposals=4e9,
            temperatures=[0.3, 0.4, 1],
        ).squeeze()
        for couplings in ("ferro", "antiferro")
    )
    for result in (ferro, antiferro):
        assert "both ends" in result["sampler_reason"].item()
        assert result["ground_entropy"].item() == pytest.approx(np.log(2), abs=1e-3)
        assert (result["order_parameter"].values > 0.9).tolist() == [True, True, False]
    for name in ("order_parameter", "order_binder", "correlation_length"):
        error = np.hypot(ferro[f"{name}_err"], antiferro[f"{name}_err"])
        assert (np.abs(ferro[name] - antiferro[name]) < 4 * error).all(), name


def test_the_magnetic_susceptibility_is_the_response_to_a_field():
    results = [
        lp.density(lp.problem("lattice", size=3, field=field), **EXACT, temperatures=[2, 1e7])
        for field in (0.4, 0.5, 0.6)
    ]
    low, middle, high = (result.isel(instance=0, method=0) for result in results)
    slope = (high["mean_magnetisation"] - low["mean_magnetisation"]).values / 0.2
    assert middle["magnetic_susceptibility"].values == pytest.approx(slope, rel=0.01)
    assert 1e7 * middle["magnetic_susceptibility"].values[-1] == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("kind", ["xy", long("heisenberg")])
def test_an_open_antiferromagnetic_chain_of_vectors(kind):
    n, t = 6, np.array([0.7, 2])
    chain = lp.problem(kind, size=n, dimensions=1, boundary="open", **ANTIFERRO)
    result = lp.density(chain, temperatures=t, temperature_range=[0.7, 2], proposals=1e7, wave_vectors="pi")
    bond = iv(1, 1 / t) / iv(0, 1 / t) if kind == "xy" else 1 / np.tanh(1 / t) - t
    distances = np.abs(np.subtract.outer(range(n), range(n)))

    def factor(k):
        return np.sum((-bond[:, None, None]) ** distances * np.cos(k * distances), axis=(1, 2)) / n

    expected = {
        "structure_factor": factor(PI)[:, None],
        "magnetic_susceptibility": factor(0) / t / (2 if kind == "xy" else 3),
        "correlation_length": np.sqrt(factor(PI) / factor(PI + 2 * PI / n) - 1) / (2 * np.sin(PI / n)),
    }
    for name, sigmas in orders.sigmas(result, expected).items():
        assert (np.abs(sigmas) < 4).all(), name


@pytest.mark.parametrize(
    ("keys", "order", "reason"),
    [
        ({"couplings": [1, -0.4]}, "uniform", ""),
        ({"couplings": [-1, -0.6]}, "stripes", ""),
        ({"couplings": [1, -0.5]}, "", "several patterns"),
        ({"couplings": [1, 0, -0.5], "kind": "xy", "size": 8}, "", "not among the known"),
        ({"couplings": [1, -0.6], "dimensions": 1, "size": 8}, "double stripes", ""),
        ({}, "", "a glass"),
        ({"negative_fraction": 0.1}, "uniform", ""),
        ({"negative_fraction": 0.9}, "staggered", ""),
        (ANTIFERRO | {"size": 5}, "", "does not fit"),
        (ANTIFERRO | {"size": 5, "boundary": "antiperiodic"}, "staggered", ""),
        ({"couplings": "ferro", "boundary": "antiperiodic"}, "uniform", "domain wall"),
        (ANTIFERRO | {"geometry": "triangular", "kind": "heisenberg"}, "three-sublattice", ""),
        ({"geometry": "triangular", "couplings": [-1, -0.1]}, "stripes", ""),
        ({"geometry": "triangular", "couplings": [-1, -0.1], "kind": "xy"}, "three-sublattice", ""),
        ({"geometry": "triangular", "couplings": [-1, -0.125], "kind": "xy"}, "", "several patterns"),
        ({"geometry": "honeycomb", "couplings": [-1, -0.24]}, "staggered", ""),
        ({"geometry": "honeycomb", "couplings": [1, -0.24]}, "uniform", ""),
        ({"geometry": "honeycomb", "couplings": [1, -0.26]}, "", "not among the known"),
        ({"geometry": "honeycomb", "couplings": [1, -0.2], "kind": "xy"}, "", "not among the known"),
        (ANTIFERRO | {"geometry": "kagome"}, "", "several patterns"),
        ({"geometry": "kagome", "couplings": [-1, -0.2], "kind": "xy"}, "q = 0", ""),
        ({"geometry": "kagome", "couplings": [-1, 0.2], "kind": "xy"}, "√3 × √3", ""),
        ({"geometry": "bcc", "couplings": [-1, -1]}, "type II", ""),
        ({"geometry": "fcc", "couplings": [-1, -0.2]}, "type III", ""),
        ({"geometry": "fcc", "couplings": [-1, -1]}, "type II", ""),
    ],
    ids=str,
)
def test_each_lattice_gets_its_known_order(keys, order, reason):
    record = recording_of(lp.problem(**{"kind": "lattice", "size": 6} | keys), ()).record
    assert record.order == order
    assert reason in record.reason
    assert bool(reason) == bool(record.reason)


def test_instances_with_different_orders_share_a_store_and_glasses_record_nothing():
    ring = np.eye(6, k=1) + np.eye(6, k=5)
    signs = [ring, -ring, ring * [1, -1, 1, 1, 1, 1]]
    result = lp.density([lp.ising(each) for each in signs], **EXACT, temperatures=3)
    assert result["order"].values.tolist() == ["uniform", "staggered", ""]
    ferro, antiferro, glass = result["order_binder"].values.ravel()
    assert antiferro == pytest.approx(ferro)
    assert np.isnan(glass)
    assert "neither" in result["order_reason"].values[2].item()
    assert (result["reason"] == "").all()
    assert lp.thermodynamics(result.isel(instance=0), 3)["order_binder"].item() == ferro
    assert not recording_of(lp.problem("lattice", size=8), ()).record.names


def test_a_store_without_a_record_gives_the_earlier_variables_and_a_reason():
    result, _ = run("antiferro", EXACT)
    earlier = result.drop_vars(["record", "order"]).drop_dims(["recorded", "wave"])
    again = lp.thermodynamics(earlier, TEMPERATURES)
    assert again["binder_cumulant"].values == pytest.approx(result["binder_cumulant"].values)
    assert again["order_parameter"].isnull().all()
    assert "run its study again" in again["order_reason"].values.flat[0]
    table = csv_tables(result)["structure_factor"]
    assert table["k2"].tolist()[:3] == [0, PI, -2]


def test_a_plug_in_names_its_order_parameter(tmp_path):
    (module := tmp_path / "mine.py").write_text(exact.PARTITIONING.read_text() + "\nORDER_PARAMETER = 'x'\n")
    with pytest.raises(lp.LandscapeError, match="ORDER_PARAMETER must be one of"):
        lp.problem("custom", module=module, size=8)
    module.write_text(exact.PARTITIONING.read_text() + "\nORDER_PARAMETER = OBSERVABLES[0]\n")
    instance = lp.problem("custom", module=module, size=8)
    values = np.zeros((256, len(instance.problem.observables)))
    for spins, row in zip(exact.all_spins(8), values, strict=True):
        instance.problem.module.observe(instance.problem.data, spins, row)
    p, order = softmax(-exact.spectrum(instance) / 300), values[:, 0]
    result = lp.density(instance, **EXACT, temperatures=300)
    assert result["order_parameter"].item() == pytest.approx(p @ np.abs(order))
    assert result["order_binder"].item() == pytest.approx(1 - p @ order**4 / (3 * (p @ order**2) ** 2))


@pytest.mark.parametrize(
    ("kind", "wave_vectors", "message"),
    [
        ("sk", [0, 0], "needs a generated lattice"),
        ("lattice", [0, 0, 0], "each needs 2 numbers"),
        ("lattice", [[0, 0], [1]], "one number for each axis"),
        ("lattice", ["pie", 0], "should be a number"),
        ("lattice", np.zeros((33, 2)), "the limit is 32"),
    ],
)
def test_wave_vectors_that_cannot_be_used_get_a_message(kind, wave_vectors, message):
    with pytest.raises(lp.LandscapeError, match=message):
        lp.density(lp.problem(kind, size=4), wave_vectors=wave_vectors)


@pytest.mark.parametrize("sampler", ["population", "walkers"])
@pytest.mark.parametrize("keys", [{"kind": "lattice"} | ANTIFERRO, {"kind": "potts", "states": 10}], ids=str)
def test_wave_vectors_enter_the_forecast_and_the_default_budget(keys, sampler):
    instance, population = lp.problem(**keys, size=16), sampler == "population"
    many = {"wave_vectors": np.random.default_rng(0).random((32, 2))}

    def walk(**options):
        return Walk(instance, 1, DensityOptions(sampler=sampler, **options), "parq")

    assert walk().slowing(population) == 1
    assert budgets.budget(walk(**many), population) < budgets.budget(walk(), population) / 8
    assert cost.of_walk(walk(**many)).seconds < 1.5 * cost.of_walk(walk()).seconds
    assert cost.of_walk(walk(proposals=1e10, **many)).seconds > 8 * cost.of_walk(walk(proposals=1e10)).seconds


def test_wave_vectors_may_be_written_with_pi():
    result = lp.density(lp.problem("lattice", size=2), **EXACT, wave_vectors=[["-2pi/3", "0.5 * Pi"]])
    assert result["wave_vector"].values.tolist() == [[-2 * PI / 3, PI / 2]]
