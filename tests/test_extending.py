"""The additions that docs/development.md shows, each as one file and one line of registration."""

import os
import re
import shutil
import subprocess
import sys

from running import ROOT

SCRIPT = """
import numpy as np, landscape_pipe as lp
from scipy.special import comb
magnet = lp.problem("curie-weiss", size=10, coupling=2)
one = lp.density(magnet).squeeze()
np.testing.assert_allclose(one["energy"], -np.arange(10, -1, -2) ** 2 / 10, atol=1e-12)
assert (abs(one["ln_g"] - np.log([2, 2, 2, 2, 2, 1] * comb(10, range(6)))) < 4 * one["ln_g_err"] + 1e-9).all()
assert lp.optimize(magnet, methods=["glauber", "sa"], runs=4)["best_energy"].values.max() == -10
"""


# The folder from which each example's line counts its file, and the file with its table.
REGISTRIES = [("problems", "registry.py"), ("analyses/optimize/methods", "__init__.py")]


def test_a_new_problem_and_a_new_optimiser(tmp_path):
    package = shutil.copytree(ROOT / "src", tmp_path / "src") / "landscape_pipe"
    text = (ROOT / "docs/development.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    lines = re.findall(r'`("[\w-]+": "([\w.]+):\w+")`', text)
    for (folder, table), block, (line, module) in zip(REGISTRIES, blocks, lines, strict=True):
        (package / folder / f"{module.replace('.', '/')}.py").write_text(block)
        registry = package / folder / table
        extended, tables = re.subn(
            r"^ *},?$", rf"    {line},\n\g<0>", registry.read_text(), flags=re.MULTILINE
        )
        assert tables == 1
        registry.write_text(extended)
    subprocess.run(
        [sys.executable, "-c", SCRIPT], env=os.environ | {"PYTHONPATH": str(package.parent)}, check=True
    )
