"""Scores that a file has already, in the place of a tagger."""

from __future__ import annotations

from collections.abc import Iterator

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.taggers.base import Tagger


class StoredScores(Tagger):
    """It has only a name and a direction. The scores themselves come with the jets."""

    def __init__(self, name: str | None = None, signal_is_low: bool | None = None) -> None:
        self.name, self.signal_is_low = name or "stored scores", bool(signal_is_low)

    @property
    def device(self) -> str:
        """Nothing is computed."""
        return "none (stored scores)"

    def _score(self, versions: Iterator[Jets]) -> Array:
        raise IRCError("has only stored scores, and cannot score new jets; emissions need the tagger itself")
