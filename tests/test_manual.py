"""The manual keeps up with the code."""

import pytest
from running import ROOT

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.formats import GRAPH_FORMATS
from landscape_pipe.problems import KINDS


@pytest.mark.parametrize(
    ("registry", "page"),
    [
        (KINDS, "configuration"),
        (ANALYSES, "configuration"),
        (METHODS, "density"),
        (OPTIMISERS, "optimization"),
        (GRAPH_FORMATS, "own-problems"),
    ],
)
def test_all_that_is_registered_loads_and_is_in_the_manual(registry, page):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    for name, registered in registry.items():
        assert registered
        assert f"`{name}`" in text


def test_every_key_is_in_the_manual():
    text = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in ("configuration", "own-problems"))
    sections = [*KINDS.values(), *(analysis.options for analysis in ANALYSES.values())]
    assert not {key for section in sections for key in section.known_keys() if f"`{key}" not in text}
