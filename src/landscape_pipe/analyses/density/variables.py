"""The variables of `transitions.zarr`, `overlap.zarr` and `density.zarr`."""

import numpy as np

from landscape_pipe.analyses.density.scaling.variables import SCALING
from landscape_pipe.core.schema import (
    FINGERPRINT,
    INSTANCE,
    TEMPERATURE,
    Schema,
    Variable,
    labels,
    with_error,
)

_SHARED = {
    "method": Variable("method", str, "method of estimation", True),
    "bin_width": Variable("instance", float, "width of a bin; 0 if the levels are exact, NaN if uneven"),
    "observable": Variable("observable", str, "quantity other than the energy", True),
    "record": Variable("instance", str, "JSON: what was recorded beyond the observables, and how to read it"),
}
LATTICE = {
    "linear_size": Variable(
        "instance", float, "L of a lattice in unit cells, or the geometric mean; else NaN"
    ),
    "dimensions": Variable("instance", int, "number of dimensions of a lattice; else 0"),
}
"""What both stores say about the shape of an instance."""
_WALK = "instance method"
WALK = {
    "sampler": Variable(_WALK, str, "population, walkers or enumeration"),
    "sampler_reason": Variable(_WALK, str, "why that sampler ran"),
    "proposals": Variable(_WALK, int, "proposals made, those of the opening anneal or pilot included"),
    "stopped": Variable(_WALK, str, "why the walk ended"),
    "best_energy": Variable(_WALK, float, "lowest energy found, by the walk or the searches that follow it"),
    "own_best_energy": Variable(_WALK, float, "the same by the walk alone, after its pilot or first anneal"),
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
ORDER = {
    "order_parameter": "<|O|> of the model's order parameter O",
    "order_susceptibility": "N (<O²> − <|O|>²) / T",
    "order_binder": "1 − <O⁴> / (3 <O²>²)",
    "correlation_length": "second-moment correlation length of that order",
}
RESPONSE = {
    "mean_magnetisation": "<m>, with its sign",
    "magnetic_susceptibility": "d<m>/dh; for Ising spins N (<m²> − <m>²) / T",
}
PEAK = {
    "peak_temperature": "temperature at which C is highest",
    "peak_heat_capacity": "C at that temperature",
}
TRANSITION = {
    "latent_heat": "distance between the two peaks of the energy's distribution",
    "transition_temperature": "temperature at which those are equally high",
}
OVERLAP = {"overlap_squared": "<q²> of independent copies", "overlap_fourth": "<q⁴> of independent copies"}


def _hardness(dims: str) -> dict[str, Variable]:
    meaning = "proposals of plain anneals from disorder for each arrival at hardness_energy"
    return with_error("hardness", dims, meaning) | {
        "hardness_low": Variable(dims, float, "lower 95% limit of hardness, given also where that is NaN"),
        "hardness_sweeps": Variable(dims, float, "length of each of those anneals, the best that was tried"),
        "hardness_energy": Variable(dims, float, "lowest energy known after those anneals"),
        "hardness_reason": Variable(dims, str, "why hardness is NaN"),
    }


HARDNESS = _hardness("instance")
"""It belongs to the instance. `density.zarr` repeats it for each method."""

_HEATED = "instance low_state"
TRANSITIONS = Schema(
    "transitions.zarr",
    INSTANCE
    | _SHARED
    | LATTICE
    | WALK
    | HARDNESS
    | {
        "ln_states": Variable("instance", float, "logarithm of the number of states; NaN if unknown"),
        "level_origin": Variable("instance", float, "energy of level 0"),
        "level_step": Variable("instance", float, "energy from one level to the next; NaN if uneven"),
        "cold": Variable("instance", float, "lowest temperature worth a look"),
        "hot": Variable("instance", float, "highest temperature worth a look"),
        "equipartition": Variable("instance", float, "half the coordinates of a continuous state; else NaN"),
        "low_state_energy": Variable(
            _HEATED, float, "energy of each low state from which a walker was heated"
        ),
        "low_state_found_by": Variable(_HEATED, str, "how that state was found"),
        "heated_temperature": Variable(f"{_HEATED} rung", float, "temperatures through which it was heated"),
        "heated_energy": Variable(f"{_HEATED} rung", float, "its mean energy at each"),
        "heated_spread": Variable(f"{_HEATED} rung", float, "standard deviation of its energy at each"),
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
        "arrivals": Variable("row", float, "long walkers: arrivals from T = ∞; populations: families"),
        "observed": Variable("row sum", float, "Σ 1, Σ x, Σ x², then Σ O and Σ x O of each observable"),
        "samples": Variable("row", int, "walkers of populations that were counted, without weights"),
        "extras": Variable(_WALK, str, "JSON: name and shape of each array that the method keeps in extra"),
        "extra": Variable("extra_entry", float, "those arrays end to end, by instance, then method"),
    },
    long=("entry", "row", "extra_entry"),
)


def _reasons(name: str, dims: str, what: str) -> dict[str, Variable]:
    return {
        f"{name}_reason": Variable(f"instance {dims}", str, f"why {what} is NaN"),
        f"average_{name}_reason": Variable(
            f"system {dims}", str, f"why the average of {what}, or its error, is NaN"
        ),
    }


def _with_averages(quantities: dict[str, str], dims: str) -> dict[str, Variable]:
    declared: dict[str, Variable] = {}
    for name, text in quantities.items():
        declared |= with_error(name, f"instance {dims}", text)
        declared |= with_error(
            f"average_{name}", f"system {dims}", f"{text}, averaged over instances", "sample-to-sample error"
        )
    return declared


_REPLICA, _SHIFT = "instance method replica level", "change of {} when one block of the samples is left out"
_STORED = {
    "levels": Variable(_WALK, int, "number of levels, without the padding"),
    "replicas": Variable(_WALK, int, "number of jackknife replicas, without the padding"),
    "blocks": Variable(_WALK, int, "number of blocks; any further replica estimates a bias"),
    "local_chains": Variable(_WALK, int, "independent sets of walkers that stay in windows, or 0"),
    "normalised": Variable(_WALK, bool, "whether the number of states is known; else the sum of g is 1"),
    "replica_weight": Variable(f"{_WALK} replica", float, "error² is the sum of this times shift²"),
    "ln_g_shift": Variable(_REPLICA, np.float32, _SHIFT.format("ln_g")),
    "level_mean_shift": Variable(f"{_REPLICA} observable", np.float32, _SHIFT.format("level_mean")),
    "level_record": Variable(f"{_WALK} level recorded", float, "like level_mean, for the names in record"),
    "level_record_shift": Variable(f"{_REPLICA} recorded", np.float32, _SHIFT.format("level_record")),
    "bin_moments": Variable(
        f"{_WALK} level moment",
        float,
        "means of x … x⁴ in the bin; of x, x² and each x O where O was observed",
    ),
    "bin_moments_shift": Variable(f"{_REPLICA} moment", np.float32, _SHIFT.format("bin_moments")),
    "melting_temperature": Variable(_WALK, float, "below it, a phase was missed and all is withheld; or 0"),
    "unseen_energy": Variable(_WALK, float, "of a known state below all levels that the walk saw, or NaN"),
    "unsolved_energy": Variable(f"{_WALK} unsolved", float, "levels that were seen, but whose g is unknown"),
    "spectrum": Variable(
        f"{_WALK} line column", float, "from exact: each energy, its ln g and its observables"
    ),
}
"""With the levels, all that thermodynamics needs."""

_LEVEL, _CURVE, _AVERAGE = "instance method level", "instance method temperature", "system method temperature"
DENSITY = Schema(
    "density.zarr",
    INSTANCE
    | TEMPERATURE
    | _SHARED
    | LATTICE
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
        "arrivals": Variable(
            _LEVEL, float, "independent visits: long walkers' trips from T = ∞, or families"
        ),
        "exact_ln_z": Variable("instance temperature", float, "Kac-Ward ln Z; NaN where T < rms J / 3"),
        "lowest_reliable_energy": Variable("instance method", float, "lowest reliable level"),
        "lowest_reliable_temperature": Variable("instance method", float, "lowest with nothing withheld"),
        "suggested_proposals": Variable("instance method", float, "budget to go further; NaN if no need"),
        "reason": Variable(_CURVE, str, "why thermodynamic values are NaN"),
        **with_error("microcanonical_beta", _LEVEL, "d ln g / dE"),
        **with_error("probability", f"{_CURVE} level", "probability of the level or bin at the temperature"),
        "overlap": Variable("system bin", float, "overlap q of two copies, or its mean in the bin", True),
        "magnetisation": Variable(
            "system bin", float, "magnetisation per spin, or its mean in the bin", True
        ),
        "suggested_overlap_proposals": Variable(_WALK, float, "budget for all overlaps; NaN if no need"),
        "peak_highest_from": Variable(_WALK, float, "the peak is the highest from this temperature up"),
        "order": Variable("instance", str, "the model's order, such as staggered; empty if it has none"),
        "wave_vector": Variable("wave axis", float, "wave vector, in radians along each axis", True),
        **_reasons("order", "method temperature", "a measure of the order, of <m> or of S(k)"),
        **_reasons("peak", "method", "the peak"),
        **_reasons("latent_heat", "method", "the latent heat"),
        **_reasons("ground", "method", "the ground state's energy or entropy"),
        **_reasons("overlap", "method temperature", "the overlap"),
        "average_reason": Variable(_AVERAGE, str, "why disorder averages or their errors are NaN"),
    }
    | FINGERPRINT
    | _with_averages(THERMODYNAMICS | MAGNETIC | RESPONSE | ORDER, "method temperature")
    | _with_averages({"structure_factor": "<|Σ exp(ik·r) s|²> / N"}, "method temperature wave")
    | _with_averages(
        PEAK | TRANSITION | {"ground_entropy": "logarithm of the number of ground states"}, "method"
    )
    | _with_averages({"ground_energy": "energy of the ground state"}, "method")
    | _with_averages(OVERLAP, "method temperature")
    | _with_averages({"overlap_distribution": "probability of the overlap"}, "method temperature bin")
    | _with_averages(
        {"magnetisation_distribution": "probability of the magnetisation"}, "method temperature bin"
    )
    | with_error("average_glass_susceptibility", _AVERAGE, "N [<q²>]", "sample-to-sample error")
    | with_error("average_glass_binder", _AVERAGE, "(3 − [<q⁴>] / [<q²>]²) / 2", "sample-to-sample error")
    | SCALING
    | _hardness(_WALK)
    | with_error("median_hardness", "system method", "median over instances", "sample-to-sample error")
    | {"median_hardness_reason": Variable("system method", str, "why that median or its error is NaN")}
    | _STORED,
)

OVERLAPS_OF_A_WALK = {
    name: DENSITY.variables[name]
    for quantity in (*OVERLAP, "overlap_distribution", "magnetisation_distribution")
    for name in (quantity, f"{quantity}_err")
} | {
    "overlap_reason": DENSITY.variables["overlap_reason"],
    "suggested_overlap_proposals": DENSITY.variables["suggested_overlap_proposals"],
    "overlap": Variable(f"{_WALK} bin", float, DENSITY.variables["overlap"].meaning),
    "magnetisation": Variable(f"{_WALK} bin", float, DENSITY.variables["magnetisation"].meaning),
}
OVERLAPS = Schema("overlap.zarr", INSTANCE | TEMPERATURE | {"method": _SHARED["method"]} | OVERLAPS_OF_A_WALK)
"""The reduction copies all of it into `density.zarr`, and adds the disorder averages."""
