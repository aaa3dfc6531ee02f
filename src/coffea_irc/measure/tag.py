"""A tagger's scores and, where jets have labels, how well it separates them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import hist
import numpy as np
from scipy.special import expit

from coffea_irc.core.boundary import Sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure.measurement import Hists, Measurement, bin_of, fill, label_axis, labels_of, member_axis
from coffea_irc.measure.result import Result, Table
from coffea_irc.measure.threshold import margin_axis, shares_within
from coffea_irc.taggers.base import Tagger

EFFICIENCIES = (0.3, 0.5, 0.7)
CLASSES = {"unlabelled": 0, "background": 1, "signal": 2}  # positions on the label axis


class TagResult(Result):
    """Score histograms by label."""

    kind = "tag"

    def _classes(self) -> tuple[Any, Any] | str:
        """Signal and background as ``(members, bins)``, most signal-like first; or why there is no ROC curve."""
        view = self.hists["fine_score"].view(flow=True)[:, 1:]
        if not (view["value"].sum(axis=-1) > 0).all():
            return "A ROC curve needs jets of both labels."
        if view["variance"][..., [0, -1]].sum() > 0.01 * view["variance"].sum():
            return "Over 1% of the scores are outside score_range; set score_range= (--score-range)."
        view = view if self.tagger["signal_is_low"] else view[..., ::-1]
        return view[:, 1], view[:, 0]

    def roc(self) -> tuple[Array, Array]:
        """Signal efficiency and mistag rate at each threshold: ``(members, thresholds)``."""
        classes = self._classes()
        if isinstance(classes, str):
            raise IRCError(classes)
        efficiency, mistag = (_passing(view["value"]) for view in classes)
        return efficiency, mistag

    def _numbers(self) -> dict[str, Any]:
        margins = self.hists["margin"].view(flow=True)
        counts = {name: int(self.hists["jets"].values()[i]) for name, i in CLASSES.items()}
        near = {name: shares_within(margins[:, i]) for name, i in CLASSES.items() if counts[name]}
        numbers = {"jets": counts, "threshold": {"value": self.settings["threshold"], "share_within": near}}
        classes = self._classes()
        if isinstance(classes, str):
            return numbers | {"auc": None, "rejection": None, "notes": [classes]}
        members = list(zip(*classes, strict=True))
        rejection = {f"{e:g}": _median([_rejection(*member, e) for member in members]) for e in EFFICIENCIES}
        return numbers | {"auc": _median([_auc(*member) for member in members]), "rejection": rejection, "notes": []}


def _passing(values: Array) -> Array:
    running = np.cumsum(values, axis=-1)
    return np.concatenate((np.zeros_like(running[..., :1]), running / running[..., -1:]), axis=-1)


def _auc(signal: Any, background: Any) -> tuple[float, float]:
    """With the error of DeLong, DeLong and Clarke-Pearson (1988), for weighted jets."""
    efficiency, mistag = _passing(signal["value"]), _passing(background["value"])
    beaten, beaten_by = 1 - (mistag[1:] + mistag[:-1]) / 2, (efficiency[1:] + efficiency[:-1]) / 2
    auc = np.diff(efficiency) @ beaten
    pairs = ((signal, beaten), (background, beaten_by))
    return auc, np.sqrt(sum(view["variance"] @ (place - auc) ** 2 / view["value"].sum() ** 2 for view, place in pairs))


def _rejection(signal: Any, background: Any, efficiency: float) -> tuple[float, float]:
    """1 / mistag. Its error has the background's count and the uncertain place of the cut."""
    curve = np.maximum.accumulate(_passing(signal["value"]))  # negative weights make it wobble
    mistags = _passing(background["value"])
    mistag = np.interp(efficiency, curve, mistags)
    if mistag <= 0:
        return np.nan, np.nan

    def share_error(view: Any, share: float) -> float:
        passed = np.interp(efficiency, curve, _passing(view["variance"]))
        return (
            np.sqrt(view["variance"].sum() * (passed * (1 - share) ** 2 + (1 - passed) * share**2))
            / view["value"].sum()
        )

    slope = np.diff(np.interp([efficiency - 0.05, efficiency + 0.05], curve, mistags))[0] / 0.1
    return 1 / mistag, np.hypot(share_error(background, mistag), slope * share_error(signal, efficiency)) / mistag**2


def _median(members: list[tuple[float, float]]) -> dict[str, Any]:
    values, errors = np.transpose(members)
    return {"value": np.median(values), "error": np.median(errors), "members": values}


@dataclass(frozen=True, kw_only=True)
class Tag(Measurement):
    """The settings of :func:`coffea_irc.tag`.

    Attributes:
        cuts: The jet window; by default none.
        score_range: Span of the histograms. By default the tagger's own, or (0, 1).
        threshold: The score above which a jet is tagged.
        keep_scores: Keep every selected jet's scores in ``result.tables["scores"]``, which grows with the input.
    """

    result = TagResult
    block = 10_000

    threshold: float = 0.55
    keep_scores: bool = False

    def histograms(self, members: int) -> Hists:
        """Empty ones, whose axes never depend on the data."""
        assert self.score_range
        low, high = self.score_range
        # Scores crowd at the ends of their range, so the bins do too.
        fine = np.unique(
            np.concatenate(([low, high], low + (high - low) * expit(np.linspace(-24, 24, 2401)))).clip(low, high)
        )
        axes, weighted = (member_axis(members), label_axis()), {"storage": hist.storage.Weight()}
        return {
            "score": hist.Hist(*axes, hist.axis.Regular(50, low, high, name="score", label="Score $Y$"), **weighted),
            "fine_score": hist.Hist(*axes, hist.axis.Variable(fine, name="score", label="Score $Y$"), **weighted),
            "margin": hist.Hist(*axes, margin_axis(), **weighted),
            "jets": hist.Hist(label_axis()),
        }

    def fill(self, block: Sample, tagger: Tagger, hists: Hists, source: str) -> dict[str, Table]:
        """Score one block and add it to ``hists``."""
        scores = tagger.score([block.jets], block.name)[0]
        hists.update(hists or self.histograms(scores.shape[1]))
        where, weight = (np.arange(scores.shape[1]), labels_of(block)[:, None]), block.weights[:, None]
        for name in ("score", "fine_score"):
            fill(hists[name], *where, bin_of(hists[name].axes["score"], scores, closed=True), weight=weight)
        fill(hists["margin"], *where, bin_of(margin_axis(), abs(scores - self.threshold)), weight=weight)
        fill(hists["jets"], labels_of(block))
        if not self.keep_scores:
            return {}
        origin = {"file": np.full(len(scores), source.encode()), "row": block.rows, "jet_in_row": block.slots}
        return {"scores": origin | {"label": labels_of(block) - 1, "weight": block.weights, "score": scores}}
