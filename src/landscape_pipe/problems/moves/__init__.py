"""Moves that favour low energies. They are not symmetric, so only optimisers use them."""
