"""What a user's function is made of: its code, and the values that this code names."""

from __future__ import annotations

import dis
import functools
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from coffea_irc.core.provenance import digest_of

LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(PurePath(__file__).parents[1]),
)
ENTRIES = ("__call__", "forward", "call")  # the methods by which objects are called
MAX_ITEMS, MAX_BYTES = 10_000, 64 << 20  # a larger container or array is known by its size


def is_library(file: str | None) -> bool:
    """Whether a source file is an installed library's rather than the user's own."""
    return str(file).startswith((*LIBRARIES, "<frozen")) or "site-packages" in str(file)


def state_of(functions: Iterable[Callable[..., Any]]) -> dict[str, str]:
    """A digest for each piece of code and each plain value that these reach, by the path that leads to it.

    Libraries are not entered, and their objects are known by their type alone: scores must tell those apart.
    """
    walk = _Walk()
    for number, function in enumerate(functions):
        walk.visit(str(number), function, set(ENTRIES), enter=True)
    # What the code itself assigns to is a counter or a cache, and differs between workers.
    return {path: digest for path, digest in walk.found.items() if not walk.assigned & set(path.split("."))}


class _Walk:
    def __init__(self) -> None:
        self.found: dict[str, str] = {}
        self.assigned: set[str] = set()
        self.seen: set[tuple[int, str]] = set()

    def visit(self, path: str, value: Any, names: set[str], *, enter: bool = False) -> None:
        """``names`` are the attributes that the code which holds ``value`` may ask it for."""
        self.found[path] = digest_of(self._describe(path, value, names, enter))[:16]

    def _first(self, value: Any, name: str = "") -> bool:
        new = (id(value), name) not in self.seen
        self.seen.add((id(value), name))
        return new

    def _describe(self, path: str, value: Any, names: set[str], enter: bool = False) -> Any:
        if value is None or isinstance(value, Number | str | bytes | np.generic | PurePath | range | slice):
            return repr(value)
        if isinstance(value, np.ndarray):
            fits = value.nbytes <= MAX_BYTES and not value.dtype.hasobject
            return [value.shape, digest_of(value.tobytes()) if fits else None]
        if isinstance(value, list | tuple | dict) and len(value) <= MAX_ITEMS:
            if not isinstance(value, tuple) and not self._first(value):
                return "again"
            items = value.items() if isinstance(value, dict) else enumerate(value)
            return [
                [self._describe(path, key, names), self._describe(f"{path}.{i}", item, names)]
                for i, (key, item) in enumerate(items)
            ]
        if isinstance(value, functools.partial):
            self.visit(f"{path}.func", value.func, names, enter=enter)
            names = names | _names(value.func)
            return [self._describe(f"{path}.args", part, names) for part in (value.args, value.keywords)]
        if isinstance(value, MethodType):
            self.visit(f"{path}.self", value.__self__, _names(value))
            value = value.__func__
        if isinstance(value, FunctionType) and (enter or not is_library(value.__code__.co_filename)):
            return self._function(path, value)
        self._attributes(path, value, names)
        return value.__name__ if isinstance(value, FunctionType | type | np.ufunc) else type(value).__name__

    def _function(self, path: str, function: FunctionType) -> Any:
        if self._first(function):
            names = _names(function) | set(ENTRIES)
            steps = (step for code in _nested(function.__code__) for step in dis.get_instructions(code))
            self.assigned |= {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_ATTR")}
            own = {step.argval for step in dis.get_instructions(function) if step.opname == "STORE_DEREF"}
            reached = {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}
            for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
                if name not in own:
                    with suppress(ValueError):  # not yet assigned
                        reached[name] = cell.cell_contents
            reached |= {"defaults": function.__defaults__, "keywords": function.__kwdefaults__}
            for name, value in reached.items():
                self.visit(f"{path}.{name}", value, names)
        return [
            [code.co_code.hex(), code.co_names, list(map(_constant, code.co_consts))]
            for code in _nested(function.__code__)
        ]

    def _attributes(self, path: str, value: Any, names: set[str]) -> None:
        if isinstance(value, ModuleType) and is_library(getattr(value, "__file__", LIBRARIES[0])):
            return
        own = getattr(value, "__dict__", {})
        classes = value.__mro__ if isinstance(value, type) else type(value).__mro__
        for name in sorted(names | {"__wrapped__"}):
            holder = own if name in own else next((vars(c) for c in classes if name in vars(c)), {})
            if name in holder and self._first(value, name):
                found = holder[name]
                if isinstance(found, staticmethod | classmethod | property):
                    found = found.fget if isinstance(found, property) else found.__func__
                is_method = holder is not own and isinstance(found, FunctionType)
                if holder is own or not callable(found) or (is_method and not is_library(found.__code__.co_filename)):
                    self.visit(f"{path}.{name}", found, names)
                    if is_method:
                        self._attributes(path, value, _names(found))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names(function: Any) -> set[str]:
    """The globals and attributes that a function's code names."""
    code = getattr(function, "__code__", None)
    return {name for part in _nested(code) for name in part.co_names} if isinstance(code, CodeType) else set()


def _constant(value: Any) -> str:
    return (
        "" if isinstance(value, CodeType) else repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
    )
