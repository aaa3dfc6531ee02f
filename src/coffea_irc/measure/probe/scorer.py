"""The scores of a block's jets under any emission, each computed when it is first asked for and only once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.particles import Namer
from coffea_irc.radiation.emitter import Emission, Emitter
from coffea_irc.taggers.base import Tagger

RESOLUTION = 1e-9  # of a score: a smaller change is float64 rounding


def version(emitter: Emitter, emission: Emission | None, copy: int = 0) -> Jets:
    """The jets, or a nudged ``copy`` of them, after the emission if there is one."""
    emitter = emitter.nudged(copy) if copy else emitter
    return emission.emit(emitter) if emission else emitter.jets.sorted()


def is_visible(change: Array, scores: Array) -> Array:
    """Whether a change is large enough to test. Each jet is its own measure, so scores of 1e-24 count too."""
    return abs(change) > RESOLUTION * abs(scores)


class Scorer:
    """Scores all jets at once for ``plan``, which lets a model skip equal inputs; the rest as needed.

    Attributes:
        before: ``(jets, members)``, with no emission.
    """

    def __init__(self, emitter: Emitter, tagger: Tagger, name: Namer, plan: Sequence[Emission]) -> None:
        self.emitter, self.tagger, self.name = emitter, tagger, name
        versions = (version(emitter, emission) for emission in (None, *plan))
        self.before, *after = tagger.score(versions, name, ["", *(emission.name for emission in plan)])
        self._known: dict[tuple[Emission | None, int], Array] = {(None, 0): self.before}
        self._known |= {(emission, 0): scores for emission, scores in zip(plan, after, strict=True)}

    def after(self, emission: Emission) -> Array:
        """The scores after an emission of the plan."""
        return self._known[emission, 0]

    def change(self, emission: Emission, wanted: Array, copy: int = 0, *, fragile: bool = False) -> Array:
        """The signed change where ``wanted``, ``(jets, members)``, is set; elsewhere 0.

        If ``fragile``, it is also 0 where the tagger fails.
        """
        rows = np.count_nonzero(wanted, axis=1) > 0
        base = self._scores(None, copy, rows)
        if not fragile:
            return np.where(wanted, self._scores(emission, copy, rows) - base, 0)
        with suppress(IRCError), np.errstate(all="ignore"):
            change = self._scores(emission, copy, rows, finite=False) - base
            return np.where(wanted & np.isfinite(change), change, 0)
        return np.zeros_like(base)

    def _scores(self, emission: Emission | None, copy: int, wanted: Array, finite: bool = True) -> Array:
        known = self._known.setdefault((emission, copy), np.full_like(self.before, np.nan))
        rows = np.flatnonzero(wanted & np.isnan(known[:, 0]))
        if len(rows):
            jets = version(self.emitter.take(rows), emission, copy)
            change = emission.name if emission else "a slight nudge"
            scores = self.tagger.score([jets], lambda jet: self.name(rows[jet]), [change], finite)[0]
            if scores.shape[1] != known.shape[1]:
                raise IRCError(f"the tagger {self.tagger.name!r} returned a varying number of columns")
            known[rows] = scores
        return known
