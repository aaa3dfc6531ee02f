"""Efficiencies with their variations, and the variations by size."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.transforms import offset_copy

from coffea_irc.core.jets import Array
from coffea_irc.measure.drawing import (
    LEGEND,
    Results,
    Sheet,
    Size,
    axes,
    labelled,
    legend_columns,
    literal,
    say,
    wrapped,
)
from coffea_irc.measure.shift import binning
from coffea_irc.measure.shift.result import ShiftResult
from coffea_irc.measure.shift.words import point_in_words, shown_classes

COLOURS = ("#000000", "#d55e00", "#009e73", "#cc79a7", "#0072b2", "#999933", "#888888")  # apart from the taggers'
MARKERS = "osv^D"
MOST_PANELS = 12


def efficiency(results: Results, by: str, *, working_point: int = 0, jets: str | None = None, ax: Any = None) -> Any:
    """The efficiency against ``by``. One result gets its variations in a ratio panel, which is split off from ``ax``.

    ``working_point`` is a position in the result's list. ``jets`` is by default the signal, if there are two classes.
    """
    ax, named = axes(ax), labelled(results, ShiftResult)
    about = _about(named, working_point, jets)
    found = [(one, one.result.curves(by, _class(one.result, jets))) for one in named]
    if not any(np.isfinite(curves.efficiency[0, working_point]).any() for _, curves in found):
        return say(ax, f"No bin of {by} has an efficiency")
    axis = named[0].result.hists["jets"].axes[by]
    categories = sorted({b for _, curves in found for b in curves.bins}) if binning.is_category(axis) else None
    for offset, (one, curves) in zip(_offsets(len(found)) / 2, found, strict=True):
        x, half = _places(curves.bins, categories)
        y, error = curves.efficiency[:, working_point]
        if np.isfinite(y).any():
            down, up = np.minimum(error, [y.clip(0), (1 - y).clip(0)])
            style: dict[str, Any] = {
                "color": one.colour,
                "marker": one.marker,
                "mfc": "white" if one.copy % 2 else None,
            }
            sides = [(1 + offset) * half, (1 - offset) * half]
            ax.errorbar(x + offset * half, y, [down, up], sides, ls="none", ms=6, label=one.label, **style)
    x, half = _places(categories or found[0][1].bins, categories)
    if len(named) == 1:
        for place in x[found[0][1].counts == 0]:
            style = {"rotation": 90, "ha": "center", "fontsize": "xx-small", "color": "0.5"}
            ax.text(place, 0.04, "empty", transform=ax.get_xaxis_transform(), **style)
    ax.set(xlim=(x[0] - half[0], x[-1] + half[-1]), ylim=(0, (1.25 + 0.1 * len(named)) * ax.get_ylim()[1]))
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= min(1.001, ax.get_ylim()[1])])
    ax.set_ylabel("Mistag rate" if _class(named[0].result, jets) == "background" else "Efficiency", loc="center")
    _legend(ax, about, named)
    is_crowded = sum(len(str(name)) + 2 for name in categories or ()) > 45
    bottom = ax
    if len(named) == 1 and np.isfinite(found[0][1].shift[0, :, working_point]).any():
        bottom = _ratios(ax, named[0].result, found[0][1], working_point, x, half, 100 if is_crowded else 45)
    bottom.set_xlabel(axis.label if by in binning.LABELS else literal(by))
    if categories:
        slant = {"rotation": 35, "ha": "right"} if is_crowded else {}
        bottom.set_xticks(x, [wrapped(str(name), 18) for name in categories], fontsize="small", **slant)
        for panel in (ax, bottom):
            panel.tick_params(axis="x", which="minor", length=0)
    elif np.isinf(axis.edges).any():
        finite, ends = axis.edges[np.isfinite(axis.edges)], ax.get_xlim()
        ticks = {
            t: f"{t:g}" for t in bottom.get_xticks() if finite.min(initial=np.inf) <= t <= finite.max(initial=-np.inf)
        }
        ticks |= {ends[i]: f"{sign}\N{INFINITY}" for i, sign in ((0, "-"), (-1, "")) if np.isinf(axis.edges[i])}
        bottom.set_xticks(list(ticks), list(ticks.values()))
        for panel in (ax, bottom):
            panel.tick_params(axis="x", which="minor", length=0)
    return ax


def _legend(ax: Any, about: str, named: list[Any]) -> None:
    """One result needs no entry, whose marker would look like a point."""
    handles = ax.get_legend_handles_labels()[0] if len(named) > 1 else []
    columns = legend_columns([one.label for one in named], 50)
    style = LEGEND | {"frameon": True, "edgecolor": "none", "framealpha": 0.9}
    ax.legend(handles=handles, loc="upper left", title=about, alignment="left", ncols=columns, **style)


def _ratios(ax: Any, result: ShiftResult, curves: Any, point: int, x: Array, half: Array, gap: float) -> Any:
    """The lower panel, with its legend ``gap`` points below it."""
    nominal = np.where(curves.efficiency[0, point] > 0, curves.efficiency[0, point], np.nan)
    if np.isnan(nominal).all():
        return ax
    grid = ax.get_subplotspec().subgridspec(2, 1, height_ratios=(3, 2.2), hspace=0.02)
    ax.set_subplotspec(grid[0])
    ax.tick_params(labelbottom=False)
    lower = ax.figure.add_subplot(grid[1], sharex=ax)
    lower.axhline(1, color="0.6", lw=1)
    offsets = _offsets(len(result.variations))
    styles = zip(cycle(COLOURS), cycle(MARKERS))
    for name, shift, offset, (colour, marker) in zip(
        result.variations, curves.shift.swapaxes(0, 1), offsets, styles, strict=False
    ):
        y, error = shift[:, point] / nominal
        if np.isfinite(y).any():
            lower.errorbar(
                x + offset * half, 1 + y, error, fmt=marker, ms=4, lw=1, color=colour, label=wrapped(name, 50)
            )
    lower.set_ylabel("Varied / nominal", fontsize="small", loc="center")
    lower.ticklabel_format(axis="y", useOffset=False)
    anchor = offset_copy(lower.transAxes, ax.figure, y=-gap, units="points")
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": anchor, "columnspacing": 0.8}
    below["ncols"] = legend_columns(lower.get_legend_handles_labels()[1], 68)
    lower.legend(handletextpad=0.1, **below, **LEGEND | {"fontsize": "x-small"})
    return lower


def ranking(results: Results, *, working_point: int = 0, jets: str | None = None, ax: Any = None) -> Any:
    """Each variation's shift of the efficiency, the largest at the top, for one result or several."""
    ax, named = axes(ax), labelled(results, ShiftResult)
    about, found = _about(named, working_point, jets), []
    for one in named:
        shifts = 100 * one.result.curves(None, _class(one.result, jets)).shift[:, :, working_point, 0].T
        if known := {
            name: pair for name, pair in zip(one.result.variations, shifts, strict=True) if np.isfinite(pair[0])
        }:
            found.append((one, known))
    if not found:
        return say(ax, "No variation has a shift")
    largest = {name: max(abs(k[name][0]) for _, k in found if name in k) for _, known in found for name in known}
    order, step = sorted(largest, key=largest.__getitem__), 0.8 / len(found)
    for i, (one, known) in enumerate(found):
        y = [order.index(name) + 0.4 - (i + 0.5) * step for name in known]
        value, error = np.transpose(list(known.values()))
        ax.barh(
            y, value, 0.9 * step, xerr=error, color=one.colour, hatch=one.hatch, label=one.label, error_kw={"lw": 1.2}
        )
        ax.plot(value, y, "o", ms=3, color="black")
    ax.axvline(0, color="0.3", lw=1)
    ax.use_sticky_edges = False
    ax.set_yticks(
        range(len(order)), [wrapped(name, 24) for name in order], fontsize="small" if len(order) < 12 else "x-small"
    )
    ax.tick_params(axis="y", which="both", length=0)
    ax.set_ylim(-0.6, len(order) - 0.4 + min(len(order), 10) * (0.2 + 0.12 * (len(found) > 1) * len(found)))
    ax.set_xlabel("Shift [percentage points]")
    _legend(ax, about, named)
    return ax


def shower_plane(result: ShiftResult, *, working_point: int = 0, jets: str | None = None, ax: Any = None) -> Any:
    """Where in the Lund plane the shift under ``fsr_up`` comes from. The outer cells also hold what lies beyond."""
    ax, about = axes(ax), _about(labelled(result, ShiftResult), working_point, jets)
    plane = result.lund_plane(working_point, _class(result, jets))
    values, (angle, kt) = 100 * plane.values(), plane.axes
    if not (reach := abs(np.nan_to_num(values)).max()):
        return say(ax, "The shower weights give no shift here")
    mesh = ax.pcolormesh(angle.edges, kt.edges, values.T, cmap="RdBu_r", vmin=-reach, vmax=reach)
    ax.figure.colorbar(mesh, ax=ax, pad=0.02).set_label("Part of the shift [points]", fontsize="small")
    ax.set(xlabel=angle.label, ylabel=kt.label)
    for edges, set_ticks in ((angle.edges, ax.set_xticks), (kt.edges, ax.set_yticks)):
        inner = (f"{edge:g}".replace("-", "\N{MINUS SIGN}") for edge in edges[1:-1])
        set_ticks(edges, [r"$-\infty$", *inner, r"$\infty$"])
    ax.minorticks_off()
    ax.legend(handles=[], loc="upper right", title=about.replace(" at ", "\nat ", 1), **LEGEND)
    return ax


def _offsets(count: int) -> Array:
    """That set points side by side in a bin, in half widths."""
    return np.linspace(-0.7, 0.7, count + 2)[1:-1]


def _class(result: ShiftResult, jets: str | None) -> str:
    return jets or shown_classes(result.classes())[0]


def _about(named: list[Any], position: int, jets: str | None) -> str:
    points = [one.result.working_point(position) for one in named]
    words = {point_in_words(point) for point in points}
    names = words if len(words) == 1 else {point["working_point"] for point in points}
    classes = {_class(one.result, jets) for one in named}
    count = f" ({named[0].result.curves(None, min(classes)).counts[0]:,})" * (len(named) == 1)
    return wrapped(f"{' or '.join(sorted(classes)).capitalize()} jets{count} at {' or '.join(sorted(names))}", 48)


def _places(bins: list[Any], categories: list[Any] | None) -> tuple[Array, Array]:
    """The bins' centres and half widths. An open end is drawn as wide as a typical bin."""
    if categories:
        return np.array([categories.index(name) for name in bins], float), np.full(len(bins), 0.5)
    edges = np.array([bins[0][0], *(high for _, high in bins)])
    finite = edges[np.isfinite(edges)] if np.isfinite(edges).any() else np.zeros(1)
    width = np.diff(finite).max(initial=0) or 1.0
    edges = edges.clip(finite[0] - width, finite[-1] + width)
    return (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2


def _panels(draw: Callable[..., Any], binned: bool, subject: Results) -> list[Callable[..., Any]]:
    """One for each axis, working point and class that all the results have."""
    results = [one.result for one in labelled(subject, ShiftResult)]
    first = results[0]
    points = range(min(len(result.working_points()) for result in results))
    classes = shown_classes(set.intersection(*(set(result.classes()) for result in results)))
    bins = [(by, first.settings["bins"].get(by)) for by in first.settings["by"]]
    shared = [
        by for by, edges in bins if all(by in r.settings["by"] and r.settings["bins"].get(by) == edges for r in results)
    ]
    wheres = [{"by": by} for by in shared] if binned else [{}]
    panels = [
        partial(draw, **where, working_point=i, jets=jets) for i in points for where in wheres for jets in classes
    ]
    return list(panels[:MOST_PANELS])


def _efficiency_size(result: ShiftResult) -> Size:
    names = [wrapped(name, 50) for name in result.variations] or [""]
    return 6.4, 6.8 + 0.22 * sum(name.count("\n") + 1 for name in names) / legend_columns(names, 68)


def _ranking_size(subject: Results) -> Size:
    results = [one.result for one in labelled(subject, ShiftResult)]
    names = {wrapped(name, 24) for result in results for name in result.variations} or {""}
    lines = max(len(results) / 2, *(name.count("\n") + 1 for name in names))
    return 5.6 + min(max(map(len, names)), 24) / 12, max(5.4, 1.5 + 0.26 * lines * len(names))


SHEETS = {
    "efficiency": Sheet(
        "The nominal efficiency in each bin, and below it each variation over the nominal. Errors are statistical.",
        partial(_panels, efficiency, True),
        _efficiency_size,
        2,
    ),
    "ranking": Sheet(
        "The variations, by the size of their shift. Errors are statistical.",
        partial(_panels, ranking, False),
        _ranking_size,
        2,
    ),
    "shower-plane": Sheet(
        "Each cell's part of the shift under more final-state radiation, over the whole declustering tree.",
        partial(_panels, shower_plane, False),
        (6.4, 5.0),
        2,
        lambda result: bool(result.estimates),
    ),
}
COMPARISONS = {
    "efficiency": Sheet("The nominal efficiency in each bin.", partial(_panels, efficiency, True), (6.4, 5.0), 2),
    "ranking": SHEETS["ranking"],
}
