"""The rank shift: a change in units that saturating or rescaling a score cannot improve."""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array


def rank_shift(before: Any, after: Any, reference: Any = None) -> tuple[float, float]:
    """The mean absolute change in a jet's percentile, as a fraction, and its statistical error.

    Scores are ``(jets,)`` or ``(jets, members)``; the result is the members' mean. A jet's percentile is taken among
    the other jets of ``reference``, by default ``before``, and tied scores share their middle rank.
    """
    before, after = (np.asarray(x, np.float64).reshape(len(x), -1) for x in (before, after))
    reference = before if reference is None else np.asarray(reference, np.float64).reshape(len(reference), -1)
    if before.shape != after.shape or not all(np.isfinite(x).all() for x in (before, after, reference)):
        raise IRCError("a rank shift needs finite scores of the same jets before and after; leave empty jets out")
    if len(reference) < 2 or not len(before):
        return np.nan, np.nan
    parts = [_passings(*member) for member in zip(before.T, after.T, reference.T, strict=True)]
    passes, passed, own, is_member = (np.mean(part, axis=0) for part in zip(*parts, strict=True))

    # A U-statistic (Hoeffding, 1948): a jet adds to the error as one that moves, and as one that others move past.
    n, m, shift = len(before), len(reference), passes.mean()
    moving, standing = (passes - shift) / n, (passed - shift) / m
    variance = moving @ moving + standing @ standing + 2 * moving @ (is_member * (own - shift) / m)
    # Each single passing is in both of those sums. With none at all, the error is that of one.
    single = shift * (1 - shift) / (n * m * before.shape[1])
    return float(shift), float(np.sqrt(max(variance - single, single, 1 / (n * m) ** 2)))


def _passings(before: Array, after: Array, reference: Array) -> tuple[Array, Array, Array, Array]:
    """For one member: the share of the reference that each jet passes; the share of the jets that pass each score of
    the reference; that share at each jet's own score; and whether the jet is in the reference."""
    low, high = np.minimum(before, after), np.maximum(before, after)
    ranked, lows, highs = np.sort(reference), np.sort(low), np.sort(high)

    def below(ordered: Array, x: Array) -> Array:
        return (np.searchsorted(ordered, x, "left") + np.searchsorted(ordered, x, "right")) / 2

    is_member = np.isin(before, ranked)
    itself = 0.5 * (is_member & (high > low))  # a jet that moves does not pass itself
    passes = (below(ranked, high) - below(ranked, low) - itself) / (len(ranked) - is_member)

    def passed(x: Array) -> Array:
        return (below(lows, x) - below(highs, x) - itself.mean() * is_member.sum() / len(ranked)) / len(before)

    return passes, passed(reference), passed(before), is_member
