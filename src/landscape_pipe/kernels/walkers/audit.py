"""Check a plug-in before it is walked: a wrong ΔE or lopsided moves would bias every result silently."""

import numpy as np
from scipy.stats import ks_2samp

from landscape_pipe.core.identity import generator
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, delta
from landscape_pipe.kernels.walkers.metropolis import walk
from landscape_pipe.problems.plugins.plugin import Plugin

TRIALS = 300
SYMMETRY_WORK = 3e8  # moves times state size; the first trial is made even if it takes more


def audit(problem: Plugin) -> None:
    """Try moves from random states and from those that a greedy walk leads to."""
    rng, symmetry_trials = (
        generator("audit"),
        SYMMETRY_WORK / (np.prod(problem.space.moves, dtype=float) * problem.size),
    )
    for trial in range(TRIALS):
        if trial % 30 == 0:
            walker = Walker.start(problem, generator("audit", trial))
            if trial >= TRIALS // 2:  # by now the compiled code is known to stay within its arrays
                walk(problem, walker, 1e300 * (-1) ** (trial // 30), 20 * min(problem.size, 10_000))
                walker.refresh(problem)
        # The last moves come first, since that is where indices overrun.
        move = [count - 1 if trial == 0 else int(rng.integers(count)) for count in problem.space.moves]
        moved = _try_move(problem, walker, *move)
        if TRIALS - 1 - trial <= symmetry_trials and problem.space.listed:
            _check_symmetry(problem, walker, moved, move)
        walker = moved
    if not problem.space.listed and problem.space.ln_states > -np.inf:
        _check_balance(problem)


def _try_move(problem: Plugin, walker: Walker, a: int, b: int) -> Walker:
    """In plain Python, where an index out of bounds raises an error."""
    moved = walker.copy()
    plain = {name: getattr(f := getattr(problem.module, name), "py_func", f) for name in ("delta", "apply")}
    choice = b * problem.moves[1] // problem.space.moves[1]
    with problem.blamed(), np.errstate(all="ignore"):
        plain["delta"](problem.data, moved.state, moved.cache, a, choice)
        if not (np.array_equal(moved.state, walker.state) and np.array_equal(moved.cache, walker.cache)):
            raise problem.fault("delta changed the state or the cache; only apply may")
        plain["apply"](problem.data, moved.state, moved.cache, a, choice)
    moved = walker.copy()
    change = problem.delta(problem.data, moved.state, moved.cache, a, b)
    problem.apply(problem.data, moved.state, moved.cache, a, b)
    moved.energy, where = problem.raw_energy(moved.state), _where(walker, [a, choice])
    if not np.allclose(
        moved.cache, fresh := problem.cache(moved.state), 1e-7, 1e-9 * np.abs(fresh).max(initial=0)
    ):
        raise problem.fault(
            f"after {where}, the cache is not what cache() gives; apply must keep it up to date"
        )
    actual = moved.energy - walker.energy
    if not abs(change - actual) <= 1e-7 * abs(actual) + 1e-10 * max(abs(walker.energy), abs(moved.energy)):
        raise problem.fault(f"for {where}, delta gives {change:.10g}, but energy changes by {actual:.10g}")
    return moved


def _check_symmetry(problem: Plugin, one: Walker, other: Walker, move: list[int]) -> None:
    def ways(start: Walker, end: Walker) -> int:
        scratch = start.copy()
        slack = 1e-6 * max(abs(start.energy), abs(end.energy))
        return start.bind(_ways, problem)(end.state, end.energy, slack, scratch.state, scratch.cache)

    if (forth := ways(one, other)) != (back := ways(other, one)):
        raise problem.fault(
            f"moves are not symmetric: {forth} lead where {_where(one, move)} does, but {back} lead back. "
            "A move must be as likely as its reverse"
        )


def _check_balance(problem: Plugin) -> None:
    """Moves that cannot be listed must at least keep uniform states uniform, at T = ∞."""
    before, after = [], []
    for k in range(TRIALS):
        before.append(problem.raw_energy(problem.random_state(generator("audit", "drawn", k))))
        walker = Walker.start(problem, generator("audit", "walked", k))
        walk(problem, walker, 0.0, min(100 * problem.size, 10**5))
        after.append(walker.energy)
    if ks_2samp(before, after).pvalue < 1e-8:
        raise problem.fault(
            f"at T = ∞ the moves take the median energy from {np.median(before):.4g} to "
            f"{np.median(after):.4g}. "
            "Either they are not symmetric, or ln_ratio is wrong, or random_state is not uniform"
        )


def _where(walker: Walker, move: list[int]) -> str:
    return f"move {tuple(move)} from state {np.array2string(walker.state, threshold=16)}"


def _ways(
    walker: Position,
    target: np.ndarray,
    target_energy: float,
    slack: float,
    trial: np.ndarray,
    trial_cache: np.ndarray,
) -> int:
    """How many moves lead from the walker to `target`."""
    data, moves, state, cache, _, energy = walker
    count = 0
    for a in range(U(moves[0])):
        for b in range(U(moves[1])):
            if abs(energy + delta(data, state, cache, a, b) - target_energy) <= slack:
                apply(data, trial, trial_cache, a, b)
                same = True
                for k in range(state.size):
                    same &= trial.flat[k] == target.flat[k]
                    trial.flat[k] = state.flat[k]
                for k in range(cache.size):
                    trial_cache.flat[k] = cache.flat[k]
                count += same
    return count
