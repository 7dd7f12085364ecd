"""The variables of `control.zarr`."""

from landscape_pipe.core.schema import INSTANCE, Schema, Variable

_CASE = "instance objective length schedule"
CONTROL = Schema(
    "control.zarr",
    INSTANCE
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
