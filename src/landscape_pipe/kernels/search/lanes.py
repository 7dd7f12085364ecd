"""Many annealing runs on one spin problem at once, one in each SIMD lane.

All lanes go through the sites in order, but each has random numbers of its own, so runs are independent.
One in 32 flips that leave the energy unchanged is skipped; else domain walls march in step for ever.
A run's result does not depend on which others share the call. Each step over the lanes is a loop of its
own, because a fused one does not vectorise.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.intrinsics import as_float32, as_int32, widen_vectors
from landscape_pipe.core.jit import I32, U, inline
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, VISITS, Best
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.problems.spin_model import Couplings, SpinModel

U32, F = cast(Callable[[float], int], np.uint32), cast(Callable[[float], float], np.float32)
WIDTH = 32  # lanes are padded to a multiple of this, or of 8 if there are few


class Runs(NamedTuple):
    """Many runs side by side: their spins, the words of their generators, and their energies."""

    spins: np.ndarray
    words: np.ndarray
    energies: np.ndarray


class _Scratch(NamedTuple):
    local: np.ndarray
    allowed: np.ndarray
    gained: np.ndarray
    idle: np.ndarray


def anneal(problem: SpinModel, runs: Runs, cooling: Cooling, best: Best) -> None:
    """Under Tsallis's rule, with `cooling.parameter` as q. Arrays have runs on their first axis."""
    count, kind = len(runs.spins), problem.couplings.weights.dtype
    lanes = np.arange(count + -count % (WIDTH if count > 16 else 8)) % count
    total = "int32" if kind == np.int16 and problem.size < 2**16 else "int64" if kind.kind == "i" else "float"
    given, types = (*runs, best.record, best.state), (kind, "uint32", "float", "float", kind)
    own = [np.ascontiguousarray(a[lanes].T, str(t)) for a, t in zip(given, types, strict=True)]
    scratch = _Scratch(*(np.zeros(len(lanes), t) for t in (kind, "float32", total, kind)))
    found = Best(own[3], own[4], best.history)
    jit.compiled(_anneal)(problem.couplings, Runs(*own[:3]), cooling, found, scratch)
    for array, result in zip(given, own, strict=True):
        array[:] = result.T[:count]


@inline
def next_bits(words: tuple[np.ndarray, ...], k: int) -> int:
    """32 bits from the SFC32 generator of lane k, whose four words are in four arrays."""
    first, second, third, counter = words
    a, b, c = first[k], second[k], third[k]
    bits = U32(a + b + counter[k])
    counter[k] += U32(1)
    first[k], second[k] = b ^ U32(b >> U32(9)), U32(c + U32(c << U32(3)))
    third[k] = U32((U32(c << U32(21)) | U32(c >> U32(11))) + bits)
    return bits


@inline
def local_fields(couplings: Couplings, spins: np.ndarray, site: int, local: np.ndarray) -> None:
    """ΣJs + h of one site in every lane, from spins over (site, lane)."""
    starts, neighbours, weights, fields = couplings
    lanes, field = U(len(local)), fields[site]
    for k in range(lanes):
        local[k] = field
    edge, end = U(starts[site]), U(starts[site + U(1)])
    while edge + U(4) <= end:
        s0, s1 = spins[neighbours[edge]], spins[neighbours[edge + U(1)]]
        s2, s3 = spins[neighbours[edge + U(2)]], spins[neighbours[edge + U(3)]]
        j0, j1, j2, j3 = weights[edge], weights[edge + U(1)], weights[edge + U(2)], weights[edge + U(3)]
        for k in range(lanes):
            local[k] += j0 * s0[k] + j1 * s1[k] + j2 * s2[k] + j3 * s3[k]
        edge += U(4)
    while edge < end:
        s0, j0 = spins[neighbours[edge]], weights[edge]
        for k in range(lanes):
            local[k] += j0 * s0[k]
        edge += U(1)


@inline
def exponential(bits: int) -> float:
    """−ln of a uniform number made from 32 bits, to within 2e-6, in operations that vectorise."""
    word = as_int32(F(I32(bits >> U32(1))) + F(0.5))
    exponent = I32(I32(word - I32(0x3F3504F3)) >> I32(23))  # leaves √½ ≤ mantissa < √2
    m = as_float32(I32(word - I32(exponent << I32(23))))
    z = (m - F(1)) / (m + F(1))
    series = z * (F(2) + z * z * (F(2 / 3) + z * z * F(0.4085)))
    return F(I32(I32(31) - exponent)) * F(math.log(2)) - series


def _anneal(couplings: Couplings, runs: Runs, cooling: Cooling, found: Best, scratch: _Scratch) -> None:
    spins, words, energies = runs
    records, best, history = found
    local, allowed, gained, idle = scratch
    lanes, q, generators = U(len(local)), cooling.parameter, (words[0], words[1], words[2], words[3])
    widen_vectors()
    for sweep, temperature in enumerate(cooling.temperatures):
        t = F(temperature)
        for site in range(U(len(spins))):
            own = spins[site]
            local_fields(couplings, spins, site, local)
            for k in range(lanes):  # `local` is twice the energy change, hence the 2
                bits = next_bits(generators, k)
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
                    records[VISITS, k] = 0
                if energies[k] < records[BEST, k]:
                    records[BEST, k] = energies[k]
                    for site in range(U(len(spins))):
                        best[site, k] = spins[site, k]
                records[VISITS, k] += 1
        for k in range(U(history.shape[1])):
            history[sweep, k] = records[BEST, k]
