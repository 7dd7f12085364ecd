"""What follows from g(E) at its ends and by its slope: the ground state, and β(E)."""

import math

import numpy as np

from landscape_pipe.analyses.density.estimate.quadrature import bin_shape
from landscape_pipe.analyses.density.estimate.stored import StoredDensity
from landscape_pipe.analyses.density.thermal.thermodynamics import RELATIVE
from landscape_pipe.core.schema import Row

UNREACHED = "the lowest level is not reliable"
DEEPER = "the lowest level is not reliable: a known state lies below all that the walk could measure"
SHARED_BIN = "the lowest bin holds several energies; lower bin_width"
CONTINUOUS = "sampling does not reach the ground state of a continuous spectrum; use optimize"


def beta(density: StoredDensity) -> Row:
    """d ln g / dE, with g per unit of energy, from each reliable level and its two neighbours."""
    value = error = np.full(len(density.ln_g), np.nan)
    if len(value) > 2:
        ln_width = np.log(np.where(density.widths > 0, density.widths, 1))
        value, without = (
            np.gradient(own - ln_width, density.centres, axis=-1)
            for own in (density.ln_g, density.ln_g_without)
        )
        sound = np.convolve(density.reliable, np.ones(3), "same") == 3
        value, error = np.where(sound, [value, density.jackknife.error(value, without)], np.nan)
    return {"microcanonical_beta": value, "microcanonical_beta_err": error}


def ground_state(density: StoredDensity, arrivals: float, continuous: bool) -> Row:
    """The lowest energy counts as the ground state's if walkers came there often, and saw nothing below."""
    energy = entropy = error = math.nan
    below = (
        density.best_energy
        < density.centres[0] - density.widths[0] / 2 - 1e-12 * np.abs(density.centres).max()
    )
    reason = CONTINUOUS if continuous else UNREACHED
    if not continuous and (density.melting_temperature or np.isfinite(density.unseen_energy)):
        reason = DEEPER
    elif density.reliable[0] and not (continuous or below or (density.unsolved < density.centres[0]).any()):
        pure, reason = not bin_shape(density.moments[0][0])[1], SHARED_BIN
        if pure or len(density.spectrum) or density.ln_g[0] < math.log(max(arrivals, 1)):
            energy = density.best_energy
        if len(density.spectrum):
            entropy, error, reason = density.spectrum[0, 1], 0.0, ""
        elif not density.normalised:
            reason = RELATIVE
        elif pure:
            entropy, reason = density.ln_g[0], ""
            error = max(
                float(density.jackknife.error(entropy, density.ln_g_without[:, 0])), density.least_error
            )
    return {
        "ground_energy": energy,
        "ground_entropy": entropy,
        "ground_entropy_err": error,
        "ground_reason": reason,
    }
