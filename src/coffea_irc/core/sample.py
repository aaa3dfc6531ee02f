"""Jets together with what is known about each: its weight, its class and where it came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from coffea_irc.core.jets import Array, Jets


def jet_name(row: int, slot: int, nested: bool) -> str:
    """How messages refer to a jet. Both numbers count from 0."""
    return f"jet {slot} of event {row}" if nested else f"jet {row}"


@dataclass(frozen=True, slots=True)
class Sample:
    """Jets in one flat list, empty ones included. Every array has one entry per jet.

    Attributes:
        labels: As given, with NaN for a jet that has none; None if no jet has.
        rows: The row of the input that each jet came from.
        slots: Its place within that row.
        tally: Events that begin with each jet, or pass without a jet just before it.
        classes: JetClass's columns: a flag ``label_NAME`` for each class, or its number, ``jet_label``.
        extras: Further columns that a measurement has asked for, such as stored scores.
        file: Where the jets were read; empty for arrays.
    """

    jets: Jets
    weights: Array
    labels: Array | None
    rows: Array
    slots: Array
    tally: Array
    events: int
    nested: bool
    classes: Mapping[str, Array] = field(default_factory=dict)
    extras: Mapping[str, Array] = field(default_factory=dict)
    file: str = ""

    def __len__(self) -> int:
        return len(self.jets)

    def name(self, jet: Any) -> str:
        """How messages refer to the jet at this position."""
        return jet_name(self.rows[jet], self.slots[jet], self.nested)

    def take(self, rows: Array) -> Sample:
        """The jets at the given positions."""
        return replace(
            self,
            jets=self.jets.take(rows),
            weights=self.weights[rows],
            labels=None if self.labels is None else self.labels[rows],
            rows=self.rows[rows],
            slots=self.slots[rows],
            tally=self.tally[rows],
            classes={name: column[rows] for name, column in self.classes.items()},
            extras={name: column[rows] for name, column in self.extras.items()},
        )

    def blocks(self, size: int) -> Iterator[Sample]:
        """The jets, at most ``size`` at a time."""
        for start in range(0, len(self), size):
            yield self if len(self) <= size else self.take(np.arange(start, min(start + size, len(self))))
