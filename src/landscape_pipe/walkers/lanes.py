"""Many annealing runs on one spin problem at once, one in each SIMD lane.

All lanes go through the sites in order, but each has random numbers of its own, so runs are independent.
One in 32 flips that leave the energy unchanged is skipped; else domain walls march in step for ever.
A run's result does not depend on which others share the call. Each step over the lanes is a loop of its
own, because a fused one does not vectorise.
"""

import math
from typing import Any

import numpy as np

from landscape_pipe import jit
from landscape_pipe.jit import as_float32, as_int32, inline
from landscape_pipe.problems.spins import Spins
from landscape_pipe.walkers.annealing import BEST, TOLERANCE, VISITS

U, U32, F = np.uint64, np.uint32, np.float32
WIDTH = 32  # lanes are padded to a multiple of this, or of 8 if there are few


def anneal(
    problem: Spins,
    spins: np.ndarray,
    words: np.ndarray,
    energies: np.ndarray,
    temperatures: np.ndarray,
    q: float,
    records: np.ndarray,
    best_spins: np.ndarray,
    history: np.ndarray,
) -> None:
    """One sweep at each temperature. Arrays have runs on their first axis, and are updated.

    `history` receives the lowest energy so far, over (sweep, run).
    """
    count, rows = len(spins), problem.rows
    lanes = np.arange(count + -count % (WIDTH if count > 16 else 8)) % count
    kind = rows[2].dtype
    total: Any = (
        np.int32 if kind == np.int16 and problem.size < 2**16 else np.int64 if kind.kind == "i" else float
    )
    types: Any = (kind, U32, float, float, kind)
    given = (spins, words, energies, records, best_spins)
    own = [np.ascontiguousarray(a[lanes].T, t) for a, t in zip(given, types, strict=True)]
    scratch = tuple(np.zeros(len(lanes), t) for t in (kind, F, total, kind))
    jit.run(_anneal, rows, *own, temperatures, float(q), history, scratch)
    for array, result in zip(given, own, strict=True):
        array[:] = result.T[:count]


@inline
def exponential(bits: Any) -> Any:
    """−ln of a uniform number made from 32 bits, to within 2e-6, in operations that vectorise."""
    word = as_int32(F(np.int32(bits >> U32(1))) + F(0.5))
    exponent = np.int32(np.int32(word - np.int32(0x3F3504F3)) >> np.int32(23))  # leaves √½ ≤ mantissa < √2
    m = as_float32(np.int32(word - np.int32(exponent << np.int32(23))))
    z = (m - F(1)) / (m + F(1))
    series = z * (F(2) + z * z * (F(2 / 3) + z * z * F(0.4085)))
    return F(np.int32(np.int32(31) - exponent)) * F(math.log(2)) - series


def _anneal(
    rows: Any,
    spins: Any,
    words: Any,
    energies: Any,
    records: Any,
    best: Any,
    temperatures: Any,
    q: float,
    history: Any,
    scratch: Any,
) -> None:
    starts, neighbours, couplings, fields = rows
    local, allowed, gained, idle = scratch
    lanes, first, second, third, counter = U(len(local)), words[0], words[1], words[2], words[3]
    jit.widen_vectors()
    for sweep, temperature in enumerate(temperatures):
        t = F(temperature)
        for site in range(U(len(spins))):
            own, field = spins[site], fields[site]
            for k in range(lanes):
                local[k] = field
            edge, end = U(starts[site]), U(starts[site + U(1)])
            while edge + U(4) <= end:
                s0, s1 = spins[neighbours[edge]], spins[neighbours[edge + U(1)]]
                s2, s3 = spins[neighbours[edge + U(2)]], spins[neighbours[edge + U(3)]]
                j0, j1, j2, j3 = (
                    couplings[edge],
                    couplings[edge + U(1)],
                    couplings[edge + U(2)],
                    couplings[edge + U(3)],
                )
                for k in range(lanes):
                    local[k] += j0 * s0[k] + j1 * s1[k] + j2 * s2[k] + j3 * s3[k]
                edge += U(4)
            while edge < end:
                s0, j0 = spins[neighbours[edge]], couplings[edge]
                for k in range(lanes):
                    local[k] += j0 * s0[k]
                edge += U(1)
            for k in range(lanes):  # SFC32. `local` is twice the energy change, hence the 2.
                a, b, c = first[k], second[k], third[k]
                bits = U32(a + b + counter[k])
                counter[k] += U32(1)
                first[k], second[k] = b ^ U32(b >> U32(9)), U32(c + U32(c << U32(3)))
                third[k] = U32((U32(c << U32(21)) | U32(c >> U32(11))) + bits)
                allowed[k] = F(2) * t * exponential(bits)
                idle[k] = bits & U32(31) == 0
            if q == -math.inf:
                for k in range(lanes):
                    allowed[k] = F(2) * t
            elif q != 1 and t > 0:
                scale = 2 * temperature * (2 - q if q < 2 else 1) / (1 - q)
                for k in range(lanes):
                    allowed[k] = -scale * math.expm1((q - 1) * allowed[k] / (2 * temperature))
            for k in range(lanes):
                local[k] *= own[k]
            for k in range(lanes):
                spin, change = own[k], local[k]
                flip = (F(change) <= allowed[k]) & ((change != 0) | (idle[k] == 0))
                own[k] = -spin if flip else spin
                gained[k] += change if flip else 0
        for k in range(lanes):
            energies[k] += gained[k] / 2
            gained[k] = 0
            if energies[k] <= records[BEST, k] + records[TOLERANCE, k]:
                if energies[k] < records[BEST, k] - records[TOLERANCE, k]:
                    records[BEST, k], records[VISITS, k] = energies[k], 0
                    for site in range(U(len(spins))):
                        best[site, k] = spins[site, k]
                records[VISITS, k] += 1
        for k in range(U(history.shape[1])):
            history[sweep, k] = records[BEST, k]
