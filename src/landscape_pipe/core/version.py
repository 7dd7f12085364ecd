"""The versions that every store records."""

from importlib.metadata import version

PACKAGE_VERSION = version("landscape-pipe")
FORMAT_VERSION = 3
"""The layout of stores and checkpoints. Raise it when a store or a `@checkpointed` class changes.

A run then keeps the old stores in a folder of their own, and leaves the old checkpoints unused.
"""
