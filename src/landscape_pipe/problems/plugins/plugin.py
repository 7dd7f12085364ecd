"""A problem that a user's Python file defines. The file's text travels with the instance."""

import ast
import functools
import inspect
import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError

from landscape_pipe.core import jit
from landscape_pipe.core.code_identity import describe
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.problems.base import Data, Problem
from landscape_pipe.problems.plugins import plugin_modules
from landscape_pipe.problems.rounding import EPSILON, Energy
from landscape_pipe.spaces.base import RANDOM_BITS, Space

REQUIRED = ("setup", "random_state", "energy", "moves", "delta", "apply")
PARTS = ("setup", "ln_states", *REQUIRED[1:], "cache", "fitness", "observe", "OBSERVABLES")
"""In the order in which they name a plug-in's checkpoints."""


def users(*arguments: object) -> float:
    """Placeholder for the user's compiled function."""
    raise NotImplementedError


def _call(data: Data, state: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    return users(data, state, cache, np.int64(a), np.int64(b))  # unsigned indices would surprise


CHOICES = 1  # the values of the user's b, bound by `Plugin._compile`


def _call_with_choice(data: Data, state: np.ndarray, cache: np.ndarray, a: int, bits: int) -> float:
    """Asymmetric moves need random bits, from which the user's b then follows."""
    return users(data, state, cache, np.int64(a), np.int64((np.uint64(bits) * np.uint64(CHOICES)) >> 32))


def _call_observe(data: Data, state: np.ndarray, values: np.ndarray) -> None:
    users(data, state, values)


class PluginSpace(Space):
    """The states and moves that a plug-in declares."""

    def __init__(
        self, draw: Callable[[np.random.Generator], np.ndarray], moves: tuple[int, int], ln_states: float
    ) -> None:
        self._draw, self.moves, self.ln_states = draw, moves, ln_states
        states = np.array([draw(generator("state", k)) for k in range(1 if self.listed else 16)])
        self.size, self.continuous = states.shape[1], states.dtype.kind == "f" and not self.listed
        self._middle = states.mean(axis=0)

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return self._draw(rng)

    def labels(self, states: np.ndarray) -> np.ndarray:
        return super().labels(states - self._middle if self.continuous else states)


class Plugin(Problem):
    """Runs the user's file, and compiles its `delta` and `apply` into the kernels."""

    def __init__(
        self,
        path: str,
        source: str,
        arguments: Mapping[str, object],
        stream: str,
        checksum: str | None = None,
        helpers: Mapping[str, str] | None = None,
    ) -> None:
        """`arguments` go to the file's `setup`. `checksum` is that of an earlier build, if any.

        `helpers` are the texts of the neighbours that it imports.
        """
        self.path, self._helpers = path, helpers or {}
        with self.blamed():
            module = self.module = plugin_modules.load(path, source, self._helpers)
            if missing := [name for name in REQUIRED if not callable(getattr(module, name, None))]:
                raise self.fault(f"a plug-in must define {', '.join(missing)}")
            wants_rng = "rng" in inspect.signature(module.setup).parameters
            self.data = module.setup(**arguments, **({"rng": generator(stream)} if wants_rng else {}))
            self.checksum = digest(describe(self.data))
            if checksum not in (None, self.checksum):
                raise self.fault("setup gave other data than before; draw random numbers from its rng only")
            counts = [int(count) for count in np.atleast_1d(module.moves(self.data))]
            if (
                len(counts) > 2
                or counts[0] >= RANDOM_BITS
                or not all(0 < own <= RANDOM_BITS for own in counts)
            ):
                raise self.fault(
                    "moves must return one count or a pair, from 1 to 4e9; the second may be 2**32"
                )
            known = module.ln_states(self.data) if hasattr(module, "ln_states") else None
            ln_states = math.nan if known is None else float(known)
            if math.isinf(ln_states):
                raise self.fault("ln_states must be finite; leave it out if it is unknown")
            moves, draw = (counts[0], [*counts, 1][1]), functools.partial(self._array, "random_state")
            self.space = PluginSpace(draw, moves, ln_states)
            self.moves = moves
            """As the user's functions take them."""
            state = self.random_state(generator(stream, "state"))
            cache = self.cache(state)
        call = _call_with_choice if hasattr(module, "ln_ratio") else _call
        self.delta, returned = self._compile("delta", call, state, cache, 0, 0)
        self.apply, _ = self._compile("apply", call, state, cache, 0, 0)
        if hasattr(module, "ln_ratio"):
            self.space.ln_ratio, _ = self._compile("ln_ratio", call, state, cache, 0, 0)
            self.space.moves = moves[0], RANDOM_BITS
        if hasattr(module, "fitness"):
            self.fitness, _ = self._compile("fitness", _call, state, cache, 0, 0)
        if hasattr(module, "observe"):
            self.observables = tuple(map(str, np.atleast_1d(getattr(module, "OBSERVABLES", []))))
            if not self.observables:
                raise self.fault(
                    "observe needs OBSERVABLES, a list with the name of each value that it fills in"
                )
            values = np.zeros(len(self.observables))
            with self.blamed():  # in plain Python first, where an index out of bounds raises an error
                getattr(module.observe, "py_func", module.observe)(self.data, state, values)
            self.observe, _ = self._compile("observe", _call_observe, state, values)
        if not isinstance(returned, numba.types.Integer | numba.types.Float) or not getattr(
            returned, "signed", True
        ):
            raise self.fault(f"delta must return a signed number, not {returned}")
        self.discrete = isinstance(returned, numba.types.Integer)

    def code_digest(self) -> str:
        """Changes with the functions, and with all that they use."""
        names = [*PARTS, *(["ln_ratio"] if self.space.ln_ratio else [])]
        own = describe([vars(self.module).get(name) for name in names])
        return digest(own, *map(_without_comments, self._helpers.values()))

    def cache(self, state: np.ndarray) -> np.ndarray:
        return self._array("cache", state) if hasattr(self.module, "cache") else np.zeros(0)

    def raw_energy(self, state: np.ndarray) -> float:
        with self.blamed():
            return float(self.module.energy(self.data, state))

    def evaluate(self, state: np.ndarray) -> Energy:
        """Its terms are hidden and may cancel, so the energies of random states stand for their size."""
        value, rounding = super().evaluate(state)
        if value.is_integer():
            return Energy(value, rounding)
        return Energy(value, max(rounding, EPSILON * self._usual_energy))

    @functools.cached_property
    def _usual_energy(self) -> float:
        rng = generator("usual energy")
        sizes = [abs(self.raw_energy(self.random_state(rng))) for _ in range(16)]
        return math.sqrt(self.size) * float(np.median(sizes))

    def fault(self, cause: str) -> LandscapeError:
        """An error that names the user's file."""
        return LandscapeError(f"{self.path}: {cause}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn an exception in the user's code into a message with its line."""
        try:
            yield
        except LandscapeError:
            raise
        except Exception as error:
            lines = [
                frame.lineno
                for frame in traceback.extract_tb(error.__traceback__)
                if frame.filename == self.path
            ]
            where = f", line {lines[-1]}" if lines else ""
            raise LandscapeError(f"{self.path}{where}: {type(error).__name__}: {error}") from None

    def _array(self, name: str, argument: object) -> np.ndarray:
        with self.blamed():
            array = np.array(getattr(self.module, name)(self.data, argument), order="C")
        if array.dtype.kind not in "biuf" or not array.ndim:
            raise self.fault(f"{name} must return an array of numbers")
        if name == "random_state" and array.ndim > 1:
            raise self.fault(f"a state must be a 1-D array, not one of shape {array.shape}; flatten it")
        return array

    def _compile(self, name: str, caller: jit.Function, *arguments: object) -> tuple[Callable, object]:
        """The function as kernels call it, and its return type."""
        function = getattr(self.module, name)
        try:
            types = tuple(map(numba.typeof, (self.data, *arguments)))
            choices = self.moves[1] if caller is _call_with_choice else 0
            plain = getattr(function, "py_func", function)
            compiled, wrapper = _wrap(plain, caller, choices, digest(describe(function)))
            compiled.compile(types)
        except (NumbaError, ValueError, TypeError) as error:
            cause = "\n".join(line for line in str(error).splitlines()[:24] if line.strip())
            advice = "it and the data may use only numbers, arrays and tuples"
            raise self.fault(f"Numba cannot compile {name}; {advice}.\n{cause}") from None
        return wrapper, next(own.return_type for own in compiled.nopython_signatures if own.args == types)


@functools.cache
def _wrap(
    function: jit.Function, caller: jit.Function, choices: int, version: str
) -> tuple[Dispatcher, jit.Function]:
    compiled = numba.njit(function, nogil=True, forceinline=True, error_model="numpy")
    return compiled, jit.composed(caller, version, users=compiled, CHOICES=choices)


def _without_comments(text: str) -> str:
    try:
        return ast.dump(ast.parse(text))
    except SyntaxError:  # in a file of a helper package that is never run
        return text
