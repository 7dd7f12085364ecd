import subprocess
import sys

import exact
import numpy as np
import pytest

import landscape_pipe as lp
from landscape_pipe.core import jit
from landscape_pipe.workflow import config, graph

SOURCE = exact.PARTITIONING.read_text()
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


def test_a_state_of_two_dimensions_is_refused(tmp_path):
    with pytest.raises(lp.LandscapeError, match="must be a 1-D array"):
        plug(tmp_path, SOURCE + "\n\ndef random_state(data, rng):\n    return np.ones((2, 5), int)\n")


def scaled(folder, scale, use="from tools.cost import cost"):
    """A plug-in whose energies come from a helper package."""
    (folder / "tools").mkdir(parents=True, exist_ok=True)
    (folder / "tools/__init__.py").write_text("")
    (folder / "tools/units.py").write_text(f"SCALE = {scale}\n")
    (folder / "tools/cost.py").write_text(
        "from . import units\n\n\ndef cost(x):\n    return units.SCALE * abs(x)\n"
    )
    name = "cost(" if use.startswith("from") else "tools.cost.cost("
    return plug(folder, SOURCE.replace("abs(", name) + f"\n{use}\n", parameters={"largest": 9})


def highest(instance):
    return lp.optimize(instance, schedule=[1e9], sweeps=3, runs=4)["final_energy"].max().item()


def test_each_plug_in_has_its_own_helpers_and_edits_in_them_take_effect(tmp_path):
    first, other = scaled(tmp_path / "a", 1), scaled(tmp_path / "b", 3, "import tools.cost")
    edited = scaled(tmp_path / "a", 5)
    assert len({instance.fingerprint for instance in (first, other, edited)}) == 3
    assert highest(other) == 3 * highest(first) == 0.6 * highest(edited) > 0


def test_an_edit_in_a_helper_package_outdates_the_results(tmp_path):
    study = {"problem": {"kind": "custom", "module": "mine.py", "size": 10}, "optimize": {}}
    digests = []
    for scale in (1, 1, 2):
        scaled(tmp_path, scale)
        digests.append(
            graph.steps(config.parse({"studies": {"a": study}}, tmp_path, ""))["optimize", "a"].digest
        )
    assert digests[0] == digests[1] != digests[2]


def test_a_comment_or_a_move_breaks_no_cached_kernel_and_keeps_the_checkpoints(tmp_path):
    first = plug(tmp_path, SOURCE)
    expected = highest(first)
    (moved := tmp_path / "moved").mkdir()
    (moved / "mine.py").write_text("# a comment\n" + SOURCE)
    script = f"""
import landscape_pipe as lp
from landscape_pipe.workflow import config, graph
moved = lp.problem("custom", module={str(moved / "mine.py")!r}, size=10)
print(moved.fingerprint, lp.optimize(moved, schedule=[1e9], sweeps=3, runs=4)["final_energy"].max().item())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        first.fingerprint,
        str(expected),
    ]


def test_closures_of_one_name_get_kernels_of_their_own():
    def times(factor):
        return jit.inline(lambda x: factor * x)

    assert [jit.compiled(_calls, placeholder=times(k))(1) for k in (2, 3)] == [2, 3]


def _calls(x):
    return placeholder(x)  # noqa: F821
