"""A state in the format that is native to its problem."""

import numpy as np

from landscape_pipe.problems.instance import Instance


def render(instance: Instance, state: np.ndarray, energy: float) -> tuple[str, str]:
    """The suffix and the text of the file."""
    n, kind = instance.variables, instance.kind
    labels = instance.arrays.get("labels", 1 + np.arange(n))
    if kind == "tsp":
        head = ["TYPE : TOUR", f"COMMENT : length {energy:.12g}", f"DIMENSION : {n}", "TOUR_SECTION"]
        suffix, lines = ".tour", [*head, *labels[state[:n]], -1, "EOF"]
    elif kind == "bipartition":  # as METIS writes it: the side of each node in turn
        suffix, lines = ".ptn", list(np.isin(np.arange(n), state[n // 2 : n]).astype(int))
    elif kind == "lennard-jones":
        atoms = [f"Ar {x!r} {y!r} {z!r}" for x, y, z in state[: 3 * n].reshape(-1, 3).tolist()]
        suffix, lines = ".xyz", [n, f"energy {energy:.12g}", *atoms]
    else:
        values = (
            (state[:n] + 1) // 2
            if instance.options.get("vartype") == "binary"
            else state[:n] + (kind == "coloring")
        )
        suffix = {"coloring": ".colors", "custom": ".txt"}.get(kind, ".spins")
        lines = [
            f"# energy {energy:.12g}",
            *(f"{label} {v}" for label, v in zip(labels, values, strict=True)),
        ]
    return suffix, "".join(f"{line}\n" for line in lines)
