"""Importing a module when it is first needed, without Python's garbage collector slowing that down.

Numba, SciPy and xarray make some hundred thousand functions and classes, none of which is garbage. The
collector would go through them again and again while they load, which takes a fifth of the time.
"""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

NEW_OBJECTS = 10_000  # after which the collector looks at the youngest; Python 3.11 has 700


def import_module(name: str) -> ModuleType:
    """Do as `importlib.import_module`, with the garbage collector at rest.

    Args:
        name: The module's full name.

    Returns:
        The module.
    """
    if name in sys.modules or not gc.isenabled():
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        if not gc.get_freeze_count():  # what a program has frozen must stay so
            # This moves all objects to the oldest generation, which is seldom looked at.
            gc.freeze()
            gc.unfreeze()
        gc.enable()


@contextmanager
def at_start_of_process() -> Iterator[None]:
    """Wrap the first imports of one of the workflow's processes. The collector never looks at their objects.

    It also runs less often from then on, since compiling kernels and drawing figures would keep it busy.

    Yields:
        Nothing; it is used in a `with` statement.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(NEW_OBJECTS)
        gc.enable()
