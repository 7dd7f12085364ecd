"""The jackknife: the error of any function of data that come in independent blocks.

Compute the value θ from all blocks, and a replica θ_b from all but block b. Replicas lie closer together than
estimates from independent data would, but by a known factor. For n equal blocks the variance of θ is

    (n − 1) / n · Σ_b (θ_b − mean θ_b)².

No derivative is needed, and correlations between the inputs of θ are allowed for. As in `errors`, the result
is widened by Student's t, so that two error bars cover 95%.

>>> samples = np.array([1.0, 2.0, 3.0, 6.0])
>>> replicas = leave_one_out(samples) / 3
>>> round(float(Jackknife("equal").error(samples.mean(), replicas)), 2)
1.79
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import ndtr, stdtrit

from landscape_pipe.statistics.errors import widening

Kind = Literal["equal", "heavy-tailed", "weighted", "exact"]
GAUSSIAN_KURTOSIS = 3  # the mean of x⁴ over the squared mean of x²
FEWEST_EFFECTIVE_BLOCKS = 3  # what a single block that dominates the scatter counts as


def leave_one_out(blocks: np.ndarray) -> np.ndarray:
    """Sum the blocks without each of them in turn.

    Args:
        blocks: What each block has summed up, along the first axis.

    Returns:
        An array of the same shape, whose row b lacks block b.
    """
    return blocks.sum(axis=0) - blocks


def replica_weights(shares: np.ndarray) -> np.ndarray:
    """Find the `Jackknife.weights` of unequal blocks: t² / (1 − share), with t the `errors.widening`.

    They suit replicas that are computed to first order in the block that is left out.

    Args:
        shares: Each block's share of the data.

    Returns:
        A weight for each block; NaN if there is only one.
    """
    if len(shares) < 2:
        return np.full(len(shares), np.nan)
    return widening(len(shares)) ** 2 / (1 - shares)


@dataclass(frozen=True)
class Jackknife:
    """How the data were cut into blocks, which decides how the scatter of replicas becomes an error."""

    kind: Kind
    """
    - equal: the blocks are alike, as are the instances of a disorder average.
    - heavy-tailed: a few blocks may carry most of the weight, as do populations weighted by their Z.
    - weighted: the blocks have known, unequal sizes, as have the periods of long walkers.
    - exact: nothing was sampled, and the error is 0.
    """
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """For weighted blocks: the factor of each replica's squared deviation. See `replica_weights`."""
    blocks: int = 0
    """For weighted blocks: their number. Any further replica is the value shifted by a possible bias."""
    chains: int = 0
    """For weighted blocks: the number of chains, if walkers may keep their memory from one block of a chain
    to the next, and else 0. Block b belongs to chain b % chains."""

    def error(self, value: np.ndarray | float, replicas: np.ndarray) -> np.ndarray:
        """Compute the error bar of a value from its replicas.

        Args:
            value: The result from all the data, of any shape.
            replicas: The same without each block in turn, along an extra first axis.

        Returns:
            One standard error, widened by Student's t, in the shape of `value`.
        """
        if self.kind == "exact":
            return np.zeros(np.shape(value))
        if self.kind == "equal":
            count = len(replicas)
            return widening(count) * np.sqrt((count - 1) * replicas.var(axis=0))
        if self.kind == "heavy-tailed":
            return _heavy_tailed_error(replicas - value)
        return self._weighted_error(replicas - value)

    def _weighted_error(self, deviations: np.ndarray) -> np.ndarray:
        """Add up the scatter of the blocks, any further scatter between the chains, and the biases."""
        shifts, biases = np.split(deviations, [self.blocks])
        variance = np.einsum("b,b...->...", self.weights[: self.blocks], shifts**2)
        if self.chains > 1:
            by_chain = shifts.reshape(-1, self.chains, *shifts.shape[1:]).sum(axis=0)
            between_chains = np.sum(by_chain**2, axis=0) * self.chains / (self.chains - 1)
            # What the walkers' memory adds to the scatter of the blocks is known from a few chains only.
            variance = variance + widening(self.chains) ** 2 * np.maximum(between_chains - variance, 0)
        return np.sqrt(variance + np.sum(biases**2, axis=0))


def _heavy_tailed_error(deviations: np.ndarray) -> np.ndarray:
    """Give Student's t as many degrees of freedom as there are blocks that matter (Satterthwaite 1946).

    If block b has the share s_b of the variance, 3 / Σ s_b² blocks matter. For Gaussian deviations, that is
    about all of them.
    """
    squares = deviations**2
    variance = squares.sum(axis=0)
    shares = squares / np.where(variance > 0, variance, 1)
    blocks = GAUSSIAN_KURTOSIS / np.maximum(np.sum(shares**2, axis=0), 1e-9)
    blocks = np.clip(blocks, FEWEST_EFFECTIVE_BLOCKS, max(len(deviations), FEWEST_EFFECTIVE_BLOCKS))
    return stdtrit(blocks - 1, ndtr(2)) / 2 * np.sqrt(variance)
