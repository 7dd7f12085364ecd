"""Write the manual's tables of options and of variables. Run it by `make docs`.

A page asks for a table with two lines, between which this script writes it:

    <!-- generated: options density -->
    <!-- end -->

An option is explained by the docstring below its field. If that ends in "Default: …", those words stand for
the default. A variable is explained in the schema of its store.
"""

import ast
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.kind import Kind
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime.cluster_options import Cluster
from landscape_pipe.workflow.config import Config

DOCS = Path(__file__).resolve().parent
GENERATED = re.compile(r"(<!-- generated: (\w+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)

SECTIONS: dict[str, list[type[BaseModel]]] = {"config": [Config], "cluster": [Cluster], "problem": [Kind]}
SECTIONS |= {name: [analysis.options] for name, analysis in ANALYSES.items()}
SECTIONS["optimize"] += dict.fromkeys(optimiser.Keys for optimiser in OPTIMISERS.values())

STORES = {INSTANCES.store: INSTANCES}
STORES |= {stage.schema.store: stage.schema for analysis in ANALYSES.values() for stage in analysis.stages}

# Nearly every store has these, so the manual explains them once.
LABELS = {"name", "size", "variables", "system_index", "system_name", "system_size", "system_variables"}
# Only the package reads these, to compute further results from a store. Their `long_name` explains them.
BOOKKEEPING = {
    "density.zarr": {
        *("fingerprint", "levels", "replicas", "blocks", "local_chains", "spectrum"),
        *("record", "level_record", "level_record_shift", "bin_moments", "bin_moments_shift"),
        *("scaling_shift", "limit_latent_heat_fitted", "limit_ground_entropy_fitted"),
    },
    "joint.zarr": {"bin_moments"},
    "relaxation.zarr": {"fingerprint"},
}


def explanation(model: type[BaseModel], key: str) -> str:
    """The docstring below a field, in the model or in the nearest base class that has one.

    Pydantic could read these itself, but every run would then pay for parsing the source.
    """
    for base in model.__mro__:
        if key not in inspect.get_annotations(base):
            continue
        body = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0].body
        for field, below in itertools.pairwise(body):
            is_the_field = isinstance(field, ast.AnnAssign) and field.target.id == key
            if is_the_field and isinstance(below, ast.Expr):
                return " ".join(below.value.value.split())
    raise ValueError(f"{model.__name__}.{key} needs a docstring below it, for the manual")


def choices(annotation: object) -> list[str]:
    """The words that a field's type allows, however deeply it nests them."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices(part)]


def as_yaml(value: object) -> str:
    """A default as a user would type it."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:g}".replace("e+0", "e")
    return str(value)


def default_and_meaning(model: type[BaseModel], key: str) -> tuple[str, str]:
    """The two cells that describe an option."""
    field = model.model_fields[key]
    meaning, _, default_in_words = explanation(model, key).partition(" Default: ")
    if len(allowed := choices(field.annotation)) > 1:
        meaning += f" Choices: {', '.join(f'`{choice}`' for choice in allowed)}."
    if default_in_words:
        return default_in_words.removesuffix("."), meaning
    if field.is_required():
        return "required", meaning
    if field.default is None or field.default_factory:
        return "", meaning
    return f"`{as_yaml(field.default)}`", meaning


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    """The rows in Markdown."""
    lines = [f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in [headings, *rows]]
    lines.insert(1, "|---" * len(headings) + "|")
    return "\n".join(lines).replace("<", "&lt;") + "\n"


def options_table(section: str) -> str:
    """The keys of a section of the config."""
    models = {key: model for model in SECTIONS[section] for key in model.model_fields}
    rows = [[f"`{key}`", *default_and_meaning(model, key)] for key, model in models.items()]
    return table(["Key", "Default", "Meaning"], rows)


def kinds_table() -> str:
    """The keys that only some kinds of problem have. Kinds that mean the same by a key share a row."""
    kinds_by_option: dict[tuple[str, str, str], list[str]] = {}
    for name, kind in KINDS.items():
        for key in kind.model_fields:
            if key not in Kind.model_fields:
                kinds_by_option.setdefault((key, *default_and_meaning(kind, key)), []).append(f"`{name}`")
    rows = [
        [", ".join(kinds), f"`{key}`", default, meaning]
        for (key, default, meaning), kinds in kinds_by_option.items()
    ]
    return table(["Kinds", "Key", "Default", "Meaning"], rows)


def variables_table(store: str) -> str:
    """The variables of a store, by dimensions. An error or an average shares the row of its quantity."""
    variables = STORES[store].variables
    rows_by_dimensions: dict[str, list[list[str]]] = {}
    for name, variable in variables.items():
        quantities = {name.removesuffix("_err"), name.removeprefix("average_")} - {name}
        if name in LABELS | BOOKKEEPING.get(store, set()) or quantities & variables.keys():
            continue
        label = f"`{name}`"
        if f"{name}_err" in variables:
            label += " ±"
        if f"average_{name}" in variables:
            label += " (avg)"
        row = [label, ", ".join(variable.dims.split()), variable.meaning]
        rows_by_dimensions.setdefault(variable.dims, []).append(row)
    return table(["Variable", "Dimensions", "Meaning"], itertools.chain(*rows_by_dimensions.values()))


def with_fresh_tables(text: str) -> str:
    """The text of a page, with every table that it asks for written anew."""

    def fresh(match: re.Match[str]) -> str:
        opening, subject, name, closing = match.groups()
        if subject == "variables":
            return opening + variables_table(name) + closing
        if name == "kinds":
            return opening + kinds_table() + closing
        return opening + options_table(name) + closing

    return GENERATED.sub(fresh, text)


if __name__ == "__main__":
    for page in sorted(DOCS.rglob("*.md")):
        text = page.read_text()
        if (fresh_text := with_fresh_tables(text)) != text:
            page.write_text(fresh_text)
            print(f"Wrote {page}")
