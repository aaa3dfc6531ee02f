"""From whatever people have to a tagger."""

from __future__ import annotations

import copy
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.core.files import DATA
from coffea_irc.core.jets import Array, Jets
from coffea_irc.taggers.base import FunctionTagger, Tagger
from coffea_irc.taggers.images import NetworkTagger, load_model
from coffea_irc.taggers.network import Network
from coffea_irc.taggers.observables import OBSERVABLES, Observable
from coffea_irc.taggers.onnx import OnnxTagger

NETWORKS = ("cnn", "cnn-robust", "mlp")


def load_tagger(source: Any = "cnn", *, name: str | None = None, **options: Any) -> Tagger:
    """A tagger from a built-in's name, a model file or folder, ``"module:function"``, or a callable.

    Args:
        source: Models may be ours (``.npz``), Keras files or SavedModels that take images, or ONNX files with weaver's
            ``preprocess.json``. A callable gets ``jets * var * Momentum4D`` and returns ``(n,)`` or ``(n, members)``.
        name: What reports call it.
        **options: For models only.
            ``signal``, ``background``: the classes of a multi-class model, by name or number; the score is S / (S + B).
            ``logits``: score ln(S / B), which does not saturate.
            ``engine``: ``"auto"``, ``"sparse"`` or ``"tensorflow"``, for image networks.
            ``imaging``: the :class:`Imaging` that a Keras model was trained with.
            ``features``, ``carry``, ``preprocess``: for ONNX, functions for inputs that are not kinematic, the names of
            those to carry over from the particles' fields, and where ``preprocess.json`` is.
    """
    build = _loader(source)
    if unknown := set(options) - _accepted(build):
        raise IRCError(f"the tagger {source!r} does not take the option {', '.join(sorted(unknown))}; leave it out")
    tagger = build(**options)
    if name is not None:
        tagger = copy.copy(tagger)
        tagger.name = name
    return tagger


def load_taggers(sources: Sequence[str], options: Mapping[str, Any]) -> list[Tagger]:
    """Several taggers with distinct names. Each gets the options that it takes, and each option must find a taker."""
    builds = {source: _loader(source) for source in sources}
    if unused := set(options).difference(*map(_accepted, builds.values())):
        raise IRCError(f"none of these taggers takes the option {', '.join(sorted(unused))}; leave it out")
    taggers = {
        source: build(**{k: v for k, v in options.items() if k in _accepted(build)}) for source, build in builds.items()
    }
    names = [tagger.name for tagger in taggers.values()]
    return [load_tagger(t, name=source if names.count(t.name) > 1 else None) for source, t in taggers.items()]


def _accepted(build: Callable[..., Tagger]) -> set[str]:
    """The options that a loader takes."""
    return set(inspect.signature(build).parameters)


def _loader(source: Any) -> Callable[..., Tagger]:
    """The function that makes this source's tagger from its options."""
    if callable(source):
        return lambda: source if isinstance(source, Tagger) else FunctionTagger(source)
    if not isinstance(source, str | os.PathLike):
        raise IRCError(f"a tagger is a name, a path or a callable, not {type(source).__name__}")
    text = os.fspath(source)
    path = Path(text).expanduser()
    if isinstance(source, str):
        if source in NETWORKS:
            return _network(source, lambda: _bundled(source))
        if observable := Observable.named(source):
            return lambda: observable
        if ":" in source and not path.exists():
            return lambda: ImportedTagger(source)
    if not path.exists():
        known = ", ".join([*NETWORKS, *OBSERVABLES])
        raise IRCError(f"{text}: no such tagger; give a model's path, module:function, or one of {known}")
    models = sorted(path.glob("*.onnx")) if path.is_dir() else [path]
    if (path / "saved_model.pb").exists() or path.suffix in (".keras", ".h5", ".hdf5"):
        return partial(load_model, path)
    if len(models) == 1 and models[0].suffix == ".onnx":
        return partial(OnnxTagger, models[0])
    if path.suffix == ".npz":
        return _network(path.stem, lambda: Network.load(path))
    raise IRCError(f"{text} is not one model; give a .npz, .keras, .h5 or .onnx file, a SavedModel, or module:function")


def _network(name: str, read: Callable[[], Network]) -> Callable[..., Tagger]:
    return lambda engine="auto", logits=False: NetworkTagger(name, read(), engine=engine, logits=logits)


@lru_cache
def _bundled(name: str) -> Network:
    return Network.load(DATA / f"{name}.npz")


class ImportedTagger(Tagger):
    """``module:name`` or ``file.py:name``. Each worker imports it, so the module's globals need not be picklable."""

    def __init__(self, source: str) -> None:
        module, _, self.attribute = source.rpartition(":")
        file = Path(module).expanduser().resolve()
        self.folder, self.module = (file.parent, file.stem) if module.endswith(".py") else (Path.cwd(), module)
        inner = self._inner()
        for trait in inspect.get_annotations(Tagger):
            setattr(self, trait, getattr(inner, trait))

    def _inner(self) -> Tagger:
        if str(self.folder) not in sys.path:
            sys.path.insert(0, str(self.folder))
        try:
            found: Any = reduce(getattr, self.attribute.split("."), importlib.import_module(self.module))
        except Exception as error:
            found = f"{type(error).__name__}: {error}"
        if not callable(found):
            raise IRCError(f"{self.module}:{self.attribute} gives no callable ({found}); check it from {self.folder}")
        return load_tagger(found)

    @property
    def device(self) -> str:
        """Where the scores are computed in this process."""
        return self._inner().device

    def _score(self, versions: Iterator[Jets]) -> Array:
        return self._inner()._score(versions)
