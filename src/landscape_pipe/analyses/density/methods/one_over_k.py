"""1/k sampling (Hesselbo and Stinchcombe 1995; Heilmann 2005, section 4.2).

The weights are w(E) = 1 / k(E), where k(E) is the number of states with an energy up to E. Visits then go as
d ln k / dE: they are even in the entropy, which favours low energies more than flat weights do. Above the
middle of the spectrum k counts the states from the top, so that high energies are reached too.
"""

import numpy as np

from landscape_pipe.analyses.density.methods.multicanonical import Multicanonical


class OneOverK(Multicanonical):
    """The rounds and the estimate of multicanonical sampling, with the weights 1 / k."""

    @staticmethod
    def ln_weight(ln_g: np.ndarray) -> np.ndarray:
        ln_states_below = np.logaddexp.accumulate(ln_g)
        ln_states_above = np.logaddexp.accumulate(ln_g[::-1])[::-1]
        return -np.minimum(ln_states_below, ln_states_above)
