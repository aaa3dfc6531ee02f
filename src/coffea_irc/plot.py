"""One function per figure. Each draws on ``ax`` in the current style, returns it, and saves nothing.

Above the panel it says what the score is, the selection and the number of jets. All take ``experiment=``, such as
``"CMS Simulation Preliminary"``, and ``selection=``, your own cuts in words. A tagger keeps its colour in all of them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from coffea_irc.measure.captions import Caption
from coffea_irc.measure.probe import figures as _probe
from coffea_irc.measure.result import Result
from coffea_irc.measure.shift import figures as _shift
from coffea_irc.measure.study import figures as _study
from coffea_irc.measure.tag import figures as _tag

__all__ = [
    "affected_jet",
    "approach",
    "convergence",
    "density",
    "efficiency",
    "limits",
    "lund",
    "rank_shifts",
    "ranking",
    "roc",
    "scores",
    "shower_plane",
    "width",
]


def _captioned(draw: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(draw, assigned=("__name__", "__qualname__", "__doc__"))
    def figure(*arguments: Any, experiment: str | None = None, selection: str | None = None, **options: Any) -> Any:
        ax = draw(*arguments, **options)
        results = arguments[0] if arguments else options.get("result") or options["results"]
        Caption(experiment, selection).stamp(ax, results)
        return ax

    return figure


@_captioned
def scores(result: Result, *, log: bool = True, ax: Any = None) -> Any:
    """The scores of a study's unmerged and merged jets (Figure 4), or of each class (Figure 3, right)."""
    return (_study.scores if result.kind == "study" else _tag.scores)(result, log=log, ax=ax)


affected_jet = _captioned(_probe.affected_jet)
approach = _captioned(_study.approach)
convergence = _captioned(_probe.convergence)
density = _captioned(_study.density)
efficiency = _captioned(_shift.efficiency)
limits = _captioned(_study.limits)
lund = _captioned(_probe.lund)
rank_shifts = _captioned(_probe.rank_shifts)
ranking = _captioned(_shift.ranking)
roc = _captioned(_tag.roc)
shower_plane = _captioned(_shift.shower_plane)
width = _captioned(_study.width)
