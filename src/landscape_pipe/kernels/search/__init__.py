"""Kernels that look for low states."""
