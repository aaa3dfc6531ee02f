"""The shower weights as variations: their sums, their accuracy, and where in the Lund plane their shift comes from."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import hist
import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.core.randomness import identities
from coffea_irc.core.sample import CUT, Sample
from coffea_irc.measure.result import smallest
from coffea_irc.measure.threshold import is_tagged
from coffea_irc.measure.twice import Table
from coffea_irc.radiation import showers
from coffea_irc.radiation.showers import ANGLE_EDGES, KT_EDGES
from coffea_irc.stats import tags
from coffea_irc.stats.shares import cancels

COVERED = "nominal, of the jets with shower weights"
OUTSIDE = "selected_without_shower_weights"  # in the cutflow
LEAST_COVERED = 0.9  # of a bin; the jets that are left out then move its shift by less than the accuracy
TABLE, MAPPED = "lund", 10_000  # the random jets that are kept for the Lund plane


def slots(weights: Iterable[str], included: Any, emissions: Iterable[str]) -> list[str]:
    """The names of all sums beside the nominal ones. Ours give way to a user's variations of the same name."""
    weights, emissions = list(weights), list(emissions)
    ours = list(showers.NAMES)
    while set(ours) & {*weights, *emissions}:
        ours = [f"{name}, estimated" for name in ours]
    return [*weights, *([COVERED, *ours] if included else []), *emissions]


def of_block(
    block: Sample, radius: float | None, scores: Array, label: Array, cuts: Mapping[str, Any]
) -> tuple[list[Array], Table]:
    """The weights for our three slots, which are 0 outside the fitted range; and rows for the Lund plane."""
    rows = np.flatnonzero(showers.is_covered(block.jets, radius))
    factors = np.zeros((3, len(block)))
    if not len(rows):
        return list(factors), {}
    found = showers.estimate(block.jets, rows, with_parts=True)
    jets = block.jets if len(rows) == len(block) else block.jets.take(rows)
    factors[0, rows], factors[1:, rows] = 1, found.weights
    table = {"key": identities(jets), "weight": block.weights[rows], "label": label[rows], "scores": scores[rows]}
    table |= {CUT + name: cut[rows] for name, cut in cuts.items() if np.ndim(cut)}
    return list(factors * block.weights), table | {"parts": found.parts.astype(np.float16)}


def bounded(table: Table) -> Table:
    """The same jets for any chunking."""
    return smallest(table, MAPPED)


def shifts(nominal: Array, own: Array) -> Array:
    """``(value and error, down and up, ...)``, with NaN where too few jets are covered.

    ``own`` are the sums of our three slots, ``(3, labels, ...)``. The mean weight differs by process, so each label is
    first given back its nominal share.
    """
    totals = own[..., tags.WEIGHT].sum(axis=(-2, -1))
    factors = np.divide(totals[0], totals, out=np.ones_like(totals), where=totals[0] * totals > 0)
    own = (own * factors[..., None, None, None] ** np.array([1, 2, 1])).sum(axis=1)
    covered, everyone = (sums[..., tags.SQUARE].sum(axis=(-2, -1)) for sums in (own[0], nominal))
    found = tags.reweighting_shift(np.broadcast_to(own[0], own[1:].shape), own[1:])
    return np.where(covered >= LEAST_COVERED * everyone, found, np.nan)


def lund_plane(table: Table, among: Array, point: Mapping[str, Any], signal_is_low: bool) -> hist.Hist:
    """The shift under ``fsr_up`` of the table's jets with these labels, shared out among the cells."""
    table = {name: column[np.isin(table["label"], among)] for name, column in table.items()}
    cut = table[CUT + point["working_point"]] if point["threshold"] is None else point["threshold"]
    tagged, weight = is_tagged(table["scores"], cut, signal_is_low).mean(axis=1), table["weight"]
    angle = hist.axis.Variable(ANGLE_EDGES, name="angle", label=r"$\ln(1/\Delta)$", flow=False)
    kt = hist.axis.Variable(KT_EDGES, name="kt", label=r"$\ln(k_t/\mathrm{GeV})$", flow=False)
    plane = hist.Hist(angle, kt)
    for rows in (table["label"] == label for label in among):
        w, parts = weight[rows], table["parts"][rows].astype(np.float64)
        if not (cancels(w.sum(), w @ w) or cancels(weight.sum(), weight @ weight)):
            excess = w * (tagged[rows] - np.average(tagged[rows], weights=w))
            own = np.tensordot(excess, parts, 1) / (w @ (1 + parts.sum(axis=(1, 2))))
            plane.view()[...] += own * w.sum() / weight.sum()
    return plane


def notes(cutflow: Mapping[str, int], names: Collection[str], *, may_be_mixed: bool) -> list[str]:
    """What a reader must know of them. ``names`` is empty if no jet has any."""
    outside = cutflow.get(OUTSIDE, 0)
    needs = "need the constituents of hadronised jets with " + showers.range_in_words()
    if not names:
        return [f"There is no estimate of the shower's effect: the shower weights {needs}."] * bool(outside)
    said = [
        f"{' and '.join(names)} are estimates from each jet's Lund tree. Their accuracy is measured against "
        "directly generated samples."
        + " It is poor for a mixture of processes, which these jets may be."
        * may_be_mixed
    ]
    return said + [
        f"{outside:,} jets have no shower weights, which {needs}. A bin has no estimate if they are over "
        f"{1 - LEAST_COVERED:.0%} of its weight."
    ] * bool(outside)
