"""Where one analysis of a study contradicts another. Each states its claims, and all pairs are compared."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from landscape_pipe.report.style import number

SIGMAS = 5  # error bars by which a measured value must break a bound
ROUNDING = 1e-9  # relative difference up to which two energies are the same


@dataclass(frozen=True)
class Claims:
    """What one analysis says of one instance. NaN or empty where it says nothing."""

    lowest_found: float
    """The energy of a state that it has seen."""
    ground_energy: float = np.nan
    """The energy below which it says that there is no state."""
    most_ln_z: Mapping[float, float] = field(default_factory=dict)
    """By temperature: ln Z plus `SIGMAS` error bars."""
    most_states: Mapping[float, float] = field(default_factory=dict)
    """By energy: ln of the most states that the level may have, within `SIGMAS` error bars."""
    fewest_states: Mapping[float, float] = field(default_factory=dict)
    """By energy: ln of the fewest states that the level may have, within `SIGMAS` error bars."""


def between(claims: Mapping[str, Mapping[str, Claims]]) -> list[str]:
    """Compare the claims of every two analyses on every instance that they share.

    Args:
        claims: By the title of the analysis, and then by the name of the instance.

    Returns:
        A sentence for each contradiction.
    """
    return [
        f"On {name}, “{doubted}” contradicts “{witness}”: {why}."
        for doubted, witness in itertools.permutations(claims, 2)
        for name in claims[doubted]
        if name in claims[witness]
        for why in _refutations(claims[doubted][name], claims[witness][name])
    ]


def _refutations(doubted: Claims, witness: Claims) -> Iterator[str]:
    """Yield each way in which the states that the `witness` has seen disprove the `doubted` claims."""
    lowest = witness.lowest_found + ROUNDING * abs(witness.lowest_found)
    evidence = f"a state of energy {number(witness.lowest_found, 10)} was found"
    if lowest < doubted.ground_energy:
        yield f"it gives {number(doubted.ground_energy, 10)} as the lowest energy, but {evidence}"

    # One state of energy E proves that Z ≥ exp(−E/T).
    too_low = [temperature for temperature, ln_z in doubted.most_ln_z.items() if ln_z < -lowest / temperature]
    if too_low:
        yield (
            f"{evidence}, which proves its ln Z too low up to T = {number(max(too_low), 3)}; "
            "give that state as density.known_states"
        )

    most_states = {_level(energy): ln_g for energy, ln_g in doubted.most_states.items()}
    for energy, fewest in witness.fewest_states.items():
        if fewest > most_states.get(_level(energy), np.inf) + ROUNDING:
            yield f"it has fewer states at the energy {number(energy, 10)} than were counted there"
            break


def _level(energy: float) -> str:
    """Name a level by the digits of its energy on which two analyses should agree."""
    return f"{energy:.14g}"
