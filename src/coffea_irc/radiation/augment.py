"""A random mix of emissions, for training a tagger to ignore them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core import derived
from coffea_irc.core.boundary import as_jets
from coffea_irc.core.jets import Jets
from coffea_irc.core.randomness import jet_keys, uniform
from coffea_irc.radiation.emitter import DEFAULT_RADIUS, Emitter
from coffea_irc.radiation.single import Soft, Split


def radiate(jets: Jets, seed: int, policy: str = "sampled") -> Jets:
    """Non-empty ``jets`` after emissions of the size on which parton showers disagree."""
    radius = jets.traits.get("radius", DEFAULT_RADIUS)
    for step in range(3):
        emitter = Emitter(jets, jet_keys(jets, 4 * seed + step), radius, policy)
        jets = Split(0.03 * 5 ** uniform(emitter.keys, "angle")[0])(emitter)  # 0.03 to 0.15
    emitter = Emitter(jets, jet_keys(jets, 4 * seed + 3), radius, policy)
    return Soft(1e-3 * 10 ** uniform(emitter.keys, "fraction")[0] * jets.scalar_pt)(emitter)  # 0.1% to 1%


def augment(jets: Any, seed: int = 0, *, fields: str = "sampled", intrinsic: Collection[str] = ()) -> ak.Array:
    """A radiated copy of each jet, for training a tagger to ignore the difference.

    Three particles split at angles of 0.03 to 0.15, and one is added with 0.1% to 1% of the jet's pT.
    Pass the epoch as ``seed`` to draw afresh. Empty jets stay empty. ``fields`` and ``intrinsic`` are as in
    :class:`Probe`: a field that follows from the momenta is recomputed or, if its formula is not known, left out.
    """
    clean = as_jets(jets)
    filled = clean.counts > 0
    known, stale = derived.recognise(clean.take(np.flatnonzero(filled)), intrinsic)
    return derived.refreshed(radiate(derived.without(known, stale), seed, fields)).spaced(filled).to_awkward()
