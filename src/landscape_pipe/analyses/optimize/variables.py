"""The variables of `optimization.zarr`."""

import numpy as np

from landscape_pipe.core.schema import FINGERPRINT, INSTANCE, Schema, Variable, labels, with_error

_METHOD = "instance method"
_RUN = "instance method run"


def _with_limits(name: str, meaning: str) -> dict[str, Variable]:
    """A quantity of each method, with the ends `_low` and `_high` of its confidence interval."""
    return {
        name: Variable(_METHOD, float, meaning),
        f"{name}_low": Variable(_METHOD, float, f"{meaning}, lower 95% limit"),
        f"{name}_high": Variable(_METHOD, float, f"{meaning}, upper 95% limit"),
    }


OPTIMIZATION = Schema(
    "optimization.zarr",
    INSTANCE
    | FINGERPRINT
    | {
        "method": Variable("method", str, "optimiser", coordinate=True),
        "best_energy": Variable(_RUN, float, "lowest energy of the run, after a last descent"),
        "best_state": Variable(f"{_RUN} entry", np.number, "the state with that energy, padded with 0"),
        "best_sample": Variable(
            f"{_RUN} entry", np.number, "the same with 0 or 1 for binary variables and sides"
        ),
        "feasible": Variable(_RUN, bool, "whether that state breaks no hard clause"),
        "label": Variable(
            "instance variable", np.number, "the user's number or name for each variable", coordinate=True
        ),
        "entries": Variable("instance", int, "length of the instance's states, without the padding"),
        "final_energy": Variable(_RUN, float, "energy at the end of the run"),
        "final_state": Variable(f"{_RUN} entry", np.number, "state at the end of the run, padded with 0"),
        "best_so_far": Variable(f"{_RUN} moment", float, "lowest energy up to trace_proposals"),
        "trace_proposals": Variable("instance moment", int, "proposals made by then", coordinate=True),
        "proposals": Variable(
            _METHOD, int, "length of a run; as the option, it repeats a timed result exactly"
        ),
        "stopped_after": Variable(_RUN, float, "proposals after which the run stopped at the target, or NaN"),
        "length": Variable("length", int, "sweeps of a run", coordinate=True),
        "success_by_length": Variable(f"{_METHOD} length", float, "success at each length"),
        "time_to_solution_by_length": Variable(f"{_METHOD} length", float, "time to solution at each length"),
        **{f"system_{name}": label for name, label in labels("system").items()},
        **with_error("median_time_to_solution", "system method", "median over instances, at best_sweeps"),
        "best_sweeps": Variable("system method", float, "length with the least median time to solution"),
        "scaling_reason": Variable("system method", str, "why the median is NaN, or only a limit"),
        **with_error("scaling_rate", "method", "slope of the logarithm of that median against N"),
        "proved": Variable("instance", bool, "whether branch and bound proved the lowest energy optimal"),
        "target": Variable("instance", float, "energy that counts as the ground state"),
        "objective": Variable("objective", str, "O1 to O5 of Heilmann (2005)", coordinate=True),
        **with_error("objective_mean", f"{_METHOD} objective", "mean of the objective over runs"),
        **_with_limits("success", "share of runs that reach the target"),
        **_with_limits("time_to_solution", "proposals to reach the target with 99% confidence"),
        "seconds_to_solution": Variable(
            _METHOD, float, "time to solution in CPU seconds, as measured; it varies from call to call"
        ),
        "settings": Variable(_METHOD, str, "JSON: what the options that depend on the instance came to"),
        "reason": Variable(_METHOD, str, "why values are NaN"),
        "schedule": Variable(
            "instance point", float, "landscape schedule: temperature at evenly spaced times"
        ),
        "schedule_extrapolated": Variable("instance point", bool, "whether below the last reliable C or tau"),
        "ising_scale": Variable("instance", float, "factor from 1/T to the beta of the Ising form"),
    },
)
