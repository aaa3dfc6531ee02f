"""Weighted fractions with their statistical errors."""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.core.jets import Array


def average(view: Any, values: Any) -> dict[str, float]:
    """The weighted mean of a quantity that has one of ``values`` in each cell, for a view ``(members, ...cells)``.

    The members' mean; and their typical error, since they all see the same jets.
    """
    members = len(view)
    weights, squares = view["value"].reshape(members, -1), view["variance"].reshape(members, -1)
    quantity: Array = np.broadcast_to(values, view.shape[1:]).ravel()
    total = weights.sum(axis=1)
    if not (total > 0).all():
        return {"value": np.nan, "error": np.nan}
    mean = (weights * quantity).sum(axis=1) / total
    error = np.sqrt((squares * (quantity - mean[:, None]) ** 2).sum(axis=1)) / total
    return {"value": mean.mean(), "error": error.mean()}


def flip_rates(view: Any) -> dict[str, dict[str, float]]:
    """From ``(members, tagged before, tagged after)``."""
    before, after = np.indices((2, 2))
    quantities = {"efficiency": before, "flips": before != after, "efficiency_shift": after - before}
    return {name: average(view, values) for name, values in quantities.items()}


def ensemble_mean(values: Array) -> Array:
    """The mean along the first axis over the members that have a value; NaN unless at least half of them do."""
    known = np.isfinite(values)
    count = known.sum(axis=0)
    return np.where(2 * count >= len(values), np.where(known, values, 0).sum(axis=0) / np.maximum(count, 1), np.nan)
