"""From whatever people have to a tagger."""

from __future__ import annotations

import copy
import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.core.files import DATA
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.imported import ImportedTagger, Source
from coffea_irc.taggers.models import ensemble, keras, onnx, pytorch
from coffea_irc.taggers.models.arrays import ArrayFunction, ArrayModel
from coffea_irc.taggers.models.function import FunctionTagger, name_of
from coffea_irc.taggers.models.network import Network
from coffea_irc.taggers.models.points import CloudTagger
from coffea_irc.taggers.observables import OBSERVABLES, Observable
from coffea_irc.taggers.options import accepted, options_of

NETWORKS = ("cnn", "cnn-robust", "mlp")
# Modules of ``models`` with ``recognises(path)`` and ``load(path, *, options)``, and what messages call their files.
MODEL_FILES = {"keras": ".keras, .h5, a SavedModel", "onnx": ".onnx", "ensemble": ".npz", "pytorch": ""}


def load_tagger(
    source: Any = "cnn", *, name: str | None = None, signal_is_low: bool | None = None, **options: Any
) -> Tagger:
    """A tagger from a built-in's name, a model or its file, a function, or ``"module:name"`` for either.

    Args:
        source: With ``cloud``: a PyTorch module, a Keras model or file, a SavedModel, an ONNX file, or any function of
            padded arrays. Without: an ONNX file with weaver's ``preprocess.json``, a Keras file or SavedModel that
            takes images, one of our networks (``.npz``), or a function that gets ``jets * var * Momentum4D`` and
            returns ``(n,)`` or ``(n, members)``.
        name: What reports call it.
        signal_is_low: Whether signal jets score low, and so are tagged below a threshold.
        **options: For models and functions:
            ``signal``, ``background``: outputs that are classes, by name, pattern or number; the score is S / (S + B).
            ``logits``: score ln(S / B), which does not saturate.
            ``outputs``: ``"probabilities"`` or ``"logits"``, where the outputs' own values do not tell.
            For models, ``output``: which of several holds the score; and for a SavedModel, ``signature``.
            For point clouds, ``cloud``: the :class:`Cloud`; and ``batch_size``: the most jets in one call.
            In place of a cloud, ``preprocess``: weaver's file; with ``features``, functions for the inputs that are not
            known, and ``carry``, the names of those to take from the particles' fields.
            For image networks, ``engine``: ``"auto"``, ``"sparse"`` or ``"tensorflow"``; and
            ``imaging``: the :class:`Imaging` that a Keras model was trained with.
    """
    build = _loader(source)
    if unknown := set(options) - accepted(build):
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
    takes = {source: accepted(build) for source, build in builds.items()}
    # Without a cloud, the options that describe one are meant for the ONNX files, if there are any.
    exports = [source for source in sources if onnx.recognises(Path(source).expanduser())]
    for source in set(sources).difference(exports) if exports and "cloud" not in options else ():
        takes[source] -= {"preprocess", "carry", "batch_size"}
    taggers = {s: build(**{k: v for k, v in options.items() if k in takes[s]}) for s, build in builds.items()}
    names = [tagger.name for tagger in taggers.values()]
    named = [load_tagger(t, name=source if names.count(t.name) > 1 else None) for source, t in taggers.items()]
    return named, set(options).difference(*takes.values())


def on_the_same_classes(taggers: Sequence[Tagger]) -> list[Tagger]:
    """Copies, in which an observable is judged on the same classes as the model beside it."""
    classes, copies = next((tagger.classes for tagger in taggers if tagger.classes), None), [*map(copy.copy, taggers)]
    for tagger in copies:
        tagger.borrowed_classes = classes
    return copies


@options_of(FunctionTagger, CloudTagger)
def _of_callable(source: Callable[..., Any], **options: Any) -> Tagger:
    if isinstance(source, type):
        raise IRCError(f"{source.__name__} is a class; pass the model that you make of it, with its weights loaded")
    if options.get("cloud") is None and not options.get("preprocess"):
        if unknown := {key for key, value in options.items() if value is not None} - accepted(FunctionTagger):
            raise IRCError(
                f"a function of jets does not take {', '.join(sorted(unknown))}; pass cloud= or leave it out"
            )
        return FunctionTagger(source, **{key: value for key, value in options.items() if value is not None})
    model: ArrayModel = ArrayFunction(source)
    if keras.is_model(source):  # first: on the PyTorch back end it is a module too
        model = keras.KerasObject(source)
    elif pytorch.is_module(source):
        model = pytorch.TorchModel(source)
    return CloudTagger(name_of(source), model, **options)


def _loader(source: Any) -> Callable[..., Tagger]:
    """The function that makes this source's tagger from its options."""
    if isinstance(source, Tagger):
        return lambda: source
    if callable(source):
        return partial(_of_callable, source)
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
    raise IRCError(f"{text} is not one model; give {', '.join(filter(None, MODEL_FILES.values()))}, or module:name")


def _imported(source: Source) -> Callable[..., Tagger]:
    """It takes the options of what it imports."""

    @options_of(_loader(source.find()))
    def build(**options: Any) -> Tagger:
        return ImportedTagger(source, load_tagger, **options)

    return build


@lru_cache
def _bundled(name: str) -> Network:
    return Network.load(DATA / f"{name}.npz")
