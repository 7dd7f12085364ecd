"""Clauses and polynomials, against plain evaluation and dimod."""

import dimod
import exact
import numpy as np
import pytest
from checks import assert_agrees, check_delta

import landscape_pipe as lp

CLAUSES = [
    (2, [1, -2]),
    (None, [2, 3, -4]),
    (0.5, [-1, -1]),
    (7, [3, -3]),
    (1, []),
    (None, [4]),
    (3, [-3, -4, 2]),
]


def energies(instance):
    return np.array([instance.problem.energy(state) for state in exact.all_spins(instance.variables)])


@pytest.mark.parametrize(("header", "hard"), [("p wcnf 4 7 100\n", "100"), ("c the form of 2022\n", "h")])
def test_weighted_clauses(tmp_path, header, hard):
    lines = [" ".join(map(str, [weight or hard, *literals, 0])) for weight, literals in CLAUSES]
    (tmp_path / "a.wcnf").write_text(header + "\n".join(lines))
    instance = lp.problem("sat", file=tmp_path / "a.wcnf")
    expected = [
        sum(
            weight or 14.5 for weight, clause in CLAUSES if not any(k * state[abs(k) - 1] > 0 for k in clause)
        )
        for state in exact.all_spins(4)
    ]
    np.testing.assert_allclose(energies(instance), expected)
    check_delta(instance.problem, 0)


def test_clauses_may_span_lines_and_end_as_in_satlib(tmp_path):
    (tmp_path / "a.cnf").write_text("c a\np cnf 3 2\n 1 -2\n 0 3\n0\n%\n0\n")
    assert energies(lp.problem("sat", file=tmp_path / "a.cnf")).tolist() == [0, 1, 0, 0, 1, 2, 1, 1]


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_polynomials_have_dimods_energies(tmp_path, vartype):
    rng = np.random.default_rng(0)
    terms = {tuple(rng.choice(6, k % 5, replace=False).tolist()): rng.normal() for k in range(1, 16)}
    model, spins = dimod.BinaryPolynomial(terms, vartype), exact.all_spins(6)
    expected = model.energies((spins if vartype == "SPIN" else (spins + 1) // 2, range(6)))
    (tmp_path / "a.txt").write_text("".join(f"{' '.join(map(str, term))} {c}\n" for term, c in terms.items()))
    for instance in (
        lp.from_dimod(model),
        lp.problem("polynomial", file=tmp_path / "a.txt", vartype=vartype),
    ):
        np.testing.assert_allclose(energies(instance), expected, atol=1e-12)
        check_delta(instance.problem, 1)


def test_generated_instances_have_their_statistics():
    glass = lp.problem("polynomial", size=14, order=4)
    assert glass.arrays["coefficients"].var() == pytest.approx(24 / (2 * 14**3), rel=0.12)
    literals = lp.problem("sat", size=6, clauses=500, literals=4).arrays["literals"].reshape(3000, 4)
    assert (np.diff(np.sort(np.abs(literals))) > 0).all()
    np.testing.assert_allclose(np.unique(literals, return_counts=True)[1], 1000, rtol=0.12)


@pytest.mark.parametrize("kind", ["sat", "polynomial"])
def test_every_analysis_applies(kind):
    instance = lp.problem(kind, size=8)
    every = energies(instance)
    assert_agrees(lp.density(instance, proposals=2e6), every, least=20)
    best = lp.optimize(instance, methods=["sa", "tau-eo"], runs=8)
    np.testing.assert_allclose(best["best_energy"].min("run"), every.min(), atol=1e-12)
    assert set(np.unique(best["best_sample"])) == ({0, 1} if kind == "sat" else {-1, 1})
    assert lp.relaxation(instance, steps=1e5, temperatures=[2])["tau"] > 0
    assert lp.control(instance, steps=3)["ground_energy"] == pytest.approx(every.min())
