"""A partial Q̃ matrix in sparse form, with what else its walkers saw."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.kernels.primitives.counter import Counter, Tables

PER_LEVEL = ("moments", "arrivals", "observed", "samples")


@checkpointed
@dataclass(frozen=True)
class Counts:
    """Row r stands for level `first + r`. `kernels.counter.Tables` explains the tables."""

    first: int
    starts: np.ndarray
    """Where each row begins in `jumps` and `counts`, and where the last ends."""
    jumps: np.ndarray
    counts: np.ndarray
    moments: np.ndarray
    arrivals: np.ndarray
    observed: np.ndarray
    samples: np.ndarray
    exposure: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0, np.int64))
    lowest: float = np.inf

    @classmethod
    def of(cls, counter: Counter) -> Self | None:
        """The occupied rows of a counter; None if it is empty."""
        tables, table = counter.tables, sparse.csr_array(counter.tables.counts)
        if not table.nnz:
            return None
        rows = np.flatnonzero(
            (np.diff(table.indptr) > 0) | (tables.arrivals > 0) | (tables.observed[:, 0] > 0)
        )
        low, high = int(rows[0]), int(rows[-1]) + 1
        return cls(
            counter.first + low,
            table.indptr[low : high + 1],
            table.indices - np.int32(counter.band),
            table.data,
            **{name: getattr(tables, name)[low:high].copy() for name in PER_LEVEL},
            exposure=counter.exposure,
            lowest=counter.lowest,
        )

    @property
    def rows(self) -> range:
        """The levels that the tables cover."""
        return range(self.first, self.first + len(self.arrivals))

    @property
    def sources(self) -> np.ndarray:
        """The level from which each entry's moves were proposed."""
        return np.repeat(np.arange(self.first, self.rows.stop, dtype=np.int32), np.diff(self.starts))

    @property
    def visited(self) -> np.ndarray:
        """The levels from which anything was proposed."""
        return self.first + np.flatnonzero(np.diff(self.starts))

    def span(self) -> range:
        """All levels that were visited or proposed, and those between."""
        targets = self.sources + self.jumps
        return range(min(self.first, int(targets.min())), max(self.rows.stop, int(targets.max()) + 1))

    def matrix(self, span: range) -> sparse.csr_array:
        """The counts from row to column, both numbered from the start of `span`."""
        targets = self.sources + self.jumps - span.start
        return sparse.csr_array((self.counts, targets, self._starts(span)), shape=(len(span), len(span)))

    def spread(self, table: np.ndarray, span: range) -> np.ndarray:
        """One of the `PER_LEVEL` tables over all levels of `span`."""
        result = np.zeros((len(span), *table.shape[1:]), table.dtype)
        result[self.first - span.start :][: len(table)] = table
        return result

    def __add__(self, other: "Counts") -> "Counts":
        return total([self, other])

    def scaled(self, factors: np.ndarray) -> "Counts":
        """With each row's weight multiplied by its factor, which leaves the estimate of Q as it is."""
        tables = {name: getattr(self, name) * factors[:, None] for name in ("moments", "observed")}
        return dataclasses.replace(
            self, counts=self.counts * np.repeat(factors, np.diff(self.starts)), **tables
        )

    def restore(self, counter: Counter) -> None:
        """Put these counts into an empty `counter`, so that it goes on from them."""
        counter.grow(self.first, self.rows.stop - 1, int(np.abs(self.jumps).max()))
        span, counts = range(counter.first, counter.first + counter.rows), counter.tables.counts
        counts[self.sources - counter.first, self.jumps + counter.band] = self.counts
        counter.tables = Tables(counts, *(self.spread(getattr(self, name), span) for name in PER_LEVEL))
        counter.exposure, counter.lowest = self.exposure.copy(), self.lowest

    def _starts(self, span: range) -> np.ndarray:
        before, after = self.first - span.start, span.stop - self.rows.stop
        return np.concatenate([np.full(before, self.starts[0]), self.starts, np.full(after, self.starts[-1])])


def total(parts: Sequence[Counts]) -> Counts:
    """The sum of partial counts, added in order."""
    span = range(min(part.first for part in parts), max(part.rows.stop for part in parts))
    band = max(int(np.abs(part.jumps).max()) for part in parts)
    shape = (len(span), 2 * band + 1)
    each = (sparse.csr_array((p.counts, p.jumps + band, p._starts(span)), shape) for p in parts)
    table, exposure = sum(each, next(each)), np.zeros(max(len(part.exposure) for part in parts), np.int64)
    for part in parts:
        exposure[: len(part.exposure)] += part.exposure
    tables = {name: sum(part.spread(getattr(part, name), span) for part in parts) for name in PER_LEVEL}
    return Counts(
        span.start,
        table.indptr,
        table.indices - np.int32(band),
        table.data,
        **tables,  # type: ignore[arg-type]
        exposure=exposure,
        lowest=min(part.lowest for part in parts),
    )
