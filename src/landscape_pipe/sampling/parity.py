"""Products of spins as linear equations modulo 2, which Gauss's elimination solves.

The unknowns say which spins are down. An equation is an integer: bit 0 is its right side, and bit i + 1 says
whether it has spin i.
"""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
from scipy import sparse

from landscape_pipe.problems.higher_order import Occurrences, Products

NANOSECONDS_AN_ELIMINATION = 80.0  # to add one equation to another ...
SPINS_A_NANOSECOND = 50  # ... besides the time for their length
ELIMINATION_SECONDS = 5.0  # at most, to find the symmetries of a problem


def spins_and_weights(problem: Products) -> tuple[sparse.csr_array, np.ndarray]:
    """List the products of a problem.

    Args:
        problem: Any sum of products of spins.

    Returns:
        A matrix with a row for each product, which is 1 at its spins; and the raw weight of each product.
    """
    occurrences = cast(Occurrences, problem.data)
    terms = occurrences.terms
    count = int(terms.max(initial=0)) + 1
    ones = np.ones(len(terms), np.int32)
    spins_of = sparse.csc_array((ones, terms, occurrences.starts), (count, problem.size)).tocsr()
    weights = np.zeros(count)
    weights[terms] = occurrences.weights
    return spins_of, weights


class Equations:
    """Some products with the signs that they should have, in echelon form.

    An equation that contradicts the earlier ones is passed over.

    Args:
        spins_of: A row for each product, with an entry for each of its spins.
        order: The products to take, in turn.
        odd: For each product, whether an odd number of its spins should be down.
        seconds: After this cost, by a fixed estimate, the remaining products are left out.
    """

    def __init__(
        self, spins_of: sparse.csr_array, order: Iterable[int], odd: np.ndarray, seconds: float
    ) -> None:
        _, self.size = spins_of.shape
        self.complete = True
        """Whether the time sufficed."""
        self._by_last_spin: dict[int, int] = {}
        eliminations_left = 1e9 * seconds / (NANOSECONDS_AN_ELIMINATION + self.size / SPINS_A_NANOSECOND)
        for term in order:
            spins = spins_of.indices[spins_of.indptr[term] : spins_of.indptr[term + 1]].tolist()
            equation = sum(2 << spin for spin in spins) + int(odd[term])
            eliminations_left -= len(spins)
            while equation.bit_length() in self._by_last_spin:
                equation ^= self._by_last_spin[equation.bit_length()]
                eliminations_left -= 1
            if equation > 1:
                self._by_last_spin[equation.bit_length()] = equation
            if not self.free_spins:
                break
            if eliminations_left < 0:
                self.complete = False
                break

    @property
    def free_spins(self) -> int:
        """How many spins can be chosen at will. There are 2 to this power solutions."""
        return self.size - len(self._by_last_spin)

    def solution(self, wishes: Sequence[int] | np.ndarray) -> np.ndarray:
        """Solve the equations.

        Args:
            wishes: ±1 for each spin. The free spins take these values.

        Returns:
            The state.
        """
        down = 1  # bit 0 brings in the right side
        state = np.ones(self.size, np.int8)
        for spin in range(self.size):
            equation = self._by_last_spin.get(spin + 2)
            is_down = (equation & down).bit_count() % 2 if equation else wishes[spin] < 0
            if is_down:
                down |= 2 << spin
                state[spin] = -1
        return state


def neutral_flips(spins_of: sparse.csr_array, weights: np.ndarray) -> Equations:
    """Describe the sets of spins whose flip changes no product.

    Args:
        spins_of: From `spins_and_weights`.
        weights: Of each product. One without weight may change.

    Returns:
        The equations. The spins that are down in any of their solutions are such a set.
    """
    even = np.zeros(len(weights), bool)
    return Equations(spins_of, np.flatnonzero(weights), even, ELIMINATION_SECONDS)
