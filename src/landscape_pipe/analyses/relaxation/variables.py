"""The variables of `autocorrelation.zarr` and `relaxation.zarr`."""

from landscape_pipe.core.schema import TEMPERATURE, Schema, Variable, labels, with_error

_LAG = {"lag": Variable("lag", int, "lag in proposals", coordinate=True)}
_SYSTEM = labels("system") | {
    "fingerprint": Variable("system", str, "checksum of the instance, if there is only one"),
    "settings": Variable("system", str, "JSON: what the options that depend on the instance came to"),
}

AUTOCORRELATION = Schema(
    "autocorrelation.zarr",
    _SYSTEM
    | TEMPERATURE
    | _LAG
    | {
        "instance": Variable("system run", int, "which of the system's instances the run walked"),
        "steps": Variable("system", int, "length of each series"),
        "burn_in": Variable("system", int, "steps before each series"),
        "correlation": Variable("system run temperature lag", float, "energy autocorrelation R"),
        "mean_energy": Variable("system run temperature", float, "mean of the series"),
        **with_error(
            "slow_tau", "system sample temperature", "slow time of each instance; without error, a hint"
        ),
        "slow_steps": Variable("system", int, "longest stretch of all walkers on an instance together"),
        "energy_variance": Variable("system run temperature", float, "variance of the series"),
    },
)

RELAXATION = Schema(
    "relaxation.zarr",
    _SYSTEM
    | TEMPERATURE
    | _LAG
    | {
        **with_error("correlation", "system temperature lag", "energy autocorrelation R, mean over runs"),
        **with_error("tau", "system temperature", "time of the energy's early decay, in proposals"),
        "r_squared": Variable("system temperature", float, "r² of the line through ln R"),
        "reason": Variable("system temperature", str, "why tau or its error is NaN"),
        "fitted": Variable("system temperature", bool, "whether the Arrhenius fit uses this point"),
        "cutoff": Variable("system", float, "temperature down to which the Arrhenius fit goes"),
        **with_error("prefactor", "system", "prefactor in tau = prefactor · exp(barrier / T)"),
        **with_error("barrier", "system", "barrier in tau = prefactor · exp(barrier / T)"),
        "fit_reason": Variable("system", str, "why the Arrhenius fit or its errors are NaN"),
        **with_error("slow_tau", "system temperature", "time of the slowest mode of the state, in proposals"),
        "slow_reason": Variable("system temperature", str, "why slow_tau is NaN"),
        **with_error("slow_barrier", "system", "slope of ln slow_tau against 1/T at the lowest temperatures"),
        "slow_fit_reason": Variable("system", str, "why slow_barrier is NaN"),
        **with_error("c1", "", "c1 in prefactor / N = c1 + c2 / N"),
        **with_error("c2", "", "c2 in prefactor / N = c1 + c2 / N"),
        **with_error("c3", "", "c3 in barrier = c3 + c4 / N"),
        **with_error("c4", "", "c4 in barrier = c3 + c4 / N"),
        "rule": Variable("rule", str, "way of choosing the cutoff", coordinate=True),
        "coefficient": Variable("coefficient", str, "name of the coefficient", coordinate=True),
        "rule_cutoff": Variable("rule system", float, "cutoff under the rule"),
        **with_error("rule_coefficients", "rule coefficient", "c1 to c4 under the rule"),
        "scaling_reason": Variable("", str, "why c1 to c4 are NaN"),
    },
)
