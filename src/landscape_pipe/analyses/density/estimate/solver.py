"""Solve the blocks of a sample for ln g and its replicas, by the `Solution` of `statistics.balance`."""

import dataclasses

import numpy as np
from scipy.special import softmax

from landscape_pipe.analyses.density.estimate.sample import POPULATION, Sample, Solved, least_error
from landscape_pipe.analyses.density.levels.counts import Counts
from landscape_pipe.statistics.balance import Entries, Solution

LEAST_REST = 0.02  # the share of a level's weight that is taken to remain without any one block
RETURNING = 0.5  # the share of the moves from an unsolved level that is taken to lead to a solved one


def solve_transitions(sample: Sample, anchor: int | None = None) -> Solved:
    """Estimate ln g from the counted transitions Q̃ (thesis section 4.3.2).

    Args:
        sample: The counts, in blocks.
        anchor: A visited level that must be among the solved ones.

    Returns:
        ln g with its replicas. Levels are doubted where Q̃ is not that of a reversible walk, or where the
        iteration has not settled.
    """
    span = sample.total.span()
    row_of_anchor = None if anchor is None else anchor - span.start
    solution = Solution(sample.total.matrix(span), sample.spectrum.ln_total, row_of_anchor)
    whole, proposals = _entries(sample.total, span), sample.total.proposals(span)
    influences, imbalances = [], []
    for block in sample.blocks:
        part = _entries(block, span)
        review = solution.review(part)
        imbalances.append(review.imbalance)
        if sample.sampler == POPULATION:
            share = block.proposals(span) / np.where(proposals > 0, proposals, 1)
            review = solution.review(_with_leverage(part, whole, share))
        influences.append(review.influence)
    doubted = solution.unbalanced(np.array(imbalances)) | solution.unsettled
    solved = Solved(
        solution.levels + span.start, solution.ln_g, solution.ln_g - np.array(influences), doubted
    )
    if anchor is None:
        lost = _share_of_unsolved_states(solution, whole, proposals)
        if lost > least_error(sample.sampler, len(solved.levels), sample.proposals):
            solved = dataclasses.replace(solved, systematic=np.full(len(solved.levels), -lost))
    return solved


def _share_of_unsolved_states(solution: Solution, whole: Entries, proposals: np.ndarray) -> float:
    """Estimate by how much ln g is too high, since the solved levels alone were made to hold all states.

    At T = ∞, as many moves lead into the other levels as out of them. The scatter of the blocks does not show
    this bias, and in a mean-field model there may be no scatter at all.
    """
    share_of_level = np.zeros(len(proposals))
    share_of_level[solution.levels] = softmax(solution.ln_g)
    leaving = np.isin(whole.sources, solution.levels) & ~np.isin(whole.targets, solution.levels)
    sources = whole.sources[leaving]
    flow = np.sum(share_of_level[sources] * whole.counts[leaving] / proposals[sources])
    return float(flow / RETURNING)


def _entries(counts: Counts, span: range) -> Entries:
    sources = counts.sources - span.start
    return Entries(sources, sources + counts.jumps, counts.counts)


def _with_leverage(part: Entries, whole: Entries, share: np.ndarray) -> Entries:
    """Enlarge the departure of a part from the whole, so that its first-order influence is its true one.

    One population may hold a large share s of a level's weight. Without it, the others' weights grow to
    match, and so its influence is 1 / (1 − s) times that of first order.
    """
    leverage = share / np.maximum(1 - share, LEAST_REST)
    # This is part + leverage · (part − share · whole), row by row.
    enlarged = part._replace(counts=part.counts * (1 + leverage)[part.sources])
    subtracted = whole._replace(counts=whole.counts * -(leverage * share)[whole.sources])
    return Entries(*map(np.concatenate, zip(enlarged, subtracted, strict=True)))
