"""Problems from arrays, models and files, against their definitions."""

import dimod
import exact
import numpy as np
import pytest
from checks import assert_agrees, check_delta
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import landscape_pipe as lp

N = 10
SPINS = exact.all_spins(N).astype(float)


def example(kind, seed, integer=True):
    """An instance, and the energies of all its states by the definition."""
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-3, 4, (N, N)) if integer else rng.standard_normal((N, N))
    upper, h = np.triu(matrix * (rng.random((N, N)) < rng.uniform(0.3, 1)), 1), matrix.diagonal()
    pairs = np.einsum("si,ij,sj->s", SPINS, upper, SPINS)
    if kind == "ising":
        return lp.ising(upper + upper.T, h), -pairs - SPINS @ h
    if kind == "maxcut":
        return lp.maxcut(sparse.csr_matrix(upper.T)), -((SPINS[:, :, None] != SPINS[:, None]) * upper).sum(
            axis=(1, 2)
        )
    model = dimod.BinaryQuadraticModel(h, upper, 1.5, kind)
    model.relabel_variables({0: "first"})
    return lp.from_dimod(model), model.energies(
        (SPINS if kind == "SPIN" else (SPINS + 1) / 2, model.variables)
    )


@pytest.mark.parametrize("kind", ["ising", "maxcut", "SPIN", "BINARY"])
@given(seed=st.integers(0, 2**32), integer=st.booleans())
def test_energy_and_delta_follow_the_definition(kind, seed, integer):
    instance, energies = example(kind, seed, integer)
    ours = [instance.problem.energy(spins) for spins in SPINS[::97].astype(np.int8)]
    np.testing.assert_allclose(ours, energies[::97], atol=1e-9)
    check_delta(instance.problem, seed)


@pytest.mark.parametrize("kind", ["ising", "maxcut", "SPIN", "BINARY"])
def test_density_matches_enumeration(kind):
    instance, energies = example(kind, 0)
    result = lp.density(instance)
    one, deviation = exact.compare(result, *exact.levels(energies))
    assert len(deviation) == len(np.unique(energies))
    assert (np.abs(deviation) < 4 * one["ln_g_err"]).all()
    assert_agrees(result, energies)


def test_a_file_written_by_dimod_is_the_same_model(tmp_path):
    from dimod.serialization import coo

    model = dimod.generators.randint(6, "BINARY", low=-5, high=5, seed=1)
    model.offset = 0
    (tmp_path / "a.coo").write_text(coo.dumps(model, vartype_header=True))
    problem, spins = lp.problem("bqm", file=tmp_path / "a.coo").problem, exact.all_spins(6)
    assert [problem.energy(s) for s in spins] == model.energies(((spins + 1) // 2, range(6))).tolist()
    with pytest.raises(lp.LandscapeError, match="the file is binary"):
        lp.problem("bqm", file=tmp_path / "a.coo", vartype="spin")


def test_tours_and_graphs_from_arrays():
    square = np.array([[0, 0], [0, 2], [2, 2], [2, 0]])
    table = np.linalg.norm(square[:, None] - square, axis=-1)
    assert (
        lp.tsp(square).problem.energy(np.arange(4))
        == lp.tsp(distances=table).problem.energy(np.arange(4))
        == 8
    )
    assert lp.bipartition(table == 2).problem.energy(np.array([0, 2, 1, 3])) == 4
    assert lp.coloring(table, 2).problem.energy(np.array([0, 1, 0, 1])) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lp.ising([[0, 1], [2, 0]]), "symmetric or triangular"),
        (lambda: lp.ising([[1, 1], [1, 0]]), "diagonal"),
        (lambda: lp.ising([[0, 1], [1, 0]], [1]), "one entry for each"),
        (lambda: lp.maxcut([[0, np.nan], [0, 0]]), "finite"),
        (lambda: lp.maxcut(np.ones((3, 2))), "square"),
        (lambda: lp.tsp(distances=np.tri(5)), "symmetric"),
        (lambda: lp.problem("sk", sise=4), "did you mean 'size'"),
        (lambda: lp.problem("maxcut", size=4), "maxcut needs file, not size"),
        (lambda: lp.problem("tsp", file="absent*.tsp"), "no file matches"),
        (lambda: lp.density(lp.problem("sk", size=4), walker=2), "did you mean 'walkers'"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(lp.LandscapeError, match=message):
        call()
