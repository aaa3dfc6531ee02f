"""Whether the tagger that is audited is the real one: its scores against those that the file stores."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import bdtrc

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.core.sample import STORED

MARGINS = (0.0001, 0.001, 0.01, 0.1)
POOR, FEWEST = 0.25, 3  # the share of jets that may disagree, and their number
CHANCE = 1e-3  # that a few jets look so poor when the whole sample is not


def compared(scores: Array, stored: Array) -> dict[str, int]:
    """The counts for a block, whose ``scores`` are ``(jets, members)``. An ensemble is taken by its mean."""
    ours = scores.mean(axis=1)
    # NanoAOD has -1 or -10 for a jet that the tagger was not run on.
    known = np.isfinite(stored) & ~((stored <= -1) & (stored % 1 == 0) & (ours >= 0) & (ours <= 1))
    miss, stored = abs(ours - stored)[known], stored[known]
    # Probabilities crowd at 0 and 1, where the score of a wrong class would lie within 0.01 too.
    allowed = np.minimum.reduce([0.01 * np.maximum(abs(stored), 1), abs(stored) / 4 + 1e-6, abs(1 - stored) / 4 + 1e-3])
    counts = {"jets": known.sum(), "missing": (~known).sum(), "disagreeing": (miss > allowed).sum()}
    counts |= {f"within {margin:g}": (miss <= margin).sum() for margin in MARGINS}
    return {f"{STORED} {name}": int(count) for name, count in counts.items()}


def refuse_poor(counts: Mapping[str, float], tagger: str, *, is_whole: bool = False) -> None:
    """A part of a sample stops the run only if it leaves no doubt."""
    jets, off = (int(counts.get(f"{STORED} {name}", 0)) for name in ("jets", "disagreeing"))
    if off >= FEWEST and off > POOR * jets and (is_whole or bdtrc(off - 1, jets, POOR) < CHANCE):
        raise IRCError(
            f"the tagger {tagger!r} does not give the stored scores: {off} of {jets} jets disagree, and "
            f"{counts[f'{STORED} within 0.1']:.0f} are within 0.1. Check the branch, the model's version, "
            "signal= and background=, and its inputs"
        )


def summary(counts: Mapping[str, float], tagger: str) -> dict[str, Any]:
    """The part of a summary; empty if no scores were compared."""
    if f"{STORED} jets" not in counts:
        return {}
    refuse_poor(counts, tagger, is_whole=True)
    jets, missing, off = (counts[f"{STORED} {name}"] for name in ("jets", "missing", "disagreeing"))
    if not jets:
        raise IRCError(f"none of the {missing} jets has a stored score to compare with; check the branch")
    within = {f"{margin:g}": counts[f"{STORED} within {margin:g}"] for margin in MARGINS}
    return {"closure": {"jets": jets, "agreeing": jets - off, "within": within, "without_stored_score": missing}}
