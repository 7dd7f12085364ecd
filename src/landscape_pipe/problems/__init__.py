"""Energies on state spaces, one file for each `kind` of a config.

`base.Problem` is what samplers see, `kind.Kind` what a config says, and `instance.Instance` the plain data
between the two. A new kind is a new file and a line below.
"""

from typing import TYPE_CHECKING

from landscape_pipe.registry import Registry

if TYPE_CHECKING:
    from landscape_pipe.problems.kind import Kind

KINDS: Registry[type["Kind"]] = Registry(
    __name__,
    {
        "lattice": "lattice:Lattice",
        "potts": "potts:Potts",
        "xy": "vector_spins:XY",
        "heisenberg": "vector_spins:Heisenberg",
        "sk": "sk:SherringtonKirkpatrick",
        "tsp": "tsp:Salesman",
        "bipartition": "bipartition:Bipartition",
        "ising": "ising:Ising",
        "maxcut": "maxcut:MaxCut",
        "bqm": "bqm:BinaryQuadratic",
        "coloring": "coloring:Coloring",
        "sat": "sat:Satisfiability",
        "polynomial": "polynomial:Polynomial",
        "labs": "labs:Labs",
        "lennard-jones": "lennard_jones:LennardJones",
        "tree": "tree:Tree",
        "custom": "custom:Custom",
    },
)
