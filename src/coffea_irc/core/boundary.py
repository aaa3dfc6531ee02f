"""The one way in for users' arrays: jets, and the weights, labels and inputs that go with them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.particles import check_unit, clean, column_of, gev_per
from coffea_irc.core.sample import BY, Sample
from coffea_irc.core.shape import Shape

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
    shape = Shape.of(array, first_row)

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


def _weights(values: Any, shape: Shape, jets: Jets) -> Array:
    weights = shape.numbers("weights", values)
    bad = ~np.isfinite(weights) & (jets.counts > 0)
    if bad.any():
        jet = int(bad.argmax())
        raise IRCError(f"{shape.name(jet)} has {weights[jet]} in weights; correct it or leave the jet out")
    return weights


def _row_weights(values: Any, shape: Shape, table: Mapping[str, Any], *, are_the_tables: bool) -> Array:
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
