"""The test of arXiv:1806.01263: how much does the score change when a gluon is merged into its quark?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import hist
import numpy as np

from coffea_irc.core.clustering import exclusive_subjets, next_to_merge
from coffea_irc.core.errors import IRCError
from coffea_irc.core.imaging import grid_positions
from coffea_irc.core.jets import Array, Jets, mass_of
from coffea_irc.core.sample import Sample
from coffea_irc.core.settings import PAPER_CUTS, Cuts, Imaging
from coffea_irc.formats.request import Request
from coffea_irc.measure.api import Inputs, measure
from coffea_irc.measure.fields import ready_to_emit
from coffea_irc.measure.histograms import Hists, bin_of, change_axis, fill, flag_axis, member_axis, names_axis, weighted
from coffea_irc.measure.measurement import Measurement, Tally, keep
from coffea_irc.measure.study import approach
from coffea_irc.measure.study.result import StudyResult
from coffea_irc.measure.threshold import PAPER_THRESHOLD, is_tagged, margin_axis
from coffea_irc.radiation import merge
from coffea_irc.stats.quantiles import log_edges
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.loading import load_tagger

SUBJETS = 4
# Ours: narrow where each variable piles up against its generation cut.
BINS = {
    "pt_rel": (0, 0.6, 1, 1.5, 2, 3, 4, 6, 8, 11, 15, 20, 25),
    "delta_r": (0.05, 0.06, 0.075, 0.09, 0.11, 0.135, 0.165, 0.2, 0.25, 0.3, 0.35, 0.4),
    "pl_ratio": (0, 0.02, 0.035, 0.05, 0.075, 0.1, 0.14, 0.19, 0.25, 0.32, 0.4, 0.5),
}
LABELS = {"pt_rel": r"$p_T^g$ [GeV]", "delta_r": r"$\Delta R_{qg}$", "pl_ratio": r"$p_{L,\mathrm{rat}}$"}


def study(
    jets: Any, tagger: Any = "cnn", *, weights: Any = None, inputs: Inputs = None, **settings: Any
) -> StudyResult:
    """The test of arXiv:1806.01263: score each jet with its gluon, and with the gluon merged into the nearest quark.

    Args:
        jets: Flat jets, event-nested jets, or the table from :func:`read`. Lazy ones give a ``dask.delayed`` result.
        tagger: Whatever :func:`load_tagger` takes.
        weights: One per outermost row, or nested like the jets. By default the table's own, or 1.
        inputs: Arrays of the same shape, passed to a callable as keywords and unchanged by any emission.
        **settings: See :class:`Study`. The paper's cuts apply unless others are given.
    """
    return measure(Study(**settings), load_tagger(tagger), jets, weights, None, inputs)


@dataclass(frozen=True, kw_only=True)
class Study(Measurement):
    """The settings of :func:`coffea_irc.study`.

    Attributes:
        cuts: The jet window; None for no cuts. A parton jet's pT is the scalar sum.
        score_range: Span of the score bins. By default the tagger's own, or (0, 1).
        score_bins: How many.
        bins: Edges for any of ``pt_rel``, ``delta_r`` and ``pl_ratio``.
        threshold: The score above which a jet is tagged; by default 0.55.
        subjets: For jets without a gluon label: recluster each into four exclusive kT subjets, and take the softer of
            the pair that would merge next as the gluon.
        imaging: The grid on which gluon and quark may share a pixel. By default the tagger's own, or the paper's.
        intrinsic: As in :class:`Probe`.
    """

    result = StudyResult
    block = 10_000
    evaluations = 2
    needs = ("pdgId",)
    advice = "Widen the window with --pt and --mass, or use --subjets for jets that have no single gluon."
    defaults: ClassVar[dict[str, Any]] = {"threshold": PAPER_THRESHOLD}

    cuts: Cuts | None = PAPER_CUTS
    score_bins: int = 10
    bins: Mapping[str, Sequence[float]] = field(default_factory=dict)
    threshold: float | None = None
    subjets: bool = False
    imaging: Imaging | None = None
    intrinsic: Sequence[str] = ()
    factors: Sequence[float] = field(default=approach.FACTORS, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._as_names("intrinsic")
        for name, edges in self.bins.items():
            if name not in BINS or len(edges) < 2 or not (np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
                raise IRCError(f"bins must give finite, rising edges for any of {list(BINS)}, not {name}: {edges}")
        if self.score_bins < 1 or not np.isfinite(self.threshold or 0):
            raise IRCError("score_bins must be at least 1, and the threshold a number")

    def request(self, request: Request, *taggers: Tagger) -> Request:
        """Where no collection is named, a file's partons, unless it makes its own.

        Partons are light, and are read in large blocks, since each block takes at least 100 jets to the limit.
        """
        return replace(request, partons=not self.subjets, size=request.size if self.subjets else self.block)

    def resolved(self, tagger: Tagger, jets: Jets) -> Self:
        """With the tagger's grid and our bins, where none are given."""
        resolved = super().resolved(tagger, jets)
        return replace(resolved, imaging=self.imaging or tagger.imaging, bins=BINS | dict(self.bins))

    def inside(self, jets: Jets, window: Cuts | None) -> Array:
        """The paper's pT of a parton jet is the scalar sum."""
        if self.subjets or window is None:
            return super().inside(jets, window)
        return window.accepts(jets.scalar_pt, mass_of(jets.total))

    def select(self, sample: Sample, tagger: Tagger, cutflow: dict[str, int]) -> Sample:
        """Keep the jets in the window that have a gluon to merge."""
        if not self.subjets:
            sample = keep(sample, merge.has_one_gluon(sample.jets), cutflow, "not_one_gluon")
            return ready_to_emit(super().select(sample, tagger, cutflow), tagger, (*self.intrinsic, *self.needs))
        sample = keep(sample, sample.jets.counts >= SUBJETS, cutflow, "under_four_particles")
        sample = super().select(sample, tagger, cutflow)
        return replace(sample, jets=exclusive_subjets(sample.jets, SUBJETS))

    def histograms(self, members: int) -> Hists:
        """Empty ones, whose axes never depend on the data."""
        assert self.score_range
        member, pixel = member_axis(members), flag_axis("same_pixel", "Gluon and quark share a pixel")
        # An ensemble's errors average down, and its histograms must travel: it gets fewer bins, placed by score_range.
        top = int(np.ceil(np.log10(self.score_range[1] - self.score_range[0])))
        low, high, per_decade = (-9, 6, 32) if members <= 4 else (top - 5, top, 16)
        change = change_axis(log_edges((low - 3, low, 2), (low, high, per_decade), (high, high + 4, 2)))
        fine = change_axis(log_edges((-20, -9, 8), (-9, 6, 400 if members <= 4 else 50), (6, 10, 8)))
        score = hist.axis.Regular(self.score_bins, *self.score_range, name="score", label="Score of the merged jet")
        spectrum = hist.axis.Regular(50, *self.score_range, name="score", label="Score $Y$")
        tagged = flag_axis("merged", "Merged jet tagged"), flag_axis("unmerged", "Unmerged jet tagged")
        hists = {
            "score": weighted(member, names_axis("jet", "Jet", ("unmerged", "merged")), spectrum),
            "margin": weighted(member, margin_axis()),
            "tags": weighted(member, *tagged),
        }
        for name, edges in self.bins.items():
            variable = hist.axis.Variable(edges, name=name, label=LABELS[name])
            hists[name] = weighted(member, pixel, score, variable, change)
            hists[f"{name}_fine"] = weighted(member, variable, fine)
            hists[f"{name}_counts"] = hist.Hist(pixel, variable)
        return hists

    def fill(self, block: Sample, tagger: Tagger, tally: Tally) -> None:
        """Score one block and add it to the tally."""
        assert self.imaging
        jets = block.jets
        gluon, quark = next_to_merge(jets, SUBJETS) if self.subjets else merge.gluon_and_quark(jets)
        scores = tagger.score([jets, merge.merge(jets, gluon, quark)], block.name, ["", "merging"])
        unmerged, merged = scores
        hists = tally.histograms(scores.shape[2])

        cells = np.floor(grid_positions(jets, self.imaging)[:2])
        shared = (cells[:, gluon] == cells[:, quark]).all(axis=0)[:, None]
        each = {"weight": block.weights[:, None], "member": np.arange(scores.shape[2])}
        score = bin_of(hists["pt_rel"].axes["score"], merged, closed=True)
        change, fine = (bin_of(hists[key].axes["change"], abs(unmerged - merged)) for key in ("pt_rel", "pt_rel_fine"))
        for name, values in merge.variables(jets, gluon, quark).items():
            variable = {name: bin_of(hists[name].axes[name], values)[:, None]}
            fill(hists[name], **each, **variable, same_pixel=shared, score=score, change=change)
            fill(hists[f"{name}_fine"], **each, **variable, change=fine)
            fill(hists[f"{name}_counts"], **variable, same_pixel=shared)
        spectrum = bin_of(hists["score"].axes["score"], scores, closed=True)
        fill(hists["score"], **each, jet=np.arange(2)[:, None, None], score=spectrum)
        fill(hists["margin"], **each, margin=bin_of(margin_axis(), abs(unmerged - self.threshold)))
        tagged = is_tagged(scores, self.threshold, tagger.signal_is_low)
        fill(hists["tags"], **each, unmerged=tagged[0], merged=tagged[1])
        tally.add("approach", approach.follow(block, gluon, quark, tagger, self.factors))
