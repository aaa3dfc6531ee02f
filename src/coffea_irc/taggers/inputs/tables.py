"""One input of a point-cloud model: its features, their values end to end, and the padded array."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, offsets_of, ranges
from coffea_irc.core.randomness import GOLDEN, mix


class Lists(NamedTuple):
    """Values end to end, and how many each jet has; None for one value that belongs to the whole jet."""

    values: Array
    counts: Array | None


Source = Callable[[Jets], Lists]


@dataclass(frozen=True, slots=True)
class Feature:
    """``(value - centre) * factor``, cut to ``low`` and ``high``; ``instead`` stands for a value that is not finite."""

    name: str
    source: Source
    centre: float = 0.0
    factor: float = 1.0
    low: float = -np.inf
    high: float = np.inf
    pad: float = 0.0
    instead: float | None = None

    def standardised(self, values: Array) -> Array:
        """As the model wants them."""
        if self.instead is not None:
            values = np.where(np.isfinite(values), values, self.instead)
        if (self.centre, self.factor) != (0, 1):
            values = (values - self.centre) * self.factor
        return values if (self.low, self.high) == (-np.inf, np.inf) else np.clip(values, self.low, self.high)


@dataclass(frozen=True, slots=True)
class Group:
    """The features of one input.

    Attributes:
        length: The most slots.
        shortest: The fewest. If it is below ``length``, the model is meant to get each jet at its own length.
        rows: The indices of the particles to take, in order; by default all, by falling pT.
        is_bare: Whether the one feature has no axis of its own.
        always_lists: Whether values that belong to the whole jet get a ``length`` axis too.
    """

    features: tuple[Feature, ...]
    length: int
    shortest: int
    channels_first: bool
    rows: Source | None = None
    is_bare: bool = False
    dtype: str | None = None
    always_lists: bool = False

    @property
    def key(self) -> list[Any]:
        """Its part of a tagger's digest."""
        numbers = [[f.name, f.centre, f.factor, f.low, f.high, f.pad] for f in self.features]
        return [numbers, self.length, self.channels_first, self.is_bare, self.dtype]

    def table(self, name: str, jets: Jets, floats: str, known: dict[Any, Lists]) -> Table:
        """For these jets. ``known`` keeps what other inputs have computed already."""

        def lists(source: Source) -> Lists:
            if source not in known:
                known[source] = source(jets)
            return known[source]

        def chosen(column: Lists) -> Lists:
            if self.rows is None or not np.array_equal(column.counts, jets.counts):  # type: ignore[arg-type]
                return column
            index, counts = lists(self.rows)
            return Lists(column.values[index], counts)

        found = [lists(feature.source) for feature in self.features]
        columns = [chosen(column) for column in found]
        listed = [column.counts for column in columns if column.counts is not None]
        counts = listed[0] if listed else np.ones(len(jets), np.int64)
        values = np.empty((counts.sum(), len(columns)), self.dtype or floats)
        for i, (feature, column) in enumerate(zip(self.features, columns, strict=True)):
            if column.counts is not None and not np.array_equal(column.counts, counts):
                raise IRCError(f"has lists of different lengths in its input {name!r}; check {feature.name}")
            flat = np.repeat(column.values, counts) if column.counts is None else column.values
            values[:, i] = feature.standardised(flat)
        return Table(self, values, counts, is_listed=bool(listed) or self.always_lists)


@dataclass(frozen=True)
class Table:
    """``values`` is ``(items, features)``, and each jet has ``counts`` of its rows."""

    group: Group
    values: Array
    counts: Array
    is_listed: bool

    @cached_property
    def offsets(self) -> Array:
        """Where each jet's rows start."""
        return offsets_of(self.counts)

    def padded(self, jets: Array, length: int) -> Array:
        """The model's input for the jets at these positions. A position of -1 is an empty jet."""
        group, length = self.group, length if self.is_listed else 1
        kept = np.minimum(np.append(self.counts, 0)[jets] if -1 in jets else self.counts[jets], length)
        padded = np.empty((len(jets), length, len(group.features)), self.values.dtype)
        padded[:] = [feature.pad for feature in group.features]
        padded[np.arange(length) < kept[:, None]] = self.values[ranges(self.offsets[jets], kept)]
        if not self.is_listed:
            padded = padded[:, 0]
        if group.is_bare:
            return padded[..., 0]
        return np.ascontiguousarray(padded.swapaxes(1, 2)) if group.channels_first and self.is_listed else padded

    def hashes(self) -> Array:
        """64 bits for each jet, of what the model sees of it."""
        place = np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.counts)
        keys = place.astype(np.uint64)
        for column in self.values.T:
            keys = (keys ^ keys >> np.uint64(29)) * GOLDEN + column.view(f"u{column.itemsize}")
        running = np.cumsum(mix(keys) * (place < self.group.length))
        return np.diff(np.concatenate((np.zeros(1, np.uint64), running))[self.offsets])
