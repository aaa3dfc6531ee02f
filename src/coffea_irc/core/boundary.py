"""The one way in for users' arrays: jets, and the weights, labels and inputs that go with them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, offsets_of
from coffea_irc.core.particles import check_unit, clean, column_of, gev_per, lengths
from coffea_irc.core.sample import BY, MISSING_TEXT, Sample, jet_name

# No particle has these, so records that do are whole jets.
JET_FIELDS = {"area", "jetId", "msoftdrop", "nConstituents", "rawFactor", "hadronFlavour", "Constituents"}
# Columns that only our own Parquet files have.
EVENT_WEIGHTS, EXTRA = "weight_of_events", "extra: "


def is_class_column(name: str) -> bool:
    """Whether this column of a jet table tells classes apart, as in JetClass."""
    return name == "jet_label" or name.startswith("label_")


def as_sample(
    data: Any,
    *,
    weights: Any = None,
    labels: Any = None,
    inputs: Mapping[str, Any] | None = None,
    extras: Mapping[str, Any] | None = None,
    columns: Collection[str] | None = None,
    first_row: int = 0,
    unit: str | None = None,
    keep_zeros: bool = False,
) -> Sample:
    """Take flat jets, event-nested jets or a jet table.

    ``columns`` limits the particles' other fields that are read. ``keep_zeros`` keeps candidates that PUPPI has
    weighted down to nothing; it is for handing a file's content to the user, never for physics.
    """
    try:
        array = ak.Array(data)
    except (TypeError, ValueError) as error:
        raise IRCError(f"jets must be an awkward array, not {type(data).__name__}; irc.read makes one") from error
    table: dict[str, Any] = {}
    events = len(array)
    if "constituents" in array.fields:
        table = {key: array[key] for key in array.fields}
        if "events" in table:
            events = int(column_of(table["events"], 0).sum()) if len(array) else array.attrs.get("events", 0)
        array = table["constituents"]
    _check_shape(array)
    shape = _Shape.of(array, first_row)

    jets = clean(ak.flatten(array, axis=1) if shape.nested else array, columns, shape.name, keep_zeros=keep_zeros)
    if unit:
        jets = replace(jets, p=jets.p * gev_per(unit), traits={**jets.traits, "unit": "GeV"})
    check_unit(jets, shape.name)
    jets = replace(jets, inputs={key: shape.per_jet(f"input {key!r}", value) for key, value in (inputs or {}).items()})

    classes = {}
    if labels is None:
        labels = table.get("label")
        classes = {key: shape.numbers(key, values) for key, values in table.items() if is_class_column(key)}
    extras = {key.removeprefix(EXTRA): table[key] for key in table if key.startswith(EXTRA)} | dict(extras or {})
    given = table.get("weight", 1.0) if weights is None else weights
    per_jet = _weights(given, shape, jets)
    per_row = _row_weights(given, shape, table, are_the_tables=weights is None)
    if "events" in table and not len(array):
        per_row = np.array([ak.Array(data).attrs.get(EVENT_WEIGHTS, np.nan if events else 0.0)])
    return Sample(
        jets,
        weights=per_jet,
        labels=None if labels is None else shape.numbers("labels", labels),
        rows=shape.rows + first_row,
        slots=shape.slots,
        tally=column_of(table["events"], 0)[shape.rows] if "events" in table else np.diff(shape.rows, prepend=-1),
        tally_weights=np.diff(np.cumsum(per_row)[shape.rows], prepend=0) if shape.nested else per_row[shape.rows],
        events=events,
        sum_of_weights=float(per_row.sum()),
        nested=shape.nested,
        classes=classes,
        extras={key: shape.numbers(key, values, or_text=key.startswith(BY)) for key, values in extras.items()},
    )


def as_jets(data: Any, columns: Collection[str] | None = None) -> Jets:
    """Only the jets of :func:`as_sample`."""
    return as_sample(data, columns=columns).jets


def _check_shape(array: ak.Array) -> None:
    advice = "irc.constituents(events, 'FatJet') gives a collection's particles"
    if array.ndim not in (2, 3) and len(array):
        raise IRCError(
            f"jets must be lists of particles (jets * var, or events * var * var), not {str(array.type)[:80]}; {advice}"
        )
    record = array.layout.purelist_parameter("__record__") or ""
    if array.ndim == 2 and (record.endswith("Jet") or JET_FIELDS & set(array.fields)):
        raise IRCError(f"these are lists of whole jets, not of their constituents; {advice}")


def _weights(values: Any, shape: _Shape, jets: Jets) -> Array:
    weights = shape.numbers("weights", values)
    bad = ~np.isfinite(weights) & (jets.counts > 0)
    if bad.any():
        jet = int(bad.argmax())
        raise IRCError(f"{shape.name(jet)} has {weights[jet]} in weights; correct it or leave the jet out")
    return weights


def _row_weights(values: Any, shape: _Shape, table: Mapping[str, Any], *, are_the_tables: bool) -> Array:
    """The weight of the events that each row accounts for; NaN where that is not known."""
    if EVENT_WEIGHTS in table and are_the_tables:
        return column_of(table[EVENT_WEIGHTS], np.nan)
    events = column_of(table["events"], 0) if "events" in table else np.ones(len(shape.per_row))
    if np.isscalar(values):
        return events * np.asarray(values, np.float64)
    values = ak.Array(values)
    if values.ndim > 1:
        return np.full(len(events), np.nan)
    return np.where(events == 1, column_of(values, 0 if shape.nested else np.nan).astype(np.float64), np.nan)


@dataclass(frozen=True, slots=True)
class _Shape:
    """How the jets lie in the rows of the user's array."""

    nested: bool
    regular: bool  # whether the type itself fixes the number of jets in a row
    per_row: Array
    rows: Array
    slots: Array
    first_row: int

    @staticmethod
    def of(array: ak.Array, first_row: int) -> _Shape:
        nested = array.ndim == 3
        per_row = lengths(array) if nested else np.ones(len(array), np.int64)
        rows = np.repeat(np.arange(len(array)), per_row)
        slots = np.arange(len(rows)) - offsets_of(per_row)[rows]
        return _Shape(nested, _is_regular(array), per_row, rows, slots, first_row)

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
            values = [None if x != x else x for x in values.tolist()]  # text from pandas
        try:
            values = self.per_jet(what, values)
        except (TypeError, ValueError) as error:
            raise IRCError(
                f"{what} is no array of values ({error})" if type(error) is not IRCError else str(error)
            ) from None
        if values.ndim == 1 and not values.fields:
            if values.layout.purelist_parameter("__array__") == "string":
                return np.asarray(ak.to_numpy(ak.fill_none(values, MISSING_TEXT, axis=0)), str)
            with suppress(ValueError):  # numbers and text mixed
                if (column := column_of(values, np.nan)).dtype.kind in "biuf":
                    return column
        raise IRCError(f"{what} must be one number per event or per jet, not {str(values.type)[:80]}")


def _is_regular(array: ak.Array) -> bool:
    return isinstance(array.type.content, ak.types.RegularType)
