"""From counts of proposed transitions between levels to ln g.

The estimate is the stationary vector of the reversible Q under which the counts are most likely. With
n_i proposals from level i and u = ln(n / g), that is the convex problem

    Σ_j (C_ij + C_ji) · sigmoid(u_i − u_j) = Σ_j C_ij,

whose Hessian is a banded graph Laplacian. Nothing leaves log space, so g may span any range.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logsumexp, stdtrit

from landscape_pipe.analyses.density.estimate.sample import POPULATION, Sample, Solved

STRETCHES = 12  # of levels, in which balance is checked
FALSE_ALARM = 1e-4
LONGEST_STEP = 5.0  # in the difference of u between two levels
MOST_STEPS = 500  # of Newton's method; usual counts need about ten
# Of a pair of levels, in counts. A floor that grew with the pair's counts would let a walker that is stuck
# for 1e10 proposals hold still the levels above it, of which only a fraction of a count may be known.
LEAST_CURVATURE = 1e-12
NEGLIGIBLE = 1e-100  # a weighted count below this is dropped, since its ratios and products could overflow
TOLERANCE = 1e-5  # of the last Newton step, after which the error is about its square


class Solution:
    """ln g for `counts[i, j]`, the proposals from level i to level j.

    Only levels that lead to each other in both directions have a finite ratio. `levels` are those of
    the largest such set, and Σ g over them is exp(`ln_states`). `unsettled` marks those at which the
    iteration did not converge, so that their ratio to the next is not to be trusted.
    """

    def __init__(self, counts: sparse.csr_array | np.ndarray, ln_states: float = 0.0) -> None:
        counts = sparse.csr_array(counts, dtype=float, copy=True)
        counts.data[counts.data < NEGLIGIBLE] = 0
        counts.eliminate_zeros()
        proposals = counts.sum(axis=1)
        _, labels = connected_components(counts, connection="strong")
        score = np.bincount(labels) + np.bincount(labels, proposals) / (proposals.sum() + 1)
        self.levels = np.flatnonzero(labels == score.argmax())
        self.proposals = proposals[self.levels]
        self.ln_states = ln_states

        self.counts = counts[self.levels][:, self.levels]
        # One complex matrix pairs each count with that of the reverse move.
        pairs = sparse.triu(self.counts + 1j * self.counts.T, k=1, format="coo")
        self._i, self._j = pairs.row.astype(np.intp), pairs.col.astype(np.intp)
        self._u, self.unsettled = self._maximise(pairs.data.real.copy(), pairs.data.imag.copy())
        ln_g = np.log(self.proposals) - self._u
        self.ln_g: np.ndarray = ln_g - logsumexp(ln_g) + ln_states

    def review(self, part: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """For `part` of the counts: how much ln g would drop without it, to first order, and its imbalance.

        The imbalance, for each stretch of levels, is how far long jumps ask for another g than short
        ones. It averages to zero if walkers are uniform within each level.
        """
        position = np.full(part.shape[0], -1)
        position[self.levels] = np.arange(len(self.levels))
        i, j = np.repeat(position, np.diff(part.indptr)), position[part.indices]
        inside = (i >= 0) & (j >= 0)
        i, j = i[inside], j[inside]
        surprise = part.data[inside] * expit(self._u[j] - self._u[i])
        change = part.sum(axis=1)[self.levels] / self.proposals - self._solve(self._net(i, j, surprise))
        contrast = (j - i) * np.abs(j - i) - (self._explained[i] - self._explained[j])
        contrast[np.abs(contrast) < 1e-6] = 0  # without loops in the graph there is nothing to compare
        imbalance = np.bincount(self._stretch(np.minimum(i, j)), surprise * contrast, STRETCHES)
        return change - np.sum(change * np.exp(self.ln_g - self.ln_states)), imbalance

    def unbalanced(self, imbalances: np.ndarray) -> np.ndarray:
        """The levels where the imbalances of all parts agree on something other than zero."""
        count = len(imbalances)
        if count < 3:
            return np.zeros(len(self.levels), bool)
        limit = stdtrit(count - 1, 1 - FALSE_ALARM / 2) * imbalances.std(axis=0, ddof=1) * np.sqrt(count)
        return (np.abs(imbalances.sum(axis=0)) > limit)[self._stretch(np.arange(len(self.levels)))]

    def _stretch(self, positions: np.ndarray) -> np.ndarray:
        return positions * STRETCHES // len(self.levels)

    @cached_property
    def _explained(self) -> np.ndarray:
        """The part of the contrast between jumps that a change of g could absorb."""
        i, j = self._i, self._j
        return self._solve(self._net(i, j, self._curvature * (j - i) ** 2))

    def _maximise(self, up: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """u by Newton's method, and the levels at which it has not settled."""
        i, j, both = self._i, self._j, up + down
        # Start from least squares on the log ratios. A pair seen one way only has no ratio, but it may
        # be all that ties a level to the rest.
        mutual = (up > 0) & (down > 0)
        weight = np.where(mutual, up * down / both, 1e-4 * np.minimum(both, 1))
        ratio = np.log(
            np.where(up > 0, up, np.minimum(both, 1)) / np.where(down > 0, down, np.minimum(both, 1))
        )
        self._factorise(weight)
        u = self._solve(self._net(i, j, weight * ratio))

        for _ in range(MOST_STEPS):
            difference = u[i] - u[j]
            forward, backward = expit(difference), expit(-difference)
            self._factorise(both * np.maximum(forward * backward, LEAST_CURVATURE / np.maximum(both, 1)))
            step = self._solve(self._net(i, j, up * backward - down * forward))
            change = step[i] - step[j]
            u += _share(change, up, down, forward, backward) * step
            if np.abs(change).max(initial=0) < TOLERANCE:
                break
        moving = ~(np.abs(change) < TOLERANCE)
        return u, np.isin(np.arange(len(u)), [i[moving], j[moving]])

    def _net(self, i: np.ndarray, j: np.ndarray, flow: np.ndarray) -> np.ndarray:
        return np.bincount(i, flow, len(self.levels)) - np.bincount(j, flow, len(self.levels))

    def _factorise(self, weight: np.ndarray) -> None:
        i, j, size, self._curvature = self._i, self._j, len(self.levels), weight
        band = np.zeros((int((j - i).max(initial=0)) + 1, size), order="F")
        band[j - i, i] = -weight
        band[0] = np.bincount(i, weight, size) + np.bincount(j, weight, size)
        band[0] *= 1 + 1e-14  # keeps the pivots positive under rounding
        band[0, band[0].argmax()] += band[0].max() + 1  # pins the free constant in u
        self._factor = cholesky_banded(band, lower=True, overwrite_ab=True, check_finite=False)

    def _solve(self, right: np.ndarray) -> np.ndarray:
        return cho_solve_banded((self._factor, True), right, check_finite=False)


def _share(
    change: np.ndarray, up: np.ndarray, down: np.ndarray, forward: np.ndarray, backward: np.ndarray
) -> float:
    """How much of a Newton step to take, from the `change` that it makes to each pair's difference of u."""
    stretch = np.abs(change).max(initial=0)
    share = min(1.0, LONGEST_STEP / max(stretch, 1.0))
    # A step that changes no difference by more than 1 always raises the likelihood.
    while share * stretch > 1:
        # Taken pair by pair. In the difference of two totals, the rounding of a pair with 1e10 counts
        # would hide that a rare pair swings to and fro.
        loss = up * np.log1p(backward * np.expm1(-share * change))
        loss += down * np.log1p(forward * np.expm1(share * change))
        if loss.sum() < 0:
            break
        share /= 2
    return share


def solve_transitions(sample: Sample) -> Solved:
    """The estimate from Q̃ (thesis section 4.3.2). Where Q̃ is not that of a reversible walk, it is doubted."""
    span = sample.total.span()
    whole = sample.total.matrix(span)
    solution = Solution(whole, sample.spectrum.ln_total)
    reviews = [solution.review(block.matrix(span)) for block in sample.blocks]
    influences, imbalances = (np.array(own) for own in zip(*reviews, strict=True))
    if sample.sampler == POPULATION:
        influences = np.array([solution.review(_leverage(b.matrix(span), whole))[0] for b in sample.blocks])
    levels, doubted = solution.levels + span.start, solution.unbalanced(imbalances) | solution.unsettled
    return Solved(levels, solution.ln_g, solution.ln_g - influences, doubted)


def _leverage(part: sparse.csr_array, whole: sparse.csr_array) -> sparse.csr_array:
    """`part` with its departure from the whole enlarged, so that its first-order influence is its true one.

    One population may hold much of a level's weight. Without it, the others' weights grow to match.
    """
    rows = whole.sum(axis=1)
    share = part.sum(axis=1) / np.where(rows > 0, rows, 1)
    departure = part - sparse.diags_array(share) @ whole
    return sparse.csr_array(part + sparse.diags_array(share / np.maximum(1 - share, 0.02)) @ departure)
