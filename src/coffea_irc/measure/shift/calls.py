"""The public functions: the measurement, and each jet's scores and shower weights for the user's own histograms."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import STORED
from coffea_irc.core.settings import check_radius
from coffea_irc.formats.branches import compute, is_lazy
from coffea_irc.measure.api import Inputs, measure
from coffea_irc.measure.shift import arguments
from coffea_irc.measure.shift.arguments import NOMINAL
from coffea_irc.measure.shift.emissions import scored
from coffea_irc.measure.shift.result import ShiftResult
from coffea_irc.measure.shift.settings import Shift
from coffea_irc.radiation import showers
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.loading import load_tagger
from coffea_irc.taggers.stored import StoredScores


def shift(
    jets: Any,
    tagger: Any = "cnn",
    *,
    weights: Any = None,
    by: Mapping[str, Any] | None = None,
    working_points: Any = None,
    labels: Any = None,
    inputs: Inputs = None,
    stored: Any = None,
    name: str | None = None,
    signal_is_low: bool | None = None,
    **settings: Any,
) -> ShiftResult:
    """The efficiency, and its shift under each emission and each set of weights, for all jets and in bins.

    Args:
        jets: As in :func:`study`. With stored scores they may also be a collection of whole jets, or None.
        tagger: Whatever :func:`load_tagger` takes; or stored scores, nested like the jets.
        weights: One array, a dict of them with the key ``"nominal"``, or coffea's ``Weights``. Each is a whole weight,
            not a factor, for each event or nested like the jets.
        by: Quantities and categories, by name, for each event or nested like the jets. One with no ``bins`` is a
            category, of text or whole numbers.
        working_points: A list or dict of thresholds. Each is a number, or an array with one for each jet or event.
        labels: 1 for signal and 0 for background, which then get efficiencies of their own.
        inputs: As in :func:`study`.
        stored: Beside a tagger, as in :func:`probe`.
        name: What reports call the tagger.
        signal_is_low: Whether jets are tagged below a threshold.
        **settings: See :class:`Shift`.
    """
    if callable(tagger) or isinstance(tagger, str | os.PathLike) or not hasattr(tagger, "__len__"):
        tagger = load_tagger(tagger, name=name, signal_is_low=signal_is_low)
    elif stored is None:
        tagger, stored = StoredScores(name, signal_is_low), tagger
    else:
        raise IRCError("stored= checks a tagger; with stored scores in the tagger's place, leave it out")
    rows, settings = (stored, settings | {"showers": False}) if jets is None else (jets, settings)
    points, cuts = arguments.threshold_columns(working_points, None if is_lazy(rows) or rows is None else len(rows))
    nominal, varied = arguments.weight_columns(weights)
    extras = {STORED: stored} | varied | cuts | arguments.by_columns(by)
    return measure(Shift(working_points=points, **settings), tagger, jets, nominal, labels, inputs, extras=extras)


def scores(
    jets: Any,
    tagger: Any = "cnn",
    *,
    emissions: Any = None,
    inputs: Inputs = None,
    seed: int = 0,
    radius: float | None = None,
    fields: str = "sampled",
    intrinsic: Any = (),
) -> Any:
    """The score of each jet, in the field ``nominal``, and after each emission, in a field of its name.

    The array is nested like ``jets``, and an ensemble adds an axis for its members. An empty or missing jet has NaN.
    The options are those of :class:`Shift`, and give the very scores that :func:`shift` counts.
    """
    settings = Shift(emissions=emissions, showers=False, seed=seed, radius=radius, fields=fields, intrinsic=intrinsic)
    return _on(partial(_scores, settings, load_tagger(tagger)), {"": jets, **(inputs or {})})


def shower_weights(jets: Any, radius: float | None = None) -> Any:
    """Factors for each jet's weight that turn Pythia's default shower into one with less or more final-state radiation.

    The fields ``fsr_down`` and ``fsr_up`` stand for an alpha_s(mZ) of 0.118 and 0.155 in the place of 0.1365, and are
    nested like ``jets``. They change a sample's shape and not its rate, so divide by the sum of the new weights.
    A jet that is empty, made of partons, or outside 200 to 2,000 GeV or the radii 0.4 to 1.0 has NaN.

    Args:
        jets: As in :func:`study`.
        radius: By default the jets' own; where that is not known, they are taken to be within the range.
    """
    check_radius(radius)
    return _on(partial(_shower_weights, radius), {"": jets})


def _on(kernel: Callable[[Any], ak.Array], arrays: dict[str, Any]) -> Any:
    """At once or, for dask-awkward's arrays, partition by partition."""
    if not is_lazy(arrays[""]):
        return kernel(arrays)
    return compute(kernel, {name: partial(lambda x: x, x) for name, x in arrays.items()}, list(arrays), "")


def _shower_weights(radius: float | None, arrays: Mapping[str, Any]) -> ak.Array:
    sample = as_sample(arrays[""], weights=1.0, columns=showers.COLUMNS)
    found, covered = np.full((2, len(sample)), np.nan), np.flatnonzero(showers.is_covered(sample.jets, radius))
    if len(covered):
        found[:, covered] = showers.estimate(sample.jets, covered).weights
    return sample.like_input(ak.zip(dict(zip(showers.NAMES, found, strict=True))))


def _scores(settings: Shift, tagger: Tagger, arrays: Mapping[str, Any]) -> ak.Array:
    inputs = {name: values for name, values in arrays.items() if name}
    sample = as_sample(arrays[""], inputs=inputs, columns=settings.columns(tagger))
    settings, filled = settings.resolved(tagger, sample.jets), np.flatnonzero(sample.jets.counts > 0)
    real = sample.take(filled)
    tagger.check(real.jets)
    emissions = settings.emissions or {}
    blocks = settings.select(real, tagger, {}).blocks(settings.block)
    parts = [scored(settings.emitter(block.jets), tagger, emissions, block.name) for block in blocks]
    members = parts[0].shape[2] if parts else tagger.members_for(sample.jets)
    found = np.full((1 + len(emissions), len(sample), members), np.nan)
    if parts:
        found[:, filled] = np.concatenate(parts, axis=1)
    columns = dict(zip((NOMINAL, *emissions), found[..., 0] if members == 1 else found, strict=True))
    return sample.like_input(ak.zip(columns, depth_limit=1))
