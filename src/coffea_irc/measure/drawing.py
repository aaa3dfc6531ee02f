"""What the figures share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import matplotlib.pyplot as plt
import mplhep

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure.result import Result

R = TypeVar("R", bound=Result)
Results = Result | Sequence[Result] | Mapping[str, Result]
LEGEND: dict[str, Any] = {"fontsize": "x-small", "title_fontsize": "x-small", "frameon": False}


@dataclass(frozen=True, slots=True)
class Sheet:
    """A figure of a report: panels of equal size, each a function of the result and ``ax=``.

    Attributes:
        applies: Whether a result has what the figure shows.
    """

    caption: str
    panels: Sequence[Callable[..., Any]]
    size: tuple[float, float] = (6.0, 4.8)
    columns: int = 3
    applies: Callable[[Any], bool] = lambda _: True


def axes(ax: Any) -> Any:
    """The given axes, or pyplot's current ones."""
    return plt.gca() if ax is None else ax


def literal(text: str) -> str:
    """A user's words as matplotlib shows them unchanged: no mathematics, and no hiding from the legend."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def expect(result: Result, kind: type[R]) -> R:
    """``result``, which must be of this kind."""
    if not isinstance(result, kind):
        raise IRCError(f"this figure needs the result of irc.{kind.kind}, not {result!r}")
    return result


def labelled(results: Results, kind: type[R]) -> list[tuple[str, R]]:
    """One result or several, each with its label: a mapping's key, or the tagger's name."""
    if isinstance(results, Mapping):
        return [(literal(name), expect(result, kind)) for name, result in results.items()]
    return [
        (literal(r.tagger["name"]), expect(r, kind)) for r in ([results] if isinstance(results, Result) else results)
    ]


def histogram(ax: Any, weights: Array, total: float, edges: Array, **style: Any) -> None:
    """One outline of scores as shares of ``total``, if there is anything to draw."""
    if total > 0 and (weights > 0).any():
        mplhep.histplot(weights / total, edges, ax=ax, lw=1.8, **style)


def frame_scores(ax: Any, edges: Array, log: bool) -> Any:
    """The axes and legend around such outlines."""
    if ax.has_data():
        ax.set_yscale("log" if log else "linear")
        ax.legend(loc="best", **LEGEND | {"fontsize": "small"})
    else:
        say(ax, "No score lies within score_range")
    ax.set_xlim(edges[[0, -1]])
    ax.set_xlabel("Score $Y$")
    ax.set_ylabel("Share of jets")
    return ax


def mark_zeros(ax: Any, x: Array, colour: Any) -> None:
    """Points that a logarithmic axis cannot show, along its bottom."""
    if len(x):
        label = None if "Exactly zero" in ax.get_legend_handles_labels()[1] else "Exactly zero"
        ax.plot(x, [0.03] * len(x), "v", color=colour, transform=ax.get_xaxis_transform(), label=label)


def say(ax: Any, text: str) -> None:
    """Explain an empty panel."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", fontsize="small", color="0.4")
