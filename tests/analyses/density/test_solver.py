"""The worked examples of Heilmann (2005), section 4.3.2, and the solver's range."""

import numpy as np
import pytest
from landscapes import FERROMAGNET
from scipy import sparse
from scipy.special import gammaln

from landscape_pipe.analyses.density.solver import Solution

C = 0.01
TREE = [
    [1 - 4 * C, 0, C, 0, 0, 0],
    [0, 1 - 4 * C, 2 * C, 0, 0, 0],
    [4 * C, 4 * C, 2 - 83 * C, 0, 4 * C, 4 * C],
    [0, 0, 0, 1 - 16 * C, 8 * C, 0],
    [0, 0, 16 * C, 16 * C, 1 - 76 * C, 16 * C],
    [0, 0, 64 * C, 0, 64 * C, 1 - 20 * C],
]
TOWNS = [
    [498, 1521, 1322, 717, 467, 11, 0, 0],
    [1521, 19244, 32163, 20133, 12594, 2282, 11, 0],
    [1322, 32163, 239688, 229112, 125084, 35820, 4035, 0],
    [717, 20133, 229112, 783704, 524604, 163226, 25834, 2],
    [467, 12594, 125084, 524604, 1180958, 442820, 70782, 7],
    [11, 2282, 35820, 163226, 442820, 594828, 110031, 10],
    [0, 11, 4035, 25834, 70782, 110031, 107710, 17],
    [0, 0, 0, 2, 7, 10, 17, 0],
]
EXAMPLES = [
    (TREE, [1, 2, 8, 8, 16, 64]),
    (FERROMAGNET, [2, 18, 48, 198, 144, 102]),
    (TOWNS, [126, 2443, 18534, 48537, 65481, 37473, 8845, 1]),
]


@pytest.mark.parametrize(("columns", "g"), EXAMPLES)
@pytest.mark.parametrize("uneven", [False, True])
def test_worked_examples(columns, g, uneven):
    visits = np.random.default_rng(0).lognormal(0, 3 * uneven, (len(g), 1))
    solution = Solution(visits * np.array(columns).T, np.log(sum(g)))
    np.testing.assert_allclose(np.exp(solution.ln_g), g, rtol=1e-10)


def test_a_density_far_beyond_the_range_of_floats():
    n = 200_000
    k = np.arange(n + 1.0)
    counts = sparse.diags_array([k[1:], n - k[:-1]], offsets=[-1, 1])  # n free spins
    binomial = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    np.testing.assert_allclose(Solution(counts, n * np.log(2)).ln_g, binomial, atol=1e-6)


def test_a_level_that_was_never_left_is_not_solved():
    solution = Solution(np.array([[0, 0, 0], [2, 4, 2], [0, 4, 4]]), np.log(3))
    assert solution.levels.tolist() == [1, 2]
    np.testing.assert_allclose(np.exp(solution.ln_g), [2, 1])


def test_influence_is_the_change_from_leaving_counts_out():
    counts = np.array(FERROMAGNET) * 1000.0
    part = np.random.default_rng(0).poisson(counts / 2000)
    solution = Solution(counts)
    change = solution.ln_g - Solution(counts - part).ln_g
    np.testing.assert_allclose(
        solution.review(sparse.csr_array(part))[0], change, atol=0.01 * abs(change).max()
    )
