"""``coffea-irc tag``."""

from __future__ import annotations

from coffea_irc.measure.arguments import Add, Command, add_classes, add_stored, add_threshold


def _options(add: Add) -> None:
    add_threshold(add)
    add_classes(add)
    add_stored(add)
    add("--scores", dest="keep_scores", action="store_true", help="also write each jet's scores to scores.parquet")


COMMAND = Command(
    "score histograms, and ROC curves where jets have labels",
    "top/ qcd/ --tagger cnn --tagger tau32",
    "coffea_irc.measure.tag.settings:Tag",
    _options,
)
