"""The axes that a shift is binned on: a quantity with edges, or a category."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import hist
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure.histograms import bin_of

RESERVED = ("variation", "working_point", "label", "before", "after")
LABELS = {"pt": r"Jet $p_\mathrm{T}$ [GeV]", "eta": r"Jet $\eta$", "mass": "Jet mass [GeV]"}
MAX_CATEGORIES, MAX_CELLS = 1000, 20_000_000


def checked_bins(bins: Any) -> dict[str, list[float]]:
    """Edges as lists. A ``hist`` axis stands for its edges."""
    if not isinstance(bins, Mapping):
        raise IRCError(f'bins must map names to edges, as in {{"pt": [400, 600, 1000]}}, not {bins!r}')
    checked = {}
    for name, given in bins.items():
        edges = np.atleast_1d(np.asarray(getattr(given, "edges", given), np.float64))
        if edges.ndim != 1 or len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
            raise IRCError(f"the bins of {name!r} must be at least two rising edges, not {given}")
        checked[name] = edges.tolist()
    return checked


def axis_of(name: str, values: Array, edges: Sequence[float] | None) -> tuple[Any, Array]:
    """The axis, and each value's index on it with flow bins counted. That of a category grows as results are added."""
    is_text = values.dtype.kind == "U"
    if edges is not None:
        if is_text:
            raise IRCError(f"{name!r} is text, and so a category; give it no bins")
        axis = hist.axis.Variable(edges, name=name, label=LABELS.get(name, name))
        return axis, bin_of(axis, values)
    if not is_text and ((abs(values) >= 2**31).any() or (values % 1).any()):
        raise IRCError(f"{name!r} is neither text nor whole numbers, and so no category; give it bins")
    categories, index = np.unique(values if is_text else values.astype(np.int64), return_inverse=True)
    if len(categories) > MAX_CATEGORIES:
        raise IRCError(f"{name!r} has more than the limit of {MAX_CATEGORIES} categories; give it bins")
    kind = hist.axis.StrCategory if is_text else hist.axis.IntCategory
    return kind(categories.tolist(), name=name, label=name, growth=True), index


def is_category(axis: Any) -> bool:
    """Whether it has no edges."""
    return isinstance(axis, hist.axis.StrCategory | hist.axis.IntCategory)


def check_size(axes: Sequence[Any], copies: int) -> None:
    """Refuse a histogram that would not fit the memory, with its ``copies`` for variations and working points."""
    if (cells := 4 * copies * math.prod(axis.extent for axis in axes)) > MAX_CELLS:
        raise IRCError(
            f"the variations, working points and bins make {cells:,} cells, above the limit of {MAX_CELLS:,}; "
            "use fewer, or bin by each quantity in a call of its own"
        )


def bins_of(axis: Any) -> list[tuple[int, Any]]:
    """Each bin's index, flow bins counted, and its category or edges. Categories are sorted, since chunks are not."""
    if is_category(axis):
        return sorted(enumerate(axis), key=lambda item: item[1])
    return [(i + 1, [low, high]) for i, (low, high) in enumerate(axis)]
