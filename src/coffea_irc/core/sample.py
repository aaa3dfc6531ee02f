"""Jets together with what is known about each: its weight, its class and where it came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.jets import Array, Jets

# The names of a sample's extras, or how they begin. Messages quote them.
STORED, WEIGHT, BY, CUT, OWN = "stored", "the weights ", "the quantity ", "the threshold ", "the jets' own "
MISSING_TEXT = "\N{REPLACEMENT CHARACTER}"  # stands for None among text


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
        tally_weights: Their weights.
        sum_of_weights: That of all the events, with a jet or without; NaN where only the jets have weights.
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
    tally_weights: Array
    events: int
    sum_of_weights: float
    nested: bool
    classes: Mapping[str, Array] = field(default_factory=dict)
    extras: Mapping[str, Array] = field(default_factory=dict)
    file: str = ""

    def __len__(self) -> int:
        return len(self.jets)

    def name(self, jet: Any) -> str:
        """How messages refer to the jet at this position."""
        return jet_name(self.rows[jet], self.slots[jet], self.nested)

    def extras_of(self, kind: str) -> list[str]:
        """The names of the extras that begin so, without that beginning."""
        return [role.removeprefix(kind) for role in self.extras if role.startswith(kind)]

    def like_input(self, values: ak.Array) -> ak.Array:
        """One value for each jet of a whole array, nested as its jets were."""
        return ak.unflatten(values, np.bincount(self.rows, minlength=self.events)) if self.nested else values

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
            tally_weights=self.tally_weights[rows],
            classes={name: column[rows] for name, column in self.classes.items()},
            extras={name: column[rows] for name, column in self.extras.items()},
        )

    def blocks(self, size: int) -> Iterator[Sample]:
        """The jets, at most ``size`` at a time."""
        for start in range(0, len(self), size):
            yield self if len(self) <= size else self.take(np.arange(start, min(start + size, len(self))))
