"""The test of arXiv:1806.01263: how much does the score change when a gluon is merged into its quark?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import hist
import numpy as np

from coffea_irc.core.boundary import Sample
from coffea_irc.core.clustering import exclusive_subjets, next_to_merge
from coffea_irc.core.errors import IRCError
from coffea_irc.core.imaging import grid_positions
from coffea_irc.core.jets import Array
from coffea_irc.core.settings import PAPER_CUTS, Cuts, Imaging
from coffea_irc.measure.measurement import (
    Hists,
    Measurement,
    bin_of,
    fill,
    flag_axis,
    in_window,
    keep,
    member_axis,
    names_axis,
)
from coffea_irc.measure.result import Result, Table
from coffea_irc.measure.threshold import is_tagged, margin_axis, shares_within
from coffea_irc.radiation import merge
from coffea_irc.stats import extrapolation as limits
from coffea_irc.stats import quantiles
from coffea_irc.stats.shares import ensemble_mean, flip_rates
from coffea_irc.taggers.base import Tagger

SUBJETS = 4
# Ours: narrow where each variable piles up against its generation cut.
BINS = {
    "pt_rel": (0, 0.6, 1, 1.5, 2, 3, 4, 6, 8, 11, 15, 20, 25),
    "delta_r": (0.05, 0.06, 0.075, 0.09, 0.11, 0.135, 0.165, 0.2, 0.25, 0.3, 0.35, 0.4),
    "pl_ratio": (0, 0.02, 0.035, 0.05, 0.075, 0.1, 0.14, 0.19, 0.25, 0.32, 0.4, 0.5),
}
LABELS = {"pt_rel": r"$p_T^g$ [GeV]", "delta_r": r"$\Delta R_{qg}$", "pl_ratio": r"$p_{L,\mathrm{rat}}$"}


class StudyResult(Result):
    """Histograms of the change between merged and unmerged jets."""

    kind = "study"

    def widths(self, variable: str, *, by_score: bool = False, same_pixel: bool = True) -> tuple[Array, Array]:
        """The 90% widths and their errors: ``(members, bins)``, or with ``by_score`` ``(members, score bins, bins)``.

        ``same_pixel=False`` leaves out the pairs whose gluon and quark share a pixel.
        """
        if variable not in BINS:
            raise IRCError(f"the variable must be one of {list(BINS)}, not {variable!r}")
        if same_pixel and not by_score:
            h = self.hists[f"{variable}_fine"]
            sums = [h.view(flow=True)[key] for key in ("value", "variance")]
        else:
            h = self.hists[variable]
            sums = [h.view(flow=True)[key][:, : 1 + same_pixel].sum(axis=1) for key in ("value", "variance")]
            sums = [s[:, 1:-1] if by_score else s.sum(axis=1) for s in sums]
        return quantiles.width(sums[0][..., 1:-1, :], sums[1][..., 1:-1, :], h.axes["change"].edges)

    def limits(self, variable: str, *, same_pixel: bool = True) -> list[dict[str, Any] | None]:
        """Delta(0) in each score bin."""
        widths, errors = self.widths(variable, by_score=True, same_pixel=same_pixel)
        x = self.hists[variable].axes[variable].centers
        return [limits.limit_with_variations(x, widths[:, i], errors[:, i]) for i in range(widths.shape[1])]

    def _numbers(self) -> dict[str, Any]:
        scores = self.hists["score"].values(flow=True)[:, 0]
        outside = scores[:, [0, -1]].sum() / scores.sum() if scores.sum() else 0.0
        shared = self.hists["delta_r_counts"].values(flow=True).sum(axis=1)
        return {
            "score_edges": self.hists["pt_rel"].axes["score"].edges,
            "share_outside_score_range": outside,
            "same_pixel_pairs": int(shared[1]),
            "variables": {name: self._variable(name, outside) for name in BINS},
            "threshold": {
                "value": self.settings["threshold"],
                "share_within": shares_within(self.hists["margin"].view(flow=True)),
                **flip_rates(self.hists["tags"].view()),
            },
        }

    def _variable(self, name: str, outside_range: float) -> dict[str, Any]:
        counts = self.hists[f"{name}_counts"].values(flow=True).sum(axis=0).astype(np.int64)
        widths, errors = self.widths(name)
        found = self.limits(name)
        notes = []
        if any(self.hists[key].values(flow=True)[..., -1].any() for key in (name, f"{name}_fine")):
            notes.append("Some changes overflow their axis, and a width among them is null: rescale the score.")
        if np.isnan(widths).any():
            notes.append(f"A bin with under {quantiles.MIN_ENTRIES} effective entries has no width.")
        if None in found:
            notes.append(f"A score bin with under {limits.DEGREE + 2} widths has no limit.")
        if outside_range:
            notes.append("Scores outside score_range are in no score bin; set score_range= (--score-range).")
        return {
            "edges": self.hists[name].axes[name].edges,
            "counts": counts[1:-1],
            "below": counts[0],
            "above": counts[-1],
            "width": ensemble_mean(widths),
            "width_error": ensemble_mean(errors),
            "width_without_same_pixel": ensemble_mean(self.widths(name, same_pixel=False)[0]),
            "limit": found,
            "limit_all_scores": limits.limit_with_variations(self.hists[name].axes[name].centers, widths, errors),
            "notes": notes,
        }


@dataclass(frozen=True, kw_only=True)
class Study(Measurement):
    """The settings of :func:`coffea_irc.study`.

    Attributes:
        cuts: The jet window; None for no cuts. A parton jet's pT is the scalar sum.
        score_range: Span of the score bins. By default the tagger's own, or (0, 1).
        score_bins: How many.
        bins: Edges for any of ``pt_rel``, ``delta_r`` and ``pl_ratio``.
        threshold: The score above which a jet is tagged.
        subjets: For jets without a gluon label: recluster each into four exclusive kT subjets, and take the softer of
            the pair that would merge next as the gluon.
        imaging: The grid on which gluon and quark may share a pixel. By default the tagger's own, or the paper's.
    """

    result = StudyResult
    block = 10_000
    needs = ("pdgId",)
    advice = "Widen the window with --pt and --mass, or use --subjets for jets that have no single gluon."

    cuts: Cuts | None = PAPER_CUTS
    score_bins: int = 10
    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)
    threshold: float = 0.55
    subjets: bool = False
    imaging: Imaging | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, edges in self.bins.items():
            if name not in BINS or len(edges) < 2 or not (np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
                raise IRCError(f"bins must give finite, rising edges for any of {list(BINS)}, not {name}: {edges}")
        if self.score_bins < 1 or not np.isfinite(self.threshold):
            raise IRCError("score_bins must be at least 1, and the threshold a number")

    def resolved(self, tagger: Tagger) -> Self:
        """The settings, with the tagger's own values for those left open."""
        return replace(super().resolved(tagger), imaging=self.imaging or tagger.imaging, bins=BINS | dict(self.bins))

    def select(self, sample: Sample, cutflow: dict[str, int]) -> Sample:
        """Keep the jets in the window that have a gluon to merge."""
        if self.subjets:
            sample = super().select(
                keep(sample, sample.jets.counts >= SUBJETS, cutflow, "under_four_particles"), cutflow
            )
            return replace(sample, jets=exclusive_subjets(sample.jets, SUBJETS))
        sample = keep(sample, merge.has_one_gluon(sample.jets), cutflow, "not_one_gluon")
        return keep(sample, in_window(sample.jets, self.cuts, scalar_pt=True), cutflow, "outside_window")

    def histograms(self, members: int) -> Hists:
        """Empty ones, whose axes never depend on the data."""
        assert self.score_range
        member, pixel = member_axis(members), flag_axis("same_pixel", "Gluon and quark share a pixel")
        # An ensemble's errors average down, and its histograms must travel: it gets fewer bins, placed by score_range.
        top = int(np.ceil(np.log10(self.score_range[1] - self.score_range[0])))
        low, high, per_decade = (-9, 6, 32) if members <= 4 else (top - 5, top, 16)
        change = quantiles.change_axis((low - 3, low, 2), (low, high, per_decade), (high, high + 4, 2))
        fine = quantiles.change_axis((-20, -9, 8), (-9, 6, 400 if members <= 4 else 50), (6, 10, 8))
        score = hist.axis.Regular(self.score_bins, *self.score_range, name="score", label="Score of the merged jet")
        weighted = {"storage": hist.storage.Weight()}
        hists = {
            "score": hist.Hist(
                member,
                names_axis("jet", "Jet", ("unmerged", "merged")),
                hist.axis.Regular(50, *self.score_range, name="score", label="Score $Y$"),
                **weighted,
            ),
            "margin": hist.Hist(member, margin_axis(), **weighted),
            "tags": hist.Hist(
                member,
                flag_axis("merged", "Merged jet tagged"),
                flag_axis("unmerged", "Unmerged jet tagged"),
                **weighted,
            ),
        }
        for name, edges in self.bins.items():
            variable = hist.axis.Variable(edges, name=name, label=LABELS[name])
            hists[name] = hist.Hist(member, pixel, score, variable, change, **weighted)
            hists[f"{name}_fine"] = hist.Hist(member, variable, fine, **weighted)
            hists[f"{name}_counts"] = hist.Hist(pixel, variable)
        return hists

    def fill(self, block: Sample, tagger: Tagger, hists: Hists, source: str) -> dict[str, Table]:
        """Score one block and add it to ``hists``."""
        assert self.imaging
        jets = block.jets
        gluon, quark = next_to_merge(jets, SUBJETS) if self.subjets else merge.gluon_and_quark(jets)
        scores = tagger.score([jets, merge.merge(jets, gluon, quark)], block.name)
        unmerged, merged = scores
        hists.update(hists or self.histograms(scores.shape[2]))

        cells = np.floor(grid_positions(jets, self.imaging)[:2])
        shared = (cells[:, gluon] == cells[:, quark]).all(axis=0)[:, None]
        member, weight = np.arange(scores.shape[2]), block.weights[:, None]
        score = bin_of(hists["pt_rel"].axes["score"], merged, closed=True)
        change, fine = (
            bin_of(hists[name].axes["change"], abs(unmerged - merged)) for name in ("pt_rel", "pt_rel_fine")
        )
        for name, values in merge.variables(jets, gluon, quark).items():
            variable = bin_of(hists[name].axes[name], values)[:, None]
            fill(hists[name], member, shared, score, variable, change, weight=weight)
            fill(hists[f"{name}_fine"], member, variable, fine, weight=weight)
            fill(hists[f"{name}_counts"], shared, variable)
        side = np.arange(2)[:, None, None]
        fill(hists["score"], member, side, bin_of(hists["score"].axes["score"], scores, closed=True), weight=weight)
        fill(hists["margin"], member, bin_of(margin_axis(), abs(unmerged - self.threshold)), weight=weight)
        tagged = is_tagged(scores, self.threshold, tagger.signal_is_low)
        fill(hists["tags"], member, tagged[1], tagged[0], weight=weight)
        return {}
