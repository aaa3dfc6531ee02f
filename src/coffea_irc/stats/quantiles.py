"""Quantiles of weighted histograms, and the edges that make them accurate."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import convolve1d

from coffea_irc.core.jets import Array

SMALLEST = 1e-300  # the first bin, below this, holds the exact zeros
MIN_ENTRIES = 30  # effective entries that a 90% width needs
NEIGHBOURLY = 200  # the most entries that a cell lends to its neighbours' errors


def log_edges(*stretches: tuple[int, int, int]) -> Array:
    """Edges for ``|dY|``: exact zeros, then stretches of (first decade, last decade, bins per decade)."""
    logs = [np.arange(first * per, last * per) / per for first, last, per in stretches]
    return np.concatenate(([0, SMALLEST], 10 ** np.concatenate([*logs, [stretches[-1][1]]])))


def quantile(values: Array, edges: Array, q: Array | float) -> Array:
    """Where the running sum along the last axis first reaches the share ``q`` of its total.

    ``values`` has both flow bins around :func:`log_edges`. NaN in the overflow, or without a positive total.
    """
    running = np.cumsum(values, axis=-1)
    target = (q * running[..., -1])[..., None]
    index = np.argmax(running >= target, axis=-1)[..., None]
    content = np.take_along_axis(values, index, -1)
    short = np.take_along_axis(running, index, -1) - target
    fraction = 1 - np.divide(short, content, out=np.zeros_like(short), where=content > 0)
    # Nothing is known of where in the bin just above the zeros its entries lie: take its upper edge.
    bounds = np.concatenate(([0, 0, 0], edges[2:], [np.nan]))
    lows = np.concatenate(([0, 0], edges[2:3], edges[2:]))
    low, high = lows[index], bounds[index + 1]
    return np.where(running[..., -1] > 0, (low + fraction * (high - low))[..., 0], np.nan)


def width(values: Array, variances: Array, edges: Array, q: float = 0.9) -> tuple[Array, Array]:
    """The ``q`` quantile and its statistical error for ``(..., cells of a curve, bins)``; NaN with too few entries.

    The error is that of the running sum at the quantile, carried through the inverse of the distribution.
    """
    total, squares = values.sum(axis=-1), variances.sum(axis=-1)
    enough = (total > 0) & (total**2 >= MIN_ENTRIES * squares * (1 - 1e-9))
    total = np.where(enough, total, 1)
    below = np.cumsum(values, axis=-1) - values < q * total[..., None]
    squares_below = (variances * below).sum(axis=-1)
    # Where one bin holds the quantile and all above it, the binomial error stands in.
    variance = (1 - q) ** 2 * squares_below + q**2 * (squares - squares_below)
    sigma = np.sqrt(np.maximum(variance, q * (1 - q) * squares / 2)) / total
    # A band of two sigma measures the slope less noisily than one of one.
    low, high = np.maximum(q - 2 * sigma, 0.5), np.minimum(q + 2 * sigma, (1 + q) / 2)
    slope = (quantile(values, edges, high) - quantile(values, edges, low)) / (high - low + 1e-300)
    slope = _steadied(slope, np.where(enough, total**2 / np.where(enough, squares, 1), 0))
    error = np.hypot(slope * sigma, _unresolved(values, below.sum(axis=-1) - 1, edges))
    return np.where(enough, quantile(values, edges, q), np.nan), np.where(enough, error, np.nan)


def _unresolved(values: Array, index: Array, edges: Array) -> Array:
    """Half the width of the quantile's bin where that is a spike, as of a count: interpolation knows nothing there."""
    index = index.clip(2, len(edges) - 1)[..., None]
    left, own, right = (np.take_along_axis(values, index + step, -1)[..., 0] for step in (-1, 0, 1))
    is_spike = own > np.maximum(10 * np.maximum(left, right), 0.2 * values.sum(axis=-1))
    return np.where(is_spike & (index[..., 0] > 2), np.diff(edges)[index[..., 0] - 1] / 2, 0)


def width_of(changes: Array, weights: Array) -> tuple[Array, Array]:
    """:func:`width` for ``(..., jets)`` of any size, each set on its own."""
    top = changes.max(axis=-1, keepdims=True)
    edges = log_edges((-30, -8, 20), (-8, 1, 200))
    bins = np.searchsorted(edges, changes / np.where(top > 0, top, 1), side="right").reshape(-1, len(weights))
    values, variances = (np.array([np.bincount(b, w, len(edges) + 1) for b in bins]) for w in (weights, weights**2))
    widths, errors = width(values[:, None], variances[:, None], edges)
    return (np.minimum(widths, 1).reshape(top.shape) * top)[..., 0], (errors.reshape(top.shape) * top)[..., 0]


def _steadied(slope: Array, entries: Array) -> Array:
    """Average each slope with its neighbours' in a curve. Errors that are noisy themselves make a fit undercover."""
    entries = np.where(slope > 0, entries, 0)
    own, lent = np.where(entries > 0, slope, 0), np.minimum(entries, NEIGHBOURLY)
    borrowed, weight = (convolve1d(x, [0.5, 0, 0.5], mode="constant") for x in (own * lent, lent))
    return np.where(entries > 0, (own * entries + borrowed) / np.maximum(entries + weight, 1), slope)
