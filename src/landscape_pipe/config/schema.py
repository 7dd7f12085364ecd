"""The whole config."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from landscape_pipe.config.analyses import Density, Relaxation
from landscape_pipe.config.cluster import Cluster
from landscape_pipe.config.control import Control
from landscape_pipe.config.fields import Located, Section, Whole
from landscape_pipe.config.optimize import Optimize
from landscape_pipe.config.problems import AnyKind
from landscape_pipe.limits import KAC_WARD_SIDE

ANALYSES = ("density", "relaxation", "optimize", "control")
ENSEMBLE = 16  # instances of a generated study with relaxation
ONE_ANALYSIS = {"lennard-jones": "optimize", "tree": "control"}
PLANAR = {"dimensions": 2, "boundary": "open", "couplings": None}

Present = BeforeValidator(lambda section: {} if section is None else section)


class Study(Section):
    problem: AnyKind
    density: Annotated[Density | None, Present] = None
    relaxation: Annotated[Relaxation | None, Present] = None
    optimize: Annotated[Optimize | None, Present] = None
    control: Annotated[Control | None, Present] = None

    @property
    def analyses(self) -> list[str]:
        return [name for name in ANALYSES if getattr(self, name)]

    @property
    def instances(self) -> int:
        """Of each system."""
        return self.problem.instances or (ENSEMBLE if self.relaxation and self.problem.size else 1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.analyses:
            raise ValueError("there is nothing to do; add `density: {}`, `relaxation: {}` or `optimize: {}`")
        if (only := ONE_ANALYSIS.get(self.problem.kind)) and self.analyses != [only]:
            raise ValueError(f"only {only} applies to the kind {self.problem.kind}")
        if self.optimize and self.optimize.schedule == "landscape" and not (self.density and self.relaxation):
            raise ValueError(
                "optimize.schedule: landscape needs the study's `density: {}` and `relaxation: {}`"
            )
        planar = (
            self.problem.kind == "lattice" and self.problem.values("shape") | {"couplings": None} == PLANAR
        )
        if (
            self.density
            and self.density.kac_ward
            and not (planar and max(self.problem.size or [0]) <= KAC_WARD_SIDE)
        ):
            raise ValueError(
                f"density.kac_ward needs an open lattice of 2 dimensions and size up to {KAC_WARD_SIDE}"
            )
        systems = len(self.problem.systems)
        if self.relaxation and len(cutoffs := self.relaxation.cutoffs_for(systems)) != systems:
            raise ValueError(f"relaxation.cutoffs has {len(cutoffs)} entries; give 1, or {systems} in order")
        return self


def _study_name(name: Any) -> str:
    name = str(name)
    if not re.fullmatch(r"\w([\w .+=,()±×-]{0,98}[\w)+])?", name) or name.lower() == "report.html":
        raise ValueError("the name becomes a folder, so use letters, digits, spaces and . + - _ only")
    return name


def _distinct_folders(studies: dict[str, Study]) -> dict[str, Study]:
    if len({name.casefold() for name in studies}) < len(studies):
        raise ValueError("two names differ only in letter case, so on some disks they share a folder")
    return studies


class Config(Section):
    seed: Annotated[Whole, Field(ge=0)] = 1
    output: Located = Field(default=Path("results"), validate_default=True)
    cluster: Cluster = Cluster()
    studies: Annotated[
        dict[Annotated[str, BeforeValidator(_study_name)], Study],
        Field(min_length=1),
        AfterValidator(_distinct_folders),
    ]
