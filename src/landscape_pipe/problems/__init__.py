"""Energies on state spaces, one file for each `kind` of a config.

`base.Problem` is what samplers see, `kind.Kind` what a config says, and `instance.Instance` the plain data
between the two. A new kind is a new file and a line below.
"""

from typing import TYPE_CHECKING

from landscape_pipe.core.registry import Registry

if TYPE_CHECKING:
    from landscape_pipe.problems.kind import Kind

KINDS: Registry[type["Kind"]] = Registry(
    __name__,
    {
        "lattice": "lattices.lattice:Lattice",
        "potts": "lattices.potts:Potts",
        "xy": "lattices.vector_spins:XY",
        "heisenberg": "lattices.vector_spins:Heisenberg",
        "sk": "kinds.sk:SherringtonKirkpatrick",
        "tsp": "kinds.tsp:Salesman",
        "bipartition": "kinds.bipartition:Bipartition",
        "ising": "kinds.ising:Ising",
        "maxcut": "kinds.maxcut:MaxCut",
        "bqm": "kinds.bqm:BinaryQuadratic",
        "coloring": "kinds.coloring:Coloring",
        "sat": "kinds.sat:Satisfiability",
        "polynomial": "kinds.polynomial:Polynomial",
        "labs": "kinds.labs:Labs",
        "lennard-jones": "kinds.lennard_jones:LennardJones",
        "tree": "kinds.tree:Tree",
        "custom": "plugins.custom:Custom",
    },
)
