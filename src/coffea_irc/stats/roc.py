"""ROC curves of weighted jets, from their sums in cells that run from the most signal-like score to the least."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from coffea_irc.core.jets import Array


@dataclass(frozen=True, slots=True)
class Sums:
    """One class's weights in each cell, and their squares."""

    weights: Array
    squares: Array


def passing(values: Array) -> Array:
    """The share above each threshold, from 0 to 1."""
    running = np.cumsum(values)
    return np.concatenate(([0], running / running[-1]))


def tied(signal: Sums, background: Sums, cells: Array) -> float:
    """The share of all pairs of a signal and a background jet that lie together in one of these cells."""
    return (
        abs(signal.weights[cells]) @ abs(background.weights[cells]) / (signal.weights.sum() * background.weights.sum())
    )


def auc(signal: Sums, background: Sums) -> tuple[float, float]:
    """With the error of DeLong, DeLong and Clarke-Pearson (1988)."""
    efficiency, mistag = passing(signal.weights), passing(background.weights)
    beaten, beaten_by = 1 - (mistag[1:] + mistag[:-1]) / 2, (efficiency[1:] + efficiency[:-1]) / 2
    area = np.diff(efficiency) @ beaten
    variance, effective = 0.0, []
    for sums, place in ((signal, beaten), (background, beaten_by)):
        variance += sums.squares @ (place - area) ** 2 / sums.weights.sum() ** 2
        effective.append(sums.weights.sum() ** 2 / sums.squares.sum())
    # Classes that do not overlap in the sample still might: one more jet could fall anywhere.
    return area, np.sqrt(variance) if variance > 1e-24 else 0.5 / min(effective)


def mistag(signal: Sums, background: Sums, efficiency: Array) -> tuple[Array, Array]:
    """At each efficiency. Its error has the background's count and the uncertain place of the cut."""
    curve = np.maximum.accumulate(passing(signal.weights))  # negative weights make it wobble
    mistags = passing(background.weights)

    def at(efficiency: Array, values: Array) -> Array:
        """Where a range of thresholds gives just this efficiency, the middle of it."""
        return np.interp(np.add.outer([-1e-12, 1e-12], efficiency), curve, values).mean(axis=0)

    def share_error(sums: Sums, share: Array) -> Array:
        passed = at(efficiency, passing(sums.squares))
        variance = sums.squares.sum() * (passed * (1 - share) ** 2 + (1 - passed) * share**2)
        return np.sqrt(variance) / sums.weights.sum()

    rate = at(efficiency, mistags)
    low, high = np.maximum(efficiency - 0.05, 0), np.minimum(efficiency + 0.05, 1)
    slope = (at(high, mistags) - at(low, mistags)) / (high - low)
    return rate, np.hypot(share_error(background, rate), slope * share_error(signal, efficiency))


def quantile(rate: Array, error: Array, level: float) -> Array:
    """A confidence limit on a positive rate, as for the Poisson count that has this relative error (Garwood, 1936)."""
    count = (rate / np.maximum(error, 1e-6 * rate)) ** 2
    return rate * gammaincinv(count + (level > 0.5), level) / count


def rejection(signal: Sums, background: Sums, efficiency: float) -> tuple[float, float, float]:
    """1 / mistag, its error, and its lower limit at 95%, which is all that can be said where few jets pass."""
    rate, error = mistag(signal, background, np.array(efficiency))
    if abs(rate) <= 1e-9:
        return np.nan, np.nan, max(background.weights.sum() ** 2 / background.squares.sum() / -np.log(0.05), 1)
    # Only weights that cancel leave a rate so far inside its own error.
    if not (0 < rate <= 1 and error < 5 * rate):
        return np.nan, np.nan, np.nan
    return float(1 / rate), float(error / rate**2), max(float(1 / quantile(rate, error, 0.95)), 1)
