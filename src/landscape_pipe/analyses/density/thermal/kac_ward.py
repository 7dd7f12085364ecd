"""The exact ln Z of a square lattice with any couplings, open or periodic.

The determinant of Kac and Ward (1952) is the square of a Pfaffian, here in the form of McCoy and Wu (1973).
A torus takes four, with their signs: one for each way to make its two boundaries periodic or antiperiodic.
"""

import itertools

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import logsumexp

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.limits import KAC_WARD_SIDE
from landscape_pipe.problems.instance import Instance

STRONGEST = 3.0  # root mean square J/T beyond which frustration cancels the Pfaffians' digits
ATTEMPTS = 6
SITE = np.array([[0, 1, -1, -1], [-1, 0, 1, -1], [1, -1, 0, 1], [1, 1, -1, 0]])
"""Among the four ends of bonds at one site: right, left, up and down. Its Pfaffian is −1."""


def ln_z(instance: Instance, temperatures: np.ndarray) -> np.ndarray:
    """NaN where the temperature is too low for double precision."""
    side, n = instance.size, instance.variables
    square = (
        instance.kind == "lattice"
        and n == side**2
        and len(instance.arrays["edges"]) in (2 * n, 2 * (n - side))
    )
    if not square or side > KAC_WARD_SIDE or "fields" in instance.arrays:
        raise LandscapeError(
            f"kac_ward needs a lattice of 2 dimensions, with a size up to {KAC_WARD_SIDE} and no field"
        )
    tails, heads = instance.arrays["edges"].T  # each bond leads right or up
    vertical, wraps = tails % side == heads % side, heads < tails
    ends, orders = (4 * tails + 2 * vertical, 4 * heads + 2 * vertical + 1), _orders(n, tails, heads)
    sites = sparse.kron(sparse.eye_array(n), SITE)

    def at(temperature: float) -> float:
        coupling, terms = instance.arrays["weights"] / temperature, []
        if np.mean(coupling**2) > STRONGEST**2:
            return np.nan
        for across, along in itertools.product((1, -1), repeat=2) if wraps.any() else [(-1, -1)]:
            strengths = np.tanh(coupling) * np.where(wraps, np.where(vertical, along, across), 1)
            bonds = sparse.coo_array((strengths, ends), sites.shape)
            sign, ln_size = _pfaffian(sites + bonds - bonds.T, orders)
            terms.append((sign * (-1) ** n * (-1 if across == along == 1 else 1), ln_size))
        signs, sizes = np.transpose(terms)
        if np.isnan(signs).any():
            return np.nan
        ln_sum, sign = logsumexp(sizes, b=signs / np.sqrt(len(terms)), return_sign=True)
        lost = sign < 0 or sizes.max() - ln_sum > 12  # the four terms cancel
        return np.nan if lost else n * np.log(2) + np.log(np.cosh(coupling)).sum() + ln_sum

    return np.array([at(temperature) for temperature in temperatures])


def _orders(size: int, tails: np.ndarray, heads: np.ndarray) -> list[np.ndarray]:
    """Several orders of elimination that keep the factors sparse, and each site's four rows together."""
    orders = []
    for attempt in range(ATTEMPTS):
        label = np.random.default_rng(attempt).permutation(size)
        links = sparse.coo_array((np.ones(len(tails)), (label[tails], label[heads])), (size, size))
        pattern = sparse.csc_array(links + links.T + 10 * sparse.eye_array(size))
        sites = np.argsort(splu(pattern, permc_spec="MMD_AT_PLUS_A").perm_c[label])
        orders.append((4 * sites[:, None] + np.arange(4)).ravel())
    return orders


def _pfaffian(matrix: sparse.sparray, orders: list[np.ndarray]) -> tuple[float, float]:
    """Sign and logarithm; NaN if the sign is lost.

    Eliminating rows in pairs, without pivoting, leaves its factors on the diagonal. If two orders disagree,
    that has lost digits. The size then comes from the determinant, and the sign from an order that is close.
    """
    matrix = sparse.csr_array(matrix)
    attempts = (_eliminate(matrix[order][:, order ^ 1]) for order in orders)
    first, second = next(attempts), next(attempts)
    if first[0] == second[0] and abs(first[1] - second[1]) < 1e-6:
        return first
    ln_size = np.log(np.abs(splu(sparse.csc_array(matrix)).U.diagonal())).sum() / 2
    signs = (sign for sign, own in itertools.chain([first, second], attempts) if abs(own - ln_size) < 0.05)
    return next(signs, np.nan), ln_size


def _eliminate(swapped: sparse.sparray) -> tuple[float, float]:
    # SuperLU's relaxed supernodes would make this seven times slower.
    matrix = sparse.csc_array(swapped)
    factors = splu(matrix, "NATURAL", diag_pivot_thresh=0, relax=1, options={"Equil": False})
    if not np.array_equal(factors.perm_r, factors.perm_c):  # SuperLU may renumber both alike
        return np.nan, np.nan
    pivots = factors.U.diagonal()[factors.perm_c][::2]
    return np.prod(np.sign(pivots)), np.log(np.abs(pivots)).sum()
