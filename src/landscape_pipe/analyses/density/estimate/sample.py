"""What one method has counted on one instance: all that the reduction needs, as `transitions.zarr` has it."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import xarray as xr

from landscape_pipe.analyses.density.levels.counts import PER_LEVEL, Counts, total
from landscape_pipe.analyses.density.variables import WALK
from landscape_pipe.core.schema import Row
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.sampling.melting import HeatedWalkers
from landscape_pipe.statistics.jackknife import Kind

POPULATION, LONG_WALKERS, ENUMERATION = "population", "walkers", "enumeration"
JACKKNIFE_KINDS: dict[str, Kind] = {
    POPULATION: "heavy-tailed",
    LONG_WALKERS: "weighted",
    ENUMERATION: "exact",
}
HEATED = ("heated_temperature", "heated_energy", "heated_spread")


@dataclass(frozen=True)
class Spectrum:
    """What all methods share on one instance. `levels` are in physical units."""

    levels: Levels
    ln_states: float
    variables: int
    observables: tuple[str, ...]
    limits: np.ndarray | None = None
    """Of a continuous spectrum: its `floor` and its `ceiling`."""

    @property
    def ln_total(self) -> float:
        """To which g is normalised: 0 if the number of states is unknown."""
        return 0.0 if math.isnan(self.ln_states) else self.ln_states

    @property
    def continuous(self) -> bool:
        """Whether the states are."""
        return self.limits is not None

    @property
    def floor(self) -> float:
        """Below it, states are counted but their energies are not resolved."""
        return -math.inf if self.limits is None else self.limits[0]

    @property
    def ceiling(self) -> float:
        """Likewise above it."""
        return math.inf if self.limits is None else self.limits[1]


@dataclass(frozen=True)
class Sample:
    """Partial Q̃ matrices in independent blocks, and how they came about."""

    spectrum: Spectrum
    method: str
    blocks: list[Counts]
    chains: int
    """Block b of long walkers belongs to chain b % chains, and to period b // chains."""
    extras: dict[str, np.ndarray]
    """Whatever else the method's estimator needs. "seen" is always there: levels known to exist."""
    sampler: str
    sampler_reason: str
    proposals: int
    best_energy: float
    own_best_energy: float
    stopped: str = ""
    settings: str = ""
    heated: HeatedWalkers | None = None
    """From the low states that the search found. Enumeration needs none."""

    @cached_property
    def total(self) -> Counts:
        """The sum of the blocks."""
        return total(self.blocks)


@dataclass(frozen=True)
class Solved:
    """A method's ln g, and what it would be without each block of the sample."""

    levels: np.ndarray
    ln_g: np.ndarray
    without: np.ndarray
    doubted: np.ndarray | bool = False
    """Levels at which a check of the method's own fails."""
    systematic: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """A bias that ln g may have, if the method can gauge one."""


def least_error(sampler: str, levels: int, proposals: float) -> float:
    """Of any ln g. States that no walker met may make up one part in as many as a level has visits.

    This matters where all states of a level look alike, as in mean-field models, so that blocks agree.
    """
    return 0.0 if sampler == ENUMERATION else levels / proposals


def to_row(samples: Sequence[Sample]) -> Row:
    """One instance's part of `transitions.zarr`, from the sample of each method."""
    spectrum = min((s.spectrum for s in samples), key=lambda own: own.levels.uneven)
    blocks = [(k, b, s) for s in samples for k, b in enumerate(s.blocks)]
    bounds = [{"edges": s.spectrum.levels.edges, "limits": s.spectrum.limits} for s in samples]
    extras = [
        s.extras | {k: v for k, v in own.items() if v is not None}
        for s, own in zip(samples, bounds, strict=True)
    ]
    step = np.nan if spectrum.levels.uneven else spectrum.levels.width
    long: dict[str, Iterable[np.ndarray]] = {  # the largest are made one at a time
        "block": (np.full(len(b.counts), k, np.int8) for k, b, _ in blocks),
        "walker": (np.full(len(b.counts), k % s.chains, np.int8) for k, b, s in blocks),
        "source": (b.sources for _, b, _ in blocks),
        "target": (b.sources + b.jumps for _, b, _ in blocks),
        "count": [b.counts for _, b, _ in blocks],
        "row_block": [np.full(len(b.rows), k, np.int8) for k, b, _ in blocks],
        "row_level": [np.arange(b.first, b.rows.stop, dtype=np.int32) for _, b, _ in blocks],
        **{name: [getattr(b, name) for _, b, _ in blocks] for name in PER_LEVEL},
        "extra": [np.ravel(array) for own in extras for array in own.values()],
    }
    row: Row = {name: np.concatenate(list(parts)) for name, parts in long.items()}
    row |= {name: [[getattr(s, name) for s in samples]] for name in (*WALK, "chains")}
    return row | {
        "entries": [[sum(len(b.counts) for b in s.blocks) for s in samples]],
        "rows": [[sum(len(b.rows) for b in s.blocks) for s in samples]],
        "extras": [[json.dumps({name: np.shape(a) for name, a in own.items()}) for own in extras]],
        "method": [s.method for s in samples],
        "observable": list(spectrum.observables),
        "ln_states": [spectrum.ln_states],
        "level_origin": [spectrum.levels.origin],
        "level_step": [step],
        "bin_width": [step * spectrum.levels.binned],
    }


def from_store(store: xr.Dataset, instances: range) -> Iterator[list[Sample]]:
    """For each of these instances, the sample of each method. Only their part of the store is read."""
    methods, shapes = store["method"].values.tolist(), [json.loads(s) for s in store["extras"].values.flat]
    lengths = {
        "entry": store["entries"].values.ravel(),
        "row": store["rows"].values.ravel(),
        "extra_entry": np.array([sum(map(math.prod, own.values())) for own in shapes]),
    }
    walks = slice(instances.start * len(methods), instances.stop * len(methods) + 1)
    edges = {dim: np.concatenate([[0], np.cumsum(own)])[walks] for dim, own in lengths.items()}
    parts = {dim: slice(own[0], own[-1]) for dim, own in edges.items()}
    part = store.isel(parts | {"instance": slice(instances.start, instances.stop)})
    arrays = {str(name): variable.values for name, variable in part.variables.items()}

    def sample(instance: int, m: int) -> Sample:
        k = instance * len(methods) + m
        entry, row, extra = (slice(*(own[k : k + 2] - own[0])) for own in edges.values())
        origin, step, width, ln_states, variables = (
            arrays[name][instance].item()
            for name in ("level_origin", "level_step", "bin_width", "ln_states", "variables")
        )
        extras = _extras(arrays["extra"][extra], shapes[walks.start + k])
        edges_of_bins = extras.pop("edges", None)
        step = step if edges_of_bins is None else float(np.diff(edges_of_bins).max())
        levels = Levels(origin, step, width != 0, edges_of_bins)
        return Sample(
            Spectrum(levels, ln_states, variables, tuple(arrays["observable"]), extras.pop("limits", None)),
            methods[m],
            _blocks(arrays, entry, row),
            extras=extras,
            heated=heated_walkers(arrays, instance),
            **{name: arrays[name][instance].tolist()[m] for name in (*WALK, "chains")},
        )

    return ([sample(instance, m) for m in range(len(methods))] for instance in range(len(instances)))


def heated_walkers(arrays: Mapping[str, np.ndarray], instance: int) -> HeatedWalkers | None:
    """Those of one instance, from the variables of `transitions.zarr`. None if no method has walked."""
    if "low_state_energy" not in arrays:
        return None
    used = np.isfinite(arrays["low_state_energy"][instance])
    return HeatedWalkers(*(arrays[name][instance][used] for name in HEATED))


def _blocks(arrays: dict[str, np.ndarray], entry: slice, row: slice) -> list[Counts]:
    numbers, blocks = np.arange(int(arrays["row_block"][row][-1]) + 2), []
    entries = entry.start + np.searchsorted(arrays["block"][entry], numbers)
    rows = row.start + np.searchsorted(arrays["row_block"][row], numbers)
    for k in numbers[:-1]:
        source, target, count = (
            arrays[n][entries[k] : entries[k + 1]] for n in ("source", "target", "count")
        )
        own = slice(rows[k], rows[k + 1])
        levels, moments, arrivals, observed, samples = (arrays[n][own] for n in ("row_level", *PER_LEVEL))
        starts = np.searchsorted(source, np.append(levels, levels[-1] + 1))
        blocks.append(
            Counts(int(levels[0]), starts, target - source, count, moments, arrivals, observed, samples)
        )
    return blocks


def _extras(values: np.ndarray, shapes: dict[str, list[int]]) -> dict[str, np.ndarray]:
    pieces = np.split(values, np.cumsum([math.prod(shape) for shape in shapes.values()]))
    return {name: piece.reshape(shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=False)}
