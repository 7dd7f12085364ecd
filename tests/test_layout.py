import re

from running import ROOT

PACKAGE = ROOT / "src" / "landscape_pipe"
LAYERS = [
    {"errors", "identity", "limits", "jit", "stopwatch", "variables"},
    {"problems"},
    {"walkers"},
    {"formats", "config"},
    {"science", "markov", "sources", "arrays"},
    {"storage", "execution", "report"},
    {"stages", "api", "cli"},
]


def test_imports_point_one_way():
    height = {name: k for k, layer in enumerate(LAYERS) for name in layer}
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for other in re.findall(r"^ *from landscape_pipe\.(\w+)", file.read_text(), re.MULTILINE):
            assert other == own or height[other] < max(height[own], 1), f"{file} imports {other}"
            assert (own, other) not in {("science", "config"), ("markov", "config")}
