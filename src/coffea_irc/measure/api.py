"""The measurements as functions of arrays."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

from coffea_irc.core.boundary import as_sample
from coffea_irc.formats.branches import is_lazy
from coffea_irc.measure.measurement import Measurement
from coffea_irc.measure.probe import LIMITS, Probe, ProbeResult
from coffea_irc.measure.study import Study, StudyResult
from coffea_irc.measure.tag import Tag, TagResult
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.loading import load_tagger

Inputs = Mapping[str, Any] | None


def study(
    jets: Any, tagger: Any = "cnn", *, weights: Any = None, inputs: Inputs = None, **settings: Any
) -> StudyResult:
    """The test of arXiv:1806.01263: score each jet with its gluon, and with the gluon merged into the nearest quark.

    Args:
        jets: Flat jets, event-nested jets, or the table from :func:`read`. Lazy ones give a ``dask.delayed`` result.
        tagger: Whatever :func:`load_tagger` takes.
        weights: One per outermost row, or one per jet. By default the table's own, or 1.
        inputs: Arrays with one entry per row or per jet, passed to a callable as keywords, unchanged by any emission.
        **settings: See :class:`Study`. The paper's cuts apply unless others are given.
    """
    return measure(Study(**settings), load_tagger(tagger), jets, weights, None, inputs)


def probe(
    jets: Any, tagger: Any = "cnn", *, weights: Any = None, labels: Any = None, inputs: Inputs = None, **settings: Any
) -> ProbeResult:
    """Add ever softer particles and ever narrower splittings to any jets, and judge whether the score follows.

    The arguments are those of :func:`study`, and the settings those of :class:`Probe`. With ``labels`` (1 signal,
    0 background), efficiencies are given for each class.
    """
    return measure(Probe(**settings), load_tagger(tagger), jets, weights, labels, inputs)


def tag(
    jets: Any, tagger: Any = "cnn", *, weights: Any = None, labels: Any = None, inputs: Inputs = None, **settings: Any
) -> TagResult:
    """Score histograms and, with ``labels`` (1 signal, 0 background), the ROC curve, AUC and rejection.

    The arguments are those of :func:`study`, and the settings those of :class:`Tag`.
    """
    return measure(Tag(**settings), load_tagger(tagger), jets, weights, labels, inputs)


def assert_safe(jets: Any, tagger: Any, **options: Any) -> ProbeResult:
    """For pytest: :func:`probe`, and fail with the reasons unless both limits are safe."""
    __tracebackhide__ = True
    result = probe(jets, tagger, **options)
    limits = {name: result.limit(name) for name in LIMITS}
    if faults := [f"{name}: {v['verdict']}. {v['reason']}" for name, v in limits.items() if v["verdict"] != "safe"]:
        raise AssertionError("\n".join([f"{result.tagger['name']} is not shown to be IRC safe", *faults]))
    return result


def measure(
    measurement: Measurement,
    tagger: Tagger,
    jets: Any,
    weights: Any,
    labels: Any,
    inputs: Inputs,
    origin: tuple[str, int] = ("", 0),
) -> Any:
    """The result for concrete arrays, or a delayed one for lazy arrays. ``origin`` is the file and its first row."""
    names = list(inputs or {})

    def kernel(tagger: Tagger, jets: Any, weights: Any, labels: Any, *values: Any) -> Any:
        given = dict(zip(names, values, strict=True))
        fields = measurement.columns(tagger)
        sample = as_sample(jets, weights=weights, labels=labels, inputs=given, fields=fields, first_row=origin[1])
        return measurement(sample, tagger, origin[0])

    arrays = [jets, weights, labels, *(inputs or {}).values()]
    if not is_lazy(jets):
        return kernel(tagger, *arrays)

    import dask

    shared = dask.delayed(tagger, traverse=False)
    columns = [array.to_delayed() if is_lazy(array) else [array] * jets.npartitions for array in arrays]
    parts = [dask.delayed(kernel)(shared, *partition) for partition in zip(*columns, strict=True)]
    while len(parts) > 1:
        parts = [dask.delayed(reduce)(operator.add, parts[i : i + 8]) for i in range(0, len(parts), 8)]
    return parts[0]
