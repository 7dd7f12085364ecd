"""The shape of the package."""

import ast
import re

from running import ROOT

PACKAGE = ROOT / "src" / "landscape_pipe"
FILES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})
LAYERS = [
    {"core"},
    {"spaces", "formats"},
    {"problems"},
    {"kernels"},
    {"statistics"},
    {"sampling"},
    {"markov", "report"},
    {"analyses"},
    {"runtime"},
    {"workflow", "api"},
    {"cli"},
]


def test_imports_point_one_way():
    height = {name: k for k, layer in enumerate(LAYERS) for name in layer}
    for file in FILES:
        own, text = file.relative_to(PACKAGE).parts[0].removesuffix(".py"), file.read_text()
        others = re.findall(r"^ *from landscape_pipe\.(\w+)", text, re.MULTILINE)
        others += re.findall(r"\b[a-z]\w+", " ".join(re.findall(r"from landscape_pipe import (.*)", text)))
        for other in others:
            assert other == own or height[other] < max(height[own], 1), f"{file} imports {other}"
        if height[own] <= height["analyses"]:
            assert not re.search(r"^ *(from|import) (dask|distributed|zarr|snakemake)", text, re.MULTILINE), (
                file
            )


def test_only_intrinsics_are_untyped():
    assert {file.name for file in FILES if re.search(r"import .*\bAny\b", file.read_text())} == {
        "intrinsics.py",
        "simd.py",
    }


def test_public_names_have_docstrings():
    """Methods that fill in a protocol inherit theirs."""
    trees = {file: ast.parse(file.read_text()) for file in FILES}
    classes = [node for tree in trees.values() for node in tree.body if isinstance(node, ast.ClassDef)]
    methods = [n for own in classes if own.name[0] != "_" for n in own.body if isinstance(n, ast.FunctionDef)]
    explained = {node.name for node in methods if ast.get_docstring(node)}
    bare = [node.name for node in methods if node.name not in explained]
    for tree in trees.values():
        named = (node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef))
        bare += [node.name for node in named if not ast.get_docstring(node)]
    assert not [name for name in bare if name[0] != "_"]
