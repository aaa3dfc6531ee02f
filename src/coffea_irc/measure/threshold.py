"""Which jets a threshold tags, and how many lie close enough to it for a small change to matter."""

from __future__ import annotations

from typing import Any

import hist
import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.measure.histograms import sums
from coffea_irc.stats.shares import UNKNOWN, Measured, average

MARGINS = (0.02, 0.05)  # the paper's
PAPER_THRESHOLD = 0.55


def is_tagged(scores: Array, threshold: Any, signal_is_low: bool) -> Array:
    """Whether each score is on the signal's side of the threshold."""
    return scores < threshold if signal_is_low else scores > threshold


def margin_axis() -> hist.axis.Variable:
    """The distance of a score from the threshold."""
    return hist.axis.Variable([0, *MARGINS], name="margin", label="Distance from the threshold")


def shares_within(h: hist.Hist) -> dict[str, Measured]:
    """The share of jets within each margin."""
    weights, squares = sums(h, "member", "margin")
    cells, margins = np.arange(weights.shape[1]), h.axes["margin"].edges[1:]
    return {f"{margin:g}": average(weights, squares, 1 * (cells <= i)) for i, margin in enumerate(margins, 1)}


def divides(tags: hist.Hist, before: str, after: str) -> bool:
    """Whether scores lie on both sides of the threshold, before an emission or after it."""
    filled = sums(tags, before, after)[1] > 0
    return filled.sum() > 1 or bool(filled[0, 1] or filled[1, 0])


def withheld(numbers: dict[str, Measured]) -> dict[str, Measured]:
    """For a default threshold that lies outside all scores, where "no flips" would mean nothing."""
    return dict.fromkeys(numbers, UNKNOWN)
