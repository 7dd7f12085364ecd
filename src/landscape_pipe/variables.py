"""Every variable of every store, declared once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class Variable:
    dims: str
    dtype: type
    meaning: str
    coordinate: bool = False


@dataclass(frozen=True)
class Schema:
    store: str
    variables: dict[str, Variable]

    def dataset(self, **values: Any) -> xr.Dataset:
        arrays = {}
        for name, value in sorted(values.items(), key=lambda item: list(self.variables).index(item[0])):
            declared = self.variables[name]
            dtype: Any = {str: object, np.number: None}.get(declared.dtype, declared.dtype)
            array = np.asarray(value, dtype)
            arrays[name] = (declared.dims.split(), array, {"long_name": declared.meaning})
        return xr.Dataset(arrays).set_coords([name for name in values if self.variables[name].coordinate])


def _with_error(name: str, dims: str, meaning: str, error: str = "standard error") -> dict[str, Variable]:
    return {name: Variable(dims, float, meaning), f"{name}_err": Variable(dims, float, f"{error} of {name}")}


def _labels(dim: str) -> dict[str, Variable]:
    return {
        "name": Variable(dim, str, f"name of the {dim}", True),
        "size": Variable(dim, int, "size as configured; for a file, the number of variables", True),
        "variables": Variable(dim, int, "number of spins, towns or nodes, N", True),
    }


_INSTANCE = _labels("instance") | {"system_index": Variable("instance", int, "system of the instance", True)}
_TEMPERATURE = {"temperature": Variable("temperature", float, "temperature, with k_B = 1", True)}
_LAG = {"lag": Variable("lag", int, "lag in proposals", True)}
_METHOD_AND_BINS = {
    "method": Variable("method", str, "method of estimation", True),
    "bin_width": Variable("instance", float, "width of a bin; 0 if the levels are exact"),
}

THERMODYNAMICS = {
    "ln_z": "logarithm of the partition function",
    "mean_energy": "mean energy U",
    "heat_capacity": "heat capacity C",
    "entropy": "entropy S",
    "free_energy": "free energy F",
}
MAGNETIC = {"susceptibility": "N (<m²> − <|m|>²) / T", "binder_cumulant": "1 − <m⁴> / (3 <m²>²)"}

INSTANCES = Schema(
    "instances.zarr",
    _INSTANCE
    | {
        "recipe": Variable("instance", str, "JSON: kind, options, checksum, and the instance's rows below"),
        "edges": Variable("edge end", np.int32, "the two nodes of each edge, numbered from 0"),
        "weights": Variable("edge", float, "coupling or weight of each edge"),
        "fields": Variable("spin", float, "field or linear bias of each spin"),
        "labels": Variable("node", int, "the number that a file gave each node"),
        "energies": Variable("tree_node", float, "energy of each node of a hierarchical tree"),
        "points": Variable("town axis", float, "x, y and z of each town"),
        "distances": Variable("pair", float, "distances in the order of scipy.spatial.distance.pdist"),
    },
)

TRANSITIONS = Schema(
    "transitions.zarr",
    _INSTANCE
    | _METHOD_AND_BINS
    | {
        "proposals": Variable("instance method", int, "proposals made, the anneal's included"),
        "level_origin": Variable("instance", float, "energy of level 0"),
        "level_step": Variable("instance", float, "energy from one level to the next"),
        "cold": Variable("instance", float, "lowest temperature worth a look"),
        "hot": Variable("instance", float, "highest temperature worth a look"),
        "entries": Variable("instance method", int, "number of entries; they go by instance, then method"),
        "walker": Variable("entry", np.int8, "walker, or chain of windows, that counted it, modulo 8"),
        "source": Variable("entry", np.int32, "level from which the moves were proposed"),
        "target": Variable("entry", np.int32, "level to which the moves were proposed"),
        "count": Variable("entry", int, "element of the walker's partial Q̃"),
    },
)

_LEVEL, _CURVE, _AVERAGE = "instance method level", "instance method temperature", "system method temperature"
DENSITY = Schema(
    "density.zarr",
    _INSTANCE
    | _TEMPERATURE
    | _METHOD_AND_BINS
    | {f"system_{name}": label for name, label in _labels("system").items()}
    | {
        "observable": Variable("observable", str, "quantity other than the energy", True),
        **_with_error("level_mean", f"{_LEVEL} observable", "mean of the observable at the level"),
        **_with_error("thermal_mean", f"{_CURVE} observable", "mean of the observable at the temperature"),
        "energy": Variable(_LEVEL, float, "energy of the level, or mean energy in the bin"),
        **_with_error("ln_g", _LEVEL, "logarithm of the number of states at the level or in the bin"),
        "reliable": Variable(_LEVEL, bool, "whether ln_g and its error can be trusted"),
        "visits": Variable(_LEVEL, float, "share of the walk spent at the level"),
        "arrivals": Variable(_LEVEL, float, "times that a walker got this far from T = ∞"),
        "best_energy": Variable("instance method", float, "lowest energy visited"),
        "proposals": Variable("instance method", int, "proposals made"),
        "own_best_energy": Variable("instance method", float, "the same without the opening anneal"),
        "exact_ln_z": Variable("instance temperature", float, "Kac-Ward ln Z; NaN where T < rms J / 3"),
        "lowest_reliable_energy": Variable("instance method", float, "lowest reliable level"),
        "lowest_reliable_temperature": Variable("instance method", float, "lowest with nothing withheld"),
        "suggested_proposals": Variable("instance method", float, "budget to go further; NaN if no need"),
        "stopped": Variable("instance method", str, "why the walk ended"),
        "reason": Variable(_CURVE, str, "why thermodynamic values are NaN"),
        "average_reason": Variable(_AVERAGE, str, "why disorder averages or their errors are NaN"),
    }
    | {
        k: v
        for name, text in (THERMODYNAMICS | MAGNETIC).items()
        for k, v in _with_error(name, _CURVE, text).items()
    }
    | {
        k: v
        for name, text in (THERMODYNAMICS | MAGNETIC).items()
        for k, v in _with_error(
            f"average_{name}", _AVERAGE, f"{text}, averaged over instances", "sample-to-sample error"
        ).items()
    },
)

AUTOCORRELATION = Schema(
    "autocorrelation.zarr",
    _labels("system")
    | _TEMPERATURE
    | _LAG
    | {
        "instance": Variable("system run", int, "which of the system's instances the run walked"),
        "steps": Variable("system", int, "length of each series"),
        "burn_in": Variable("system", int, "steps before each series"),
        "correlation": Variable("system run temperature lag", float, "energy autocorrelation R"),
        "mean_energy": Variable("system run temperature", float, "mean of the series"),
        "energy_variance": Variable("system run temperature", float, "variance of the series"),
    },
)

RELAXATION = Schema(
    "relaxation.zarr",
    _labels("system")
    | _TEMPERATURE
    | _LAG
    | {
        **_with_error("correlation", "system temperature lag", "energy autocorrelation R, mean over runs"),
        **_with_error("tau", "system temperature", "relaxation time in proposals"),
        "r_squared": Variable("system temperature", float, "r² of the line through ln R"),
        "reason": Variable("system temperature", str, "why tau or its error is NaN"),
        "fitted": Variable("system temperature", bool, "whether the Arrhenius fit uses this point"),
        "cutoff": Variable("system", float, "lowest temperature in the Arrhenius fit"),
        **_with_error("prefactor", "system", "prefactor in tau = prefactor · exp(barrier / T)"),
        **_with_error("barrier", "system", "barrier in tau = prefactor · exp(barrier / T)"),
        "fit_reason": Variable("system", str, "why the Arrhenius fit or its errors are NaN"),
        **_with_error("c1", "", "c1 in prefactor / N = c1 + c2 / N"),
        **_with_error("c2", "", "c2 in prefactor / N = c1 + c2 / N"),
        **_with_error("c3", "", "c3 in barrier = c3 + c4 / N"),
        **_with_error("c4", "", "c4 in barrier = c3 + c4 / N"),
        "rule": Variable("rule", str, "way of choosing the cutoff", True),
        "coefficient": Variable("coefficient", str, "name of the coefficient", True),
        "rule_cutoff": Variable("rule system", float, "cutoff under the rule"),
        **_with_error("rule_coefficients", "rule coefficient", "c1 to c4 under the rule"),
        "scaling_reason": Variable("", str, "why c1 to c4 are NaN"),
    },
)

_RUN, _METHOD = "instance method run", "instance method"
OPTIMIZATION = Schema(
    "optimization.zarr",
    _INSTANCE
    | {
        "method": Variable("method", str, "optimiser", True),
        "best_energy": Variable(_RUN, float, "lowest energy of the run"),
        "best_state": Variable(f"{_RUN} entry", np.number, "the state with that energy, padded with 0"),
        "final_energy": Variable(_RUN, float, "energy at the end of the run"),
        "best_so_far": Variable(f"{_RUN} moment", float, "lowest energy up to trace_proposals"),
        "trace_proposals": Variable("instance moment", int, "proposals made by then", True),
        "proved": Variable("instance", bool, "whether branch and bound proved the lowest energy optimal"),
        "target": Variable("instance", float, "energy that counts as the ground state"),
        "objective": Variable("objective", str, "O1 to O5 of Heilmann (2005)", True),
        **_with_error("objective_mean", f"{_METHOD} objective", "mean of the objective over runs"),
        **{
            name + end: Variable(_METHOD, float, text + limit)
            for name, text in (
                ("success", "share of runs that reach the target"),
                ("time_to_solution", "proposals to reach the target with 99% confidence"),
            )
            for end, limit in (("", ""), ("_low", ", lower 95% limit"), ("_high", ", upper 95% limit"))
        },
        "reason": Variable(_METHOD, str, "why values are NaN"),
        "schedule": Variable(
            "instance point", float, "landscape schedule: temperature at evenly spaced times"
        ),
        "schedule_extrapolated": Variable("instance point", bool, "whether below the last reliable C or tau"),
        "ising_scale": Variable("instance", float, "factor from 1/T to the beta of the Ising form"),
    },
)

_CASE = "instance objective length schedule"
CONTROL = Schema(
    "control.zarr",
    _INSTANCE
    | {
        "objective": Variable("objective", str, "O1 to O5 of Heilmann (2005)", True),
        "length": Variable("length", int, "steps of the schedule", True),
        "schedule": Variable("schedule", str, "what is controlled", True),
        "control": Variable(f"{_CASE} step", float, "optimal temperature, threshold or number of ranks"),
        "progress": Variable(f"{_CASE} step", float, "the objective if the run ended after this step"),
        "value": Variable(_CASE, float, "the objective under the optimal schedule"),
        "first_value": Variable(
            _CASE, float, "the objective under the schedule that the search started from"
        ),
        "iterations": Variable(_CASE, int, "iterations made"),
        "converged": Variable(_CASE, bool, "whether the last iteration gained next to nothing"),
        "states": Variable("instance", int, "states of the controlled model"),
        "ground_energy": Variable("instance", float, "exact lowest energy"),
        "node_energy": Variable("instance node", float, "barrier tree: energy of the minimum or barrier"),
        "node_parent": Variable("instance node", int, "barrier tree: the node above, or -1"),
        "node_states": Variable("instance node", float, "barrier tree: states lumped in the node"),
        "rate": Variable("rate", str, "acceptance rule for a flat histogram", True),
        "flatness": Variable(
            "instance rate time", float, "standard deviation of the histogram after each step"
        ),
    },
)
