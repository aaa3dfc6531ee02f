"""ROC curves of weighted jets, from their sums in cells that run from the most signal-like score to the least."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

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


def rejection(signal: Sums, background: Sums, efficiency: float) -> tuple[float, float]:
    """1 / mistag. Its error has the background's count and the uncertain place of the cut."""
    curve = np.maximum.accumulate(passing(signal.weights))  # negative weights make it wobble
    mistags = passing(background.weights)

    def at(efficiency: float, values: Array) -> float:
        """Where a range of thresholds gives just this efficiency, the middle of it."""
        return float(np.interp(efficiency + np.array([-1e-12, 1e-12]), curve, values).mean())

    def share_error(sums: Sums, share: float) -> float:
        passed = at(efficiency, passing(sums.squares))
        variance = sums.squares.sum() * (passed * (1 - share) ** 2 + (1 - passed) * share**2)
        return np.sqrt(variance) / sums.weights.sum()

    mistag = at(efficiency, mistags)
    if not 1e-9 < mistag <= 1:
        return np.nan, np.nan
    slope = (at(efficiency + 0.05, mistags) - at(efficiency - 0.05, mistags)) / 0.1
    error = np.hypot(share_error(background, mistag), slope * share_error(signal, efficiency))
    # Only weights that cancel leave a rate so far inside its own error.
    return (1 / mistag, error / mistag**2) if error < 5 * mistag else (np.nan, np.nan)
