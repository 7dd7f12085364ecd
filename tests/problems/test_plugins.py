import exact
import numpy as np
import pytest

import landscape_pipe as lp

SOURCE = exact.PARTITIONING.read_text()
APPLY = "    signs[a] = -signs[a]\n"
DELTA = "    return abs(difference[0] - 2 * signs[a] * numbers[a]) - abs(difference[0])\n"


def plug(tmp_path, source, **keys):
    (tmp_path / "mine.py").write_text(source)
    return lp.problem("custom", module=tmp_path / "mine.py", size=10, **keys)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def moves", "def move", "must define moves"),
        ("def moves", "def moves(", r"SyntaxError.*line \d+"),
        ("rng.integers(1,", "rng.integer(1,", r"mine.py, line \d+: AttributeError"),
        ("rng.integers(1,", "np.random.randint(1,", "draw random numbers from its rng only"),
        ("- 2 * signs", "- signs", r"for move \(9, 0\) from state .*, delta gives .*, but energy changes by"),
        ("difference[0] -= 2", "difference[0] += 2", "apply must keep it up to date"),
        ("len(numbers), 1", "len(numbers) + 1, 1", r"line \d+: IndexError"),
        (DELTA, "    signs[a] *= -1\n    return 0\n", "delta changed the state"),
        (DELTA, "    return open('x')\n", "Numba cannot compile delta"),
        (DELTA, "    pass\n", "delta must return a signed number"),
    ],
)
def test_a_faulty_plug_in_is_explained(tmp_path, old, new, message):
    assert old in SOURCE
    with pytest.raises(lp.LandscapeError, match=message):
        plug(tmp_path, SOURCE.replace(old, new))


def test_lopsided_moves_are_found(tmp_path):
    idle = "    if b == 1 and signs[a] > 0:\n        return{}\n"
    source = SOURCE.replace("len(numbers), 1", "len(numbers), 2").replace(DELTA, idle.format(" 0") + DELTA)
    source = source.replace("    difference[0] -=", idle.format("") + "    difference[0] -=")
    with pytest.raises(lp.LandscapeError, match="not symmetric"):
        plug(tmp_path, source)


def test_helpers_constants_and_real_energies_work_and_edits_take_effect(tmp_path):
    source = (
        SOURCE.replace("abs(", "cost(")
        + "\n\ndef cost(x):\n    return SCALE * np.abs(np.full(2, x)).mean()\n"
    )
    for scale in (1.0, 0.25):
        instance = plug(tmp_path, f"{source}\nSCALE = {scale}\n", parameters={"largest": 9})
        energies, ln_g = exact.levels(scale * exact.spectrum(instance))
        one, deviation = exact.compare(lp.density(instance, proposals=1e6), energies, ln_g)
        assert len(deviation) == len(energies)
        assert (np.abs(deviation) < 4 * one["ln_g_err"]).all()
