"""A partial Q̃ matrix in sparse form, with what else its walkers saw."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from landscape_pipe.walkers.counter import Counter

PER_LEVEL = ("moments", "arrivals", "observed")


@dataclass(frozen=True)
class Tally:
    """Row r stands for level `first + r`. `Counter` explains the other fields."""

    first: int
    starts: np.ndarray
    """Where each row begins in `jumps` and `counts`, and where the last ends."""
    jumps: np.ndarray
    counts: np.ndarray
    moments: np.ndarray
    arrivals: np.ndarray
    observed: np.ndarray
    exposure: np.ndarray
    lowest: float

    @classmethod
    def of(cls, counter: Counter) -> Self:
        table = sparse.csr_array(counter.counts)
        rows = np.flatnonzero(np.diff(table.indptr) | counter.arrivals | (counter.observed[:, 0] > 0))
        low, high = int(rows[0]), int(rows[-1]) + 1
        return cls(
            counter.first + low,
            table.indptr[low : high + 1],
            table.indices - np.int32(counter.band),
            table.data,
            counter.moments[low:high],
            counter.arrivals[low:high],
            counter.observed[low:high],
            counter.exposure,
            counter.lowest,
        )

    @property
    def sources(self) -> np.ndarray:
        """The level from which each entry's moves were proposed."""
        levels = np.arange(self.first, self.first + len(self.arrivals), dtype=np.int32)
        return np.repeat(levels, np.diff(self.starts))

    @property
    def visited(self) -> np.ndarray:
        return self.first + np.flatnonzero(np.diff(self.starts))

    def span(self) -> range:
        """All levels that were visited or proposed, and those between."""
        targets = self.sources + self.jumps
        end = self.first + len(self.arrivals)
        return range(min(self.first, int(targets.min())), max(end, int(targets.max()) + 1))

    def matrix(self, span: range) -> sparse.csr_array:
        """The counts from row to column, both numbered from the start of `span`."""
        targets = self.sources + self.jumps - span.start
        starts = np.pad(self.starts, self._margins(span), mode="edge")
        return sparse.csr_array((self.counts, targets, starts), shape=(len(span), len(span)))

    def spread(self, table: np.ndarray, span: range) -> np.ndarray:
        """One of the `PER_LEVEL` tables over all levels of `span`."""
        result = np.zeros((len(span), *table.shape[1:]), table.dtype)
        result[self.first - span.start :][: len(table)] = table
        return result

    def __add__(self, other: Self) -> Self:
        ends = [tally.first + len(tally.arrivals) for tally in (self, other)]
        span = range(min(self.first, other.first), max(ends))
        band = max(int(np.abs(tally.jumps).max()) for tally in (self, other))
        ensembles = max(len(self.exposure), len(other.exposure))
        moments, arrivals, observed = (
            self.spread(getattr(self, n), span) + other.spread(getattr(other, n), span) for n in PER_LEVEL
        )
        table = self._banded(span, band) + other._banded(span, band)
        return type(self)(
            span.start,
            table.indptr,
            table.indices - np.int32(band),
            table.data,
            moments,
            arrivals,
            observed,
            np.pad(self.exposure, (0, ensembles - len(self.exposure)))
            + np.pad(other.exposure, (0, ensembles - len(other.exposure))),
            min(self.lowest, other.lowest),
        )

    def restore(self, counter: Counter) -> None:
        """Put these counts into an empty `counter`, so that it goes on from them."""
        counter.grow(self.first, self.first + len(self.arrivals) - 1, int(np.abs(self.jumps).max()))
        span = range(counter.first, counter.first + len(counter.counts))
        counter.counts[self.sources - counter.first, self.jumps + counter.band] = self.counts
        for name in PER_LEVEL:
            setattr(counter, name, self.spread(getattr(self, name), span))
        counter.exposure, counter.lowest = self.exposure.copy(), self.lowest

    def _banded(self, span: range, band: int) -> sparse.csr_array:
        starts = np.pad(self.starts, self._margins(span), mode="edge")
        return sparse.csr_array((self.counts, self.jumps + band, starts), shape=(len(span), 2 * band + 1))

    def _margins(self, span: range) -> tuple[int, int]:
        return self.first - span.start, span.stop - self.first - len(self.arrivals)
