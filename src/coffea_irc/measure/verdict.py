"""Safe, unsafe or inconclusive, from the ladder's histograms. Only ratios are used, so units do not matter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.measure.ladder import DEPTHS, GROUPS, PER_DECADE, SCALES, VARIANTS
from coffea_irc.measure.measurement import Hists
from coffea_irc.stats.quantiles import quantile

MIN_JETS = 20  # for any verdict
MIN_JETS_SAFE = 100  # for "safe" to exclude a fault in 3% of jets
MIN_STUCK = 3
FIT_POINTS = 3
MIN_EFFECTIVE = 8  # jets that a mean must rest on to enter the exponent's fit
DEEPEST = min(DEPTHS)


@dataclass(frozen=True, slots=True)
class Ladder:
    """One member in one limit."""

    jets: int
    mean: dict[float, float]  # change by scale
    effective: float  # jets that the deepest mean rests on
    tails: Array  # (depth, evidence, size): jets at or above each size, zeros left out
    noise: float  # mean, at the deepest scale
    repeat: float  # mean change when the same jets are scored again
    spread: float  # of the scores
    magnitude: float


@dataclass(frozen=True, slots=True)
class Verdict:
    """With its reason, and the scale of the plateau if there is one."""

    verdict: str
    reason: str
    depth: float | None = None


def _wider(tail: Array, bins: int) -> Array:
    """The count above a threshold that is ``bins`` lower."""
    return np.concatenate((np.full(bins, tail[0]), tail[:-bins]))


def judge(ladder: Ladder) -> Verdict:
    """The rules, in order. docs/method.md gives the reasoning."""
    n, last, top = ladder.jets, ladder.mean[DEEPEST], max(ladder.mean.values())
    if n < MIN_JETS:
        return Verdict("inconclusive", f"{n} jets are too few for a verdict; give at least {MIN_JETS_SAFE}.")

    for depth, (stuck, earlier, noise) in reversed(list(zip(DEPTHS, ladder.tails, strict=True))):
        # Rounding would show in the noise as often; a pixel edge is crossed 100 times as often at the earlier scale.
        clear = (stuck >= 4 * _wider(noise, 2) + MIN_STUCK) & (2 * stuck >= earlier)
        if clear.any():
            reason = (
                f"In {stuck[clear].max():.0f} of {n} jets the change stays level, above the noise, down to {depth:g}"
            )
            return Verdict(
                "unsafe", reason + ("." if depth == DEEPEST else f"; it shrinks again only at {DEEPEST:g}."), depth
            )

    if ladder.repeat > 3e-6 * (ladder.spread + ladder.magnitude):
        return Verdict(
            "inconclusive",
            "The same jets get different scores each time; fix the tagger's seed or switch off its dropout.",
        )
    size = max(ladder.spread, 0.01 * ladder.magnitude)
    if 10 * ladder.noise > last > max(0.3 * top, 1e-3 * size) and ladder.effective >= MIN_STUCK:
        return Verdict(
            "unsafe",
            f"An emission at {DEEPEST:g} moves the score erratically, and about as far as a large one.",
            DEEPEST,
        )
    stuck, _, noise = ladder.tails[-1]
    if suspects := stuck[_wider(noise, 2 * PER_DECADE) == 0].max(initial=0):
        return Verdict(
            "inconclusive",
            f"Only {suspects:.0f} of {n} jets keep a change at {DEEPEST:g}; ten times the jets would settle it.",
        )
    if n < MIN_JETS_SAFE:
        return Verdict("inconclusive", f"No fault shows, but {n} jets could miss one; give at least {MIN_JETS_SAFE}.")

    scope = f"; {n} jets exclude a fault in more than {300 / n:.2g}% of such jets."
    if top == 0:
        return Verdict(
            "safe", "The score moves at no scale at all, so check that the tagger sees the particles" + scope
        )
    if last <= 3 * ladder.noise + 1e-6 * top:
        if ladder.noise <= max(0.1 * top, 1e-4 * size):
            return Verdict("safe", "The change falls to the noise floor or by six orders of magnitude" + scope)
        return Verdict("inconclusive", "Rounding noise is as large as the changes; compute the score in float64.")
    if last < 0.8 * ladder.mean[DEPTHS[DEEPEST]]:
        return Verdict("safe", f"The change falls slowly, but is still falling as a power at {DEEPEST:g}" + scope)
    return Verdict(
        "inconclusive", "The change falls too slowly to tell from a plateau; look at the curve, or try logits."
    )


def _fit_points(scales: Array, mean: Array, usable: Array) -> Array:
    """The smallest usable scales that follow one power.

    Once no jet crosses a pixel edge any more, the sample's mean drops below the true one. What is left beyond that
    break is used only if it is not steeper, since the shallower power is the one that wins in the limit.
    """
    points = np.flatnonzero(usable)
    slopes = np.diff(np.log(mean[points])) / np.diff(np.log(scales[points]))
    breaks = np.flatnonzero((np.diff(points) > 1) | (np.diff(slopes, prepend=np.inf) > 1))
    if len(breaks) and breaks[0] > 0:
        before, after = slopes[: breaks[0]], slopes[breaks[-1] + 1 :]
        steeper = not len(after) or after[0] > np.median(before) + 0.5
        points = points[: breaks[0] + 1] if steeper else points[breaks[-1] + 1 :]
    return points[1:][-FIT_POINTS:] if len(points) > 2 else points  # the largest scale is not yet asymptotic


def exponent(scales: Array, sums: Array, counts: Array, usable: Array, effective: Array) -> tuple[float, float]:
    """The power of the scale that the mean change follows at the smallest usable scales, with a jackknife error.

    ``sums`` is ``(scales, groups)``, and ``counts`` the jets in each group.
    """
    points = _fit_points(scales, sums.sum(axis=1), usable & (scales > 0))
    if len(points) < 2:
        return np.nan, np.nan
    # Column 0 has every jet; each of the others lacks one group.
    without = np.concatenate((np.zeros((len(points), 1)), sums[points]), axis=1)
    means = (sums[points].sum(axis=1, keepdims=True) - without) / (counts.sum() - np.concatenate(([0], counts))).clip(1)
    if (means <= 0).any():
        return np.nan, np.nan
    weights = 1 / np.sqrt(1 / effective[points] + 0.05**2)
    slopes = np.polyfit(np.log(scales[points]), np.log(means), 1, w=weights)[0]
    return slopes[0], np.sqrt(GROUPS - 1) * slopes[1:].std()


def summarise(hists: Hists, limit: str, scores: Array) -> dict[str, Any]:
    """The verdict and curve of one limit. An ensemble is unsafe if any member is, and safe if all are."""
    counts = hists["jets"].values()
    n, scales = int(counts.sum()), np.array(SCALES[limit])
    view = hists[f"{limit}_sums"].view()
    sums, squares = view["value"].sum(axis=(1, 3)), view["variance"].sum(axis=(1, 3))  # (members, scales)
    draws = max(n * len(VARIANTS[limit]), 1)
    effective = np.divide(sums**2, squares, out=np.zeros_like(sums), where=squares > 0)
    evidence = hists[f"{limit}_evidence"]
    tails = np.cumsum(evidence.values(flow=True)[..., :1:-1], axis=-1)[..., ::-1]
    noise, repeat = hists[f"{limit}_noise"].values()[:, -1] / max(n, 1), hists["repeat"].values() / max(n, 1)
    deepest = SCALES[limit].index(DEEPEST)
    members = [
        judge(
            Ladder(
                n,
                dict(zip(SCALES[limit], sums[m] / draws, strict=True)),
                effective[m, deepest],
                tails[m],
                noise[m],
                repeat[m],
                scores[:, m].std(),
                abs(scores[:, m]).mean(),
            )
        )
        for m in range(len(sums))
    ]
    worst = min(members, key=lambda v: ("unsafe", "inconclusive", "safe").index(v.verdict))

    floor = np.max(quantile(evidence.values(flow=True)[:, :, 2].sum(axis=0), evidence.axes["change"].edges, 0.9))
    mean = sums.mean(axis=0) / draws
    # A jet's variants are not independent, so the error counts jets, not draws.
    error = np.sqrt(np.maximum(squares / draws - (sums / draws) ** 2, 0).mean(axis=0) / max(n, 1))
    # A few jets are enough if they are the same few at every scale.
    resting = effective.mean(axis=0)
    usable = (resting >= min(MIN_EFFECTIVE, resting[0] / 2)) & (mean > 10 * floor)
    usable &= scales >= (worst.depth or 0)
    power, power_error = exponent(scales, view["value"].sum(axis=1).mean(axis=0), counts, usable, resting)

    change = hists[f"{limit}_change"]
    spectrum, edges = change.values(flow=True).sum(axis=(0, 1)), change.axes["change"].edges
    affected = spectrum[:, max(np.searchsorted(edges, 10 * floor, side="right"), 1) + 1 :].sum(axis=1)
    at = SCALES[limit].index(worst.depth) if worst.depth else None
    agreeing = sum(member.verdict == worst.verdict for member in members)
    return {
        "verdict": worst.verdict,
        "reason": worst.reason + (f" ({agreeing} of {len(members)} members)" if len(members) > 1 else ""),
        "exponent": power,
        "exponent_error": power_error,
        "plateau": None if at is None else mean[at],
        "plateau_error": None if at is None else error[at],
        "noise_floor": floor,
        "member_verdicts": [member.verdict for member in members],
        "scales": scales,
        "mean": mean,
        "mean_error": error,
        "mean_by_variant": dict(zip(VARIANTS[limit], view["value"].sum(axis=3).mean(axis=0) / max(n, 1), strict=True)),
        "quantiles": {f"{q:g}": quantile(spectrum, edges, q) for q in (0.5, 0.9, 0.99)},
        "affected": affected / (draws * len(members)),
    }
