"""Kernels that look for low states: the steps of the optimisers, and the flooding of barrier trees."""
