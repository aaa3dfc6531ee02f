"""From a block's scores, weights and bins to sums."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import hist
import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.measure.histograms import Hists
from coffea_irc.measure.radiating import sums_at
from coffea_irc.measure.shift import binning, targets
from coffea_irc.measure.shift.result import tag_histograms
from coffea_irc.measure.twice import Table


@dataclass(frozen=True)
class Scored:
    """A block of jets.

    Attributes:
        scores: ``(1 + emissions, jets, members)``.
        weights: The nominal ones, then the others.
        variations: The names of those others, then of the emissions.
        axes: The label's, then those of ``by``; and each jet's ``index`` on them.
    """

    scores: Array
    signal_is_low: bool
    weights: Sequence[Array]
    variations: Sequence[str]
    axes: Sequence[Any]
    index: Sequence[Array]

    @property
    def shape(self) -> list[int]:
        """Of the axes, flow bins included."""
        return [axis.extent for axis in self.axes]

    @cached_property
    def cell(self) -> Array:
        """Each jet's place among all their bins."""
        return np.asarray(np.ravel_multi_index(self.index, self.shape))

    def counts(self) -> Hists:
        """Of the jets, unweighted."""
        h = hist.Hist(*self.axes)
        h.view(flow=True)[...] = np.bincount(self.cell, minlength=math.prod(self.shape)).reshape(self.shape)
        return {"jets": h}

    def at_thresholds(self, thresholds: Mapping[str, Array | float]) -> Hists:
        """The mean over an ensemble's members, at thresholds that are numbers or ``(jets, 1)``."""
        before, *after = self.scores
        jets, weights = (self.cell[:, None], math.prod(self.shape)), [column[:, None] for column in self.weights]
        sums = []
        for cut in thresholds.values():
            reweighted = sums_at(cut, self.signal_is_low, before, before, *jets, weights)
            radiated = (sums_at(cut, self.signal_is_low, before, scores, *jets, weights[:1]) for scores in after)
            sums.append(np.concatenate([reweighted, *radiated]) / before.shape[1])
        return tag_histograms(self.variations, thresholds, self.axes, np.stack(sums, axis=1))

    def by_score(self) -> Table:
        """For thresholds that are not known yet. A category's index differs by chunk, so its name is kept."""
        keys = {
            str(i): np.array(list(axis))[index] if binning.is_category(axis) else index
            for i, (axis, index) in enumerate(zip(self.axes, self.index, strict=True))
        }
        return targets.table_of(-self.scores if self.signal_is_low else self.scores, keys, self.weights)
