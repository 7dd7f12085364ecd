"""1/k sampling (Hesselbo and Stinchcombe 1995), which favours low energies more than flat weights do."""

import numpy as np

from landscape_pipe.analyses.density.methods.multicanonical import Multicanonical


class OneOverK(Multicanonical):
    """Multicanonical sampling with other weights."""

    @staticmethod
    def ln_weight(ln_g: np.ndarray) -> np.ndarray:
        """1/k, with k the number of states up to E. Mirrored above the middle, to reach high energies too."""
        return -np.minimum(np.logaddexp.accumulate(ln_g), np.logaddexp.accumulate(ln_g[::-1])[::-1])
