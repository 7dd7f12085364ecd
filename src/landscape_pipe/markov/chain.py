"""A Markov chain with a fixed transition matrix."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import expm
from scipy.sparse import csgraph, linalg
from scipy.special import softmax

from landscape_pipe.core.errors import LandscapeError

DENSE_UP_TO = 1500
SMALLEST_GAP = 1e-11  # between 1 and the next eigenvalue, below which rounding decides


class Chain:
    """`matrix[b, a]` is the probability of going from state a to state b."""

    def __init__(self, matrix: ArrayLike | sparse.sparray, rate: float = 1.0) -> None:
        """In continuous time the chain takes `rate` steps per unit of time, on average."""
        self.matrix, self.rate = sparse.csr_array(matrix, dtype=float, copy=True), rate
        self.matrix.eliminate_zeros()
        self.size = self.matrix.shape[0]
        if self.matrix.shape != (self.size, self.size) or not (self.matrix.data > 0).all():
            raise LandscapeError("a transition matrix must be square, with no negative or missing entry")
        if not np.allclose(self.matrix.sum(axis=0), 1, rtol=0, atol=1e-9):
            hint = "; the rows do, so transpose it" if np.allclose(self.matrix.sum(axis=1), 1) else ""
            raise LandscapeError(f"the columns of a transition matrix must sum to 1{hint}")

    @classmethod
    def from_rates(cls, rates: ArrayLike | sparse.sparray) -> Self:
        """From the matrix W of dp/dt = W p, whose columns sum to 0."""
        table = sparse.csr_array(rates, dtype=float)
        fastest = 2 * float(np.abs(table.diagonal()).max()) or 1.0
        return cls(sparse.eye_array(table.shape[0]) + table / fastest, fastest)

    def evolve(self, start: ArrayLike, steps: int) -> np.ndarray:
        """The distribution after `steps` steps."""
        if steps < 0 or steps != int(steps):
            raise LandscapeError(
                f"steps must be a whole number, not negative, and lags must rise; got {steps}"
            )
        p, steps = np.asarray(start, float), int(steps)
        if self.size <= DENSE_UP_TO and steps > 10 * self.size:
            return np.linalg.matrix_power(self.matrix.toarray(), steps) @ p
        for _ in range(steps):
            p = self.matrix @ p
        return p

    def evolve_continuously(self, start: ArrayLike, time: float) -> np.ndarray:
        """The distribution after this time, under the master equation."""
        generator = self.rate * time * (self.matrix - sparse.eye_array(self.size))
        if self.size <= DENSE_UP_TO:
            return expm(generator.toarray()) @ np.asarray(start, float)
        return linalg.expm_multiply(generator, np.asarray(start, float))

    def absorbing(self, states: ArrayLike) -> "Chain":
        """The chain that stays for good in `states`, a mask or a list (eq. 3.8)."""
        stuck = np.zeros(self.size)
        stuck[np.asarray(states)] = 1
        return Chain(self.matrix @ sparse.diags_array(1 - stuck) + sparse.diags_array(stuck), self.rate)

    @cached_property
    def closed_classes(self) -> list[np.ndarray]:
        """The sets of states that lead to each other and to no others."""
        count, labels = csgraph.connected_components(self.matrix, connection="strong")
        to, source = self.matrix.nonzero()
        leaky = labels[source][labels[source] != labels[to]]
        return [np.flatnonzero(labels == label) for label in np.setdiff1d(np.arange(count), leaky)]

    @property
    def irreducible(self) -> bool:
        """Whether every state leads to every other."""
        return len(self.closed_classes[0]) == self.size

    @cached_property
    def period(self) -> int:
        """After how many steps the pattern of the long run repeats; 1 if aperiodic."""
        periods = []
        for states in self.closed_classes:
            inner = self.matrix[states][:, states]
            depth, (i, j) = (
                csgraph.shortest_path(inner, unweighted=True, indices=0).astype(int),
                inner.nonzero(),
            )
            periods.append(np.gcd.reduce(depth[i] + 1 - depth[j]))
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
        return self.irreducible and _balanced(self.matrix) is not None

    def stationary(self) -> np.ndarray:
        """The distribution that a step leaves as it is, if there is only one."""
        if len(self.closed_classes) > 1:
            raise LandscapeError(
                f"there are {len(self.closed_classes)} closed classes, each with a stationary distribution"
            )
        states, p = self.closed_classes[0], np.zeros(self.size)
        inner = self.matrix[states][:, states]
        if (ln_p := _balanced(inner)) is not None:
            p[states] = softmax(ln_p)
        elif len(states) <= DENSE_UP_TO:
            p[states] = _eliminate(inner.toarray())
        else:
            p[states] = np.abs(linalg.eigs(inner, 1, which="LR", v0=np.ones(len(states)))[1][:, 0])
        return p / p.sum()

    def limit(self) -> np.ndarray | None:
        """The matrix of infinitely many steps, or None if there is no such limit."""
        if self.periodic:
            return None
        power = self.matrix.toarray()
        for _ in range(80):
            power = power @ power
            power /= power.sum(axis=0)
        return power

    def relaxation_time(self, continuous: bool = False) -> float:
        """Of the slowest decay: infinite if something never decays, NaN if too slow for double precision."""
        if len(self.closed_classes) > 1 or (self.periodic and not continuous):
            return np.inf
        symmetric = self.detailed_balance
        matrix = self.matrix.sqrt().multiply(self.matrix.T.sqrt()) if symmetric else self.matrix
        if self.size <= DENSE_UP_TO:
            values = (np.linalg.eigvalsh if symmetric else np.linalg.eigvals)(matrix.toarray())
        else:
            solve, largest = (linalg.eigsh, "LA") if symmetric else (linalg.eigs, "LR")
            start = np.random.default_rng(0).random(self.size)
            values = solve(
                matrix, 4, which=largest if continuous else "LM", v0=start, ncv=40, return_eigenvectors=False
            )
        slowest = np.sort(
            np.append(values.real if continuous else np.abs(values), 0 if self.size == 1 else -1)
        )[-2]
        if 1 - slowest < SMALLEST_GAP:
            return np.nan
        return float(
            1 / (self.rate * (1 - slowest)) if continuous else -1 / np.log(slowest) if slowest > 0 else 0
        )

    def autocorrelation(self, values: ArrayLike, lags: ArrayLike) -> np.ndarray:
        """R of a quantity with these `values` in the stationary chain, at rising `lags`."""
        p = self.stationary()
        centred = np.asarray(values, float) - p @ np.asarray(values, float)
        moved, products = p * centred, []
        for steps in np.diff(lags, prepend=0):
            moved = self.evolve(moved, int(steps))
            products.append(centred @ moved)
        return np.array(products) / (p @ centred**2)


def _balanced(matrix: sparse.csr_array) -> np.ndarray | None:
    """ln p that obeys detailed balance in an irreducible chain, if any. Small p keep all their digits."""
    forth, back = matrix.sorted_indices(), sparse.csr_array(matrix.T).sorted_indices()
    if not (np.array_equal(forth.indptr, back.indptr) and np.array_equal(forth.indices, back.indices)):
        return None
    order, parents = csgraph.breadth_first_order(matrix, 0)
    ln_p, children = np.zeros(len(order)), order[1:]
    if len(children):
        ratios = np.log(forth[children, parents[children]]) - np.log(back[children, parents[children]])
        for child, ratio in zip(children, ratios, strict=True):
            ln_p[child] = ln_p[parents[child]] + ratio
    to = np.repeat(np.arange(len(order)), np.diff(forth.indptr))
    return (
        ln_p
        if np.allclose(np.log(forth.data) - np.log(back.data), ln_p[to] - ln_p[forth.indices], 0, 1e-9)
        else None
    )


def _eliminate(matrix: np.ndarray) -> np.ndarray:
    """The stationary vector by the elimination of Grassmann, Taksar and Heyman, which never subtracts."""
    for k in range(len(matrix) - 1, 0, -1):
        matrix[k, :k] /= matrix[:k, k].sum()
        matrix[:k, :k] += np.outer(matrix[:k, k], matrix[k, :k])
    p = np.ones(len(matrix))
    for k in range(1, len(matrix)):
        p[k] = matrix[k, :k] @ p[:k]
    return p
