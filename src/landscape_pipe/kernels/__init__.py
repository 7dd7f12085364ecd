"""Numba kernels and their thin drivers: arrays in, arrays out.

Every kernel can be stopped and continued with the same result, bit for bit. That is what lets tasks end by
the clock without the clock entering the numbers.
"""
