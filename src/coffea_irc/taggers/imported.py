"""Taggers named ``module:name`` or ``file.py:name``. Each worker imports them, so they need not be picklable."""

from __future__ import annotations

import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.provenance import digest_of
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.state import is_library

_lock = threading.RLock()
_folders: dict[tuple[Path, str], dict[str, ModuleType]] = {}  # the modules imported from each, by their content


class Source:
    """Where the callable is.

    Two folders may both have a ``model.py`` and a ``utils.py``, and Python keeps one module of each name. So a folder
    and its modules are known to Python only while its own code runs.
    """

    def __init__(self, text: str) -> None:
        module, _, self.attribute = text.rpartition(":")
        file = Path(module).expanduser().resolve()
        self.folder, self.module = (file.parent, file.stem) if module.endswith(".py") else (Path.cwd(), module)
        spec = PathFinder.find_spec(self.module.partition(".")[0], [str(self.folder)])
        if module.endswith(".py") and not file.is_file():
            raise IRCError(f"{module}: no such file; check the path")
        self.is_local, self.is_file = spec is not None, module.endswith(".py")
        files = sorted(self.folder.glob("*.py")) if self.is_local else []
        if spec and spec.submodule_search_locations:
            files += sorted(Path(next(iter(spec.submodule_search_locations))).rglob("*.py"))
        self.version = digest_of(*(path.read_bytes() for path in files if path.is_file()))
        beside = (
            path
            for path in (self.folder.iterdir() if self.is_local else ())
            if path.suffix == ".py" or any(path.glob("*.py"))
        )
        self.names = {path.stem for path in beside} - {"coffea_irc", "__main__"}
        self.names -= sys.stdlib_module_names

    def active(self) -> Any:
        """A context in which the module and its neighbours can be imported."""
        with _lock:
            file = getattr(sys.modules.get(self.module), "__file__", None)
        # A module that the user's program has imported from here is theirs, with whatever they have set in it.
        is_theirs = file and not self.is_file and Path(file).resolve().is_relative_to(self.folder)
        return self._swapped_in() if self.is_local and not is_theirs else nullcontext()

    def find(self) -> Any:
        """The callable."""
        try:
            with self.active():
                found: Any = reduce(getattr, self.attribute.split("."), importlib.import_module(self.module))
        except Exception as error:
            found = f"{type(error).__name__}: {error}"
        if not callable(found):
            raise IRCError(f"{self.module}:{self.attribute} gives no callable ({found}); check it from {self.folder}")
        return found

    @contextmanager
    def _swapped_in(self) -> Iterator[None]:
        with _lock:
            ours = _folders.setdefault((self.folder, self.version), {})
            if not ours:
                importlib.invalidate_caches()
            theirs = {name: sys.modules.pop(name) for name in self._loaded()}
            sys.modules.update(ours)
            sys.path.insert(0, str(self.folder))
            # Cached bytecode would miss an edit that keeps the file's size within the same second.
            wrote, sys.dont_write_bytecode = sys.dont_write_bytecode, True
            try:
                yield
            finally:
                sys.dont_write_bytecode = wrote
                sys.path.remove(str(self.folder))
                ours.update({name: sys.modules.pop(name) for name in self._loaded()})
                sys.modules.update(theirs)

    def _loaded(self) -> list[str]:
        """The modules in Python's table that are this folder's, or a user's of the same name."""
        named = (name for name in list(sys.modules) if name.partition(".")[0] in self.names)
        return [name for name in named if not is_library(getattr(sys.modules[name], "__file__", None))]


class ImportedTagger(Tagger):
    """Stands for the function, model or tagger that a :class:`Source` gives."""

    def __init__(self, source: Source, load: Callable[..., Tagger], **options: Any) -> None:
        self.source, self.load, self.given = source, load, options
        for trait in inspect.get_annotations(Tagger):
            setattr(self, trait, getattr(self.inner, trait))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_inner"}

    @property
    def inner(self) -> Tagger:
        """The tagger itself, in this process."""
        if "_inner" not in self.__dict__:
            found = self.source.find()
            with self.source.active():
                self._inner = self.load(found, **self.given)
        return self._inner

    @property
    def device(self) -> str:
        """Where the scores are computed in this process."""
        return self.inner.device

    @property
    def code(self) -> Sequence[Callable[..., Any]]:
        """The user's own functions that it runs."""
        return self.inner.code

    def check(self, jets: Jets) -> None:
        """That of the tagger itself."""
        self.inner.check(jets)

    def _score(self, versions: Iterator[Jets]) -> Array:
        inner = self.inner
        with self.source.active():
            scores = inner._score(versions)
        self.classes, self.output = inner.classes, inner.output
        return scores
