"""The `problem` section of a study, one model for each kind."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from landscape_pipe.config.fields import Count, Distinct, Number, Section, lower_keys
from landscape_pipe.limits import MOST_EDGES, MOST_INSTANCES, MOST_TOWNS, MOST_VARIABLES


class Kind(Section):
    kind: str
    size: Distinct[Count]
    instances: Annotated[Count, Field(le=MOST_INSTANCES)] | None = None

    smallest: ClassVar[int] = 2
    generator_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that shape a generated instance."""
    option_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that say how an instance is walked."""

    def parameters(self, size: int) -> dict[str, Any]:
        return {"size": size} | {key: getattr(self, key) for key in self.generator_keys}

    def options(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.option_keys}

    def demands(self, size: int) -> list[tuple[str, float, int]]:
        """What a size needs: of what, how many, and the limit."""
        return [("variables", size, MOST_VARIABLES)]

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        for size in self.size:
            if size < self.smallest:
                raise ValueError(f"size {size} is too small; {self.kind} needs at least {self.smallest}")
            for what, count, limit in self.demands(size):
                if count > limit:
                    raise ValueError(f"size {size} means {count:.3g} {what}; the limit is {limit:,}")
        return self


class Lattice(Kind):
    kind: Literal["lattice"]
    dimensions: Annotated[Count, Field(le=8)] = 2
    couplings: Literal["pm1", "ferro", "gaussian", "uniform"] = "pm1"
    boundary: Literal["periodic", "open"] = "periodic"
    generator_keys = ("dimensions", "couplings", "boundary")

    def demands(self, size: int) -> list[tuple[str, float, int]]:
        return [("spins", size**self.dimensions, MOST_VARIABLES)]


class SherringtonKirkpatrick(Kind):
    kind: Literal["sk"]
    couplings: Literal["pm1", "gaussian"] = "pm1"
    generator_keys = ("couplings",)

    def demands(self, size: int) -> list[tuple[str, float, int]]:
        return [("couplings", size * (size - 1) / 2, MOST_EDGES)]


class Salesman(Kind):
    kind: Literal["tsp"]
    distances: Literal["euclidean", "uniform"] = "euclidean"
    move: Literal["two-bond", "swap"] = "two-bond"
    smallest = 4
    generator_keys = ("distances",)
    option_keys = ("move",)

    def demands(self, size: int) -> list[tuple[str, float, int]]:
        pairs = size * (size - 1) / 2 * (self.distances == "uniform")
        return [("towns", size, MOST_TOWNS), ("distances", pairs, MOST_EDGES)]


class RandomGraph(Kind):
    edge_probability: Annotated[float, Field(gt=0, le=1), Number] = 0.1
    generator_keys = ("edge_probability",)

    def demands(self, size: int) -> list[tuple[str, float, int]]:
        edges = self.edge_probability * size * (size - 1) / 2
        return [("nodes", size, MOST_VARIABLES), ("edges", edges, MOST_EDGES)]


class Bipartition(RandomGraph):
    kind: Literal["bipartition"]
    smallest = 4


def _lower_kind(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError("should be a section such as {kind: sk, size: 20}")
    given = lower_keys(given)
    return given | {"kind": str(given["kind"]).strip().lower()} if "kind" in given else given


KINDS: dict[str, type[Kind]] = {
    "lattice": Lattice,
    "sk": SherringtonKirkpatrick,
    "tsp": Salesman,
    "bipartition": Bipartition,
}
AnyKind = Annotated[
    Lattice | SherringtonKirkpatrick | Salesman | Bipartition,
    Field(discriminator="kind"),
    BeforeValidator(_lower_kind),
]
