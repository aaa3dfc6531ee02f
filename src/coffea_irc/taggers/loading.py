"""From whatever people have to a tagger."""

from __future__ import annotations

import copy
import importlib
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.core.files import DATA
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.imported import ImportedTagger, Source
from coffea_irc.taggers.models import ensemble
from coffea_irc.taggers.models.function import FunctionTagger
from coffea_irc.taggers.models.network import Network
from coffea_irc.taggers.observables import OBSERVABLES, Observable

NETWORKS = ("cnn", "cnn-robust", "mlp")
# Modules of ``models`` with ``recognises(path)`` and ``load(path, *, options)``, and what messages call their files.
MODEL_FILES = {"keras": ".keras, .h5, a SavedModel", "onnx": ".onnx", "ensemble": ".npz"}


def load_tagger(
    source: Any = "cnn", *, name: str | None = None, signal_is_low: bool | None = None, **options: Any
) -> Tagger:
    """A tagger from a built-in's name, a model file or folder, ``"module:function"``, or a callable.

    Args:
        source: Models may be ours (``.npz``), Keras files or SavedModels that take images, or ONNX files with weaver's
            ``preprocess.json``. A callable gets ``jets * var * Momentum4D`` and returns ``(n,)`` or ``(n, members)``.
        name: What reports call it.
        signal_is_low: Whether signal jets score low, and so are tagged below a threshold.
        **options: For models and functions:
            ``signal``, ``background``: outputs that are classes, by name or number; the score is S / (S + B).
            ``logits``: score ln(S / B), which does not saturate.
            ``outputs``: ``"probabilities"`` or ``"logits"``, where the outputs' own values do not tell.
            For image networks, ``engine``: ``"auto"``, ``"sparse"`` or ``"tensorflow"``; and
            ``imaging``: the :class:`Imaging` that a Keras model was trained with.
            For ONNX, ``features``, ``carry``, ``preprocess``: functions for inputs that are not kinematic, the names of
            those to carry over from the particles' fields, and where ``preprocess.json`` is.
    """
    build = _loader(source)
    if unknown := set(options) - _accepted(build):
        raise IRCError(f"the tagger {source!r} does not take the option {', '.join(sorted(unknown))}; leave it out")
    tagger = build(**options)
    for trait, value in (("name", name), ("signal_is_low", signal_is_low)):
        if value is not None:
            tagger = copy.copy(tagger)
            setattr(tagger, trait, value)
    return tagger


def load_taggers(sources: Sequence[str], options: Mapping[str, Any]) -> tuple[list[Tagger], set[str]]:
    """Several taggers with distinct names, each given the options that it takes; and the options that none takes."""
    builds = {source: _loader(source) for source in sources}
    taggers = {
        source: build(**{k: v for k, v in options.items() if k in _accepted(build)}) for source, build in builds.items()
    }
    names = [tagger.name for tagger in taggers.values()]
    named = [load_tagger(t, name=source if names.count(t.name) > 1 else None) for source, t in taggers.items()]
    return named, set(options).difference(*map(_accepted, builds.values()))


def _accepted(build: Callable[..., Tagger]) -> set[str]:
    """The options that a loader takes."""
    return set(inspect.signature(build).parameters)


def _loader(source: Any) -> Callable[..., Tagger]:
    """The function that makes this source's tagger from its options."""
    if isinstance(source, Tagger):
        return lambda: source
    if callable(source):
        return partial(FunctionTagger, source)
    if not isinstance(source, str | os.PathLike):
        raise IRCError(f"a tagger is a name, a path or a callable, not {type(source).__name__}")
    text = os.fspath(source)
    path = Path(text).expanduser()
    if isinstance(source, str):
        if source in NETWORKS:
            return partial(ensemble.tagger_of, source, _bundled(source))
        if observable := Observable.named(source):
            return lambda: observable
        if ":" in source and not path.exists():
            return _imported(Source(source))
    if not path.exists():
        known = ", ".join([*NETWORKS, *OBSERVABLES])
        raise IRCError(f"{text}: no such tagger; give a model's path, module:function, or one of {known}")
    for name in MODEL_FILES:
        module = importlib.import_module(f"coffea_irc.taggers.models.{name}")
        if module.recognises(path):
            return partial(module.load, path)
    raise IRCError(f"{text} is not one model; give {', '.join(MODEL_FILES.values())}, or module:function")


def _imported(source: Source) -> Callable[..., Tagger]:
    """It takes the options of what it imports."""
    build = partial(ImportedTagger, source)
    build.__signature__ = inspect.signature(_loader(source.find()))  # type: ignore[attr-defined]
    return build


@lru_cache
def _bundled(name: str) -> Network:
    return Network.load(DATA / f"{name}.npz")
