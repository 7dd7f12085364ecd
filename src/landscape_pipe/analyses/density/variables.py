"""The variables of `transitions.zarr` and `density.zarr`."""

import numpy as np

from landscape_pipe.schema import INSTANCE, TEMPERATURE, Schema, Variable, labels, with_error

_SHARED = {
    "method": Variable("method", str, "method of estimation", True),
    "bin_width": Variable("instance", float, "width of a bin; 0 if the levels are exact, NaN if uneven"),
    "observable": Variable("observable", str, "quantity other than the energy", True),
}
_WALK = "instance method"
WALK = {
    "sampler": Variable(_WALK, str, "population, walkers or enumeration"),
    "sampler_reason": Variable(_WALK, str, "why that sampler ran"),
    "proposals": Variable(_WALK, int, "proposals made, those of the opening anneal or pilot included"),
    "stopped": Variable(_WALK, str, "why the walk ended"),
    "best_energy": Variable(_WALK, float, "lowest energy visited"),
    "own_best_energy": Variable(_WALK, float, "the same without the opening anneal or pilot"),
    "settings": Variable(_WALK, str, "JSON: what the options that depend on the instance came to"),
}
"""What both stores say about each walk."""

THERMODYNAMICS = {
    "ln_z": "logarithm of the partition function",
    "mean_energy": "mean energy U",
    "heat_capacity": "heat capacity C",
    "entropy": "entropy S",
    "free_energy": "free energy F",
}
MAGNETIC = {"susceptibility": "N (<m²> − <|m|>²) / T", "binder_cumulant": "1 − <m⁴> / (3 <m²>²)"}
PEAK = {
    "peak_temperature": "temperature at which C is highest",
    "peak_heat_capacity": "C at that temperature",
}

TRANSITIONS = Schema(
    "transitions.zarr",
    INSTANCE
    | _SHARED
    | WALK
    | {
        "ln_states": Variable("instance", float, "logarithm of the number of states"),
        "level_origin": Variable("instance", float, "energy of level 0"),
        "level_step": Variable("instance", float, "energy from one level to the next; NaN if uneven"),
        "cold": Variable("instance", float, "lowest temperature worth a look"),
        "hot": Variable("instance", float, "highest temperature worth a look"),
        "chains": Variable(_WALK, int, "independent walkers or chains of windows, up to 8"),
        "entries": Variable(_WALK, int, "number of entries; they go by instance, then method"),
        "block": Variable("entry", np.int8, "block of the jackknife to which the entry belongs"),
        "walker": Variable("entry", np.int8, "block modulo chains, which for long walkers is the chain"),
        "source": Variable("entry", np.int32, "level from which the moves were proposed"),
        "target": Variable("entry", np.int32, "level to which the moves were proposed"),
        "count": Variable("entry", float, "element of the block's partial Q̃, with any weight applied"),
        "rows": Variable(_WALK, int, "number of rows; they go by instance, then method"),
        "row_block": Variable("row", np.int8, "block to which the row belongs"),
        "row_level": Variable("row", np.int32, "level that the row describes"),
        "moments": Variable("row moment", float, "Σ x⁰ … Σ x⁴ of the position x within the bin"),
        "arrivals": Variable("row", float, "independent arrivals from T = ∞"),
        "observed": Variable("row sum", float, "Σ 1, Σ x, Σ x², then Σ O and Σ x O of each observable"),
        "samples": Variable("row", int, "walkers of populations that were counted, without weights"),
        "extras": Variable(_WALK, str, "JSON: name and shape of each array that the method keeps in extra"),
        "extra": Variable("extra_entry", float, "those arrays end to end, by instance, then method"),
    },
    long=("entry", "row", "extra_entry"),
)


def _with_averages(quantities: dict[str, str], dims: str) -> dict[str, Variable]:
    declared: dict[str, Variable] = {}
    for name, text in quantities.items():
        declared |= with_error(name, f"instance {dims}", text)
        declared |= with_error(
            f"average_{name}", f"system {dims}", f"{text}, averaged over instances", "sample-to-sample error"
        )
    return declared


_LEVEL, _CURVE, _AVERAGE = "instance method level", "instance method temperature", "system method temperature"
DENSITY = Schema(
    "density.zarr",
    INSTANCE
    | TEMPERATURE
    | _SHARED
    | WALK
    | {f"system_{name}": label for name, label in labels("system").items()}
    | {
        **with_error("level_mean", f"{_LEVEL} observable", "mean of the observable at the level"),
        **with_error("thermal_mean", f"{_CURVE} observable", "mean of the observable at the temperature"),
        "energy": Variable(_LEVEL, float, "energy of the level, or mean energy in the bin"),
        "bin_low": Variable(_LEVEL, float, "lower edge of the bin; for an exact level, its energy"),
        "bin_high": Variable(_LEVEL, float, "upper edge of the bin; for an exact level, its energy"),
        **with_error("ln_g", _LEVEL, "logarithm of the number of states at the level or in the bin"),
        "reliable": Variable(_LEVEL, bool, "whether ln_g and its error can be trusted"),
        "visits": Variable(_LEVEL, float, "share of the walk spent at the level"),
        "arrivals": Variable(_LEVEL, float, "times that a walker got this far from T = ∞"),
        "exact_ln_z": Variable("instance temperature", float, "Kac-Ward ln Z; NaN where T < rms J / 3"),
        "lowest_reliable_energy": Variable("instance method", float, "lowest reliable level"),
        "lowest_reliable_temperature": Variable("instance method", float, "lowest with nothing withheld"),
        "suggested_proposals": Variable("instance method", float, "budget to go further; NaN if no need"),
        "reason": Variable(_CURVE, str, "why thermodynamic values are NaN"),
        "peak_reason": Variable(_WALK, str, "why the peak is NaN"),
        "fingerprint": Variable("instance", str, "checksum of the instance"),
        "average_reason": Variable(_AVERAGE, str, "why disorder averages or their errors are NaN"),
    }
    | _with_averages(THERMODYNAMICS | MAGNETIC, "method temperature")
    | _with_averages(PEAK, "method"),
)
