"""The kinds of spins on a lattice."""
