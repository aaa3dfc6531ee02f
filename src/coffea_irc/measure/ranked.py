"""Scores before and after each emission, for the rank shift, which needs single jets."""

from __future__ import annotations

import numpy as np

from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.randomness import identities
from coffea_irc.measure.twice import Table
from coffea_irc.stats import ranks

TABLE, SIZE = "scores", 10_000  # the jets with the smallest random keys, which are a fair sample


def rows_of(jets: Jets, before: Array, after: Array) -> Table:
    """From scores ``(jets, members)`` and ``(emissions, jets, members)``."""
    return {"key": identities(jets), "before": before, "after": after.transpose(1, 0, 2)}


def rank_shift(table: Table, emission: int) -> dict[str, float]:
    """Without the jets that the emission leaves empty."""
    before, after = table["before"], table["after"][:, emission]
    scored = ~np.isnan(after[:, 0])
    value, error = ranks.rank_shift(before[scored], after[scored], before) if scored.any() else (np.nan, np.nan)
    return {"value": value, "error": error}
