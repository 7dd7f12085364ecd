"""The report on results that are mostly withheld, and its way with numbers."""

import numpy as np
import pytest

import landscape_pipe as lp
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.report import page, style


def test_withheld_results_are_drawn_and_explained(tmp_path):
    instance = lp.problem("lattice", size=4)
    results = {
        "density": lp.density(instance, methods=["parq", "exact"], proposals=4000, temperatures=[1, 2]),
        "relaxation": lp.relaxation(instance, temperatures=[0.01], runs=1, steps=1000),
        "optimize": lp.optimize(instance, methods=["sa", "ta"], runs=1, sweeps=1, target=-99),
    }
    (tmp_path / "a").mkdir()
    for name, result in results.items():
        for write in ANALYSES[name].chapter.writes(result, tmp_path / "a"):
            write()
    text = page.render(
        {
            "a": [
                page.Entry(ANALYSES[name].chapter, name, own, tmp_path / "a/figures")
                for name, own in results.items()
            ]
        },
        {},
        {"a": []},
    )
    for phrase in ("To go further, try", "no Arrhenius fit", "τ of the early decay is withheld"):
        assert phrase in text
    assert "do best" not in text


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (2.1639, 0.0541, "2.164 ± 0.054"),
        (-182345, 2412, "−182300 ± 2400"),
        (3, np.nan, "3"),
        (np.nan, 1, "–"),
    ],
)
def test_values_are_rounded_to_their_errors(value, error, text):
    assert style.measured(value, error) == text
