"""How much efficiencies differ between independent samples. Each argument is a value and its error."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from coffea_irc.core.jets import Array

ONE_SIDED_95 = 1.645


def relative_change(nominal: Array, varied: Array, power: int = 1) -> Array:
    """Of an efficiency to this power: -1 for a rejection. ``varied`` has an axis of samples after the first.

    That axis gets one more entry: all the changes in quadrature, whose error allows for their shared nominal sample.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = (varied[0] / nominal[0]) ** power
        shared, own = ratio * nominal[1] / nominal[0], varied[1] * (ratio / varied[0] if power < 0 else 1 / nominal[0])
        total = np.linalg.norm(ratio - 1, axis=0)
        pull = np.where(total > 0, (ratio - 1) / total, len(ratio) ** -0.5)
        error = np.hypot((pull * shared).sum(axis=0), np.linalg.norm(pull * own, axis=0))
    found = np.array([[*(ratio - 1), total], [*np.hypot(shared, own), error]])
    return np.where(np.isfinite(found).all(axis=0), found, np.nan)


def accuracy(efficiency: float, shift: float, *, floor: float, share: float) -> float:
    """The expected miss of an estimated shift: a share of it, and a floor in standard deviations of a normal score."""
    return float(np.hypot(floor * density_at(efficiency), share * shift))


def density_at(efficiency: Array | float) -> Array:
    """Of a normal score at the cut with this efficiency: how far that moves if all scores move by their width."""
    return np.exp(-(ndtri(np.clip(efficiency, 0, 1)) ** 2) / 2) / np.sqrt(2 * np.pi)


def resilience(signal: tuple[Array, Array], background: tuple[Array, Array]) -> Array:
    """Les Houches 2017's, from each class's nominal and varied efficiencies: value, error and 95% lower limit."""
    with np.errstate(divide="ignore", invalid="ignore"):
        changes = np.array([2 * (new[0] - old[0]) / (new[0] + old[0]) for old, new in (signal, background)])
        errors = [
            4 * np.hypot(new[0] * old[1], old[0] * new[1]) / (new[0] + old[0]) ** 2 for old, new in (signal, background)
        ]
        size = np.hypot(*changes)
        error = np.hypot(*(np.where(size > 0, changes / size, 0.5**0.5) * errors))
        return np.array([1 / size, error / size**2, 1 / (size + ONE_SIDED_95 * error)])
