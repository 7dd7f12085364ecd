"""Exact dynamics and optimal control of small landscapes (Heilmann 2005, chapters 2 and 3).

As in the thesis, `matrix[b, a]` is the probability of going from a to b, so columns sum to 1.
"""

from landscape_pipe.markov.barriers import BarrierTree, barrier_tree
from landscape_pipe.markov.chain import Chain
from landscape_pipe.markov.control import evaluate, optimal_schedule
from landscape_pipe.markov.model import Model

__all__ = ["BarrierTree", "Chain", "Model", "barrier_tree", "evaluate", "optimal_schedule"]
