"""Delta(0) without a fit: on a subsample, each jet's own gluon is taken to the limit by factors of ten."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.core.randomness import identities, uniform
from coffea_irc.core.sample import Sample
from coffea_irc.measure.result import smallest
from coffea_irc.measure.twice import Table
from coffea_irc.radiation import merge
from coffea_irc.stats import quantiles
from coffea_irc.stats.shares import ensemble_mean
from coffea_irc.taggers.base import Tagger

FACTORS = (1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
MOVES = {"soft": merge.softened, "collinear": merge.closer}
SHARE, FEWEST, MOST = 0.01, 100, 2000  # of the jets
GONE, ROUNDING = 0.01, 1e-5  # the last width over the largest
LEVEL = 0.9  # and over the one before


def subsample(table: Table) -> Table:
    """The jets with the smallest random keys: the same ones for any chunking."""
    return smallest(table, int(np.clip(np.count_nonzero(np.unique(table["key"]) < SHARE), FEWEST, MOST)))


def follow(block: Sample, gluon: Array, quark: Array, tagger: Tagger, factors: Sequence[float]) -> Table:
    """For each limit, the change on merging: ``(jets, factors, members)``."""
    keys = uniform(identities(block.jets), "approach")[0]
    rows = subsample({"key": keys, "row": np.arange(len(block))})["row"]
    few = block.take(rows)
    gluon, quark = (index[rows] - block.jets.offsets[rows] + few.jets.offsets[:-1] for index in (gluon, quark))
    moved = [move(few.jets, gluon, quark, factor) for move in MOVES.values() for factor in factors]
    versions = [version for jets in moved for version in (jets.sorted(), merge.merge(jets, gluon, quark))]
    scores = tagger.score(versions, few.name, ["its gluon was taken towards the limit"] * len(versions))
    change = abs(scores[::2] - scores[1::2]).reshape(len(MOVES), len(factors), len(few), -1).transpose(0, 2, 1, 3)
    return {"key": keys[rows], "weight": few.weights} | dict(zip(MOVES, change, strict=True))


def summarise(table: Table, factors: Sequence[float]) -> dict[str, Any]:
    """The 90% width at each factor, and what becomes of it."""
    found: dict[str, Any] = {"jets": len(table["key"]), "factors": factors}
    for name in MOVES:
        each = quantiles.width_of(table[name].transpose(2, 1, 0), table["weight"])
        widths, errors = map(ensemble_mean, each)
        found[name] = {"width": widths, "width_error": errors, "outcome": _outcome(widths)}
    return found


def _outcome(widths: Array) -> str | None:
    if np.isnan(widths).any():
        return None
    if not widths.any():
        return "is zero throughout"
    if widths[-1] > max(LEVEL * widths[-2], ROUNDING * widths.max()):
        return "levels off"
    return "vanishes" if widths[-1] <= GONE * widths.max() else "is still falling"
