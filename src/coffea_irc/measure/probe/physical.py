"""How much emissions of physical size matter: flips, shifts, the Lund plane and the most affected jets."""

from __future__ import annotations

from collections.abc import Sequence

import hist
import numpy as np

from coffea_irc.core.jets import Array, Jets, eta_of, mass_of, pt_of, ranges
from coffea_irc.core.randomness import identities, uniform
from coffea_irc.core.sample import Sample
from coffea_irc.measure.histograms import Hists, bin_of, fill, flag_axis, member_axis, names_axis, weighted, with_sums
from coffea_irc.measure.labels import label_axis
from coffea_irc.measure.probe.scorer import Scorer
from coffea_irc.measure.radiating import sums_at
from coffea_irc.measure.twice import Table
from coffea_irc.radiation.emitter import Emission
from coffea_irc.radiation.single import LundPoint

LUND = LundPoint()
AFFECTED = 10
DRAWN = 200  # particles kept of each of the most affected jets


def histograms(members: int, emissions: Sequence[Emission], thresholds: Sequence[float], radius: float) -> Hists:
    """Empty ones."""
    emission = names_axis("emission", "Emission", (emission.name for emission in emissions))
    point = names_axis("working_point", "Threshold", map(repr, thresholds))
    tagged = flag_axis("before", "Tagged before"), flag_axis("after", "Tagged after")
    widest = -np.log(radius)
    lund = (
        hist.axis.Regular(8, widest, widest + LUND.E_FOLDS, name="angle", label=r"$\ln(1/\Delta)$"),
        hist.axis.Regular(8, -4, 4, name="kt", label=r"$\ln(k_t/\mathrm{GeV})$"),
    )
    return {
        "tags": weighted(member_axis(members), label_axis(), emission, point, *tagged),
        "physical_sums": weighted(member_axis(members), emission),
        "lund_sums": weighted(*lund),
        "lund_counts": hist.Hist(*lund),
    }


def record(hists: Hists, scorer: Scorer, after: Array, weights: Array, label: Array) -> None:
    """Add a block, whose scores ``after`` each emission are ``(emissions, jets, members)``."""
    h, before, members = hists["tags"], scorer.before, scorer.before.shape[1]
    labels = len(h.axes["label"])
    jets = np.arange(members) * labels + label[:, None], members * labels, [weights[:, None]]
    is_low, thresholds = scorer.tagger.signal_is_low, [float(name) for name in h.axes["working_point"]]
    sums = np.array([[sums_at(cut, is_low, before, scores, *jets)[0] for cut in thresholds] for scores in after])
    h += with_sums(h.axes, np.moveaxis(sums, 2, 0))
    emission, member = np.arange(len(after))[:, None, None], np.arange(members)
    fill(hists["physical_sums"], weights[:, None] * abs(after - before), member=member, emission=emission)

    distance, pt = LUND.place(scorer.emitter)
    axes = hists["lund_sums"].axes
    cell = {"angle": bin_of(axes["angle"], -np.log(distance)), "kt": bin_of(axes["kt"], np.log(pt * distance))}
    fill(hists["lund_sums"], abs(scorer.after(LUND) - scorer.before).mean(axis=1), **cell)
    fill(hists["lund_counts"], **cell)


def most_affected(block: Sample, scorer: Scorer, emissions: Sequence[Emission], after: Array) -> Table:
    """The block's jets with the largest change, each with the emission that causes it."""
    change = abs(after - scorer.before).mean(axis=2)
    # Equal changes, as of a multiplicity, are ordered at random, whatever the chunking.
    key = -(change.max(axis=0) + 1e-290) * (1 + 1e-7 * uniform(identities(block.jets), "affected")[0])
    rows = np.argsort(key, kind="stable")[:AFFECTED]
    worst, total, emitter = change.argmax(axis=0)[rows], block.jets.total[:, rows], scorer.emitter.take(rows)
    outlines = np.array([_outline(emission.emit(emitter)) for emission in emissions])
    return {
        "key": key[rows],
        "file": np.full(len(rows), block.file),
        "row": block.rows[rows],
        "jet_in_row": block.slots[rows],
        "pt": pt_of(total),
        "eta": eta_of(total),
        "phi": np.arctan2(total[1], total[0]),
        "mass": mass_of(total),
        "emission": np.array([emission.name for emission in emissions])[worst],
        "before": scorer.before[rows].mean(axis=1),
        "after": after[worst, rows].mean(axis=1),
        "particles_before": _outline(emitter.jets),
        "particles_after": outlines[worst, np.arange(len(rows))],
    }


def _outline(jets: Jets) -> Array:
    """``(jets, DRAWN, 3)``: pT and position of the hardest particles, zero-padded."""
    counts = np.minimum(jets.counts, DRAWN)
    outline, hardest = np.zeros((len(jets), DRAWN, 3)), ranges(jets.offsets[:-1], counts)
    outline[np.arange(DRAWN) < counts[:, None]] = np.transpose([jets.pt, *jets.position])[hardest]
    return outline
