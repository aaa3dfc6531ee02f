"""What the figures share."""

from __future__ import annotations

import textwrap
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import matplotlib.pyplot as plt
import mplhep
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure.result import Result

R = TypeVar("R", bound=Result)
Results = Result | Sequence[Result] | Mapping[str, Result]
Size = tuple[float, float]
LEGEND: dict[str, Any] = {"fontsize": "x-small", "title_fontsize": "x-small", "frameon": False}
PALETTE = (
    *("#3f90da", "#ffa90e", "#832db6", "#a96b59", "#717581", "#bd1f01", "#2ca02c", "#17becf", "#e377c2", "#393b79"),
    *("#e76300", "#b9ac70", "#94a4a2", "#92dadd", "#637939", "#d6616b", "#8c6d31", "#9c9ede", "#7b4173", "#b5cf6b"),
)
_colours = {"cnn": 0, "tau32": 1, "cnn-robust": 2, "mlp": 3, "template": 4}  # each tagger's place in the palette


@dataclass(frozen=True, slots=True)
class Sheet:
    """A figure of a report: panels of equal size, each a function of the result and ``ax=``.

    Attributes:
        panels: Or a function that gives them for a result.
        size: Of each, in inches; likewise.
        applies: Whether a result has what the figure shows.
    """

    caption: str
    panels: Sequence[Callable[..., Any]] | Callable[[Any], Sequence[Callable[..., Any]]]
    size: Size | Callable[[Any], Size] = (6.0, 4.8)
    columns: int = 3
    applies: Callable[[Any], bool] = lambda _: True


def axes(ax: Any) -> Any:
    """The given axes, or pyplot's current ones."""
    return plt.gca() if ax is None else ax


def literal(text: str) -> str:
    """A user's words as matplotlib shows them unchanged: no mathematics, and no hiding from the legend."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def wrapped(text: str, width: int) -> str:
    """:func:`literal`, in lines that leave room for the figure."""
    return literal("\n".join(textwrap.wrap(text, width, max_lines=3, placeholder="...")))


def legend_columns(labels: Sequence[str], width: int = 60) -> int:
    """As many as fit into so many characters."""
    return max(width // (max(len(line) for label in labels for line in label.split("\n")) + 6), 1)


def expect(result: Result, kind: type[R]) -> R:
    """``result``, which must be of this kind."""
    if not isinstance(result, kind):
        raise IRCError(f"this figure needs the result of irc.{kind.kind}, not {result!r}")
    return result


def colour_of(result: Result) -> str:
    """A tagger keeps the first free colour that it gets, in every figure of this process."""
    name = result.tagger["name"]
    place = len(_colours) if len(_colours) < len(PALETTE) else zlib.crc32(name.encode()) % len(PALETTE)
    return PALETTE[_colours.setdefault(name, place)]


@dataclass(frozen=True, slots=True)
class Drawn(Generic[R]):
    """A result in a figure. ``copy`` counts the earlier ones of its tagger, from which it differs by other means."""

    name: str
    result: R
    colour: str
    copy: int

    @property
    def label(self) -> str:
        """For the legend."""
        return wrapped(self.name, 45)

    @property
    def marker(self) -> str:
        """For points."""
        return "osv^DP"[self.copy % 6]

    @property
    def line(self) -> str:
        """For curves."""
        return ("-", "--", ":", "-.")[self.copy % 4]

    @property
    def hatch(self) -> str | None:
        """For bars."""
        return (None, "//", "..", "xx", "\\\\")[self.copy % 5]


def labelled(results: Results, kind: type[R]) -> list[Drawn[R]]:
    """One result or several, each with its name: a mapping's key, or the tagger's."""
    listed = [results] if isinstance(results, Result) else results
    named = listed.items() if isinstance(listed, Mapping) else [(expect(r, kind).tagger["name"], r) for r in listed]
    drawn: list[Drawn[R]] = []
    for name, result in named:
        colour = colour_of(expect(result, kind))
        drawn.append(Drawn(str(name), expect(result, kind), colour, sum(one.colour == colour for one in drawn)))
    return drawn


def histogram(ax: Any, weights: Array, total: float, edges: Array, **style: Any) -> None:
    """One outline of scores as shares of ``total``, if there is anything to draw."""
    if total > 0 and (weights > 0).any():
        mplhep.histplot(weights / total, edges, ax=ax, lw=1.8, **style)


def frame_scores(ax: Any, edges: Array, log: bool) -> Any:
    """The axes and legend around such outlines."""
    if not ax.has_data():
        return say(ax, "No score lies within score_range")
    ax.set_yscale("log" if log else "linear")
    ax.legend(loc="best", **LEGEND | {"fontsize": "small"})
    ax.set_xlim(edges[[0, -1]])
    ax.set_xlabel("Score $Y$")
    ax.set_ylabel("Share of jets")
    return ax


def falling(ax: Any, x: Array, y: Array, error: Array, one: Drawn[Any], label: str) -> None:
    """A curve on a logarithmic axis. The points that it cannot show, being exactly zero, go along its bottom."""
    error = np.array([np.minimum(error, 0.9 * y), error])[:, y > 0]
    if (y > 0).any():
        ax.errorbar(x[y > 0], y[y > 0], error, marker=one.marker, ls=one.line, ms=5, color=one.colour, label=label)
    if (y == 0).any():
        label = "Exactly zero" if (y > 0).any() else f"{label}, exactly zero"
        shown = None if label in ax.get_legend_handles_labels()[1] else label
        ax.plot(x[y == 0], 0.03 + 0 * x[y == 0], "v", color=one.colour, transform=ax.get_xaxis_transform(), label=shown)


def say(ax: Any, text: str) -> Any:
    """In the place of an empty frame. A report leaves such a panel out, and prints the reason."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, literal(text), transform=ax.transAxes, ha="center", va="center", fontsize="small", color="0.4")
    return ax
