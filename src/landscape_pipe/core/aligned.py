"""Arrays that suit the CPU's vector registers."""

import numpy as np

VECTOR_BYTES = 64  # of the widest registers, and of a cache line


def aligned_zeros(shape: int | tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Make an array that begins at a cache line, so that no vector in it straddles two.

    Args:
        shape: As for `np.zeros`.
        dtype: The type of its entries.

    Returns:
        An array of zeros.
    """
    length = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(length + VECTOR_BYTES, np.uint8)
    start = -memory.ctypes.data % VECTOR_BYTES
    return memory[start : start + length].view(dtype).reshape(shape)
