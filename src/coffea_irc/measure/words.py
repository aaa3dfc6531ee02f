"""What each measurement uses to put its summary in words and tables."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

Summary = dict[str, Any]
MISSING = "\N{EN DASH}"


@dataclass(frozen=True, slots=True)
class Table:
    """Cells of plain text, which the page and the terminal each lay out."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    def as_html(self, caption: str) -> str:
        """For a notebook, which is told not to look for mathematics in it."""
        rows = [("th", self.header), *(("td", row) for row in self.rows)]
        cells = ("".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) for tag, row in rows)
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(caption)}</b><table>{body}</table></div>'


@dataclass(frozen=True, slots=True)
class Account:
    """What there is to say of one result. ``brief`` is its row in a comparison."""

    headline: str
    paragraphs: list[str]
    tables: list[Table]
    brief: dict[str, str]


def number(value: float | None, digits: int = 3) -> str:
    """To so many significant digits; a dash for what is not measured."""
    return MISSING if value is None else f"{value:.{digits}g}"


def measured(entry: dict[str, Any] | None, factor: float = 1, unit: str = "") -> str:
    """``value ± error``, both rounded to two digits of the error."""
    if entry is None or entry["value"] is None:
        return MISSING
    value, error = factor * entry["value"], factor * (entry["error"] or 0)
    if not 1e-6 < error < 1e6:
        return f"{value:.3g}{unit}" + (f" ± {error:.2g}{unit}" if error > 1e-3 * abs(value) else "")
    decimals = max(1 - int(f"{error:e}".split("e")[1]), 0)
    return f"{value:z.{decimals}f} ± {error:.{decimals}f}{unit}"


def percent(entry: dict[str, Any] | None) -> str:
    """A fraction and its error, in per cent."""
    return measured(entry, 100, "%")


def is_limit(entry: dict[str, Any]) -> bool:
    """Whether so few jets pass that a rejection's error would be over a third of its value."""
    return bool(entry["lower_limit"]) and (entry["value"] is None or 3 * entry["error"] > entry["value"])


def rejection(entry: dict[str, Any], quoted: Callable[[dict[str, Any]], str] = measured) -> str:
    """Its value, or its lower limit."""
    if is_limit(entry):
        return f"> {entry['lower_limit']:.0f}" if entry["lower_limit"] >= 10 else f"> {entry['lower_limit']:.1f}"
    return quoted(entry)


def spans(edges: Sequence[float], digits: int = 6) -> list[str]:
    """Bins in words."""
    return [f"{low:.{digits}g}\N{EN DASH}{high:.{digits}g}" for low, high in pairwise(edges)]


def unmeasured_threshold(threshold: float, option: str) -> str:
    """Why there are no numbers at a threshold."""
    return (
        f"Nothing is quoted at a threshold of {threshold:g}, since every score lies on one side of it or the weights "
        f"cancel; set {option} to one that divides the jets."
    )
