"""Figure 3 of arXiv:1806.01263."""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.measure.drawing import (
    LEGEND,
    Results,
    Sheet,
    axes,
    colour_of,
    expect,
    frame_scores,
    histogram,
    labelled,
    say,
)
from coffea_irc.measure.result import Result
from coffea_irc.measure.tag.result import TagResult


def scores(result: Result, *, log: bool = True, ax: Any = None) -> Any:
    """Figure 3, right: the scores of each class, over ``score_range`` or, if they do not fill it, their own span."""
    ax, tag = axes(ax), expect(result, TagResult)
    table, edges = tag.tables.get("cells"), tag.hists["score"].axes["score"].edges
    if not table:
        return frame_scores(ax, edges, log)
    score = (table["low"] + table["high"]) / 2
    low, high = np.quantile(score, [0.001, 0.999], weights=np.sqrt(table["variance"]) + 1e-300, method="inverted_cdf")
    if low < high and (low < edges[0] or high > edges[-1] or high - low < 0.2 * np.ptp(edges)):
        edges = np.linspace(low, high, len(edges))
    for name, position in tag.classes().items():
        style = {"signal": {}, "background": {"color": "0.2", "ls": "--"}}.get(name, {"ls": ("-", ":", "-.")[position]})
        style = {"color": colour_of(tag)} | style
        weights = table["weight"] * (table["label"] == position)
        histogram(
            ax, np.histogram(score, edges, weights=weights)[0], weights.sum(), edges, label=name.capitalize(), **style
        )
    return frame_scores(ax, edges, log)


def roc(results: Results, *, ax: Any = None) -> Any:
    """Figure 3, left: mistag rate against efficiency, for one result or several. Bands are 68% intervals."""
    ax = axes(ax)
    grid = np.linspace(0.1, 1, 181)
    lowest = 1.0
    for one in labelled(results, TagResult):
        try:
            middle, low, high = one.result.band(grid)
        except IRCError:
            continue  # the summary gives the reason
        if np.isfinite(middle).sum() > 1:
            ax.plot(grid, middle, label=one.label, lw=1.8, color=one.colour, ls=one.line)
            ax.fill_between(grid, low, high, color=one.colour, alpha=0.25, lw=0)
            lowest = min(lowest, np.nanmin(middle))
    if not ax.has_data():
        return say(ax, "No ROC curve: it needs jets of both classes, some of whose scores overlap")
    ax.legend(loc="lower right", **LEGEND | {"fontsize": "small"})
    ax.set(xlim=(0.1, 1), ylim=(lowest / 3, 1), yscale="log")
    ax.set_xlabel("Signal efficiency")
    ax.set_ylabel("Mistag rate")
    return ax


SHEETS = {
    "figure3-performance": Sheet(
        "Figure 3. Mistag rate against efficiency, and the scores of each class.", [roc, scores]
    )
}
COMPARISONS = {"figure3-performance": Sheet("Figure 3. Mistag rate against efficiency.", [roc], (7.0, 5.4))}
