"""First-order transitions, sampled from both ends, against exact sums."""

import functools

import hidden_order
import mean_field
import numpy as np
import pytest
import xarray as xr

import landscape_pipe as lp
from landscape_pipe.analyses.density.estimate.joined import Joined, concave_hull
from landscape_pipe.analyses.density.figures.notes import caveats
from landscape_pipe.runtime import executors, in_memory
from landscape_pipe.runtime.tasks import execute

MODELS = {  # size, strength, proposals, ground states
    "3-spin": (200, 0.0, 3e8, 1),
    "Blume-Capel": (250, 0.494, 4e8, 2),
    "random field": (250, 0.49, 4e8, 2),
}


def instance(model):
    size, strength, *_ = MODELS[model]
    parameters = {"model": model, "strength": strength}
    return lp.problem("custom", module=mean_field.__file__, size=size, parameters=parameters)


@functools.cache
def walked(model):
    # With enough proposals for its heated branch, long walkers would cross the barrier of the 3-spin model.
    options = {"sampler": "population"} if model == "3-spin" else {}
    result = lp.density(instance(model), max_proposals=MODELS[model][2], **options)
    assert "both ends" in result["sampler_reason"].item()
    return result


@pytest.mark.parametrize(
    "model", ["3-spin", "random field", pytest.param("Blume-Capel", marks=pytest.mark.long)]
)
def test_a_mean_field_model_is_right_on_both_sides_and_at_the_transition(model):
    size, strength, _, ground_states = MODELS[model]
    result = walked(model).squeeze()
    for name, exact in mean_field.exact(
        mean_field.setup(size, model, strength), result["temperature"].values
    ).items():
        deviations = (np.abs(result[name] - exact) / result[f"{name}_err"]).dropna("temperature")
        assert len(deviations) >= (0.95 if name == "ln_z" else 0.7) * result.sizes["temperature"]
        assert deviations.max() < 4.5
    assert result["ground_entropy"].item() == pytest.approx(np.log(ground_states), abs=1e-3)
    assert result["melting_temperature"].item() == 0
    assert result["proposals"].item() <= MODELS[model][2]


def test_only_the_levels_between_the_phases_are_withheld_and_the_latent_heat_is_given():
    result = walked("3-spin").squeeze()
    energies, ln_g, _ = mean_field.spectrum(mean_field.setup(200, "3-spin"))
    given = result.where(result["reliable"], drop=True)
    between = np.unique(energies[(energies > -55) & (energies < -10)])
    assert (np.abs(between[:, None] - given["energy"].values).min(axis=1) > 0.1).sum() > 10
    ordered = given.where(given["energy"] < -20, drop=True)
    exact = [np.logaddexp.reduce(ln_g[np.isclose(energies, energy)]) for energy in ordered["energy"].values]
    assert (ordered["energy"] < -95).sum() > 8
    assert (np.abs(ordered["ln_g"] - exact) < 4 * ordered["ln_g_err"] + 1e-9).all()
    assert any("between the phases" in note for note in caveats(walked("3-spin")))
    # In the infinite system T = 1.488, and the energy jumps by 0.852 a spin.
    assert result["transition_temperature"].item() == pytest.approx(1.488, rel=0.03)
    assert result["latent_heat"].item() == pytest.approx(0.852 * 200, rel=0.05)


def test_the_store_gives_the_same_again(tmp_path):
    result = walked("3-spin")
    result.to_zarr(tmp_path / "density.zarr", zarr_format=2)
    again = lp.thermodynamics(xr.open_zarr(tmp_path / "density.zarr").load(), result["temperature"].values)
    for name in ("ln_z", "ln_z_err", "heat_capacity", "thermal_mean_err"):
        assert np.array_equal(again[name], result[name], equal_nan=True)


def test_an_extended_run_in_many_tasks_that_each_run_twice_has_the_bits_of_a_fresh_one(tmp_path, monkeypatch):
    fresh = lp.density(instance("3-spin"), max_proposals=1e8)
    assert "both ends" in fresh["sampler_reason"].item()
    monkeypatch.setattr(in_memory, "TASK_SECONDS", 0.02)
    monkeypatch.setattr(executors, "execute", lambda *task: [execute(*task), execute(*task)][1])
    for proposals in (7e7, 1e8):
        extended = lp.density(instance("3-spin"), max_proposals=proposals, checkpoints=tmp_path)
    xr.testing.assert_equal(extended, fresh)


@pytest.mark.long
def test_a_transition_with_little_latent_heat_is_withheld_if_the_budget_cannot_sample_both_ends():
    """The energies of the two phases are too alike for a heated walker to tell them apart."""
    result = lp.density(instance("Blume-Capel"), max_proposals=2e8).squeeze()
    exact = mean_field.exact(mean_field.setup(250, "Blume-Capel", 0.494), result["temperature"].values)
    for name, values in exact.items():
        deviations = (np.abs(result[name] - values) / result[f"{name}_err"]).dropna("temperature")
        assert len(deviations) > 10
        assert deviations.max() < 4.5


@pytest.mark.long
def test_an_energy_range_between_the_phases_is_left_to_long_walkers():
    """Levels that a pilot of the ordered phase has reached are withheld, since these walkers never see it."""
    result = lp.density(instance("3-spin"), max_proposals=1e8, energy_range=[-50, -25]).squeeze()
    assert result["sampler"].item() == "walkers"
    wanted = result.isel(level=((result["energy"] >= -50) & (result["energy"] <= -25)).values)
    assert wanted.sizes["level"] > 10
    assert (wanted["ln_g_err"] < 0.1).all()
    assert wanted["reliable"].values[-5:].all()


def with_loose_spins(count, pair_bond=0):
    """A Blume-Capel model, and spins whose bonds cancel in its ground state. No symmetry flips them."""
    hidden = hidden_order.blume_capel(8, 8, 1.9)
    size = len(hidden.state)
    couplings = np.zeros((size + count, size + count))
    couplings[tuple(hidden.instance.arrays["edges"].T)] = hidden.instance.arrays["weights"]
    for k in range(count):
        for site, strength in ((k, 0.2), (k + 7, -0.1), (k + 20, -0.1)):
            couplings[[2 * site, 2 * site + 1], size + k] = strength
    couplings[size + np.arange(0, count - 1, 2), size + np.arange(1, count, 2)] = pair_bond
    return lp.ising(couplings), hidden.energy - pair_bond * (count // 2)


def test_the_degeneracy_of_the_start_is_measured():
    problem, energy = with_loose_spins(3)
    result = lp.density(
        problem, max_proposals=3e8, sampler="population", temperature_range=[0.05, 5]
    ).squeeze()
    assert "both ends" in result["sampler_reason"].item()
    assert result["ground_energy"].item() == pytest.approx(energy)
    assert 0 < result["ground_entropy_err"].item() < 0.1
    assert abs(result["ground_entropy"].item() - np.log(2 * 2**3)) < 4 * result["ground_entropy_err"].item()


@pytest.mark.parametrize(("pairs", "bond"), [(1, 4.0), pytest.param(3, 1.1, marks=pytest.mark.long)])
def test_a_degeneracy_behind_barriers_is_right_or_withheld(pairs, bond):
    problem, _ = with_loose_spins(2 * pairs, bond)
    result = lp.density(problem, max_proposals=3e8, sampler="population", temperatures=[0.05, 3]).squeeze()
    assert "both ends" in result["sampler_reason"].item()
    deviation = (
        abs(result["ground_entropy"].item() - np.log(2 * 2**pairs)) / result["ground_entropy_err"].item()
    )
    is_withheld = np.isnan(result["ground_entropy"].item()) and np.isnan(result["ln_z"].values[0])
    assert deviation < 4 or is_withheld
    assert result["reason"].values[1] == ""


@pytest.mark.long
def test_a_start_whose_degeneracy_is_too_large_to_measure_is_only_a_bound():
    problem, _ = with_loose_spins(16)
    result = lp.density(problem, max_proposals=3e8, sampler="population", temperatures=[0.05, 3]).squeeze()
    assert 0.05 < result["melting_temperature"].item() < 3
    assert result["ln_z"].notnull().values.tolist() == [False, True]
    assert np.isnan(result["ground_entropy"].item())


def test_the_hull_is_the_highest_chord():
    rng = np.random.default_rng(1)
    x, y = np.sort(rng.random(12)), rng.random(12)
    chords = [
        max(np.interp(x[k], x[[a, b]], y[[a, b]]) for a in range(k + 1) for b in range(k, 12))
        for k in range(12)
    ]
    assert concave_hull(x, y) == pytest.approx(chords)


def spin_one(size, proposals, seed=1):
    """Its two phases overlap in energy, and share many levels."""
    problem = lp.problem("blume-capel", size=size, crystal_field=1.99)
    return lp.density(problem, max_proposals=proposals, temperatures=0.5, seed=seed).squeeze()


def test_phases_that_overlap_in_energy_say_so_and_share_their_levels(monkeypatch):
    joinings, join = [], Joined.__init__
    monkeypatch.setattr(Joined, "__init__", lambda *parts: joinings.append(parts) or join(*parts))
    result = spin_one(16, 1e9)
    assert np.isnan(result["transition_temperature"])
    assert "their energies overlap" in result["latent_heat_reason"].item()
    assert result["peak_temperature"].item() == pytest.approx(0.505, abs=0.01)

    # Doubt the cooled branch in a level of which it has a tenth: the error must grow, and the level stay.
    _, sample, (cooled, heated), aim = joinings[-1]
    before = Joined(sample, [cooled, heated], aim)
    places = np.searchsorted(before.levels, cooled.levels)
    shares = np.exp(cooled.ln_g - before.ln_g[places])
    doubted = np.abs(np.where(cooled.reliable, shares, np.inf) - 0.1).argmin()
    cooled.reliable[doubted] = False
    after = Joined(sample, [cooled, heated], aim)
    assert after.reliable[places[doubted]]
    assert before.ln_g_err[places[doubted]] < shares[doubted] < after.ln_g_err[places[doubted]]


def test_a_pilot_that_reaches_the_ordered_state_too_late_does_not_vouch_for_the_walk():
    """With this seed it orders at T = 0.4, without hysteresis. The disordered phase alone has U = 27.4."""
    result = spin_one(16, 1e9, seed=14)
    assert "both ends" in result["sampler_reason"].item()
    assert result["mean_energy"].item() == pytest.approx(21.3, abs=2)


@pytest.mark.long
def test_a_few_stray_states_in_the_levels_of_the_other_phase_do_not_hide_the_peak():
    assert spin_one(20, 8e9)["peak_temperature"].item() == pytest.approx(0.495, abs=0.002)
