"""Kernels that sample with one walker at a time, and those that treat all states exactly."""
