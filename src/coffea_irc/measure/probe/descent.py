"""Each jet's part in the verdict: follow its change down until it vanishes or stays, and see whether it repeats."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.core.randomness import identities, uniform
from coffea_irc.measure.probe.limits import LARGE, WIDE, Depth, Limit
from coffea_irc.measure.probe.scorer import Scorer, is_visible
from coffea_irc.measure.twice import Table
from coffea_irc.stats.repeats import agrees

SHALLOW = 0.25  # share of the jets that start at the first depth
# A change that follows a smaller power of the scale is level; one with a larger power shrinks.
LEVEL, SHRINKING = 0.005, 0.04
KEPT = 10_000


class Outcome(IntEnum):
    """What became of a jet's change. Saved results hold these numbers."""

    VANISHES = 0
    ERRATIC = 1  # it stays, but does not repeat
    SLOW = 2  # it repeats, and shrinks too slowly to tell from a plateau
    FAULT = 3  # it repeats, and is level


def descend(scorer: Scorer, limit: Limit) -> Table:
    """One row per jet. The columns of :func:`_test`, and ``depth``, are those of the last depth that it reaches."""
    emitter, shape = scorer.emitter, scorer.before.shape
    start = np.where(uniform(emitter.keys, "depth")[0] < SHALLOW, 0, 1)
    found: Table = {}
    going = np.zeros(shape, bool)
    for number, depth in enumerate(limit.depths):
        going |= (start == number)[:, None]
        here, shrinks = _test(scorer, limit, depth, going)
        here["depth"] = np.full(shape, number, np.int8)
        found = {name: np.where(going, column, found.get(name, column)) for name, column in here.items()}
        going = shrinks

    jet = identities(emitter.jets)
    # Beyond KEPT rows, a jet is kept with a chance that follows its size (Duffield, Lund and Thorup, 2007).
    key = uniform(jet, "priority")[0] / np.maximum(found["size"].max(axis=1), 1e-290)
    known = {"key": key, "jet": jet, "particles": emitter.jets.counts, "score": scorer.before}
    return found | known | {"large": _response(scorer)}


def _test(scorer: Scorer, limit: Limit, depth: Depth, wanted: Array) -> tuple[Table, Array]:
    """What the change does at one depth, and where it is still shrinking. All arrays are ``(jets, members)``.

    ``power`` is that of the scale which it follows. ``sign`` is +1 where it keeps its sign in the first copy.
    """

    def changes(scale: float | None, where: Array, copy: int = 0) -> Array:
        if scale is None:
            return np.zeros(where.shape)
        return scorer.change(limit.emission(scale), where, copy, fragile=depth.fragile)

    change = changes(depth.scale, wanted)
    visible = is_visible(change, scorer.before)
    above, power = changes(depth.above, visible), np.full(change.shape, np.nan)
    if depth.above:
        known = above != 0
        power[known] = np.log(abs(above[known] / change[known])) / np.log(depth.above / depth.scale)
    shrinks = power >= SHRINKING
    stays = visible & ~shrinks

    # One copy repeats each end: a change that shrinks can look level if two terms happen to cancel at the upper one.
    first = changes(depth.scale, stays, 1)
    once = stays & agrees(change, first)
    has_above = np.isfinite(power) & (power > -1)  # false at the limit, and where the change appears only down here
    second = changes(depth.above, once & has_above, 2) + changes(depth.scale, once & ~has_above, 2)
    repeats = once & agrees(np.where(has_above, above, change), second)

    outcome = np.select(
        [~stays, ~repeats, power >= LEVEL], [Outcome.VANISHES, Outcome.ERRATIC, Outcome.SLOW], Outcome.FAULT
    )
    # A miss has the larger of its sizes, which can only move it forward in the walk.
    size = np.where(repeats, abs(change), np.maximum(abs(change), abs(first))) * ~shrinks
    sign = np.sign(change) * np.sign(first)
    return {"size": size, "outcome": outcome.astype(np.int8), "power": power, "sign": sign.astype(np.int8)}, shrinks


def _response(scorer: Scorer) -> Array:
    """The change under a large soft emission or, where there is none, under wide splittings."""
    change = scorer.after(LARGE) - scorer.before
    still = ~is_visible(change, scorer.before)
    change = np.where(still, scorer.change(WIDE, still), change)
    return abs(change) * is_visible(change, scorer.before)


def weights(table: Table) -> Array:
    """How many jets each row with a change stands for."""
    if len(table["key"]) < KEPT:
        return np.ones(len(table["key"]))
    cut = 1 / table["key"].max()  # the size from which every jet is kept
    return np.maximum(cut / np.maximum(table["size"].max(axis=1), 1e-15 * cut), 1)
