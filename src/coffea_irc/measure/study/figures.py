"""Figures 4 to 9 of arXiv:1806.01263, and the limit itself."""

from __future__ import annotations

from functools import partial
from typing import Any

import matplotlib as mpl
import mplhep
import numpy as np
from numpy.polynomial import polynomial

from coffea_irc.measure.drawing import (
    LEGEND,
    Results,
    Sheet,
    axes,
    colour_of,
    expect,
    falling,
    frame_scores,
    histogram,
    labelled,
    say,
)
from coffea_irc.measure.histograms import sums
from coffea_irc.measure.result import Result
from coffea_irc.measure.study.result import StudyResult
from coffea_irc.stats.shares import ensemble_mean

WIDTH = r"$|\Delta Y|_{90}$"
FACTOR = {"soft": "Factor on the gluon's momentum", "collinear": "Factor on its angle to the quark"}


def approach(results: Results, limit: str, *, ax: Any = None) -> Any:
    """The 90% width as each jet's own gluon is taken to the ``"soft"`` or ``"collinear"`` limit."""
    ax, named = axes(ax), labelled(results, StudyResult)
    for one in named:
        if (found := one.result.approach()) and found[limit]["outcome"]:
            x, y, error = np.array(found["factors"]), found[limit]["width"], found[limit]["width_error"]
            falling(ax, x, y, error, one, f"{one.label}: {found[limit]['outcome']}")
    if not ax.containers:
        ax.clear()
        return say(ax, f"Too few jets for the {limit} limit, or no score changes")
    ax.legend(loc="best", **LEGEND)
    ax.set(xscale="log", yscale="log", xlim=(4e-7, 2.5))
    ax.set_xlabel(FACTOR[limit])
    ax.set_ylabel(WIDTH)
    return ax


def scores(result: Result, *, log: bool = True, ax: Any = None) -> Any:
    """Figure 4: the scores of the unmerged and the merged jets."""
    ax, h = axes(ax), expect(result, StudyResult).hists["score"]
    for name, style in (("unmerged", {"color": colour_of(result)}), ("merged", {"color": "0.2", "ls": "--"})):
        weights = sums(h[{"jet": name}], "score")[0]
        histogram(ax, weights[1:-1], weights.sum(), h.axes["score"].edges, label=name.capitalize(), **style)
    return frame_scores(ax, h.axes["score"].edges, log)


def density(result: Result, variable: str, *, same_pixel: bool = True, ax: Any = None) -> Any:
    """Left panels of Figures 5 to 7 and 9: where the changes lie in each bin of ``variable``, and the 90% width."""
    ax, study = axes(ax), expect(result, StudyResult)
    widths, errors = map(ensemble_mean, study.widths(variable, same_pixel=same_pixel))
    if not (widths > 0).any():
        return say(ax, f"Too few jets for a width in {variable}, or no score changes")
    h = study.hists[variable]
    values = sums(h if same_pixel else h[{"same_pixel": 0}], variable, "change")[0][1:-1]
    top = 1.6 * np.nanmax(widths)
    edges = np.linspace(0, top, 31)
    running = np.cumsum(values, axis=1)
    below = np.array([np.interp(edges, h.axes["change"].edges, column[:-1]) for column in running])
    shares = np.diff(below) / np.where(running[:, -1:] > 0, running[:, -1:], np.inf)
    colours = {"norm": mpl.colors.LogNorm(1e-3, 1), "cmap": "Blues"}
    mesh = mplhep.hist2dplot(
        np.where(shares > 0, shares, np.nan), h.axes[variable].edges, edges, ax=ax, cbar=False, **colours
    )
    ax.figure.colorbar(mesh.pcolormesh, ax=ax, label="Share of the column", pad=0.02)
    ax.errorbar(h.axes[variable].centers, widths, errors, fmt="o", color="tab:red", label=WIDTH)
    ax.set(xlim=(min(h.axes[variable].edges[0], 0), None), ylim=(0, top))
    ax.set_xlabel(h.axes[variable].label)
    ax.set_ylabel(r"$|\Delta Y|$")
    ax.legend(loc="upper left", **LEGEND | {"fontsize": "small", "frameon": True})
    return ax


def width(result: Result, variable: str, *, same_pixel: bool = True, ax: Any = None) -> Any:
    """Right panels of Figures 5 to 7 and 9: the 90% width in each score bin of the merged jet, with its cubic fit."""
    ax, study = axes(ax), expect(result, StudyResult)
    widths, errors = map(ensemble_mean, study.widths(variable, by_score=True, same_pixel=same_pixel))
    h = study.hists[variable]
    x, bins = h.axes[variable].centers, h.axes["score"]
    colours = mpl.colormaps["turbo"](np.linspace(0.04, 0.96, len(bins)))
    for (low, high), y, error, limit, colour in zip(
        bins, widths, errors, study.limits(variable, same_pixel=same_pixel, variations=False), colours, strict=True
    ):
        if np.isfinite(y).any():
            ax.errorbar(x, y, error, fmt="o", ms=4, elinewidth=1, color=colour, label=f"{low:.3g}\N{EN DASH}{high:.3g}")
            if limit:
                along = np.linspace(0, x[np.isfinite(y)].max(), 100)
                ax.plot(along, polynomial.polyval(along, limit["coefficients"]), lw=1.3, color=colour)
    overall = ensemble_mean(study.widths(variable, same_pixel=same_pixel)[0])
    if (overall > 0).any():
        ax.plot(x, overall, "k:", lw=1.5, label="all")
        ax.set_ylim(0, 1.4 * np.nanmax([*widths, overall]) or 1)
        ax.legend(
            title="Score of the merged jet", loc="upper left", ncols=4, columnspacing=0.4, handletextpad=0, **LEGEND
        )
    else:
        ax.clear()
        return say(ax, f"Too few jets for a width in {variable}, or no score changes")
    ax.set_xlim(min(h.axes[variable].edges[0], 0), h.axes[variable].edges[-1])
    ax.set_xlabel(h.axes[variable].label)
    ax.set_ylabel(WIDTH)
    return ax


def limits(result: Result, variable: str, *, ax: Any = None) -> Any:
    """Figure 8: the width extrapolated to ``variable = 0`` in each score bin, with 68% and 95% intervals."""
    ax, study = axes(ax), expect(result, StudyResult)
    found, bins = study.limits(variable, variations=False), study.hists[variable].axes["score"]
    points = [(x, limit["value"], limit["error"]) for x, limit in zip(bins.centers, found, strict=True) if limit]
    if points:
        x, y, error = np.transpose(points)
        for sigmas, colour, label in ((1.96, "#f6d55c", "95%"), (1, "#3caea3", "68%")):
            ax.bar(x, 2 * sigmas * error, 0.6 * bins.widths[0], y - sigmas * error, color=colour, label=label)
        ax.plot(x, y, "o", color="black", ms=5)
        ax.use_sticky_edges = False
        ax.margins(y=0.25)
        ax.legend(loc="upper left", ncols=2, **LEGEND)
    else:
        return say(ax, f"Too few jets to extrapolate in {variable}")
    ax.axhline(0, color="0.3", lw=1, ls="--")
    ax.set_xlim(bins.edges[0], bins.edges[-1])
    ax.set_xlabel("Score of the merged jet")
    ax.set_ylabel(rf"$\Delta(0)$ from {study.hists[variable].axes[variable].label.removesuffix(' [GeV]')}")
    return ax


def _change(variable: str, caption: str, same_pixel: bool = True) -> Sheet:
    return Sheet(caption, [partial(draw, variable=variable, same_pixel=same_pixel) for draw in (density, width)])


COMPARISONS = {
    "limit": Sheet(
        "The limit itself: the change on merging, as each jet's own gluon is made softer or moved towards its quark. "
        "90% of the jets lie below each dot.",
        [partial(approach, limit=limit) for limit in FACTOR],
        applies=lambda result: "approach" in result.tables,
    )
}
SHEETS = COMPARISONS | {
    "figure4-scores": Sheet(
        "Figure 4. Scores of the jets with their gluon, and with it merged.", [partial(scores, log=False), scores]
    ),
    "figure5-pt_rel": _change(
        "pt_rel",
        "Figure 5. The change against the gluon's momentum transverse to its quark, which vanishes in both limits. "
        "90% of the jets lie below each dot; the curves are cubic fits.",
    ),
    "figure6-delta_r": _change(
        "delta_r", "Figure 6. The collinear limit: the change against the angle between gluon and quark."
    ),
    "figure7-pl_ratio": _change(
        "pl_ratio", "Figure 7. The soft limit: the change against the gluon's momentum along its quark."
    ),
    "figure8-limits": Sheet(
        "Figure 8. The fits extrapolated to zero. They reach far beyond the last bin, so a safe tagger can miss 0 too.",
        [partial(limits, variable=v) for v in ("pt_rel", "delta_r", "pl_ratio")],
        (5.0, 4.4),
    ),
    "figure9-different-pixels": _change(
        "delta_r", "Figure 9. As Figure 6, without the pairs in which gluon and quark share a pixel.", False
    ),
}
