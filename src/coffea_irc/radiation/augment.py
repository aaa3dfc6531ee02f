"""A random mix of emissions, for training a tagger to ignore them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import as_jets
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Jets
from coffea_irc.core.randomness import jet_keys, uniform
from coffea_irc.core.settings import DEFAULT_RADIUS
from coffea_irc.radiation.emitter import Emitter, changed, check_settings
from coffea_irc.radiation.single import Soft, Split


def radiate(jets: Jets, seed: int, policy: str = "sampled", radius: float | None = None, strength: float = 1) -> Jets:
    """Non-empty ``jets`` after emissions of the size on which parton showers disagree."""
    radius = radius or jets.traits.get("radius", DEFAULT_RADIUS)
    for step in range(3):
        emitter = Emitter(jets, jet_keys(jets, 4 * seed + step), radius, policy)
        jets = Split(strength * 0.03 * 5 ** uniform(emitter.keys, "angle")[0]).emit(emitter)  # 0.03 to 0.15
    emitter = Emitter(jets, jet_keys(jets, 4 * seed + 3), radius, policy)
    fraction = strength * 1e-3 * 10 ** uniform(emitter.keys, "fraction")[0]  # 0.1% to 1%
    return Soft(fraction * jets.scalar_pt).emit(emitter)


def augment(
    jets: Any,
    seed: int = 0,
    *,
    radius: float | None = None,
    strength: float = 1.0,
    fields: str = "sampled",
    intrinsic: Collection[str] = (),
) -> ak.Array:
    """A radiated copy of each jet, for training a tagger to ignore the difference.

    Three particles split at angles of 0.03 to 0.15, and one is added with 0.1% to 1% of the jet's pT. ``strength``
    multiplies those angles and that pT; at 0 the jets stay as they are. Pass the epoch as ``seed`` to draw afresh.
    Empty jets stay empty. ``radius``, ``fields`` and ``intrinsic`` are as in :class:`Probe`: a field that follows from
    the momenta is recomputed or, if its formula is not known, left out.
    """
    check_settings(radius, fields)
    if not 0 <= strength < np.inf:
        raise IRCError(f"strength must be 0 or more, not {strength}")

    def change(jets: Jets) -> Jets:
        return radiate(jets, seed, fields, radius, strength) if strength else jets

    return changed(as_jets(jets), change, intrinsic).to_awkward()
