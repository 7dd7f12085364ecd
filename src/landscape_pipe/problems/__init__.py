"""Energies on state spaces. Three classes lead from a config to a walk:

- A `kind.Kind` is the `problem` section of a config. It generates instances, or reads them from files.
- An `instance.Instance` is plain data, which can be stored and sent to other processes.
- A `base.Problem` is built from an instance. It is what walkers see: an energy, and its change under a move.

`registry.py` lists the kinds, whose files are in `kinds/`, `lattices/` and `plugins/`.
"""

from typing import TYPE_CHECKING

from landscape_pipe.core.registry import Registry
from landscape_pipe.problems.registry import KIND_CLASSES

if TYPE_CHECKING:
    from landscape_pipe.problems.kind import Kind

KINDS: Registry[type["Kind"]] = Registry(__name__, KIND_CLASSES)
"""The class of each kind, by the name that a config gives it."""
