"""What the figures share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import matplotlib.pyplot as plt

from coffea_irc.core.errors import IRCError
from coffea_irc.measure.result import Result

R = TypeVar("R", bound=Result)
Results = Result | Sequence[Result] | Mapping[str, Result]
LEGEND: dict[str, Any] = {"fontsize": "x-small", "title_fontsize": "x-small", "frameon": False}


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


def say(ax: Any, text: str) -> None:
    """Explain an empty panel."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", fontsize="small", color="0.4")
