"""The multiple-histogram estimate of Ferrenberg and Swendsen (1989), for visits under any known weights."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from landscape_pipe.analyses.density.estimate.sample import Sample, Solved
from landscape_pipe.analyses.density.estimate.weights import Weights
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.statistics import thresholds


def histogram_extras(walkers: LongWalkers, ensembles: Sequence[Weights]) -> dict[str, np.ndarray]:
    """Each block's steps in each ensemble; and at the visited levels, its ln w and a first guess at ln g."""
    blocks, levels = [b for period in walkers.counted for b in period], walkers.total.visited
    steps = np.array([np.pad(b.exposure, (0, len(ensembles) - len(b.exposure))) for b in blocks], float)
    used = np.flatnonzero(steps.any(axis=0))
    return {
        "exposure": steps[:, used],
        "ln_weights": np.array([ensembles[k](levels) for k in used.tolist()]),
        "guess": np.interp(levels, walkers.profile.levels, walkers.profile.ln_g),
    }


def solve_histograms(sample: Sample) -> Solved:
    """g(E) = H(E) / Σ_k n_k w_k(E) / Z_k, where ensemble k has weights w_k and was walked for n_k steps.

    Transition counts serve only as the first guess for the Z_k.
    """
    span, ln_states, levels = sample.total.span(), sample.spectrum.ln_total, sample.total.visited
    visits = np.array([block.matrix(span).sum(axis=1) for block in sample.blocks], float)
    visits, steps = visits[:, levels - span.start], sample.extras["exposure"]
    h, n = visits.sum(axis=0), steps.sum(axis=0)
    ln_w = sample.extras["ln_weights"] + np.log(n)[:, None]

    def loss(ln_z: np.ndarray) -> float:
        return float(h @ logsumexp(ln_w - ln_z[:, None], axis=0) + n @ ln_z)

    ln_z = logsumexp(ln_w + sample.extras["guess"], axis=1) - np.log(n)
    for _ in range(300):
        share = softmax(ln_w - ln_z[:, None], axis=0)  # of each level's visits that each ensemble explains
        hessian = np.diag(share @ h + 1e-10 * n) - (share * h) @ share.T + n.mean() / len(n)
        step = np.linalg.solve(hessian, share @ h - n)
        if np.ptp(step) < 1e-7:
            break
        step *= min(1, 20 / np.ptp(step))
        while np.ptp(step) > 1 and loss(ln_z + step) > loss(ln_z):
            step /= 2
        ln_z += step
    ln_g = np.log(h) - logsumexp(ln_w - ln_z[:, None], axis=0)
    ln_g += ln_states - logsumexp(ln_g)
    influence = visits / h - np.linalg.solve(hessian, steps.T - share @ visits.T).T @ share
    influence -= (influence @ np.exp(ln_g - ln_states))[:, None]
    return Solved(
        levels, ln_g, ln_g - influence, doubted=bool(np.ptp(step) > thresholds.HISTOGRAM_CONVERGENCE)
    )
