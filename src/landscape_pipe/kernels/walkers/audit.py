"""Check a plug-in before it is walked: a wrong ΔE or lopsided moves would bias every result silently."""

import numpy as np
from scipy.stats import ks_2samp

from landscape_pipe.core.identity import generator
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, copy, delta
from landscape_pipe.kernels.walkers.metropolis import walk
from landscape_pipe.problems.plugins.plugin import Plugin

TRIALS = 300
"""The moves that are tried."""
TRIALS_PER_START = 30
"""After so many, the walker goes to a new state."""
SYMMETRY_WORK = 3e8
"""The most work for the checks of symmetry, as moves times variables. One is made even if it takes more."""
GREEDY = 1e300
"""An inverse temperature at which no move uphill is accepted."""
RELATIVE_ERROR = 1e-7
"""How far a ΔE or an entry of the cache may be from its true value."""
FALSE_ALARM = 1e-8
"""The chance that right moves fail the test of balance."""


def audit(problem: Plugin) -> None:
    """Try moves from random states, and from those that a greedy walk down or up leads to.

    Args:
        problem: The plug-in. Its first fault raises an error that names the move and the state.
    """
    space = problem.space
    rng = generator("audit")
    symmetry_trials = SYMMETRY_WORK / (np.prod(space.moves, dtype=float) * problem.size)
    for trial in range(TRIALS):
        if trial % TRIALS_PER_START == 0:
            walker = _start(problem, trial)
        # The last move comes first, since that is where indices overrun.
        a, b = (count - 1 if trial == 0 else int(rng.integers(count)) for count in space.moves)
        _try_in_python(problem, walker, a, b)
        moved = _try_compiled(problem, walker, a, b)
        if TRIALS - 1 - trial <= symmetry_trials and space.listed:
            _check_symmetry(problem, walker, moved, a, b)
        walker = moved
    if not space.listed and space.ln_states > -np.inf:
        _check_balance(problem)


def _start(problem: Plugin, trial: int) -> Walker:
    """A random state; or in the second half of the trials, a low and a high one in turn."""
    walker = Walker.start(problem, generator("audit", trial))
    if trial >= TRIALS // 2:  # by now the compiled code is known to stay within its arrays
        beta = -GREEDY if trial // TRIALS_PER_START % 2 else GREEDY
        walk(problem, walker, beta, steps=20 * min(problem.size, 10_000))
        walker.refresh(problem)
    return walker


def _choice(problem: Plugin, b: int) -> int:
    """The second index of a move as the plug-in sees it."""
    return b * problem.moves[1] // problem.space.moves[1]


def _try_in_python(problem: Plugin, walker: Walker, a: int, b: int) -> None:
    """Make a move on a copy without compiling, so that an index out of bounds raises an error."""
    moved = walker.copy()
    plain_delta, plain_apply = (
        getattr(function, "py_func", function) for function in (problem.module.delta, problem.module.apply)
    )
    with problem.blamed(), np.errstate(all="ignore"):
        plain_delta(problem.data, moved.state, moved.cache, a, _choice(problem, b))
        if not (np.array_equal(moved.state, walker.state) and np.array_equal(moved.cache, walker.cache)):
            raise problem.fault("delta changed the state or the cache; only apply may")
        plain_apply(problem.data, moved.state, moved.cache, a, _choice(problem, b))


def _try_compiled(problem: Plugin, walker: Walker, a: int, b: int) -> Walker:
    """Make a move on a copy, compare ΔE and the cache with those computed anew, and return the copy."""
    moved = walker.copy()
    change = problem.delta(problem.data, moved.state, moved.cache, a, b)
    problem.apply(problem.data, moved.state, moved.cache, a, b)
    moved.energy = problem.raw_energy(moved.state)
    where = _where(walker, a, _choice(problem, b))
    fresh = problem.cache(moved.state)
    if not np.allclose(moved.cache, fresh, rtol=RELATIVE_ERROR, atol=1e-9 * np.abs(fresh).max(initial=0)):
        raise problem.fault(
            f"after {where}, the cache is not what cache() gives; apply must keep it up to date"
        )
    actual = moved.energy - walker.energy
    rounding = 1e-10 * max(abs(walker.energy), abs(moved.energy))
    if not abs(change - actual) <= RELATIVE_ERROR * abs(actual) + rounding:
        raise problem.fault(f"for {where}, delta gives {change:.10g}, but energy changes by {actual:.10g}")
    return moved


def _check_symmetry(problem: Plugin, before: Walker, after: Walker, a: int, b: int) -> None:
    """As many moves must lead back from a state as lead there."""

    def ways(start: Walker, end: Walker) -> int:
        scratch = start.copy()
        slack = 1e-6 * max(abs(start.energy), abs(end.energy))
        return start.bind(_ways, problem)(end.state, end.energy, slack, scratch.state, scratch.cache)

    forth, back = ways(before, after), ways(after, before)
    if forth != back:
        raise problem.fault(
            f"moves are not symmetric: {forth} lead where {_where(before, a, b)} does, but {back} lead back. "
            "A move must be as likely as its reverse"
        )


def _check_balance(problem: Plugin) -> None:
    """Moves that cannot be listed must at least keep uniform states uniform, at T = ∞."""
    before, after = [], []
    for trial in range(TRIALS):
        before.append(problem.raw_energy(problem.random_state(generator("audit", "drawn", trial))))
        walker = Walker.start(problem, generator("audit", "walked", trial))
        walk(problem, walker, 0.0, steps=min(100 * problem.size, 10**5))
        after.append(walker.energy)
    if ks_2samp(before, after).pvalue < FALSE_ALARM:
        raise problem.fault(
            f"at T = ∞ the moves take the median energy from {np.median(before):.4g} to "
            f"{np.median(after):.4g}. "
            "Either they are not symmetric, or ln_ratio is wrong, or random_state is not uniform"
        )


def _where(walker: Walker, a: int, b: int) -> str:
    return f"move {(a, b)} from state {np.array2string(walker.state, threshold=16)}"


def _ways(
    walker: Position,
    target: np.ndarray,
    target_energy: float,
    slack: float,
    trial: np.ndarray,
    trial_cache: np.ndarray,
) -> int:
    """Count the moves that lead to `target`. Only those that reach its energy, within `slack`, are made."""
    data, (variables, choices), state, cache, _, energy = walker
    count = 0
    for a in range(U(variables)):
        for b in range(U(choices)):
            if abs(energy + delta(data, state, cache, a, b) - target_energy) <= slack:
                apply(data, trial, trial_cache, a, b)
                same = True
                for k in range(state.size):
                    same &= trial.flat[k] == target.flat[k]
                if same:
                    count += 1
                copy(state, cache, trial, trial_cache)
    return count
