"""The energy autocorrelation of Gehring et al., eq. 3, streamed in fixed memory.

R(t) is the correlation coefficient of the pairs (E_i, E_{i+t}). Lags 1 to 16 come from the series itself.
Each further octave of eight lags comes from the series thinned by another factor of two, so one ladder of
lags fits every relaxation time. Eq. 3 is exact for each thinned series, because its sums and both of its ends
are kept: the early members of the pairs are all values but the last t, and the late ones all but the first t.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import U

WIDTH = 16
"""The longest lag within each thinned series."""
OCTAVES = 32
LEAST_PAIRS = 4 * WIDTH
"""With fewer pairs, R is not given."""
BUFFERED = 2048
"""The energies that are worked on at a time, so that they stay in the CPU's cache."""

# Over (octave, lag − 1): a thinned series gives only the lags that the one before does not reach.
_USED = (np.arange(OCTAVES)[:, None] == 0) | (np.arange(WIDTH) >= WIDTH // 2)
LAGS = np.concatenate([[0], (np.arange(1, WIDTH + 1) << np.arange(OCTAVES)[:, None])[_USED]])
"""The lags at which R is given, in steps."""

COUNT, TOTAL, SQUARES = range(3)  # the entries of `Correlator.sums` for one octave
HEAD, TAIL, PRODUCTS = range(3)  # the rows of `Correlator.tables` for one octave


@checkpointed
@dataclass
class Correlator:
    """The running sums from which R(t) of a series follows."""

    reference: float
    """Subtracted from all energies, so that the sums keep their digits."""
    sums: np.ndarray
    """For each octave: the number of values, their sum and the sum of their squares."""
    tables: np.ndarray
    """For each octave: the first `WIDTH` values, the last ones, and the sums of products by lag."""

    @classmethod
    def start(cls, reference: float) -> Self:
        """Begin a series.

        Args:
            reference: An energy near those that will be added.

        Returns:
            A correlator without values.
        """
        return cls(reference, np.zeros((OCTAVES, 3)), np.zeros((OCTAVES, 3, WIDTH)))

    def copy(self) -> Self:
        """Copy the correlator.

        Returns:
            An equal one that shares no array with it.
        """
        return type(self)(self.reference, self.sums.copy(), self.tables.copy())

    def add(self, energies: np.ndarray) -> None:
        """Continue the series. Rounding depends on how it is cut, so callers cut it in a fixed way.

        Args:
            energies: Its next values.
        """
        buffers = np.empty((2, WIDTH + BUFFERED))
        jit.compiled(_add)(energies, self.reference, buffers, self.sums, self.tables)

    def mean_and_variance(self) -> tuple[float, float]:
        """Sum up the series so far.

        Returns:
            The mean and the variance of all its values.
        """
        count, total, squares = self.sums[0]
        return self.reference + total / count, max(squares / count - (total / count) ** 2, 0.0)

    def correlation(self) -> np.ndarray:
        """Compute the autocorrelation of the series so far.

        Returns:
            R at `LAGS`, with NaN where the series is too short or constant.
        """
        count, total, squares = self.sums.T[:, :, None]
        pairs = count - np.arange(1, WIDTH + 1)
        pairs[pairs < LEAST_PAIRS] = np.nan

        def mean_and_variance_without(end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            mean = (total - end.cumsum(axis=1)) / pairs
            return mean, (squares - (end**2).cumsum(axis=1)) / pairs - mean**2

        early_mean, early_variance = mean_and_variance_without(self.tables[:, TAIL, ::-1])
        late_mean, late_variance = mean_and_variance_without(self.tables[:, HEAD])
        covariance = self.tables[:, PRODUCTS] / pairs - early_mean * late_mean
        variances = early_variance * late_variance
        correlation = covariance / np.sqrt(np.where(variances > 0, variances, np.nan))
        return np.concatenate([[1.0], correlation[_USED]])


# In a buffer, the `WIDTH` last values of the past come first, and the `length` new ones follow.


@jit.reordered
def _add_products(values: np.ndarray, length: int, products: np.ndarray, lag: int) -> None:
    """Add to the products of the eight lags from `lag` + 1 on, in one pass that keeps them in registers."""
    widen_vectors()
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
    for i in range(U(length)):
        value = values[i + U(WIDTH)]
        earliest = i + U(WIDTH - 8 - lag)
        s0 += value * values[earliest + U(7)]
        s1 += value * values[earliest + U(6)]
        s2 += value * values[earliest + U(5)]
        s3 += value * values[earliest + U(4)]
        s4 += value * values[earliest + U(3)]
        s5 += value * values[earliest + U(2)]
        s6 += value * values[earliest + U(1)]
        s7 += value * values[earliest]
    for k, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        products[lag + k] += total


@jit.reordered
def _add_sums(values: np.ndarray, length: int, sums: np.ndarray) -> None:
    widen_vectors()
    total = squares = 0.0
    for i in range(U(WIDTH), U(WIDTH + length)):
        total += values[i]
        squares += values[i] * values[i]
    sums[COUNT] += length
    sums[TOTAL] += total
    sums[SQUARES] += squares


def _add(
    energies: np.ndarray, reference: float, buffers: np.ndarray, sums: np.ndarray, tables: np.ndarray
) -> None:
    """Hand each bufferful down the octaves, and drop every second value on the way from one to the next."""
    widen_vectors()
    for start in range(0, len(energies), buffers.shape[1] - WIDTH):
        values, thinned = buffers[0], buffers[1]
        length = min(len(values) - WIDTH, len(energies) - start)
        for i in range(U(length)):
            values[i + U(WIDTH)] = energies[U(start) + i] - reference
        for octave in range(OCTAVES):
            seen = int(sums[octave, COUNT])
            for i in range(seen, min(WIDTH, seen + length)):
                tables[octave, HEAD, i] = values[WIDTH + i - seen]
            for i in range(WIDTH):
                values[i] = tables[octave, TAIL, i]
            if octave == 0:
                _add_products(values, length, tables[octave, PRODUCTS], 0)
            _add_products(values, length, tables[octave, PRODUCTS], WIDTH // 2)
            _add_sums(values, length, sums[octave])
            for i in range(WIDTH):
                tables[octave, TAIL, i] = values[length + i]
            skip = seen % 2  # the next octave gets the values at even places of the whole series
            length = (length - skip + 1) // 2
            if length == 0:
                break
            for i in range(U(length)):
                thinned[U(WIDTH) + i] = values[U(WIDTH + skip) + U(2) * i]
            values, thinned = thinned, values
