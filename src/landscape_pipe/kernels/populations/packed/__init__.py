"""Multi-spin coding (Friedberg and Cameron 1970): a population with one walker in each bit of a vector.

It suits Ising spins without fields whose couplings all have the same |J|. The spins of 512 walkers at one
site are the bits of one vector of eight words, with a set bit for a spin that is down. A bond is *broken* if
its two spins are not as it wants them, which is one exclusive or for all 512 walkers. A spin with d bonds,
b of them broken, raises the energy by (d − 2b) · 2|J| when it flips; d − 2b is called its *rise*. So a sweep
needs only bitwise logic, and counting all N flips of every walker is a sum of bits over the sites.

- `graph`: the couplings as tables of neighbours and signs
- `flips`: the random numbers and the sweep
- `sums`: the number of spins with each rise, for each walker
- `sweeper`: the kernel that joins them, and its driver
"""

from landscape_pipe.kernels.populations.packed.sweeper import PackedSweeper

__all__ = ["PackedSweeper"]
