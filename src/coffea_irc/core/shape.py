"""How jets lie in the rows of a user's array, and so which of the user's other values belongs to which jet."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, offsets_of
from coffea_irc.core.particles import column_of, lengths
from coffea_irc.core.sample import MISSING_TEXT, jet_name


@dataclass(frozen=True, slots=True)
class Shape:
    """A row is an event if the jets are ``nested``, and otherwise a jet."""

    nested: bool
    regular: bool  # whether the type itself fixes the number of jets in a row
    per_row: Array
    rows: Array
    slots: Array
    first_row: int

    @staticmethod
    def of(array: ak.Array, first_row: int) -> Shape:
        nested = array.ndim == 3
        per_row = lengths(array) if nested else np.ones(len(array), np.int64)
        rows = np.repeat(np.arange(len(array)), per_row)
        slots = np.arange(len(rows)) - offsets_of(per_row)[rows]
        return Shape(nested, _is_regular(array), per_row, rows, slots, first_row)

    def name(self, jet: int) -> str:
        return jet_name(self.first_row + self.rows[jet], self.slots[jet], self.nested)

    def per_jet(self, what: str, values: Any) -> ak.Array:
        """Flat values belong to rows, and nested ones to jets. Their lengths never decide: those vary by chunk."""
        values = ak.Array(values)
        advice = "for one per jet, nest them like the jets, with ak.unflatten(values, ak.num(jets))"
        if len(values) != len(self.per_row):
            wanted = f"event ({len(self.per_row)}) or, {advice}" if self.nested else f"jet ({len(self.per_row)})"
            raise IRCError(f"{what} has {len(values)} values; give one per {wanted}")
        if not self.nested or values.ndim == 1:
            return values[self.rows] if self.nested else values
        matches = np.array_equal(lengths(values), self.per_row)
        if _is_regular(values) and not (self.regular and matches):
            return values[self.rows]  # a vector for each event
        if not matches:
            event = self.first_row + np.argmax(lengths(values) != self.per_row)
            raise IRCError(f"{what} does not have one entry for each jet of event {event}; {advice}")
        return ak.flatten(values, axis=1)

    def numbers(self, what: str, values: Any, *, or_text: bool = False) -> Array:
        """One float for each jet, with NaN for None; or one text."""
        if np.isscalar(values):
            values = np.full(len(self.per_row), values)
        if isinstance(values, np.ndarray) and values.shape == self.per_row.shape and values.dtype.kind in "biufU":
            column = np.ma.filled(values.astype(np.float64), np.nan) if np.ma.isMA(values) else values
            column = column[self.rows] if self.nested else column
        else:
            column = self._column(what, values)
        if column.dtype.kind in "biuf":
            return column.astype(np.float64, copy=False)
        if not or_text:
            raise IRCError(f"{what} must be one number per event or per jet, not text")
        return column

    def _column(self, what: str, values: Any) -> Array:
        if not isinstance(values, ak.Array) and getattr(getattr(values, "dtype", None), "kind", "") in ("O", "T"):
            # Text, categories or intervals from pandas.
            values = [
                None if x is None or x != x else x if np.isscalar(x) or np.ndim(x) else str(x) for x in values.tolist()
            ]
        try:
            values = self.per_jet(what, values)
        except IRCError:
            raise
        except (TypeError, ValueError) as error:
            raise IRCError(f"{what} is no array of values ({error})") from None
        if values.ndim == 1 and not values.fields:
            if values.layout.purelist_parameter("__array__") == "string":
                return np.asarray(ak.to_numpy(ak.fill_none(values, MISSING_TEXT, axis=0)), str)
            with suppress(ValueError):  # numbers and text mixed
                if (column := column_of(values, np.nan)).dtype.kind in "biuf":
                    return column
        raise IRCError(f"{what} must be one number per event or per jet, not {str(values.type)[:80]}")


def _is_regular(array: ak.Array) -> bool:
    return isinstance(array.type.content, ak.types.RegularType)
