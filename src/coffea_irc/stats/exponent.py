"""The power of the scale that a mean change follows."""

from __future__ import annotations

import numpy as np

from coffea_irc.core.jets import Array

PRECISE = 0.03


def exponent(scales: Array, sums: Array, counts: Array, usable: Array, effective: Array) -> tuple[float, float]:
    """The slope between the two smallest usable scales or, if that is not precise, three; with a jackknife error.

    ``sums`` is ``(scales, groups)``, ``counts`` the jets in each group, ``effective`` those that each mean rests on.
    """
    points = _fit_points(scales, sums.sum(axis=1), usable & (scales > 0))
    if len(points) < 2:
        return np.nan, np.nan
    slope, error = _fit(scales, sums, counts, effective, points[-2:])
    return (slope, error) if error < PRECISE else _fit(scales, sums, counts, effective, points[-3:])


def _fit(scales: Array, sums: Array, counts: Array, effective: Array, points: Array) -> tuple[float, float]:
    # Column 0 has every jet; each of the others lacks one group.
    without = np.concatenate((np.zeros((len(points), 1)), sums[points]), axis=1)
    means = (sums[points].sum(axis=1, keepdims=True) - without) / (counts.sum() - np.concatenate(([0], counts))).clip(1)
    if (means <= 0).any():
        return np.nan, np.nan
    weights = 1 / np.sqrt(1 / effective[points] + 0.05**2)
    slopes = np.polyfit(np.log(scales[points]), np.log(means), 1, w=weights)[0]
    return slopes[0], np.sqrt(len(counts) - 1) * slopes[1:].std()


def _fit_points(scales: Array, mean: Array, usable: Array) -> Array:
    """The smallest usable scales that follow one power.

    Once no jet crosses a pixel edge any more, the sample's mean drops below the true one. What is left beyond that
    break is used only if it is not steeper, since the shallower power is the one that wins in the limit.
    """
    points = np.flatnonzero(usable)
    slopes = np.diff(np.log(mean[points])) / np.diff(np.log(scales[points]))
    breaks = np.flatnonzero((np.diff(points) > 1) | (np.diff(slopes, prepend=np.inf) > 1))
    if len(breaks) and breaks[0] > 0:
        before, after = slopes[: breaks[0]], slopes[breaks[-1] + 1 :]
        steeper = not len(after) or after[0] > np.median(before) + 0.5
        points = points[: breaks[0] + 1] if steeper else points[breaks[-1] + 1 :]
    return points[1:] if len(points) > 2 else points  # the largest scale is not yet asymptotic
