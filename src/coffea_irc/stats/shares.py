"""Weighted fractions with their statistical errors."""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.core.jets import Array

Measured = dict[str, float]
UNKNOWN: Measured = {"value": np.nan, "error": np.nan}
TAIL = 0.15865525393145707  # beyond one standard deviation


def averages(weights: Array, squares: Array, quantity: Array) -> tuple[Array, Array]:
    """The weighted mean of a quantity with one value in each cell of the last axis, and its error; NaN if none."""
    total, square = weights.sum(axis=-1), squares.sum(axis=-1)
    total = np.where(cancels(total, square), np.nan, total)
    mean = (weights * quantity).sum(axis=-1) / total
    error = np.sqrt((squares * (quantity - mean[..., None]) ** 2).sum(axis=-1)) / total
    return mean, np.maximum(error, least_error(square / total**2))


def least_error(per_jet: Array) -> Array:
    """Of a share of ``1 / per_jet`` jets: the upper limit at 68% on a count of 0 (Clopper and Pearson, 1934)."""
    return np.minimum(1 - TAIL**per_jet, 0.5)


def average(weights: Array, squares: Array, values: Any) -> Measured:
    """Of ``(members, ...cells)``: the members' mean, and their typical error, since they all see the same jets."""
    quantity: Array = np.broadcast_to(values, weights.shape[1:]).ravel()
    mean, error = averages(weights.reshape(len(weights), -1), squares.reshape(len(weights), -1), quantity)
    return bounded(mean.mean(), error.mean(), quantity.min(), quantity.max())


def cancels(total: Array, squares: Array) -> Array:
    """Whether a sum of weights is worth less than one entry, as only negative weights or no entries make it."""
    return (total <= 0) | (total**2 < squares * (1 - 1e-9))


def bounded(value: float, error: float, low: float, high: float) -> Measured:
    """Negative weights can carry a number out of its range: a little is cut off, and more means it is not measured."""
    inside = float(np.clip(value, low, high))
    return {"value": inside, "error": error} if abs(value - inside) < 0.01 else UNKNOWN


def flip_rates(weights: Array, squares: Array) -> dict[str, Measured]:
    """From ``(members, tagged before, tagged after)``."""
    before, after = np.indices((2, 2))
    quantities = {"efficiency": before, "flips": 1 * (before != after), "efficiency_shift": after - before}
    return {name: average(weights, squares, values) for name, values in quantities.items()}


def ensemble_mean(values: Array) -> Array:
    """The mean along the first axis over the members that have a value; NaN unless at least half of them do."""
    known = np.isfinite(values)
    count = known.sum(axis=0)
    return np.where(2 * count >= len(values), np.where(known, values, 0).sum(axis=0) / np.maximum(count, 1), np.nan)
