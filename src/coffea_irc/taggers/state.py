"""What a user's function is made of: its code, and the values that this code names.

Starting from the function, every global, closure variable and default is looked at, and of every object the attributes
that some code on the way has named. Each gets a digest under the path that led to it, such as ``0.self.cut``.
"""

from __future__ import annotations

import dis
import functools
import inspect
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Number
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Jets
from coffea_irc.core.particles import COORDINATES, STORED
from coffea_irc.core.provenance import digest_of

LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), str(PurePath(__file__).parents[1]))
ENTRIES = {"__call__", "forward", "call", "__wrapped__", "pyfunc"}  # where an object keeps what it runs
READING = ("open", "load", "read", "from_file", "genfromtxt", "environ", "getenv")  # how such calls' names begin
BARE = ("LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME", "IMPORT_FROM")  # unlike jets.pt, which reads no global pt
MAX_ITEMS, MAX_BYTES = 10_000, 64 << 20  # of a container and of an array that are looked into


def is_library(file: str | None) -> bool:
    """Whether a source file is an installed library's rather than the user's own."""
    return str(file).startswith((*LIBRARIES, "<frozen")) or "site-packages" in str(file)


@dataclass
class State:
    """What was found.

    Attributes:
        names: The globals and attributes that any of the code names.
        opaque: Whether an object was met whose content is not wholly known.
        assigned: The globals and attributes that any of the code assigns to.
    """

    names: set[str] = field(default_factory=set)
    opaque: bool = False
    assigned: set[str] = field(default_factory=set)
    _digests: dict[str, str] = field(default_factory=dict)
    _seen: dict[tuple[int, str], Any] = field(default_factory=dict)  # holds the objects, so that no id is used again

    @staticmethod
    def of(functions: Iterable[Callable[..., Any]]) -> State:
        """Of these functions together."""
        state = State()
        for number, function in enumerate(functions):
            state._visit(str(number), function, ENTRIES, is_root=True)
        return state

    @property
    def digests(self) -> dict[str, str]:
        """By path. What the code itself assigns to is a counter or a cache, and is left out."""
        return {path: digest for path, digest in self._digests.items() if not self.assigned & set(path.split("."))}

    @property
    def is_complete(self) -> bool:
        """Whether the digests cover all that decides the scores: no opaque object, and no file read on the way."""
        return not self.opaque and not any(name.startswith(READING) for name in self.names)

    def _visit(self, path: str, value: Any, asked: set[str], *, is_root: bool = False) -> None:
        """``asked`` are the attributes that the code which holds ``value`` may ask it for."""
        self._digests[path] = digest_of(self._content(path, value, asked, is_root))[:16]

    def _is_new(self, value: Any, attribute: str = "") -> bool:
        new = (id(value), attribute) not in self._seen
        self._seen[id(value), attribute] = value
        return new

    def _content(self, path: str, value: Any, asked: set[str], is_root: bool = False) -> Any:
        """``value`` in plain terms."""
        if value is None or isinstance(value, Number | str | bytes | np.generic | PurePath | range | slice):
            return repr(value)
        if (array := _as_array(value)) is not None:
            return [array.shape, digest_of(array.tobytes())]
        if isinstance(value, list | tuple | dict | deque) and len(value) <= MAX_ITEMS:
            if not isinstance(value, tuple) and not self._is_new(value):
                return "again"
            items = [*value, *value.values()] if isinstance(value, dict) else value
            return [self._content(f"{path}.{i}", item, asked) for i, item in enumerate(items)]
        if isinstance(value, functools.partial):
            self._visit(f"{path}.func", value.func, asked, is_root=is_root)
            return self._content(f"{path}.args", (value.args, value.keywords), asked | _named_in(value.func))
        if isinstance(value, MethodType):
            self._visit(f"{path}.self", value.__self__, _named_in(value))
            value = value.__func__
        if isinstance(value, FunctionType) and (is_root or not is_library(value.__code__.co_filename)):
            self._follow_variables(path, value)
            return [[code.co_code.hex(), code.co_names, _constants(code)] for code in _nested(value.__code__)]
        self._follow_attributes(path, value, asked | ENTRIES)
        if isinstance(value, FunctionType | BuiltinFunctionType | ModuleType | type | np.ufunc):
            return value.__name__
        self._follow_arrays(path, value)
        return type(value).__name__

    def _follow_variables(self, path: str, function: FunctionType) -> None:
        if not self._is_new(function):
            return
        names, code = _named_in(function), function.__code__
        self.names |= names
        steps = [step for part in _nested(code) for step in dis.get_instructions(part)]
        self.assigned |= {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_ATTR")}
        nonlocals = {step.argval for step in steps if step.opname == "STORE_DEREF"}
        bare = {step.argval for step in steps if step.opname in BARE}
        variables = {name: function.__globals__[name] for name in sorted(bare) if name in function.__globals__}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                variables |= {} if name in nonlocals else {name: cell.cell_contents}
        for name, value in (variables | {"defaults": (function.__defaults__, function.__kwdefaults__)}).items():
            self._visit(f"{path}.{name}", value, names)

    def _follow_attributes(self, path: str, value: Any, asked: set[str]) -> None:
        if isinstance(value, ModuleType) and _is_installed(value):
            return
        for name in sorted(asked):
            found, is_method = _attribute(value, name)
            if found is not None and self._is_new(value, name):
                self._visit(f"{path}.{name}", found, asked)
                if is_method:
                    self._follow_attributes(path, value, _named_in(found))

    def _follow_arrays(self, path: str, value: Any) -> None:
        """A library's object, such as a lookup table or a network, is known at least by the arrays that it holds."""
        modules = (sys.modules.get(kind.__module__) for kind in type(value).__mro__[:-1])
        self.opaque |= any(m is not None and m.__name__ != "__main__" and _is_installed(m) for m in modules)
        if self._is_new(value):
            parts = value.state_dict() if hasattr(type(value), "state_dict") else getattr(value, "__dict__", {})
            for name, part in parts.items():
                if _as_array(part) is not None:
                    self._visit(f"{path}.{name}", part, set())


def methods_of(objects: Iterable[Any]) -> list[FunctionType]:
    """Those of the user's own classes among these objects, but for what only builds them."""
    kinds = dict.fromkeys(kind for value in objects for kind in type(value).__mro__)
    found = (getattr(value, "__func__", value) for kind in kinds for _, value in sorted(vars(kind).items()))
    methods = (inspect.unwrap(value) for value in found if isinstance(value, FunctionType))
    return [m for m in methods if m.__name__ not in ("__init__", "build") and not is_library(m.__code__.co_filename)]


def refuse_shadowed(functions: Iterable[Callable[..., Any]], jets: Jets) -> None:
    """``jets.z`` is the vector's coordinate, even where the user has stored something else under that name."""
    renamed = {name.removeprefix(STORED) for name in jets.fields if name.startswith(STORED)} & COORDINATES
    if renamed and (named := sorted(renamed & State.of(functions).names)):
        raise IRCError(
            f"reads {named[0]}, which is a coordinate of the momentum and not the field that is stored under that "
            f"name; read jets.{STORED}{named[0]} for the field, or remove the field"
        )


def _is_installed(module: ModuleType) -> bool:
    return is_library(getattr(module, "__file__", LIBRARIES[0]))


def _attribute(value: Any, name: str) -> tuple[Any, bool]:
    """Without running a property; and whether it is a method of the user's. None if absent, or a library's method."""
    if name in getattr(value, "__dict__", ()):
        found = vars(value)[name]
        return getattr(found, "__func__", found) if isinstance(found, staticmethod | classmethod) else found, False
    found = next((vars(c)[name] for c in type(value).__mro__ if name in vars(c)), None)
    if type(found).__name__ == "member_descriptor":  # of __slots__
        return getattr(value, name, None), False
    if isinstance(found, staticmethod | classmethod | property):
        found = found.fget if isinstance(found, property) else found.__func__
    if isinstance(found, FunctionType) and not is_library(found.__code__.co_filename):
        return found, True
    return None if callable(found) or hasattr(found, "__get__") else found, False


def _as_array(value: Any) -> Any:
    """Its numbers, if it is an array, a table, a histogram or a tensor of moderate size; else None."""
    if isinstance(value, type) or not hasattr(type(value), "__array__"):
        return None
    if isinstance(value, ak.Array) and not isinstance(getattr(value.layout, "data", None), np.ndarray):
        return None  # events, which must not be read for this
    with suppress(Exception):
        array = np.asarray(value.detach().cpu().double() if hasattr(type(value), "detach") else value)
        if array.dtype.hasobject and hasattr(value, "columns"):  # a table with text in it
            array = array.astype(str)
        if array.nbytes <= MAX_BYTES and not array.dtype.hasobject:
            return array
    return None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _named_in(function: Any) -> set[str]:
    code = getattr(function, "__code__", None)
    return {name for part in _nested(code) for name in part.co_names} if isinstance(code, CodeType) else set()


def _constants(code: CodeType) -> list[str]:
    plain = (constant for constant in code.co_consts if not isinstance(constant, CodeType))
    return [repr(sorted(map(repr, c)) if isinstance(c, frozenset) else c) for c in plain]
