"""Every threshold is explained, is used, and names a check that exists."""

import ast
import itertools
import re
from pathlib import Path

from running import ROOT

from landscape_pipe.statistics import thresholds

FILE = Path(thresholds.__file__)


def text_of(folder):
    return "".join(file.read_text() for file in folder.rglob("*.py") if file != FILE)


def explanations():
    body = ast.parse(FILE.read_text()).body
    return {
        statement.targets[0].id: following.value.value if isinstance(following, ast.Expr) else ""
        for statement, following in itertools.pairwise([*body, None])
        if isinstance(statement, ast.Assign)
    }


def test_each_threshold_names_a_check_that_exists():
    tests, validation = text_of(ROOT / "tests"), text_of(ROOT / "validation")
    assert explanations()
    for name, explanation in explanations().items():
        checks = explanation.partition("Check:")[2]
        named_tests = re.findall(r"\btest_\w+", checks)
        named_validations = re.findall(r"validation\s+([\w-]+)", checks)
        assert named_tests or named_validations, name
        for test in named_tests:
            assert f"def {test}(" in tests, f"{name} names {test}"
        for check in named_validations:
            assert f"def {check.replace('-', '_')}(" in validation, f"{name} names validation {check}"


def test_no_threshold_is_unused():
    words = set(re.findall(r"\w+", text_of(FILE.parents[1])))
    assert not explanations().keys() - words
