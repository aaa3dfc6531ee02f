"""Rejection against sensitivity."""

from __future__ import annotations

from typing import Any

from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from coffea_irc.measure.drawing import LEGEND, Sheet, colour_of, legend_columns, say, wrapped
from coffea_irc.measure.probe.verdict import OPEN, SAFE, UNSAFE
from coffea_irc.measure.words import is_limit
from coffea_irc.scorecard.card import Card, Line, largest

STEM = "scorecard"
MARKERS = {SAFE: "o", UNSAFE: "X", OPEN: "s", None: "d"}
CAPTION = "Rejection against the rank shift: better taggers lie higher and further left. An arrow is a lower limit."


def sheet(card: Card) -> Sheet:
    """With room for the legend below."""
    labels = [_label(card, line) for line in card.lines]
    height = sum(label.count("\n") + 1 for label in labels) / legend_columns(labels, 75)
    return Sheet(CAPTION, [lambda _, ax: draw(card, ax)], (7.0, 5.0 + 0.22 * height))


def draw(card: Card, ax: Any) -> Any:
    """One point for each line that has both, in its tagger's colour and its verdict's shape."""
    labels = []
    for line in card.lines:
        shift, rejection = largest(line.rank_shifts), line.rejection
        if not (shift and rejection and (y := rejection["lower_limit" if is_limit(rejection) else "value"])):
            continue
        error = {"yerr": 0.2 * y, "lolims": True} if is_limit(rejection) else {"yerr": rejection["error"]}
        point = 100 * shift["value"], y
        ax.errorbar(*point, xerr=100 * shift["error"], **error, color=colour_of(line.subject), elinewidth=1.2)
        labels.append(_label(card, line))
        ax.plot(*point, MARKERS[line.verdict], color=colour_of(line.subject), ms=10, label=labels[-1])
    if not labels:
        return say(ax, "No figure: it needs a rejection, from jets of both classes, and a rank shift")
    ax.set(yscale="log", xlim=(0, 1.1 * ax.get_xlim()[1]))
    ax.set_ylim(min(ax.get_ylim()[0], 1), 1.5 * ax.get_ylim()[1])
    ax.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter=StrMethodFormatter("{x:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set_xlabel("Rank shift [%]")
    ax.set_ylabel(f"Rejection at {card.target:.0%} efficiency")
    ax.legend(loc="upper left", bbox_to_anchor=(0, -0.14), ncols=legend_columns(labels, 75), **LEGEND)
    return ax


def _label(card: Card, line: Line) -> str:
    return f"{wrapped(card.name(line), 50)} ({line.verdict or 'not probed'})"
