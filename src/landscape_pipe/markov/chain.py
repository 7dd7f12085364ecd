"""A Markov chain with a fixed transition matrix (Heilmann 2005, chapter 2)."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import expm
from scipy.sparse import csgraph, linalg
from scipy.special import softmax

from landscape_pipe.core.errors import LandscapeError

DENSE_UP_TO = 1500  # states, up to which dense linear algebra is used
SMALLEST_GAP = 1e-11  # between 1 and the next eigenvalue, below which rounding decides
TOLERANCE = 1e-9  # of a column's sum, and of the logarithm of the condition of detailed balance
SQUARINGS = 80  # of the matrix; 2^80 steps stand for infinitely many
SLOW_MODES = 4  # eigenvalues that are computed of a large matrix
KRYLOV_VECTORS = 40  # with which they are computed


class Chain:
    """A chain in which `matrix[b, a]` is the probability of going from state a to state b.

    Args:
        matrix: The transition matrix, dense or sparse. Its columns sum to 1.
        rate: In continuous time, the mean number of steps per unit of time.
    """

    def __init__(self, matrix: ArrayLike | sparse.sparray, rate: float = 1.0) -> None:
        self.matrix = sparse.csr_array(matrix, dtype=float, copy=True)
        self.matrix.eliminate_zeros()
        self.rate = rate
        self.size = self.matrix.shape[0]
        if self.matrix.shape != (self.size, self.size) or not (self.matrix.data > 0).all():
            raise LandscapeError("a transition matrix must be square, with no negative or missing entry")
        if not np.allclose(self.matrix.sum(axis=0), 1, rtol=0, atol=TOLERANCE):
            hint = "; the rows do, so transpose it" if np.allclose(self.matrix.sum(axis=1), 1) else ""
            raise LandscapeError(f"the columns of a transition matrix must sum to 1{hint}")

    @classmethod
    def from_rates(cls, rates: ArrayLike | sparse.sparray) -> Self:
        """Build the chain of a master equation dp/dt = W p.

        Its matrix is 1 + W/r, where the rate r of steps is twice the fastest rate of leaving a state.

        Args:
            rates: The matrix W, whose columns sum to 0.

        Returns:
            A chain whose `evolve_continuously` solves that equation.
        """
        generator = sparse.csr_array(rates, dtype=float)
        step_rate = 2 * float(np.abs(generator.diagonal()).max()) or 1.0
        return cls(sparse.eye_array(generator.shape[0]) + generator / step_rate, step_rate)

    def evolve(self, start: ArrayLike, steps: int) -> np.ndarray:
        """Advance a distribution by whole steps.

        Args:
            start: The probability of each state.
            steps: The number of steps.

        Returns:
            The distribution after them.
        """
        if steps < 0 or steps != int(steps):
            raise LandscapeError(
                f"steps must be a whole number, not negative, and lags must rise; got {steps}"
            )
        distribution = np.asarray(start, float)
        if self.size <= DENSE_UP_TO and steps > 10 * self.size:  # repeated squaring is then quicker
            return np.linalg.matrix_power(self.matrix.toarray(), int(steps)) @ distribution
        for _ in range(int(steps)):
            distribution = self.matrix @ distribution
        return distribution

    def evolve_continuously(self, start: ArrayLike, time: float) -> np.ndarray:
        """Advance a distribution under the master equation dp/dt = `rate` · (`matrix` − 1) p.

        Args:
            start: The probability of each state.
            time: How long it evolves.

        Returns:
            The distribution after that time.
        """
        exponent = self.rate * time * (self.matrix - sparse.eye_array(self.size))
        if self.size <= DENSE_UP_TO:
            return expm(exponent.toarray()) @ np.asarray(start, float)
        return linalg.expm_multiply(exponent, np.asarray(start, float))

    def absorbing(self, states: ArrayLike) -> "Chain":
        """Make some states absorbing (eq. 3.8).

        Args:
            states: A mask over the states, or a list of their numbers.

        Returns:
            The chain that stays for good in any of these states, and else moves as this one.
        """
        absorbs = np.zeros(self.size)
        absorbs[np.asarray(states)] = 1
        return Chain(self.matrix @ sparse.diags_array(1 - absorbs) + sparse.diags_array(absorbs), self.rate)

    @cached_property
    def closed_classes(self) -> list[np.ndarray]:
        """The sets of states that lead to each other and to no others."""
        count, class_of = csgraph.connected_components(self.matrix, connection="strong")
        targets, sources = self.matrix.nonzero()
        leaky = class_of[sources][class_of[sources] != class_of[targets]]
        return [np.flatnonzero(class_of == closed) for closed in np.setdiff1d(np.arange(count), leaky)]

    @property
    def irreducible(self) -> bool:
        """Whether every state leads to every other."""
        return len(self.closed_classes[0]) == self.size

    @cached_property
    def period(self) -> int:
        """After how many steps the pattern of the long run repeats; 1 if aperiodic."""
        periods = []
        for states in self.closed_classes:
            # A class's period divides the detour that any of its transitions makes from the shortest paths.
            within = self.matrix[states][:, states]
            depth = csgraph.shortest_path(within, unweighted=True, indices=0).astype(int)
            rows, columns = within.nonzero()
            periods.append(np.gcd.reduce(depth[rows] + 1 - depth[columns]))
        return int(np.lcm.reduce(periods))

    @property
    def periodic(self) -> bool:
        """Whether the long run cycles."""
        return self.period > 1

    @property
    def converges(self) -> bool:
        """Whether every start tends to the same distribution."""
        return len(self.closed_classes) == 1 and not self.periodic

    @property
    def ergodic(self) -> bool:
        """Whether it is irreducible and aperiodic."""
        return self.irreducible and not self.periodic

    @property
    def detailed_balance(self) -> bool:
        """Whether the stationary distribution is an equilibrium on all states."""
        return self.irreducible and _ln_equilibrium(self.matrix) is not None

    def stationary(self) -> np.ndarray:
        """Find the distribution that a step leaves as it is. There must be only one.

        Returns:
            The probability of each state.
        """
        if len(self.closed_classes) > 1:
            raise LandscapeError(
                f"there are {len(self.closed_classes)} closed classes, each with a stationary distribution"
            )
        states = self.closed_classes[0]
        within = self.matrix[states][:, states]
        weights = np.zeros(self.size)
        ln_weights = _ln_equilibrium(within)
        if ln_weights is not None:
            weights[states] = softmax(ln_weights)
        elif len(states) <= DENSE_UP_TO:
            weights[states] = _stationary_by_elimination(within.toarray())
        else:
            _, vectors = linalg.eigs(within, 1, which="LR", v0=np.ones(len(states)))
            weights[states] = np.abs(vectors[:, 0])
        return weights / weights.sum()

    def limit(self) -> np.ndarray | None:
        """Find the transition matrix of infinitely many steps, by squaring.

        Returns:
            That matrix, or None if the chain is periodic and so has no limit.
        """
        if self.periodic:
            return None
        power = self.matrix.toarray()
        for _ in range(SQUARINGS):
            power = power @ power
            power /= power.sum(axis=0)
        return power

    def relaxation_time(self, continuous: bool = False) -> float:
        """Compute the time of the slowest decay, from the second largest eigenvalue λ.

        It is −1/ln|λ| in steps, and 1/(`rate` · (1 − Re λ)) in continuous time.

        Args:
            continuous: Whether time is that of the master equation.

        Returns:
            The time. It is infinite if something never decays, and NaN if too long for double precision.
        """
        if len(self.closed_classes) > 1 or (self.periodic and not continuous):
            return np.inf
        if self.size == 1:
            second = 0.0
        else:
            eigenvalues = self._largest_eigenvalues(by_real_part=continuous)
            second = np.sort(eigenvalues.real if continuous else np.abs(eigenvalues))[-2]
        if 1 - second < SMALLEST_GAP:
            return np.nan
        if continuous:
            return float(1 / (self.rate * (1 - second)))
        return float(-1 / np.log(second)) if second > 0 else 0.0

    def _largest_eigenvalues(self, by_real_part: bool) -> np.ndarray:
        """Compute all eigenvalues of a small matrix, or a large one's largest by real part or by modulus."""
        # Under detailed balance, the symmetric matrix √(P_ab P_ba) has the same eigenvalues.
        symmetric = self.detailed_balance
        matrix = self.matrix.sqrt().multiply(self.matrix.T.sqrt()) if symmetric else self.matrix
        if self.size <= DENSE_UP_TO:
            return np.linalg.eigvalsh(matrix.toarray()) if symmetric else np.linalg.eigvals(matrix.toarray())
        which = "LM"
        if by_real_part:
            which = "LA" if symmetric else "LR"
        solve = linalg.eigsh if symmetric else linalg.eigs
        start = np.random.default_rng(0).random(self.size)
        return solve(matrix, SLOW_MODES, which=which, v0=start, ncv=KRYLOV_VECTORS, return_eigenvectors=False)

    def autocorrelation(self, values: ArrayLike, lags: ArrayLike) -> np.ndarray:
        """Compute R(t) = ⟨δA(0) δA(t)⟩ / ⟨δA²⟩ of a quantity A in the stationary chain.

        Args:
            values: The value of A in each state.
            lags: Rising numbers of steps t.

        Returns:
            R at each lag.
        """
        stationary = self.stationary()
        deviations = np.asarray(values, float) - stationary @ np.asarray(values, float)
        evolved = stationary * deviations
        covariances = []
        for steps in np.diff(lags, prepend=0):
            evolved = self.evolve(evolved, int(steps))
            covariances.append(deviations @ evolved)
        return np.array(covariances) / (stationary @ deviations**2)


def _ln_equilibrium(matrix: sparse.csr_array) -> np.ndarray | None:
    """Find the ln p, up to a constant, that obeys detailed balance in an irreducible chain; or else None.

    Detailed balance, p_b / p_a = P_ba / P_ab, fixes p along a spanning tree, and is then checked on every
    transition. Unlike in an eigenvector, small p keep all their digits.
    """
    forth = matrix.sorted_indices()
    back = sparse.csr_array(matrix.T).sorted_indices()
    if not (np.array_equal(forth.indptr, back.indptr) and np.array_equal(forth.indices, back.indices)):
        return None  # some transition cannot be undone
    order, parents = csgraph.breadth_first_order(matrix, 0)
    ln_p = np.zeros(len(order))
    children = order[1:]
    if len(children):
        ln_ratios = np.log(forth[children, parents[children]]) - np.log(back[children, parents[children]])
        for child, ln_ratio in zip(children, ln_ratios, strict=True):
            ln_p[child] = ln_p[parents[child]] + ln_ratio
    targets = np.repeat(np.arange(len(order)), np.diff(forth.indptr))
    ln_ratios = np.log(forth.data) - np.log(back.data)
    is_balanced = np.allclose(ln_ratios, ln_p[targets] - ln_p[forth.indices], rtol=0, atol=TOLERANCE)
    return ln_p if is_balanced else None


def _stationary_by_elimination(matrix: np.ndarray) -> np.ndarray:
    """Find the stationary weights by the elimination of Grassmann, Taksar and Heyman. Overwrites `matrix`.

    One state after another is removed, and the paths through it are added to the direct transitions. Since
    nothing is subtracted, no digits cancel.
    """
    for k in range(len(matrix) - 1, 0, -1):
        matrix[k, :k] /= matrix[:k, k].sum()
        matrix[:k, :k] += np.outer(matrix[:k, k], matrix[k, :k])
    weights = np.ones(len(matrix))
    for k in range(1, len(matrix)):
        weights[k] = matrix[k, :k] @ weights[:k]
    return weights
