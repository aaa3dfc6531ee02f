"""How many jets lie close enough to a tagging threshold for a small change to matter."""

from __future__ import annotations

from typing import Any

import hist
import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.stats.shares import average

MARGINS = (0.02, 0.05)  # the paper's


def margin_axis() -> hist.axis.Variable:
    """The distance of a score from the threshold."""
    return hist.axis.Variable([0, *MARGINS], name="margin", label="Distance from the threshold")


def shares_within(view: Any) -> dict[str, dict[str, float]]:
    """From ``(members, margin with its flow bins)``."""
    return {f"{margin:g}": average(view, np.arange(view.shape[1]) <= i + 1) for i, margin in enumerate(MARGINS)}


def is_tagged(scores: Array, threshold: Any, signal_is_low: bool) -> Array:
    """Whether each score is on the signal's side of the threshold."""
    return scores < threshold if signal_is_low else scores > threshold
