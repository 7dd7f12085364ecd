"""The energy of a quadratic model in dimod's terms, whose variables may be binary."""

from functools import cached_property

import numpy as np

from landscape_pipe.problems.rounding import LARGEST_WHOLE, exact_grid
from landscape_pipe.problems.spin_model import SpinModel


def quadratic_model(
    vartype: str, edges: np.ndarray, weights: np.ndarray, biases: np.ndarray, offset: float
) -> SpinModel:
    """Make the problem E = offset + Σ w v v + Σ h v.

    Args:
        vartype: "spin" for v = ±1, or "binary" for 0 and 1.
        edges: A row with the two variables of each quadratic term.
        weights: w of each quadratic term.
        biases: h of each variable.
        offset: A constant to add.

    Returns:
        That energy, on spins.
    """
    if vartype == "binary":
        return BinaryModel(len(biases), edges, weights, biases, offset)
    return SpinModel(len(biases), edges, -weights, -biases, offset)  # the Ising model has the other sign


class BinaryModel(SpinModel):
    """E = offset + Σ w x x + Σ h x, with x = 0 or 1.

    It is walked as spins, x = (1 + s) / 2. Its energy is computed from the binary terms, since few of them
    count in any state, whereas all the spins' terms do, and cancel.

    Args:
        size: The number of variables.
        edges: A row with the two variables of each quadratic term.
        weights: w of each quadratic term.
        biases: h of each variable.
        offset: A constant to add.
    """

    def __init__(
        self, size: int, edges: np.ndarray, weights: np.ndarray, biases: np.ndarray, offset: float
    ) -> None:
        # w x x′ = w (1 + s + s′ + s s′) / 4, and h x = h (1 + s) / 2.
        weight_at_variable = np.bincount(edges.ravel(), np.repeat(weights, 2), size)
        spin_biases = biases / 2 + weight_at_variable / 4
        spin_offset = offset + float(weights.sum() / 4 + biases.sum() / 2)
        super().__init__(size, edges, -weights / 4, -spin_biases, spin_offset)
        self._weights = weights
        self._biases = biases
        self._binary_offset = offset

    def _terms(self, state: np.ndarray) -> np.ndarray:
        is_one = state > 0
        tails, heads = self._edges.T
        both_one = is_one.take(tails) & is_one.take(heads)
        constant = [self._binary_offset]
        return np.concatenate([constant, self._weights[both_one], self._biases[is_one]], dtype=float)

    @cached_property
    def _is_exact(self) -> bool:
        terms = self._terms(np.ones(self.size, np.int8))
        # The change to spins divides by 4, which takes two more binary digits.
        return self.grid > 0 and 4 * np.abs(terms).sum() < LARGEST_WHOLE * exact_grid(terms)
