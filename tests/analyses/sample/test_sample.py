"""Boltzmann samples, against enumeration and exact energies."""

import dataclasses
import json
from pathlib import Path

import boltzmann
import dimod
import exact
import hidden_order
import numpy as np
import pytest
import xarray as xr
from cases import long_except
from scipy.special import softmax

import landscape_pipe as lp
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.sample import results
from landscape_pipe.analyses.sample.anneal import Harvest
from landscape_pipe.analyses.sample.copies import fair_copies
from landscape_pipe.analyses.sample.pool import Pool
from landscape_pipe.runtime import in_memory
from landscape_pipe.sampling.melting import MISSED_PHASE

PROBLEMS = ("spins", "spins in a field", "colours", "tours", "plug-in", "partitions")


@pytest.mark.parametrize("name", long_except(PROBLEMS, "spins", "colours", "tours", "plug-in"))
def test_draws_pass_a_chi_squared_test_against_enumeration(name):
    instance, temperatures = boltzmann.problems(seed=2)[name]
    result = lp.sample(instance, temperatures=[0, *temperatures], count=1500, max_proposals=2.5e8)
    assert (result["effective_count"].values > 1200).all()
    for k in range(3):
        assert boltzmann.p_value(instance, result.isel(instance=0, temperature=k)) > 1e-3


def test_that_test_notices_a_temperature_that_is_a_fifth_off():
    instance, (_, warm) = boltzmann.problems(seed=2)["spins"]
    draws = lp.sample(instance, temperatures=0.8 * warm, count=8000).squeeze()
    assert boltzmann.p_value(instance, draws.assign_coords(temperature=warm)) < 1e-3


def pool_of(rng, count, family):
    """Sixteen populations of unequal Z, whose 512 walkers come in families of identical ones."""
    pool = Pool(count, 0.0, 0.0, is_ground=False)
    for number in range(16):
        energies = rng.permutation(np.repeat(rng.normal(size=512 // family), family))
        harvest = Harvest(np.full((512, 1), number), energies, number / 15, np.zeros((2, 1)))
        pool = pool.with_harvest(harvest, number, 1, rng)
    return pool


@pytest.mark.parametrize(("count", "family"), [(300, 1), (2000, 32), (30_000, 1)])
def test_the_effective_count_is_that_of_the_scatter(count, family):
    """Also if there are more draws than walkers."""
    rng = np.random.default_rng(1)
    pools = [pool_of(rng, count, family) for _ in range(40 if count > 10_000 else 100)]
    by_scatter = 1 / np.mean([pool.draws.energies.mean() ** 2 for pool in pools])
    assert 0.6 < np.median([pool.effective_count for pool in pools]) / by_scatter < 1.6
    first_draws = np.concatenate([pool.draws.states[:100, 0] for pool in pools])
    assert first_draws.mean() == pytest.approx(softmax(np.arange(16) / 15) @ np.arange(16), abs=0.3)


@pytest.mark.parametrize(("families", "least", "most"), [(512, 900, 1000), (4, 30, 300)])
def test_one_slow_variable_among_many_quick_ones_lowers_the_effective_count(families, least, most):
    """With 4 families in each of 16 populations, its mean is worth 60 draws."""
    rng, pool = np.random.default_rng(0), Pool(1000, 0.0, 0.0, is_ground=True)
    for number in range(16):
        answers = rng.binomial(512, 0.5, (2, 64)) / 512
        answers[0, 0] = rng.binomial(families, 0.5) / families
        pool = pool.with_harvest(Harvest(np.zeros((512, 1)), np.zeros(512), 0.0, answers), number, 1, rng)
    assert least < pool.effective_count <= most


@pytest.mark.parametrize("energy", [-67.0, -0.1, -3e15])
def test_a_frozen_ensemble_is_not_withheld_for_the_rounding_of_its_energy(energy):
    rng, pool = np.random.default_rng(0), Pool(100, 0.25, 1e-6, is_ground=False)
    for number in range(40):
        harvest = Harvest(np.zeros((512, 1)), np.full(512, energy), rng.random(), np.ones((2, 1)))
        pool = pool.with_harvest(harvest, number, 1, rng)
        assert number < 16 or (pool.is_reliable and pool.effective_count > 99)


def test_the_parts_of_a_graph_are_flipped_apart():
    two_rings = np.kron(np.eye(2), np.roll(np.eye(30), 1, 0) + np.roll(np.eye(30), -1, 0))
    spins = lp.sample(lp.ising(two_rings), temperatures=0, count=400)["sample"].values[0, 0]
    assert (np.abs(spins.reshape(-1, 2, 30).sum(axis=2)) == 30).all()
    assert (np.abs(np.unique(spins[:, [0, 30]], axis=0, return_counts=True)[1] - 100) < 35).all()


def test_a_symmetry_that_one_long_clause_breaks_is_not_applied_where_it_fails(tmp_path):
    (tmp_path / "a.cnf").write_text("p cnf 24 1\n" + " ".join(map(str, range(1, 25))) + " 0\n")
    problem = lp.problem("sat", file=tmp_path / "a.cnf").problem
    states = np.ones((50, 24), np.int8)
    raw = np.full(50, problem.raw_energy(states[0]))
    copies, energies = fair_copies(problem, states, raw, 0.25, np.random.default_rng(0))
    assert (copies == 1).all()
    assert (energies == 0).all()


def exact_energy(hidden, temperature):
    beta = 1 / temperature
    return (hidden.ln_z(beta * (1 - 1e-5)) - hidden.ln_z(beta * (1 + 1e-5))) / (2e-5 * beta)


def test_hidden_order_is_drawn_from_its_phase_and_withheld_at_the_transition():
    hidden = hidden_order.mean_field_blume_capel(50, 1.7, seed=3)
    result = lp.sample(hidden.instance, temperatures=[0, 0.25, 0.34, 1.2], count=400).isel(instance=0)
    assert result["ordered_start"].values.tolist() == [True, True, False, False]
    assert result["reason"].values.tolist() == ["", "", MISSED_PHASE, ""]
    assert result["energy"][2].isnull().all()
    with pytest.raises(lp.LandscapeError, match="withheld: a known state"):
        lp.to_sampleset(result, 0.34)

    overlaps = result["state"].values[0] @ hidden.state / len(hidden.state)
    assert (np.abs(overlaps) == 1).all()
    assert abs(overlaps.mean()) < 0.2
    for temperature in (0.25, 1.2):
        one = result.sel(temperature=temperature)
        assert abs(one["mean_energy"] - exact_energy(hidden, temperature)) < 4 * one["mean_energy_err"]


@pytest.mark.long
def test_an_ordered_phase_gives_the_same_bits_in_tasks_that_are_cut_short(tmp_path, monkeypatch):
    instance = hidden_order.mean_field_blume_capel(50, 1.7, seed=3).instance
    expected = lp.sample(instance, temperatures=[0, 3], count=20)
    assert expected["ordered_start"].values.tolist() == [[True, False]]
    assert expected["energy"].notnull().all()
    monkeypatch.setattr(in_memory, "TASK_SECONDS", 0)
    xr.testing.assert_identical(
        lp.sample(instance, temperatures=[0, 3], count=20, checkpoints=tmp_path), expected
    )


def test_rival_ordered_states_are_withheld():
    """In a weak field, the mirror image weighs nearly as much, and is no symmetric copy."""
    arrays = hidden_order.mean_field_blume_capel(50, 1.7, seed=None).instance.arrays
    couplings = dict(zip(map(tuple, arrays["edges"].tolist()), arrays["weights"], strict=True))
    result = lp.sample(lp.ising(couplings, np.full(100, 1e-3)), temperatures=0.2, max_proposals=2e8)
    assert result["reason"].item() == results.REMEMBERED


@pytest.mark.long
def test_a_known_state_that_cooling_misses_withholds_the_ground_states():
    """One long term makes a needle of the state of all ones, which the others hide."""
    terms = {tuple(range(30)): -12} | {(k,): 0.3 for k in range(30)}
    needle = lp.from_dimod(dimod.BinaryPolynomial(terms, "BINARY"))
    result = lp.sample(needle, temperatures=0, count=50, known_states=[1] * 30)
    assert result["best_energy"].item() == pytest.approx(-3)
    assert result["reason"].item() in (MISSED_PHASE, results.LOWER_STATE)


@pytest.mark.long
def test_atoms_that_overlap_are_withheld():
    result = lp.sample(lp.problem("lennard-jones", size=7), temperatures=[1, 1e4], count=100)
    assert result["reason"].values.tolist() == [["", results.TOO_HOT]]


@pytest.mark.long
def test_vector_spins_have_the_exact_energy_and_no_direction():
    chain = lp.problem("heisenberg", size=12, dimensions=1, boundary="open")
    result = lp.sample(chain, temperatures=[0.1, 1]).isel(instance=0)
    deviations = result["mean_energy"].values - exact.vector_chain(chain, [0.1, 1])["mean_energy"]
    assert (np.abs(deviations) < 4 * result["mean_energy_err"].values).all()
    assert (np.abs(result["sample"].values.mean(axis=1)) < 0.1).all()
    assert lp.to_sampleset(result, 1).vartype is dimod.REAL


def test_a_short_budget_gives_what_is_warm_and_suggests_one_that_does_all():
    glass = lp.problem("lattice", size=8)
    short = lp.sample(glass, temperatures=[0.5, np.inf], max_proposals=3e7)
    assert short["reason"].values.tolist() == [[results.UNREACHED, ""]]
    assert short["proposals"].item() <= 3e7
    longer = lp.sample(glass, temperatures=[0.5, np.inf], max_proposals=short["suggested_proposals"].item())
    assert longer["energy"].notnull().all()


def test_no_budget_is_suggested_if_populations_agree_above_a_lower_state(monkeypatch):
    """They have met their target, so a larger budget would give the same."""
    row_of = results.row_of

    def with_lower_state(walks, transition, lowest, heated):
        return row_of(walks, transition, dataclasses.replace(lowest, energy=lowest.energy - 1), heated)

    monkeypatch.setattr(results, "row_of", with_lower_state)
    result = lp.sample(lp.problem("lattice", size=3), temperatures=0, count=10)
    assert result["reason"].item() == results.LOWER_STATE
    assert result["suggested_proposals"].isnull().all()


def test_an_infinite_temperature_is_stored_as_valid_json_that_repeats_the_run():
    glass = lp.problem("lattice", size=3)
    result = lp.sample(glass, temperatures=[1, np.inf], count=10)
    config = json.loads(result.attrs["config"], parse_constant=pytest.fail)
    assert result["energy"].notnull().all()
    xr.testing.assert_identical(lp.sample(glass, **config["sample"]), result)


def test_a_list_of_problems_gives_each_the_draws_that_it_gets_alone():
    problems = [lp.problem("lattice", size=size) for size in (3, 4)]
    both = lp.sample(problems, temperatures=[2, 1], count=20)
    alone = lp.to_sampleset(lp.sample(problems[0], temperatures=[1, 2], count=20), 2)
    assert lp.to_sampleset(both, 2, instance=0) == alone
    assert len(lp.to_sampleset(both, 1, instance=both["name"].values[1]).variables) == 16
    assert lp.to_sampleset(both, both["temperature"][1], both["name"][0]) == alone


def test_a_sample_set_has_the_users_labels_and_energies():
    model = dimod.BQM({("a", 1): 1, "b": -2, 7: 0.5}, {(("a", 1), "b"): -1, ("b", 7): 3}, 4, "BINARY")
    reads = lp.to_sampleset(lp.sample(lp.from_dimod(model), temperatures=2, count=50))
    assert reads.vartype is dimod.BINARY
    assert reads.info["beta"] == 0.5
    assert len(set(reads.record.energy)) > 3
    np.testing.assert_array_equal(model.energies(reads), reads.record.energy)


def test_the_chapter_shows_given_and_withheld_draws():
    result = lp.sample(lp.problem("lattice", size=8), temperatures=[0, 9], count=50, max_proposals=4e7)
    chapter = ANALYSES["sample"].chapter
    assert chapter.findings(result)[0].startswith("One set of 50 draws")
    assert "1 of 2 sets of draws are withheld" in chapter.caveats(result)[0]
    assert [row["Mean energy"] == "–" for row in chapter.overviews[0](result)] == [True, False]
    assert len(chapter.figures[0](result).axes[0].patches) == 1
    assert not chapter.figures[0](result.isel(temperature=[0])).axes[0].patches


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: lp.sample(p), "temperatures"),
        (lambda p: lp.sample(p, temperatures=-1), "temperatures"),
        (lambda p: lp.sample(p, temperatures=np.nan), "temperatures"),
        (lambda p: lp.sample(p, temperatures=1, count=1e7), "count"),
        (lambda p: lp.sample(p, temperatures=1, known_states=[1, 1]), "2 values instead of 9"),
        (lambda p: lp.sample(lp.problem("xy", size=3), temperatures=0), "0 needs discrete states"),
        (lambda p: lp.sample(lp.problem("lattice", size=40), temperatures=1, count=1e6), "limit is 1 GB"),
        (lambda p: lp.to_sampleset(xr.Dataset()), "result of lp.sample"),
        (lambda p: lp.to_sampleset(lp.sample(p, temperatures=[1, 2], count=1)), "temperatures 1, 2"),
        (lambda p: lp.to_sampleset(lp.sample(p, temperatures=1, count=1), 3), "only at 1"),
    ],
)
def test_bad_input_gets_a_message(call, message):
    with pytest.raises(lp.LandscapeError, match=message):
        call(lp.problem("lattice", size=3))


def test_a_plug_in_whose_first_states_need_not_be_uniform_is_refused(tmp_path):
    source = Path(exact.PARTITIONING).read_text().replace("def ln_states(", "def unused(")
    (tmp_path / "free.py").write_text(source)
    with pytest.raises(lp.LandscapeError, match="needs the plug-in's ln_states"):
        lp.sample(lp.problem("custom", module=tmp_path / "free.py", size=8), temperatures=1)
