"""The one way in for users' arrays: jets, and the weights, labels and inputs that go with them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, offsets_of
from coffea_irc.core.particles import check_unit, clean, column_of, gev_per, lengths
from coffea_irc.core.sample import Sample, jet_name

# No particle has these, so records that do are whole jets.
JET_FIELDS = {"area", "jetId", "msoftdrop", "nConstituents", "rawFactor", "hadronFlavour", "Constituents"}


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
    return Sample(
        jets,
        weights=_weights(table.get("weight", 1.0) if weights is None else weights, shape, jets),
        labels=None if labels is None else shape.numbers("labels", labels),
        rows=shape.rows + first_row,
        slots=shape.slots,
        tally=column_of(table["events"], 0)[shape.rows] if "events" in table else np.diff(shape.rows, prepend=-1),
        events=events,
        nested=shape.nested,
        classes=classes,
        extras={key: shape.numbers(key, values) for key, values in (extras or {}).items()},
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
    return np.where(np.isfinite(weights), weights, 1.0)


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
            return values[self.rows]
        matches = np.array_equal(lengths(values), self.per_row)
        if _is_regular(values) and not (self.regular and matches):
            return values[self.rows]  # a vector for each event
        if not matches:
            event = self.first_row + np.argmax(lengths(values) != self.per_row)
            raise IRCError(f"{what} does not have one entry for each jet of event {event}; {advice}")
        return ak.flatten(values, axis=1)

    def numbers(self, what: str, values: Any) -> Array:
        """One float for each jet; NaN for None."""
        if np.isscalar(values):
            values = np.full(len(self.per_row), values)
        values = self.per_jet(what, values)
        if values.ndim != 1 or values.fields or (column := column_of(values, np.nan)).dtype.kind not in "biuf":
            raise IRCError(f"{what} must be one number per event or per jet, not {str(values.type)[:80]}")
        return column.astype(np.float64)


def _is_regular(array: ak.Array) -> bool:
    return isinstance(array.type.content, ak.types.RegularType)
