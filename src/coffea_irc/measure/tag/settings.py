"""A tagger's scores, by class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import hist
import numpy as np

from coffea_irc.core.sample import STORED, Sample
from coffea_irc.measure.api import Inputs, measure
from coffea_irc.measure.histograms import Hists, bin_of, fill, member_axis, weighted
from coffea_irc.measure.labels import label_axis
from coffea_irc.measure.measurement import ByClass, Tally
from coffea_irc.measure.tag.result import TagResult
from coffea_irc.measure.threshold import PAPER_THRESHOLD, margin_axis
from coffea_irc.stats import cells
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.loading import load_tagger


def tag(
    jets: Any,
    tagger: Any = "cnn",
    *,
    weights: Any = None,
    labels: Any = None,
    inputs: Inputs = None,
    stored: Any = None,
    **settings: Any,
) -> TagResult:
    """Score histograms and, with ``labels`` (1 signal, 0 or -1 background), the ROC curve, AUC and rejection.

    The arguments are those of :func:`study`, and the settings those of :class:`Tag`. ``stored`` is as in
    :func:`probe`.
    """
    return measure(Tag(**settings), load_tagger(tagger), jets, weights, labels, inputs, extras={STORED: stored})


@dataclass(frozen=True, kw_only=True)
class Tag(ByClass):
    """The settings of :func:`coffea_irc.tag`.

    Attributes:
        cuts: The jet window; by default none.
        score_range: Span of ``hists["score"]``; by default the tagger's own, or (0, 1). No other number depends on it.
        signal_jets: Among jets of many classes, the names or numbers of those that are signal. By default the
            model's ``signal``, where the jets have classes of those names.
        background_jets: Likewise; by default the model's ``background``, or all others.
        threshold: The score above which a jet is tagged; by default 0.55.
        keep_scores: Keep every selected jet's scores in ``result.tables["scores"]``, which grows with the input.
    """

    result = TagResult
    block = 10_000
    defaults: ClassVar[dict[str, Any]] = {"threshold": PAPER_THRESHOLD}

    threshold: float | None = None
    keep_scores: bool = False

    def histograms(self, members: int) -> Hists:
        """Empty ones, whose axes never depend on the data."""
        assert self.score_range
        score = hist.axis.Regular(50, *self.score_range, name="score", label="Score $Y$")
        return {
            "score": weighted(member_axis(members), label_axis(), score),
            "margin": weighted(member_axis(members), label_axis(), margin_axis()),
            "jets": hist.Hist(label_axis()),
        }

    def fill(self, block: Sample, tagger: Tagger, tally: Tally) -> None:
        """Score one block and add it to the tally."""
        scores = tagger.score([block.jets], block.name)[0]
        tally.compare(block, scores, tagger)
        hists, label = tally.histograms(scores.shape[1]), self.labels(block, tagger, tally)
        where = {"weight": block.weights[:, None], "member": np.arange(scores.shape[1]), "label": label[:, None]}
        fill(hists["score"], **where, score=bin_of(hists["score"].axes["score"], scores, closed=True))
        fill(hists["margin"], **where, margin=bin_of(margin_axis(), abs(scores - self.threshold)))
        fill(hists["jets"], label=label)
        tally.add("cells", cells.of_scores(scores, label, block.weights))
        if self.keep_scores:
            origin = {"file": np.full(len(block), block.file.encode()), "row": block.rows, "jet_in_row": block.slots}
            tally.add("scores", origin | {"label": label - 1, "weight": block.weights, "score": scores})
