"""What the measurements that add radiation to any jets share: their settings, and the emissions' effect on tags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.randomness import jet_keys
from coffea_irc.core.settings import DEFAULT_RADIUS
from coffea_irc.measure.measurement import ByClass
from coffea_irc.measure.threshold import is_tagged
from coffea_irc.radiation.emitter import Emitter, check_settings
from coffea_irc.stats.tags import tag_sums
from coffea_irc.taggers.base import Tagger

SOFT_PT, ANGLES = (1.0,), (0.01, 0.05)  # of the physical emissions, by default


@dataclass(frozen=True, kw_only=True)
class Radiating(ByClass):
    """The settings are described in :class:`coffea_irc.Probe`."""

    seed: int = 0
    radius: float | None = None
    fields: str = "sampled"
    intrinsic: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._as_names("intrinsic")
        check_settings(self.radius, self.fields)

    def resolved(self, tagger: Tagger, jets: Jets) -> Self:
        """With the jets' radius, where none is given."""
        radius = self.radius or jets.traits.get("radius", DEFAULT_RADIUS if len(jets.pt) else None)
        return replace(super().resolved(tagger, jets), radius=radius)

    def emitter(self, jets: Jets) -> Emitter:
        """For non-empty jets, once the settings are resolved."""
        assert self.radius
        return Emitter(jets, jet_keys(jets, self.seed), self.radius, self.fields)


def sums_at(
    threshold: Array | float,
    signal_is_low: bool,
    before: Array,
    after: Array,
    cell: Array,
    cells: int,
    weights: list[Array],
) -> Array:
    """:func:`tag_sums` of the scores ``(jets, members)``, to which all else is broadcast."""
    was, now = (is_tagged(scores, threshold, signal_is_low).ravel() for scores in (before, after))
    cell, *weights = (np.broadcast_to(column, before.shape).flatten() for column in (cell, *weights))
    return tag_sums(cell, cells, was, now, weights)
