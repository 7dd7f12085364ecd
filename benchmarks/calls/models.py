"""The generated inputs that several rows share, and their forms for the peers."""

import dimod
import exact
import numpy as np
from scipy import sparse

import landscape_pipe as lp

SEED = 2900
"""Of all inputs. No default of the package was chosen on them."""
ENUMERATION = "enumeration in NumPy"


def generated(kind, **keys):
    return lp.problem(kind, seed=SEED, **keys)


def couplings_of(instance):
    """The upper triangle J of a glass without fields, whose energy is s · J s."""
    size, weights = instance.variables, instance.arrays["weights"]
    scale = size**-0.5 if instance.kind == "sk" else -1
    return sparse.coo_array((scale * weights, np.sort(instance.arrays["edges"]).T), shape=(size, size))


def dimod_model(couplings, offset=0.0):
    """The spin model with the energy s · J s + offset."""
    terms = sparse.coo_array(couplings)
    quadratic = (terms.row, terms.col, terms.data)
    return dimod.BQM.from_numpy_vectors(np.zeros(terms.shape[0]), quadratic, offset, "SPIN")


def enumerated(instance):
    """All states of a small glass, their local fields and their energies, by one product of matrices."""
    couplings = couplings_of(instance).toarray()
    spins = exact.all_spins(instance.variables).astype(float)
    fields = spins @ (couplings + couplings.T)
    return spins, fields, np.einsum("ij,ij->i", spins, fields) / 2
