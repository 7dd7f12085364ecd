"""Counting walks whose weights change as they go: tempering, annealing and Wang-Landau.

One kernel serves all. It walks one replica for a sweep, then applies the rule.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from landscape_pipe.jit import inline
from landscape_pipe.problems.base import Problem
from landscape_pipe.walkers.counter import Counter, jump_of, note_arrival, note_observation, note_position
from landscape_pipe.walkers.rng import accept, advance, coin, load, peek, pick, store
from landscape_pipe.walkers.walker import BRANCHLESS, ONE_INDEX, Walker, apply, delta, observe

U = np.uint64
STAY, SWAP, HOP, DESCEND, WANG_LANDAU, ONE_OVER_T = range(6)
"""Replicas keep their temperatures, swap them, hop between them, or go down the ladder; or no ladder."""
FLAT, FINAL_LN_F = 0.8, 1e-8
WANG_LANDAU_INTERVAL = 1024

BINNED = False  # bound by `walk`


@dataclass(frozen=True)
class Ladder:
    rule: int
    betas: np.ndarray
    """Inverse temperatures, per level."""
    ln_c: np.ndarray
    """Simulated tempering's weight of each rung."""
    rota: np.ndarray
    """Which replica walks in each sweep of a cycle."""


def flattening(levels: np.ndarray) -> dict[str, np.ndarray]:
    """Wang-Landau's memory at the start. By level: ln g, histogram, known. Then ln f, time, in 1/t."""
    table = np.zeros((np.ptp(levels) + 1, 3))
    table[levels - levels.min(), 2] = 1
    return {"first": np.array([levels.min()], np.int64), "table": table, "scalars": np.array([1.0, 0.0, 0.0])}


def walk(
    problem: Problem,
    walkers: list[Walker],
    marks: np.ndarray,
    counter: Counter,
    ladder: Ladder,
    memory: dict[str, np.ndarray],
    steps: range,
) -> None:
    """`memory` holds each replica's "rungs", or the entries of `flattening`. It is updated."""
    levels, start, jump, flattens = counter.levels, steps.start, 0, ladder.rule >= WANG_LANDAU
    stack = Walker(
        np.array([w.state for w in walkers]), np.array([w.cache for w in walkers]), 0.0, walkers[0].rng
    )
    energies = np.array([walker.energy for walker in walkers], float)
    sweep = max(problem.size, WANG_LANDAU_INTERVAL * flattens) | (ladder.rule != DESCEND)
    scratch = np.zeros(len(problem.observables)), np.full(1, -1)
    counter.exposure = np.pad(counter.exposure, (0, max(0, len(ladder.betas) - len(counter.exposure))))
    own = memory if flattens else flattening(np.zeros(1, int))
    while start < steps.stop:
        ends = [
            levels.index(energies.min()),
            levels.index(energies.max()),
            marks[:, 0].min(),
            marks[:, 1].max(),
        ]
        ends += list(own["first"][0] + np.flatnonzero(own["table"][:, 2])[[0, -1]])
        counter.grow(min(ends), max(ends), jump)
        if flattens:
            seen, table = np.flatnonzero(own["table"][:, 2]), np.zeros((len(counter.counts), 3))
            table[seen + own["first"][0] - counter.first] = own["table"][seen]
            own["table"], own["first"][0] = table, counter.first
        start, counter.lowest, jump = stack.run(
            _steer,
            problem,
            energies,
            (start, steps.stop, sweep),
            (levels.origin, levels.width, counter.first),
            (ladder.rule, ladder.betas, ladder.ln_c, ladder.rota, memory["rungs"], counter.exposure),
            (own["table"], own["scalars"]),
            counter.tables,
            marks,
            scratch,
            min(counter.lowest, energies.min()),
            BINNED=levels.binned,
        )
    for walker, state, cache, energy in zip(walkers, stack.state, stack.cache, energies, strict=True):
        walker.state, walker.cache, walker.energy = state, cache, float(energy)


def _steer(
    data: Any,
    moves: Any,
    states: Any,
    caches: Any,
    words: Any,
    _: float,
    energies: Any,
    clock: tuple[int, int, int],
    frame: tuple[float, float, int],
    ladder: Any,
    memory: Any,
    tables: Any,
    marks: Any,
    scratch: Any,
    lowest: float,
) -> tuple[int, float, int]:
    """Returns early, between steps, near the end of the rows or before a jump wider than the band."""
    step, stop, sweep = clock
    origin, width, first = frame
    rule, betas, ln_c, rota, rungs, exposure = ladder
    table, scalars = memory
    counts, moments, arrivals, observed = tables
    values, looked = scratch
    scale, band = 1 / width, counts.shape[1] // 2
    rng = load(words)
    too_wide = 0
    while step < stop:
        turn = (step // sweep) % len(rota)
        r = rota[turn]
        state, cache, own_marks, energy = states[r], caches[r], marks[r], energies[r]
        row = jump_of(True, energy, 0.0, first, origin, scale)
        beta, begun, until = betas[rungs[r]], step, min(stop, step - step % sweep + sweep)
        if len(values) and step % sweep == 0 and step != looked[0] and U(row) < U(len(counts)):
            observe(data, state, values)
            note_observation((energy - origin) * scale - (row + first), values, observed[U(row)])
            looked[0] = step
        while step < until and U(row - band) < U(len(counts) - 2 * band):
            a, b = pick(peek(rng), moves)
            change = delta(data, state, cache, a, b)
            jump = jump_of(BINNED, energy, change, row + first, origin, scale)
            if abs(jump) > band:
                too_wide = abs(jump)
                break
            counts[U(row), U(band + jump)] += 1
            note_arrival(row + first, first, own_marks, arrivals)
            if BINNED:
                note_position((energy - origin) * scale - (row + first), moments, row)
            cost = beta * jump
            if rule >= WANG_LANDAU:
                table[U(row), 0] += scalars[0]
                table[U(row), 1] += 1.0
                table[U(row), 2] = 1.0
                if not table[U(row + jump), 2]:  # a new level starts level with its neighbour
                    table[U(row + jump), 0], table[U(row + jump), 2] = table[U(row), 0], 1.0
                cost = table[U(row + jump), 0] - table[U(row), 0]
            rng, bits = coin(rng, ONE_INDEX)
            step += 1
            if accept(cost, bits):
                if BRANCHLESS:
                    apply(data, state, cache, a, b, -1)
                else:
                    apply(data, state, cache, a, b)
                row += jump
                energy += change
                lowest = min(lowest, energy)
        energies[r] = energy
        exposure[rungs[r]] += step - begun
        if step < until:
            break
        if step % sweep:
            continue
        if rule >= WANG_LANDAU:
            _lower_ln_f(rule, table, scalars, sweep)
        elif rule == DESCEND:
            rungs[r] = min(rungs[r] + 1, len(betas) - 1)
        elif rule == HOP:
            rng = _hop(rng, row + first, betas, ln_c, rungs)
        elif rule == SWAP and turn == len(rota) - 1:
            rng = _swap(rng, energies, origin, scale, betas, rungs, (step // sweep // len(rota)) % 2)
    store(rng, words)
    return step, lowest, too_wide


@inline
def _lower_ln_f(rule: int, table: Any, scalars: Any, steps: int) -> None:
    """Halve ln f when the histogram is flat. With 1/t: when it has no gaps, until ln f meets levels/t."""
    levels, least, total = 0, np.inf, 0.0
    for row in range(len(table)):
        if table[row, 2]:
            levels, least, total = levels + 1, min(least, table[row, 1]), total + table[row, 1]
    scalars[1] += steps
    if not scalars[2] and least >= (1 if rule == ONE_OVER_T else FLAT * total / levels):
        scalars[0] = max(scalars[0] / 2, FINAL_LN_F)
        for row in range(len(table)):
            table[row, 1] = 0.0
        scalars[2] = rule == ONE_OVER_T and scalars[0] <= levels / scalars[1]
    if scalars[2]:
        scalars[0] = levels / scalars[1]


@inline
def _hop(rng: Any, level: int, betas: Any, ln_c: Any, rungs: Any) -> Any:
    here = rungs[0]
    there = here + (1 if peek(rng) >> U(63) else -1)
    rng, bits = coin(rng, True)
    if 0 <= there < len(betas) and accept(
        (betas[there] - betas[here]) * level + ln_c[here] - ln_c[there], bits
    ):
        rungs[0] = there
    return rng


@inline
def _swap(rng: Any, energies: Any, origin: float, scale: float, betas: Any, rungs: Any, parity: int) -> Any:
    """Offer every second pair of neighbouring rungs an exchange."""
    for low in range(parity, len(rungs) - 1, 2):
        i = j = 0
        for r in range(len(rungs)):
            i, j = r if rungs[r] == low else i, r if rungs[r] == low + 1 else j
        gap = jump_of(True, energies[i], 0.0, 0, origin, scale) - jump_of(
            True, energies[j], 0.0, 0, origin, scale
        )
        if accept((betas[low + 1] - betas[low]) * gap, np.int64(peek(rng) >> U(32))):
            rungs[i], rungs[j] = low + 1, low
        rng = advance(rng)
    return rng
