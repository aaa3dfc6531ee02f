"""The rank shift: a change in units that saturating or rescaling a score cannot improve."""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError


def rank_shift(before: Any, after: Any, reference: Any = None) -> tuple[float, float]:
    """The mean absolute change in a jet's percentile, as a fraction, and its statistical error.

    Scores are ``(jets,)`` or ``(jets, members)``; the result is the members' mean. Percentiles are taken among
    ``reference``, by default ``before``, and tied scores share their middle rank.
    """
    before, after = (np.asarray(x, np.float64).reshape(len(x), -1) for x in (before, after))
    reference = before if reference is None else np.asarray(reference, np.float64).reshape(len(reference), -1)
    if before.shape != after.shape or not all(np.isfinite(x).all() for x in (before, after, reference)):
        raise IRCError("a rank shift needs finite scores of the same jets before and after; leave empty jets out")
    shifts = np.zeros(len(before))
    for ranked, old, new in zip(np.sort(reference, axis=0).T, before.T, after.T, strict=True):
        ranks = [np.searchsorted(ranked, x, "left") + np.searchsorted(ranked, x, "right") for x in (old, new)]
        shifts += abs(ranks[1] - ranks[0]) / (2 * reference.size)
    return float(shifts.mean()), float(shifts.std() / np.sqrt(len(shifts)))
