"""The energy autocorrelation of Gehring et al., eq. 3, streamed in fixed memory.

Lags 1 to 16 come from the series itself. Each further octave of eight lags comes from the series
thinned by another factor of two, so one ladder of lags fits every relaxation time. Eq. 3 is exact for
each thinned series, because its sums and both of its ends are kept.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import U

WIDTH, OCTAVES = 16, 32
_USED = (np.arange(OCTAVES)[:, None] == 0) | (np.arange(WIDTH) >= WIDTH // 2)
LAGS = np.concatenate([[0], (np.arange(1, WIDTH + 1) << np.arange(OCTAVES)[:, None])[_USED]])


@checkpointed
@dataclass
class Correlator:
    """The running sums from which R(t) of a series follows."""

    reference: float
    """Subtracted from all energies, so that the sums keep their digits."""
    sums: np.ndarray
    """[octave]: the number of values, their sum and the sum of their squares."""
    tables: np.ndarray
    """[octave]: the first values, the last values, and the sums of products by lag."""

    @classmethod
    def start(cls, reference: float) -> Self:
        """For a series of values near `reference`."""
        return cls(reference, np.zeros((OCTAVES, 3)), np.zeros((OCTAVES, 3, WIDTH)))

    def copy(self) -> Self:
        """One that shares no array with this."""
        return type(self)(self.reference, self.sums.copy(), self.tables.copy())

    def add(self, energies: np.ndarray) -> None:
        """Rounding depends on how the series is cut, so callers cut it in a fixed way."""
        jit.compiled(_add)(energies, self.reference, np.empty((2, WIDTH + 2048)), self.sums, self.tables)

    def mean_and_variance(self) -> tuple[float, float]:
        """Of the whole series."""
        count, total, squares = self.sums[0]
        return self.reference + total / count, max(squares / count - (total / count) ** 2, 0.0)

    def correlation(self) -> np.ndarray:
        """R at `LAGS`; NaN where the series is too short or constant."""
        count, total, squares = self.sums.T[:, :, None]
        head, tail, products = self.tables[:, 0], self.tables[:, 1, ::-1], self.tables[:, 2]
        pairs = count - np.arange(1, WIDTH + 1)
        pairs[pairs < 4 * WIDTH] = np.nan
        early, late = ((total - end.cumsum(axis=1)) / pairs for end in (tail, head))
        early2, late2 = ((squares - (end**2).cumsum(axis=1)) / pairs for end in (tail, head))
        spread = (early2 - early**2) * (late2 - late**2)
        r = (products / pairs - early * late) / np.sqrt(np.where(spread > 0, spread, np.nan))
        return np.concatenate([[1.0], r[_USED]])


@jit.reordered
def _add_products(values: np.ndarray, length: int, products: np.ndarray, lag: int) -> None:
    """Eight lags in one pass, from `lag` + 1 on. New values start at `WIDTH`."""
    widen_vectors()
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
    for i in range(U(length)):
        x, k = values[i + U(WIDTH)], i + U(WIDTH - 8 - lag)
        s0 += x * values[k + U(7)]
        s1 += x * values[k + U(6)]
        s2 += x * values[k + U(5)]
        s3 += x * values[k + U(4)]
        s4 += x * values[k + U(3)]
        s5 += x * values[k + U(2)]
        s6 += x * values[k + U(1)]
        s7 += x * values[k]
    for m, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        products[lag + m] += total


@jit.reordered
def _add_sums(values: np.ndarray, length: int, sums: np.ndarray) -> None:
    widen_vectors()
    total = squares = 0.0
    for i in range(U(WIDTH), U(WIDTH + length)):
        total += values[i]
        squares += values[i] * values[i]
    sums[0], sums[1], sums[2] = sums[0] + length, sums[1] + total, sums[2] + squares


def _add(
    energies: np.ndarray, reference: float, buffers: np.ndarray, sums: np.ndarray, tables: np.ndarray
) -> None:
    widen_vectors()
    for start in range(0, len(energies), buffers.shape[1] - WIDTH):
        values, thinned = buffers[0], buffers[1]
        length = min(len(values) - WIDTH, len(energies) - start)
        for i in range(U(length)):
            values[i + U(WIDTH)] = energies[U(start) + i] - reference
        for octave in range(OCTAVES):
            seen = int(sums[octave, 0])
            for i in range(seen, min(WIDTH, seen + length)):
                tables[octave, 0, i] = values[WIDTH + i - seen]
            for i in range(WIDTH):
                values[i] = tables[octave, 1, i]
            if octave == 0:
                _add_products(values, length, tables[octave, 2], 0)
            _add_products(values, length, tables[octave, 2], 8)
            _add_sums(values, length, sums[octave])
            for i in range(WIDTH):
                tables[octave, 1, i] = values[length + i]
            skip = seen % 2
            length = (length - skip + 1) // 2
            if length == 0:
                break
            for i in range(U(length)):
                thinned[U(WIDTH) + i] = values[U(WIDTH + skip) + U(2) * i]
            values, thinned = thinned, values
