"""g(E) with its replicas, as `density.zarr` keeps it. All thermodynamics follows from this alone."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from landscape_pipe.analyses.density.estimate.ln_g import Estimate
from landscape_pipe.analyses.density.estimate.quadrature import bin_shape
from landscape_pipe.analyses.density.estimate.sample import JACKKNIFE_KINDS, Sample, least_error
from landscape_pipe.analyses.density.variables import DENSITY, WALK
from landscape_pipe.core.schema import Row
from landscape_pipe.statistics.jackknife import Jackknife

NEEDED = (
    *(
        "energy",
        "bin_low",
        "bin_high",
        "ln_g",
        "reliable",
        "best_energy",
        "sampler",
        "proposals",
        "variables",
    ),
    *("ln_g_shift", "replica_weight", "levels", "replicas", "blocks", "local_chains", "normalised"),
)
OPTIONAL = (
    "level_mean",
    "level_mean_shift",
    "bin_moments",
    "bin_moments_shift",
    "unsolved_energy",
    "spectrum",
    "melting_temperature",
    "unseen_energy",
)


def row_of(estimate: Estimate) -> Row:
    """The variables that describe one method's g on one instance."""
    sample, jackknife, spectrum = estimate.sample, estimate.jackknife, estimate.sample.spectrum
    bins, levels = spectrum.levels, estimate.levels
    moments, observed = (
        [own / np.where(own[..., :1] > 0, own[..., :1], 1) for own in estimate.with_replicas(name)]
        for name in ("moments", "observed")
    )
    energy = bins.centres(levels) + bins.binned * bins.widths(levels) * bin_shape(moments[0])[0]
    low, high = bins.bounds(levels) if bins.binned else (energy, energy)
    unsolved = bins.centres(estimate.unsolved)
    is_unseen = _is_below_all_levels(estimate, low[0] if bin_shape(moments[0][0])[1] else energy[0])
    row: dict[str, np.ndarray] = {
        "energy": energy,
        "bin_low": np.where(high <= spectrum.floor, -np.inf, low),
        "bin_high": high,
        "reliable": estimate.reliable & (high > spectrum.floor),
        **{name: getattr(estimate, name) for name in ("ln_g", "ln_g_err")},
        "visits": estimate.tables.visits,
        "arrivals": estimate.independent_visits,
        "ln_g_shift": (estimate.ln_g_replicas - estimate.ln_g).astype(np.float32),
    }
    if spectrum.observables:
        seen, (means, replicas) = (
            np.where(observed[0][:, :1] > 0, 1, np.nan),
            (own[..., 3::2] for own in observed),
        )
        row |= {"level_mean": seen * means, "level_mean_err": seen * jackknife.error(means, replicas)}
        row["level_mean_shift"] = (replicas - means).astype(np.float32)
    if bins.binned:
        whole, without = (
            np.concatenate([x[..., 1:], o[..., 1:3], o[..., 4::2]], -1)
            for x, o in zip(moments, observed, strict=True)
        )
        row |= {"bin_moments": whole, "bin_moments_shift": (without - whole).astype(np.float32)}
    if high[-1] > spectrum.ceiling:
        row = _lumped(row, int(np.argmax(high > spectrum.ceiling)), jackknife)
    return {
        **row,
        **{name: getattr(sample, name) for name in WALK},
        **({"spectrum": sample.extras["spectrum"]} if "spectrum" in sample.extras else {}),
        "unsolved_energy": unsolved[unsolved < spectrum.ceiling],
        "unseen_energy": sample.best_energy if is_unseen else np.nan,
        "replica_weight": jackknife.weights,
        "levels": len(row["ln_g"]),
        "replicas": len(jackknife.weights),
        "blocks": jackknife.blocks,
        "local_chains": jackknife.chains,
        "normalised": not np.isnan(spectrum.ln_states),
        "variables": spectrum.variables,
    }


def _is_below_all_levels(estimate: Estimate, lowest_solved: float) -> bool:
    """Whether the lowest state known proves a level that no walker has seen, with at least one state."""
    spectrum, best = estimate.sample.spectrum, estimate.sample.best_energy
    if spectrum.continuous or np.isnan(spectrum.ln_states):  # one state then has no known weight
        return False
    lowest_seen = spectrum.levels.bounds(estimate.unsolved)[0].min(initial=lowest_solved)
    return bool(best < lowest_seen - rounding_of(estimate.sample))


def rounding_of(sample: Sample) -> float:
    """By how much the energy that a walker has tracked may differ from that of its state."""
    lowest_width = float(sample.spectrum.levels.widths(np.array(sample.total.first)))
    return 1e-12 * abs(sample.best_energy) + 1e-7 * lowest_width


def _lumped(row: dict[str, np.ndarray], first: int, jackknife: Jackknife) -> dict[str, np.ndarray]:
    """With one level for all from `first` on. Its count is right, but nothing is known of its energies."""
    ln_g = np.logaddexp.reduce(row["ln_g"][first:])
    without = np.logaddexp.reduce((row["ln_g"] + row["ln_g_shift"])[:, first:], axis=1)
    kept = {name: np.take(own, range(first + 1), int(name.endswith("_shift"))) for name, own in row.items()}
    last = {"ln_g": ln_g, "ln_g_err": jackknife.error(ln_g, without), "visits": row["visits"][first:].sum()}
    for name, value in (
        last | {"energy": row["bin_low"][first], "bin_high": np.inf, "reliable": False}
    ).items():
        kept[name][-1] = value
    kept["ln_g_shift"][:, -1] = without - ln_g
    return kept


class StoredDensity:
    """One method on one instance. Arrays run over its levels; `without` has the replicas before those."""

    def __init__(self, given: Mapping[str, ArrayLike], names: tuple[str, ...]) -> None:
        """From `row_of`, or from the store with its padding. `names` are those of the observables."""
        lengths = {dim: np.asarray(given[f"{dim}s"]).item() for dim in ("level", "replica")}
        row = {
            name: np.array(np.asarray(given[name])[_unpadded(name, lengths)])
            for name in (*NEEDED, *OPTIONAL)
            if name in given
        }
        self.observables, self.variables = names, int(row["variables"])
        self.energy, self.reliable, self.best_energy = (
            row["energy"],
            row["reliable"],
            float(row["best_energy"]),
        )
        self.ln_g, self.ln_g_without = row["ln_g"], row["ln_g"] + row["ln_g_shift"]
        self.melting_temperature = float(row.get("melting_temperature", 0))
        """Below it, the walk has missed a phase."""
        self.unseen_energy = float(row.get("unseen_energy", np.nan))
        """Of a known state below all levels that the walk saw, or NaN."""
        self.least_error = least_error(str(row["sampler"]), len(self.ln_g), float(row["proposals"]))
        self.normalised = bool(row["normalised"])
        self.jackknife = Jackknife(
            JACKKNIFE_KINDS[str(row["sampler"])],
            row["replica_weight"],
            int(row["blocks"]),
            int(row["local_chains"]),
        )
        low, high = row["bin_low"], row["bin_high"]
        self.open = np.isinf(high - low)
        """The bins at the ends of a continuous spectrum, which stand here as points."""
        self.widths = np.where(self.open, 0, high - low)
        self.centres = np.where(self.open, self.energy, low / 2 + high / 2)
        self.binned = bool(self.widths.any())
        self.unsolved, self.spectrum = (_finite(row.get(name)) for name in ("unsolved_energy", "spectrum"))

        shape = len(self.ln_g_without), len(self.ln_g)
        means, shifts = (
            row.get(name, np.zeros((*shape[k:], 0)))
            for k, name in ((1, "level_mean"), (0, "level_mean_shift"))
        )
        within = [np.zeros((*shape[k:], 6 + len(names))) for k in (1, 0)]
        if self.binned:
            within = [row["bin_moments"], row["bin_moments"] + row["bin_moments_shift"]]
        self.moments = [np.insert(own[..., :4], 0, 1, axis=-1) for own in within]
        """As `Tables.moments`, whole and for each replica."""
        self.observed = [_observed(*own) for own in zip(within, (means, means + shifts), strict=True)]
        """Likewise `Tables.observed`."""


def _unpadded(name: str, lengths: dict[str, int]) -> tuple[slice, ...]:
    dims = DENSITY.variables[name].dims.split()
    return tuple(slice(lengths.get(dim)) for dim in dims if dim not in ("instance", "method"))


def _finite(rows: np.ndarray | None) -> np.ndarray:
    return (
        np.zeros(0) if rows is None or not rows.size else rows[np.isfinite(rows.reshape(len(rows), -1)[:, 0])]
    )


def _observed(within: np.ndarray, means: np.ndarray) -> np.ndarray:
    table = np.zeros((*means.shape[:-1], 3 + 2 * means.shape[-1]))
    table[..., 0], table[..., 1:3] = np.isfinite(means).all(axis=-1), within[..., 4:6]
    table[..., 3::2], table[..., 4::2] = np.nan_to_num(means), within[..., 6:]
    return table
