"""Each jet's scores, for the user's own histograms and yields."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.formats.branches import compute, is_lazy
from coffea_irc.measure.api import Inputs
from coffea_irc.measure.shift.arguments import NOMINAL
from coffea_irc.measure.shift.emissions import scored
from coffea_irc.measure.shift.settings import Shift
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.loading import load_tagger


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
    settings = Shift(emissions=emissions, seed=seed, radius=radius, fields=fields, intrinsic=intrinsic)
    kernel = partial(_scores, settings, load_tagger(tagger))
    arrays = {"": jets, **(inputs or {})}
    if not is_lazy(jets):
        return kernel(arrays)
    return compute(kernel, {name: partial(lambda x: x, x) for name, x in arrays.items()}, list(arrays), "")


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
