"""The `problem` section of a study, one model for each kind."""

import ast
import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from landscape_pipe.config.fields import Count, Distinct, ExistingFile, Files, Number, Section, lower_keys
from landscape_pipe.limits import MOST_COLORS, MOST_EDGES, MOST_INSTANCES, MOST_TOWNS, MOST_VARIABLES

Demands = list[tuple[str, float, int]]


class Kind(Section):
    kind: str
    size: Distinct[Count] | None = None
    file: Files | None = None
    instances: Annotated[Count, Field(le=MOST_INSTANCES)] | None = None

    sources: ClassVar[tuple[str, ...]] = ("size",)
    smallest: ClassVar[int] = 2
    shape: ClassVar[tuple[str, ...]] = ()
    """Keys that shape a generated instance."""
    hints: ClassVar[tuple[str, ...]] = ()
    """Keys that say how a file is read."""
    options: ClassVar[tuple[str, ...]] = ()
    """Keys that apply to both."""

    @property
    def systems(self) -> dict[str, Any]:
        """The size or file of each system, by its name."""
        if not self.file:
            return {f"{self.kind} {size}": size for size in self.size or ()}
        depth = 1
        while len({file.parts[-depth:] for file in self.file}) < len(self.file):
            depth += 1
        return {"/".join(file.parts[-depth:]): file for file in self.file}

    def values(self, group: str) -> dict[str, Any]:
        return {key: getattr(self, key) for key in getattr(self, group)}

    def settings(self) -> dict[str, Any]:
        """All that the instances depend on. Files go by their content, wherever they lie."""
        unused = self.shape if self.file else self.hints
        settings = self.model_dump(mode="json", exclude={"file", *unused}, exclude_none=True)
        return settings | (
            {"file": {name: _sha256(file) for name, file in self.systems.items()}} if self.file else {}
        )

    def demands(self, size: int) -> Demands:
        """What a size needs: of what, how many, and the limit."""
        return [("variables", size, MOST_VARIABLES)]

    @model_validator(mode="after")
    def _possible(self) -> Self:
        given = [key for key in ("size", "file") if getattr(self, key)]
        if (len(given) != 1 or given[0] not in self.sources) and (given or "nothing" not in self.sources):
            wanted = " or ".join(self.sources[:2])
            raise ValueError(
                f"{self.kind} needs {wanted}" + (f", not {' and '.join(given)}" if given else "")
            )
        if misplaced := sorted(self.model_fields_set & set(self.shape if self.file else self.hints)):
            raise ValueError(f"{misplaced[0]} has no effect with {given[0]}; remove it")
        if self.file and (self.instances or 1) > 1:
            raise ValueError("a file is one instance; remove instances, or list more files")
        for size in self.size or ():
            if size < self.smallest:
                raise ValueError(f"size {size} is too small; {self.kind} needs at least {self.smallest}")
            for what, count, limit in self.demands(size):
                if count > limit:
                    raise ValueError(f"size {size} means {count:.3g} {what}; the limit is {limit:,}")
        return self


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Lattice(Kind):
    kind: Literal["lattice"]
    dimensions: Annotated[Count, Field(le=8)] = 2
    couplings: Literal["pm1", "ferro", "gaussian", "uniform"] = "pm1"
    boundary: Literal["periodic", "open"] = "periodic"
    shape = ("dimensions", "couplings", "boundary")

    def demands(self, size: int) -> Demands:
        return [("spins", size**self.dimensions, MOST_VARIABLES)]


class SherringtonKirkpatrick(Kind):
    kind: Literal["sk"]
    couplings: Literal["pm1", "gaussian", "ferro"] = "pm1"
    shape = ("couplings",)

    def demands(self, size: int) -> Demands:
        return [("couplings", size * (size - 1) / 2, MOST_EDGES)]


class Salesman(Kind):
    kind: Literal["tsp"]
    distances: Literal["euclidean", "uniform"] = "euclidean"
    move: Literal["two-bond", "swap"] = "two-bond"
    sources, smallest, shape, options = ("size", "file"), 4, ("distances",), ("move",)

    def demands(self, size: int) -> Demands:
        pairs = size * (size - 1) / 2 * (self.distances == "uniform")
        return [("towns", size, MOST_TOWNS), ("distances", pairs, MOST_EDGES)]


class GraphFile(Kind):
    format: Literal["metis", "matrix-market", "dimacs", "edge-list"] | None = None
    weighted: bool = True
    hints = ("format", "weighted")


class RandomGraph(GraphFile):
    edge_probability: Annotated[float, Field(gt=0, le=1), Number] = 0.1
    sources, shape = ("size", "file"), ("edge_probability",)

    def demands(self, size: int) -> Demands:
        edges = self.edge_probability * size * (size - 1) / 2
        return [("nodes", size, MOST_VARIABLES), ("edges", edges, MOST_EDGES)]


class Bipartition(RandomGraph):
    kind: Literal["bipartition"]


class Coloring(RandomGraph):
    kind: Literal["coloring"]
    colors: Annotated[Count, Field(ge=2, le=MOST_COLORS)]
    options = ("colors",)


class MaxCut(GraphFile):
    kind: Literal["maxcut"]
    sources = ("file",)


class Ising(Kind):
    kind: Literal["ising"]
    sources = ("file",)


class Quadratic(Kind):
    kind: Literal["bqm"]
    vartype: Literal["spin", "binary"] | None = None
    sources, hints = ("file",), ("vartype",)


class Labs(Kind):
    kind: Literal["labs"]

    def demands(self, size: int) -> Demands:
        return [("spins", size, 10_000)]


class Atoms(Kind):
    kind: Literal["lennard-jones"]

    def demands(self, size: int) -> Demands:
        return [("atoms", size, 150)]


class Tree(Kind):
    kind: Literal["tree"]
    energies: Annotated[list[Annotated[float, Field(ge=-500, le=500), Number]], Field(min_length=3)]
    sources = ("nothing",)

    @property
    def systems(self) -> dict[str, Any]:
        return {"tree": None}


class Custom(Kind):
    kind: Literal["custom"]
    module: ExistingFile
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    sources, smallest = ("size", "file", "nothing"), 1

    @property
    def systems(self) -> dict[str, Any]:
        stem = self.module.stem
        return super().systems if self.file else {f"{stem} {n}": n for n in self.size or ()} or {stem: None}

    def settings(self) -> dict[str, Any]:
        """With the module go the neighbouring files that it imports."""
        files = [self.module]
        for file in files:
            with suppress(SyntaxError, ValueError):  # reported when the module is run
                for node in ast.walk(ast.parse(file.read_bytes())):
                    names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                    names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
                    near = (self.module.parent / f"{name.replace('.', '/')}.py" for name in names)
                    files += [path for path in near if path.is_file() and path not in files]
        return super().settings() | {"module": {file.name: _sha256(file) for file in files}}


def _lower_kind(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError("should be a section such as {kind: sk, size: 20}")
    given = lower_keys(given)
    return given | {"kind": str(given["kind"]).strip().lower()} if "kind" in given else given


_Kinds = (
    Lattice
    | SherringtonKirkpatrick
    | Salesman
    | Bipartition
    | Ising
    | MaxCut
    | Quadratic
    | Coloring
    | Labs
    | Atoms
    | Tree
    | Custom
)
AnyKind = Annotated[_Kinds, Field(discriminator="kind"), BeforeValidator(_lower_kind)]
KINDS: dict[str, type[Kind]] = {get_args(k.model_fields["kind"].annotation)[0]: k for k in get_args(_Kinds)}
