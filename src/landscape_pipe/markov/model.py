"""A small landscape in full: its states, and the moves that are proposed between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.kernels.walkers import enumeration
from landscape_pipe.markov.chain import Chain
from landscape_pipe.problems.instance import Instance

MOST_MOVES = 3e7


@dataclass(frozen=True, eq=False)
class Moves:
    """A move is made with its `base` probability, times a factor that the control sets for its `kind`."""

    base: np.ndarray
    kind: np.ndarray
    kinds: np.ndarray
    """What tells each kind apart: its rise in energy, or its range of ranks."""


@dataclass(frozen=True, eq=False)
class Model:
    """Every state with its energy, and every move with the chance that it is proposed."""

    energies: np.ndarray
    start: np.ndarray
    """The distribution at T = ∞."""
    sources: np.ndarray
    """Of each move, in rising order."""
    targets: np.ndarray
    proposals: np.ndarray
    fitness: np.ndarray | None = None
    """Over (state, variable), if the moves of each state go variable by variable."""

    @classmethod
    def of(cls, instance: Instance) -> Self:
        """Every state of a problem, with the moves of its walkers."""
        if instance.kind == "tree":
            return cls.binary_tree(instance.arrays["energies"])
        problem = instance.problem
        each = problem.space.moves[0] * problem.space.moves[1]
        count = problem.space.count * problem.space.copies
        if count * each > MOST_MOVES:
            raise LandscapeError(
                f"{instance.name} has {count:.3g} states and {count * each:.3g} moves, which take about "
                f"{count * each * 1e-7:.3g} GB; the limit is {MOST_MOVES:.0e} moves"
            )
        energies, targets, fitness = enumeration.graph(problem)
        sources = np.repeat(np.arange(len(energies), dtype=np.int32), each)
        uniform = np.full(len(energies), 1 / len(energies))
        physical = problem.offset + problem.unit * energies
        return cls(physical, uniform, sources, targets.ravel(), np.full(len(sources), 1 / each), fitness)

    @classmethod
    def tree(cls, energies: ArrayLike, parents: ArrayLike, degeneracies: ArrayLike) -> Self:
        """Eq. 3.30: a neighbouring node is proposed in proportion to its degeneracy. Roots have parent −1."""
        above, g = np.asarray(parents), np.asarray(degeneracies, float)
        children = np.flatnonzero(above >= 0)
        sources, targets = np.concatenate([[children, above[children]], [above[children], children]], axis=1)
        order = np.argsort(sources, kind="stable")
        sources, targets = sources[order].astype(np.int32), targets[order].astype(np.int32)
        busiest = np.bincount(sources, g[targets]).max(initial=0)
        return cls(np.asarray(energies, float), g / g.sum(), sources, targets, g[targets] / (busiest or 1))

    @classmethod
    def binary_tree(cls, energies: ArrayLike) -> Self:
        """Section 3.4. Counted from 1, node α has the children 2α and 2α + 1, and the degeneracy 2^E."""
        values = np.asarray(energies, float)
        return cls.tree(values, (np.arange(len(values)) - 1) // 2, 2 ** (values - values.max()))

    @cached_property
    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct energies, and the index among them of each state's."""
        return _distinct(self.energies, np.ptp(self.energies))

    @cached_property
    def by_rise(self) -> Moves:
        """The moves as annealing tells them apart."""
        rises, kind = _distinct(
            np.maximum(self.energies[self.targets] - self.energies[self.sources], 0), np.ptp(self.energies)
        )
        return Moves(self.proposals, kind, np.where(rises < 1e-10 * np.ptp(self.energies), 0, rises))

    @cached_property
    def by_rank(self) -> Moves:
        """The moves as extremal optimisation tells them apart."""
        if self.fitness is None:
            raise LandscapeError("exact extremal dynamics need moves that change one variable with a fitness")
        count, variables = self.fitness.shape
        grade = _distinct(self.fitness.ravel(), np.ptp(self.fitness))[1].reshape(count, variables)
        low, high = np.zeros((2, count, variables), np.int32)
        for other in grade.T:  # equal fitnesses share their ranks
            low, high = low + (other[:, None] < grade), high + (other[:, None] <= grade)
        kinds, kind = np.unique(low * (variables + 1) + high, return_inverse=True)
        choices = len(self.sources) // grade.size
        ranges = np.column_stack(np.divmod(kinds, variables + 1))
        return Moves(
            np.full(len(self.sources), 1 / choices), np.repeat(kind.ravel(), choices).astype(np.int32), ranges
        )

    def acceptance(self, temperatures: ArrayLike, q: float = 1.0) -> np.ndarray:
        """Eqs. 3.3 and 3.4 over (temperature, kind of `by_rise`). q = 1 is Metropolis, −∞ a threshold."""
        rises = self.by_rise.kinds
        with np.errstate(divide="ignore", invalid="ignore"):
            x = np.where(rises > 0, rises / np.atleast_1d(temperatures)[:, None], 0)
            if q in (1, -np.inf):
                return np.exp(-x) if q == 1 else 1.0 * (x <= 1 + 1e-9)
            return np.maximum(1 - (1 - q) / (2 - q if q < 2 else 1) * x, 0) ** (1 / (1 - q))

    def selection(self, weights: ArrayLike) -> np.ndarray:
        """Over (distribution, kind of `by_rank`), for rows of `weights` over the ranks, least fit first."""
        low, high = self.by_rank.kinds.T
        cumulative = np.pad(np.atleast_2d(weights).cumsum(axis=1), [(0, 0), (1, 0)])
        return (cumulative[:, high] - cumulative[:, low]) / (high - low) / cumulative[:, -1:]

    @property
    def ranks(self) -> np.ndarray:
        """From 1 to the number of variables."""
        return np.arange(1.0, self.by_rank.kinds.max() + 1)

    def chain(self, probabilities: np.ndarray) -> Chain:
        """In which each move is made with its given probability, and otherwise the state stays."""
        size = len(self.energies)
        stay = 1 - np.bincount(self.sources, probabilities, size)
        moving = sparse.coo_array((probabilities, (self.targets, self.sources)), (size, size))
        return Chain(moving + sparse.diags_array(np.where(stay > 1e-14, stay, 0)))

    def annealing(self, temperature: float, q: float = 1.0) -> Chain:
        """Metropolis's rule, or with another `q` that of Tsallis."""
        return self.chain(self.proposals * self.acceptance(temperature, q)[0, self.by_rise.kind])

    def threshold_accepting(self, threshold: float) -> Chain:
        """Accepts the moves with ΔE up to the threshold."""
        return self.annealing(threshold, -np.inf)

    def extremal(self, weights: ArrayLike) -> Chain:
        """Changes a variable that is drawn with these weights for the ranks, least fit first."""
        return self.chain(self.by_rank.base * self.selection(weights)[0, self.by_rank.kind])

    def tau_eo(self, tau: float) -> Chain:
        """Rank k has the weight k^−τ."""
        return self.extremal(self.ranks**-tau)

    def fitness_threshold(self, ranks: int) -> Chain:
        """With `ranks=1`, plain extremal optimisation."""
        return self.extremal(1.0 * (self.ranks <= ranks))

    def flat_histogram_chains(self) -> dict[str, Chain]:
        """Four acceptance rules under which all levels are visited alike (eqs. 4.20 to 4.23)."""
        g = np.bincount(self.levels[1], self.start / self.start.min())[self.levels[1]]
        here, there = g[self.sources], g[self.targets]
        rules = {
            "1/g'": 1 / there,
            "g/Σg": here / np.sum(self.start / self.start.min()),
            "g/max g": here / g.max(),
        }
        rules["Wang-Landau"] = np.minimum(here / there, 1)
        return {name: self.chain(self.proposals * accepted) for name, accepted in rules.items()}


def _distinct(values: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` for values that may differ by rounding."""
    unique, inverse = np.unique(values, return_inverse=True)
    new = np.diff(unique, prepend=-np.inf) > 1e-10 * scale
    return unique[new], (np.cumsum(new) - 1).astype(np.int32)[inverse]
