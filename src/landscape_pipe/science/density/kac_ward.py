"""The exact ln Z of an open square lattice with any couplings (Kac and Ward 1952)."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from landscape_pipe.errors import LandscapeError
from landscape_pipe.limits import KAC_WARD_SIDE
from landscape_pipe.problems.instance import Instance

STRONGEST = 3.0  # root mean square J/T beyond which frustration cancels the determinant's digits


def ln_z(instance: Instance, temperatures: np.ndarray) -> np.ndarray:
    """NaN where the temperature is too low for double precision."""
    edges, side, n = instance.arrays.get("edges"), instance.size, instance.variables
    if (
        instance.kind != "lattice"
        or edges is None
        or n != side**2
        or len(edges) != 2 * (n - side)
        or side > KAC_WARD_SIDE
    ):
        raise LandscapeError(
            f"kac_ward needs a lattice of 2 dimensions, open boundary and size up to {KAC_WARD_SIDE}"
        )
    tails, heads = np.concatenate([edges, edges[:, ::-1]]).T
    place = np.arange(n) % side + 1j * (np.arange(n) // side)
    direction, count = place[heads] - place[tails], len(tails)
    into, out_of = (sparse.csr_array((np.ones(count), (np.arange(count), ends))) for ends in (heads, tails))
    first, second = (into @ out_of.T).nonzero()  # pairs of directed bonds that follow each other
    onward = heads[second] != tails[first]
    first, second = first[onward], second[onward]
    turns = np.exp(0.5j * np.angle(direction[second] / direction[first]))

    def at(temperature: float) -> float:
        coupling = instance.arrays["weights"] / temperature
        if np.mean(coupling**2) > STRONGEST**2:
            return np.nan
        steps = sparse.csc_array(
            (np.tanh(np.tile(coupling, 2))[second] * turns, (first, second)), (count, count)
        )
        pivots = splu(sparse.eye_array(count, format="csc") - steps).U.diagonal()
        return n * np.log(2) + np.log(np.cosh(coupling)).sum() + np.log(np.abs(pivots)).sum() / 2

    return np.array([at(temperature) for temperature in temperatures])
