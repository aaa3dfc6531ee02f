"""One function per figure. Each draws on ``ax`` in the current style, returns it, and saves nothing."""

from __future__ import annotations

from typing import Any

from coffea_irc.measure.probe.figures import affected_jet, convergence, lund, rank_shifts
from coffea_irc.measure.result import Result
from coffea_irc.measure.study import figures as _study
from coffea_irc.measure.study.figures import approach, density, limits, width
from coffea_irc.measure.tag import figures as _tag
from coffea_irc.measure.tag.figures import roc

__all__ = [
    "affected_jet",
    "approach",
    "convergence",
    "density",
    "limits",
    "lund",
    "rank_shifts",
    "roc",
    "scores",
    "width",
]


def scores(result: Result, *, log: bool = True, ax: Any = None) -> Any:
    """The scores of a study's unmerged and merged jets (Figure 4), or of each class (Figure 3, right)."""
    return (_study.scores if result.kind == "study" else _tag.scores)(result, log=log, ax=ax)
