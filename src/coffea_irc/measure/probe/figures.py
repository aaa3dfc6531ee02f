"""The probe's figures."""

from __future__ import annotations

from functools import partial
from typing import Any

import matplotlib as mpl
import mplhep
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.measure.drawing import LEGEND, Results, Sheet, axes, expect, falling, labelled, legend_columns, say
from coffea_irc.measure.probe.result import ProbeResult
from coffea_irc.measure.result import Result

SCALE = {"soft": "Soft momentum fraction $z$", "collinear": r"Splitting angle $\theta$"}
EXACT = 1e-2  # an angle of exactly 0 is drawn this far beyond the smallest other


def convergence(results: Results, limit: str, *, ax: Any = None) -> Any:
    """The mean change against the emission's scale, in the ``"soft"`` or ``"collinear"`` limit.

    One result is drawn with its 90% quantile and noise floor; several are each divided by the spread of their scores.
    """
    ax, named = axes(ax), labelled(results, ProbeResult)
    curves = [(one, one.result.limit(limit)) for one in named if "scores" in one.result.tables]
    if not curves:
        return say(ax, "No curve: only the verdict was asked for")
    if not any(curve["mean"].any() for _, curve in curves):
        return say(ax, f"No {limit} emission changes any score")
    scales = np.unique([scale for _, curve in curves for scale in curve["scales"]])
    zero = EXACT * scales[scales > 0][0]
    for one, curve in curves:
        unit = 1.0 if len(named) == 1 else one.result.tables["scores"]["before"].std() or 1.0
        x = np.maximum(curve["scales"], zero)
        falling(ax, x, curve["mean"] / unit, curve["mean_error"] / unit, one, f"{one.label}: {curve['verdict']}")
        if len(named) == 1:
            _annotate(ax, x, curve)
    ax.set(xscale="log", yscale="log", xlim=((zero if scales[0] == 0 else scales[0]) / 4, 4 * scales[-1]))
    if scales[0] == 0:
        decades = np.arange(np.log10(scales[1]), np.log10(scales[-1]) + 0.1, 1 + (len(scales) > 8)).round()
        ax.set_xticks([zero, *10**decades], ["0", *(f"$10^{{{decade:.0f}}}$" for decade in decades)])
        ax.tick_params(axis="x", which="minor", length=0)
    ax.set_xlabel(SCALE[limit])
    ax.set_ylabel(r"Mean $|\Delta Y|$" + (" / spread of $Y$" if len(named) > 1 else ""))
    ax.legend(loc="best", **LEGEND)
    return ax


def _annotate(ax: Any, x: Any, curve: dict[str, Any]) -> None:
    high, floor = curve["quantiles"]["0.9"], curve["noise_floor"]
    if (high > 0).any():
        ax.plot(x[high > 0], high[high > 0], "s:", ms=4, color="0.45", label="90% quantile")
    shown = np.concatenate((curve["mean"], high[np.isfinite(high)]))
    low, top = (shown[shown > 0].min(), shown.max()) if shown.any() else (1e-10, 1.0)
    if floor and floor > 1e-3 * low:
        ax.axhline(floor, color="0.6", ls="--", lw=1, label="Noise floor")
        low = min(low, floor)
    ax.set_ylim(low / 30, top * 30)


def lund(result: Result, *, ax: Any = None) -> Any:
    """The mean change when one particle is added at each place in the Lund plane."""
    ax, hists = axes(ax), expect(result, ProbeResult).hists
    counts, (angle, kt) = hists["lund_counts"].values(), hists["lund_counts"].axes
    mean = np.where(counts >= 3, hists["lund_sums"].values() / np.maximum(counts, 1), 0)
    if mean.any():
        norm = mpl.colors.LogNorm(min(max(mean[mean > 0].min(), 1e-4 * mean.max()), mean.max() / 10), mean.max())
        mesh = mplhep.hist2dplot(
            np.where(mean > 0, mean, np.nan), angle.edges, kt.edges, ax=ax, cbar=False, norm=norm, cmap="viridis"
        )
        ax.figure.colorbar(mesh.pcolormesh, ax=ax, label=r"Mean $|\Delta Y|$", pad=0.02)
    else:
        return say(ax, "The Lund plane shows no change, or has too few jets")
    ax.set_xlabel(angle.label)
    ax.set_ylabel(kt.label)
    return ax


def rank_shifts(results: Results, *, ax: Any = None) -> Any:
    """The rank shift under each physical emission, for one result or several."""
    ax, named = axes(ax), labelled(results, ProbeResult)
    found = [
        (one, {e: s for e, s in one.result.sensitivity().items() if s["rank_shift"]["value"] >= 0}) for one in named
    ]
    found = [(one, known) for one, known in found if known]
    if not any(entry["rank_shift"]["value"] for _, known in found for entry in known.values()):
        return say(ax, "No rank moves, or there are too few different scores to rank")
    emissions = list(dict.fromkeys(name for _, sensitivity in found for name in sensitivity))
    step = 0.8 / len(found)
    for i, (one, sensitivity) in enumerate(found):
        x = [emissions.index(name) - 0.4 + (i + 0.5) * step for name in sensitivity]
        y, error = ([100 * entry["rank_shift"][key] for entry in sensitivity.values()] for key in ("value", "error"))
        ax.bar(x, y, 0.9 * step, yerr=error, label=one.label, color=one.colour, hatch=one.hatch)
    ax.set_xticks(range(len(emissions)), [name.replace(" ", "\n", 1) for name in emissions])
    ax.tick_params(axis="x", which="both", length=0)
    ax.margins(y=0.3)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Rank shift [percentiles]")
    ax.legend(loc="upper left", ncols=legend_columns([one.label for one, _ in found]), **LEGEND)
    return ax


def affected_jet(result: Result, rank: int = 0, *, ax: Any = None) -> Any:
    """One of the ten most affected jets: discs before the emission, rings after it, with areas that follow pT."""
    ax, table = axes(ax), expect(result, ProbeResult).tables.get("affected")
    if not table:
        raise IRCError("this result has no affected jets: it has no jets, or only a verdict")
    before, after = (table[f"particles_{when}"][rank] for when in ("before", "after"))
    before, after = before[before[:, 0] > 0], after[after[:, 0] > 0]
    new = ~np.isin(after[:, 0], before[:, 0])

    def dots(particles: Any, **style: Any) -> None:
        ax.scatter(particles[:, 1], particles[:, 2], 3 + 900 * particles[:, 0] / before[:, 0].sum(), **style)

    dots(before, color="0.5", alpha=0.35, lw=0)
    dots(after[~new], facecolors="none", edgecolors="0.25", lw=0.5)
    dots(after[new], facecolors="none", edgecolors="tab:red", lw=1.6)
    if new.sum() == 1:  # a soft particle is easy to miss
        ax.plot(*after[new, 1:].T, "+", color="tab:red", ms=12)
    reach = max(1.2 * abs(after[:, 1:]).max(), 0.1)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    change = f"{table['before'][rank]:.4g} \N{RIGHTWARDS ARROW} {table['after'][rank]:.4g}"
    ax.text(
        0.07,
        0.93,
        f"{rank + 1}. {table['emission'][rank]}\n{change}",
        transform=ax.transAxes,
        va="top",
        fontsize="xx-small",
    )
    ax.tick_params(labelsize="xx-small")
    ax.set_xlabel(r"$\Delta\eta$", fontsize="x-small")
    ax.set_ylabel(r"$\Delta\phi$", fontsize="x-small")
    return ax


def _affected(result: Result) -> list[Any]:
    return [partial(affected_jet, rank=i) for i in range(len(result.tables["affected"]["key"]))]


def _is_full(result: Result) -> bool:
    return "scores" in result.tables


CONVERGENCE = Sheet(
    "The mean change over all jets, as the emission vanishes. A safe score falls to zero or to its noise floor; "
    "an unsafe one levels off above it.",
    [partial(convergence, limit=limit) for limit in SCALE],
    applies=_is_full,
)
SHEETS = {
    "convergence": CONVERGENCE,
    "sensitivity": Sheet(
        "Emissions of physical size: how far a jet's rank moves, and where in the Lund plane a particle matters.",
        [rank_shifts, lund],
        applies=_is_full,
    ),
    "affected-jets": Sheet(
        "The most affected jets: discs before the emission, rings after it, new particles in red.",
        _affected,
        (2.9, 2.9),
        5,
        _is_full,
    ),
}
COMPARISONS = {
    "convergence": CONVERGENCE,
    "sensitivity": Sheet(
        "How far a jet's rank moves under emissions of physical size.", [rank_shifts], (8.0, 4.8), applies=_is_full
    ),
}
