"""Marks for the cases of a test that runs over a whole registry."""

import pytest


def long_except(cases, *quick):
    """All `cases`, marked `long` unless they are among the `quick` ones, which must exist."""
    unknown = [case for case in quick if case not in cases]
    assert not unknown, f"no such cases: {unknown}"
    return [case if case in quick else pytest.param(case, marks=pytest.mark.long) for case in cases]
