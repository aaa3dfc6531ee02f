"""Sums of weights by whether a jet is tagged before and after a variation, and the shift of the efficiency."""

from __future__ import annotations

import numba
import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.stats.shares import averages, cancels, least_error

# The last axis of a table of sums: a variation's weights v, their squares, and their products with the nominal w.
WEIGHT, SQUARE, PRODUCT = range(3)
BEFORE, AFTER = np.indices((2, 2))


@numba.njit(cache=True)
def accumulate(sums: Array, cell: Array, varied: Array, nominal: Array) -> None:
    """Add each entry's v, v^2 and v w to its row of ``sums``."""
    for i in range(len(cell)):
        sums[cell[i], WEIGHT] += varied[i]
        sums[cell[i], SQUARE] += varied[i] * varied[i]
        sums[cell[i], PRODUCT] += varied[i] * nominal[i]


def tag_sums(cell: Array, cells: int, before: Array, after: Array, weights: list[Array]) -> Array:
    """``(weights, cells, tagged before, tagged after, 3)`` for flat entries. The first weights are the nominal ones."""
    sums, place = np.zeros((len(weights), 4 * cells, 3)), 4 * cell + 2 * before + after
    for row, varied in zip(sums, weights, strict=True):
        accumulate(row, place, varied, weights[0])
    return sums.reshape(len(weights), cells, 2, 2, 3)


def emission_shift(sums: Array) -> tuple[Array, Array]:
    """And its error, from ``(..., before, after, 3)``. Only the jets that change their tag count."""
    return averages(*_flat(sums), (AFTER - BEFORE).ravel())


def efficiency(sums: Array) -> tuple[Array, Array]:
    """Before any variation."""
    return averages(*_flat(sums), BEFORE.ravel())


def flips(sums: Array) -> tuple[Array, Array]:
    """The share of the jets whose tag changes."""
    return averages(*_flat(sums), (AFTER != BEFORE).ravel() * 1)


def reweighting_shift(nominal: Array, varied: Array) -> tuple[Array, Array]:
    """Of the efficiency under other weights. Both efficiencies come from the same jets, so most of their error cancels.

    A jet with the tag t adds v (t - e') / V - w (t - e) / W to the shift; the variance is the sum of the squares.
    """
    (w, w2, _), (v, v2, vw) = (np.moveaxis(sums.sum(axis=-2), -1, 0) for sums in (nominal, varied))
    totals = (np.where(cancels(x.sum(-1), x2.sum(-1)), np.nan, x.sum(-1))[..., None] for x, x2 in ((w, w2), (v, v2)))
    big_w, big_v = totals
    old, new = w[..., 1:] / big_w, v[..., 1:] / big_v

    def variance(a: Array | int, b: Array | int) -> Array:
        a, b = a / big_w, b / big_v
        return np.maximum((b**2 * v2 - 2 * a * b * vw + a**2 * w2).sum(axis=-1), 0)

    tag = np.arange(2)
    error = np.sqrt(variance(tag - old, tag - new))
    # A side with few jets or none shows no spread. One more could be there, with a typical v / w; a lone jet has none.
    per_jet = (w2 / big_w**2).sum(axis=-1)
    typical = np.where(per_jet > 0.75, 1, np.sqrt(variance(1, 1) / per_jet))
    return (new - old)[..., 0], np.maximum(error, least_error(per_jet) * typical)


def _flat(sums: Array) -> tuple[Array, Array]:
    cells = sums.reshape(*sums.shape[:-3], 4, 3)
    return cells[..., WEIGHT], cells[..., SQUARE]
