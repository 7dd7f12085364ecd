"""The steps of a tabu search (Glover 1989) with single flips."""

import numpy as np

from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import I32, I64, U
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, Best, note_best
from landscape_pipe.kernels.primitives.rng import advance, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import Position, apply, delta

SPELL = 10  # times N steps, after which another range of tenures is drawn
BARRED = np.float32(3e38)


def tabu_search(walker: Position, first: int, memory: np.ndarray, scores: np.ndarray, best: Best) -> float:
    """`memory` has the steps for which each spin is still barred, and then the longest tenure.

    Flips are ranked by `scores` in single precision, which is twice as fast. Behind a large penalty that
    hides the costs, so ties and the question of a new record are settled in full precision.
    """
    widen_vectors()
    data, (n, _), state, cache, words, energy = walker
    rng, barred, ordered = load(words), memory[:n], scores.view(np.int32)
    scores_are_exact = cache.itemsize <= 2
    for step in range(len(best.history)):
        if (first + step) % (SPELL * n) == 0:
            share, rng = I64(peek(rng) >> U(11)) * 2.0**-53, advance(rng)
            memory[n] = min(4 * (max(n / 4, 8) / 4) ** share, n - 1)
        record = best.record[BEST] - best.record[TOLERANCE] - energy
        if scores_are_exact:
            for k in range(U(n)):
                score = np.float32(delta(data, state, cache, k, U(0)))
                scores[k] = BARRED if (barred[k] > 0) & (score >= np.float32(record)) else score
                barred[k] = max(I32(barred[k] - I32(1)), I32(0))
        else:
            for k in range(U(n)):
                change = delta(data, state, cache, k, U(0))
                scores[k] = BARRED if (barred[k] > 0) & (change >= record) else np.float32(change)
                barred[k] = max(I32(barred[k] - I32(1)), I32(0))
        least = I32(2**31 - 1)  # integers, which order as the floats do, since only their minimum vectorises
        for k in range(U(n)):
            ordered[k] = I32(ordered[k] ^ I32(I32(ordered[k] >> I32(31)) & I32(2**31 - 1)))
            least = min(least, ordered[k])
        (start, tenure), rng = pick(peek(rng), (n, memory[n])), advance(rng)
        nearest, tied = I32(n), I32(0)  # of equal flips, the first from a random site on
        for k in range(U(n)):
            ahead = I32(I32(k) - I32(start))
            ahead = I32(ahead + I32(n)) if ahead < 0 else ahead
            nearest = min(nearest, ahead if ordered[k] == least else I32(n))
            tied = I32(tied + I32(ordered[k] == least))
        site = U((I64(start) + nearest) % n)
        if tied > 1 and not scores_are_exact:
            first_tied = I64(site)
            for later in range(first_tied + 1, first_tied + n):
                rival = U(later - n if later >= n else later)
                if ordered[rival] != least:
                    continue
                if delta(data, state, cache, rival, U(0)) < delta(data, state, cache, site, U(0)):
                    site = rival
        energy += delta(data, state, cache, site, U(0))
        apply(data, state, cache, site, U(0))
        barred[site] = 1 + I64(tenure)
        note_best(energy, state, best)
        best.history[step, 0] = best.record[BEST]
    store(rng, words)
    return energy
