"""Vector spins, atoms, and plug-ins with continuous states, asymmetric moves or no `ln_states`."""

import exact
import numpy as np
import pytest
import tempering
from running import ROOT
from scipy.integrate import quad

import landscape_pipe as lp

ATMOSPHERE = (ROOT / "examples" / "atmosphere.py").read_text()


def plug(tmp_path, source, size):
    (tmp_path / "mine.py").write_text(source)
    return lp.problem("custom", module=tmp_path / "mine.py", size=size)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        pytest.param("xy", {}, marks=pytest.mark.long),
        ("heisenberg", {}),
        pytest.param("xy", {"sampler": "population"}, marks=pytest.mark.long),
    ],
)
def test_chains(kind, options):
    instance, temperatures = (
        lp.problem(kind, size=6, dimensions=1, boundary="open", couplings="gaussian"),
        [0.2, 1, 30],
    )
    one = lp.density(
        instance, temperatures=temperatures, proposals=3e7 if options else 1e7, **options
    ).squeeze()
    for name, expected in exact.vector_chain(instance, temperatures).items():
        assert (abs(one[name] - expected) < 4 * one[f"{name}_err"]).all(), name
    assert (one["ln_z_err"] < 0.1).all()
    assert one["ground_energy"].isnull()


def test_a_longer_chain_says_how_to_get_colder_and_has_no_false_peak():
    instance = lp.problem("heisenberg", size=20, dimensions=1, boundary="open")
    one = lp.density(instance, temperatures=[0.01, 0.2], proposals=2e7).squeeze()
    assert "temperature_range" in one["reason"].values[0]
    assert abs(one["ln_z"][1] - exact.vector_chain(instance, [0.2])["ln_z"][0]) < 4 * one["ln_z_err"][1]
    assert one["peak_temperature"].isnull()
    assert lp.optimize(instance, runs=2, sweeps=200)["best_energy"].values.max() == pytest.approx(-19)


def test_the_relaxation_of_xy_spins_at_infinite_temperature():
    """A bond forgets 1 − cos of the angle by which either end is turned."""
    forgotten = np.mean([2 * (1 - np.arctan(scale) / scale) for scale in (2, 0.7, 0.25, 0.08)])
    one = lp.relaxation(lp.problem("xy", size=6), temperatures=np.inf, steps=3e5).squeeze()
    assert one["tau"].item() == pytest.approx(-1 / np.log(1 - 2 * forgotten / 36), rel=0.04)


def test_two_atoms_in_a_sphere():
    def z(t, radius=1.5):
        def integrand(r):
            shared = np.pi / 12 * (4 * radius + r) * (2 * radius - r) ** 2
            return 4 * np.pi * r * r * shared * np.exp(-4 * (r**-12 - r**-6) / t)

        return quad(integrand, 0.4, 2 * radius, points=[1.12])[0] / 2

    one = lp.density(
        lp.problem("lennard-jones", size=2, radius=1.5), temperatures=[0.1, 1, 5, 1e4], proposals=1e7
    ).squeeze()
    assert (abs(one["ln_z"][:3] - np.log([z(t) for t in (0.1, 1, 5)])) < 4 * one["ln_z_err"][:3]).all()
    assert "ceiling" in one["reason"].values[3]
    assert np.logaddexp.reduce(one["ln_g"].values) == pytest.approx(np.log((4.5 * np.pi) ** 2 / 2))
    assert one["bin_high"][-1] == np.inf


@pytest.mark.long
def test_seven_atoms_against_parallel_tempering():
    instance, temperatures = lp.problem("lennard-jones", size=7), [0.1, 0.15, 0.21, 0.29, 0.4]
    one = lp.density(instance, temperatures=temperatures, proposals=2e7).squeeze()
    theirs, error = tempering.heat_capacity(7, temperatures, 200_000, 1)
    assert (abs(one["heat_capacity"] - theirs) < 4 * np.hypot(one["heat_capacity_err"], error)).all()
    assert (one["heat_capacity_err"] < 0.05 * theirs).all()
    assert lp.optimize(instance, methods="sa", runs=12)["best_energy"].min().item() == pytest.approx(
        -16.505384
    )


def test_the_example_with_continuous_states_and_asymmetric_moves(tmp_path):
    t = np.array([0.05, 0.3, 3])
    one = lp.density(
        plug(tmp_path, ATMOSPHERE, 4), temperatures=t, temperature_range=[0.05, 9], proposals=1e7
    ).squeeze()
    assert (abs(one["ln_z"] - 4 * np.log(t * -np.expm1(-1 / t))) < 4 * one["ln_z_err"]).all()
    with pytest.raises(lp.LandscapeError, match="ln_ratio is wrong"):
        plug(tmp_path, ATMOSPHERE.replace("    return stretch(b)\n", "    return 0.0\n"), 4)


def test_discrete_asymmetric_moves_and_an_unknown_number_of_states(tmp_path):
    """Steps up are offered twice as often as steps down."""
    source = """
import numpy as np
def setup(size): return size
def random_state(size, rng): return np.zeros(size, int)
def energy(size, state): return state.sum()
def moves(size): return size, 3
def delta(size, state, cache, a, b): return min(max(state[a] + (1 if b else -1), 0), 4) - state[a]
def apply(size, state, cache, a, b): state[a] += delta(size, state, cache, a, b)
def ln_ratio(size, state, cache, a, b): return np.log(0.5 if b else 2.0)
"""
    instance, t = plug(tmp_path, source, 3), [0.3, 2]
    one, energies = (
        lp.density(instance, temperatures=t, proposals=4e6).squeeze(),
        np.indices([5] * 3).sum(axis=0).ravel(),
    )
    assert (abs(one["ln_g"] - np.log(np.bincount(energies) / 125)) < 4 * one["ln_g_err"]).all()
    assert (
        abs(one["heat_capacity"] - exact.thermodynamics(energies, t)["heat_capacity"])
        < 4 * one["heat_capacity_err"]
    ).all()
    assert one[["ln_z", "entropy", "free_energy", "ground_entropy"]].isnull().all().to_array().all()
    assert "number of states is unknown" in one["reason"].values[0]
    for options in ({"methods": "exact"}, {"sampler": "population"}):
        with pytest.raises(lp.LandscapeError, match="needs"):
            lp.density(instance, **options)
