"""Figures 3 and 4 of arXiv:1806.01263."""

from __future__ import annotations

from typing import Any

import mplhep
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.measure.result import Result
from coffea_irc.measure.study import StudyResult
from coffea_irc.measure.tag import CLASSES, TagResult
from coffea_irc.report.drawing import LEGEND, Results, axes, expect, labelled, say


def scores(result: Result, *, log: bool = True, ax: Any = None) -> Any:
    """The scores of a study's unmerged and merged jets (Figure 4), or of each class (Figure 3, right)."""
    ax = axes(ax)
    h = (result if isinstance(result, StudyResult) else expect(result, TagResult)).hists["score"]
    names = list(h.axes["jet"] if isinstance(result, StudyResult) else CLASSES)
    for i, name in enumerate(names):
        values = h.values(flow=True)[:, i].sum(axis=0)
        if values.sum() > 0 and (values[1:-1] > 0).any():
            style = "--" if name == "merged" else "-"
            mplhep.histplot(
                values[1:-1] / values.sum(), h.axes["score"].edges, ax=ax, label=name.capitalize(), lw=1.8, ls=style
            )
    if ax.has_data():
        ax.set_yscale("log" if log else "linear")
        ax.legend(loc="upper center", **LEGEND | {"fontsize": "small"})
    else:
        say(ax, "No score lies within score_range")
    ax.set_xlim(h.axes["score"].edges[[0, -1]])
    ax.set_xlabel("Score $Y$")
    ax.set_ylabel("Share of jets")
    return ax


def roc(results: Results, *, ax: Any = None) -> Any:
    """Figure 3, left: mistag rate against efficiency, for one result or several. A band spans an ensemble's members."""
    ax = axes(ax)
    grid = np.linspace(0.1, 1, 181)
    for label, result in labelled(results, TagResult):
        try:
            curves = [np.interp(grid, np.maximum.accumulate(x), y) for x, y in zip(*result.roc(), strict=True)]
        except IRCError:
            continue  # the summary gives the reason
        low, middle, high = (np.where(q > 0, q, np.nan) for q in np.quantile(curves, [0, 0.5, 1], axis=0))
        (line,) = ax.plot(grid, middle, label=label, lw=1.8)
        ax.fill_between(grid, low, high, color=line.get_color(), alpha=0.2, lw=0)
    if ax.has_data():
        ax.legend(loc="lower right", **LEGEND | {"fontsize": "small"})
    else:
        say(ax, "No ROC curve: it needs both labels,\nand scores within score_range")
    ax.set(xlim=(0.1, 1), ylim=(1e-4, 1), yscale="log")
    ax.set_xlabel("Signal efficiency")
    ax.set_ylabel("Mistag rate")
    return ax
