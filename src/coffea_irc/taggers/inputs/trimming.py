"""Running a point-cloud model without its padding, where that has been seen to change nothing."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.taggers.composed import Model

Feed = dict[str, Array]
FLOORS = (1, 9, 17, 33, 65)  # a network over k neighbours needs k + 1 points
NEVER = np.iinfo(np.int32).max
WORTH_CHECKING = 8  # jets


@dataclass(frozen=True, slots=True)
class Trimmer:
    """Cuts the ``per_particle`` inputs to each jet's length, but to no less than ``floor``."""

    model: Model
    per_particle: Collection[str]
    floor: int = NEVER

    @staticmethod
    def checked(model: Model, feed: Feed, counts: Array, per_particle: Collection[str]) -> Trimmer:
        """The one with the lowest floor that leaves the outputs of a few of these jets alone."""
        untrimmed = Trimmer(model, per_particle)
        if len(counts) < WORTH_CHECKING:
            return untrimmed
        rows = np.unique(np.argsort(counts, kind="stable")[[0, len(counts) // 4, len(counts) // 2]])
        padded = untrimmed(feed, rows, counts)
        # A probability that has reached 0 or 1 would hide any change in the logit behind it.
        if not (((padded > 1e-30) & (padded < 0.99)) | (padded < 0) | (padded > 1)).any(axis=1).all():
            return untrimmed
        for floor in FLOORS:
            with suppress(Exception):  # a model that takes only longer inputs says so by failing
                if agree(replace(untrimmed, floor=floor)(feed, rows, counts), padded):
                    # Shorter versions do not occur, and a length that no jet here tried is not vouched for.
                    return replace(untrimmed, floor=max(floor, int(counts.min())))
        return untrimmed

    def __call__(self, feed: Feed, rows: Array, counts: Array) -> Array:
        """The outputs for the given rows. Jets of one length are run together."""
        longest = max((feed[name].shape[2] for name in self.per_particle), default=0)
        lengths = np.minimum(np.maximum(counts[rows], self.floor), longest)
        order = np.argsort(lengths, kind="stable")
        outputs = []
        for same in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
            cut = {name: lengths[same[0]] if name in self.per_particle else None for name in feed}
            outputs.append(self.model({name: block[rows[same], :, : cut[name]] for name, block in feed.items()}))
        return np.concatenate(outputs)[np.argsort(order)]


def agree(a: Array, b: Array) -> bool:
    """Whether two runs differ by no more than float32 rounding. A tiny probability counts as much as a large one."""
    signed = (b < 0).any()
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=1e-5 * abs(b).max() if signed else 0)
