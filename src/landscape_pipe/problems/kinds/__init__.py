"""One file for each `kind` of problem that does not live on a lattice."""
