"""The one way in for users' jets: check them, drop None and padding, convert to float64."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, offsets_of

MAX_CONSTITUENTS = 10_000
UNLABELLED = -1

# The names that the vector library knows, in order of preference.
TRANSVERSE = (("px", "py"), ("pt", "phi"), ("rho", "phi"), ("x", "y"))
LONGITUDINAL = ("pz", "eta", "z")
ENERGY, MASS = ("E", "e", "energy", "t"), ("mass", "m", "M", "tau")
TEMPORAL = (*ENERGY[:3], *MASS, "t")
# A stored copy of any of these would shadow the vector's own and go stale after an emission.
COORDINATES = {*LONGITUDINAL, *TEMPORAL, "p", "et", "mt", "theta", "rapidity"}.union(*TRANSVERSE)


@dataclass(frozen=True, slots=True)
class Sample:
    """Jets in one flat list, empty ones included, with what is known about each."""

    jets: Jets
    weights: Array
    labels: Array | None  # 1 signal, 0 background, or UNLABELLED
    rows: Array  # the row of the input that each jet came from
    slots: Array  # its place within that row
    tally: Array  # events that begin with each jet, or pass without a jet just before it
    events: int
    nested: bool

    def name(self, jet: int) -> str:
        """How messages refer to the jet at this position."""
        return jet_name(self.rows[jet], self.slots[jet], self.nested)

    def take(self, rows: Array) -> Sample:
        """The jets at the given positions."""
        labels = None if self.labels is None else self.labels[rows]
        columns = (self.rows[rows], self.slots[rows], self.tally[rows])
        return Sample(self.jets.take(rows), self.weights[rows], labels, *columns, self.events, self.nested)


def as_sample(
    data: Any,
    *,
    weights: Any = None,
    labels: Any = None,
    inputs: Mapping[str, Any] | None = None,
    fields: Collection[str] | None = None,
    first_row: int = 0,
    keep_zeros: bool = False,
) -> Sample:
    """Take flat jets, event-nested jets or a jet table.

    ``fields`` limits the other columns that are read. ``keep_zeros`` keeps candidates that PUPPI has weighted down to
    nothing; it is for handing a file's content to the user, never for physics.
    """
    try:
        array = ak.Array(data)
    except (TypeError, ValueError) as error:
        raise IRCError(f"jets must be an awkward array, not {type(data).__name__}; irc.read makes one") from error
    events, tally = len(array), None
    if "constituents" in array.fields:
        table, array = array, array["constituents"]
        weights = table["weight"] if weights is None and "weight" in table.fields else weights
        labels = table["label"] if labels is None and "label" in table.fields else labels
        if "events" in table.fields:
            tally = _column(table["events"], 0)
            events = int(tally.sum()) if len(table) else table.attrs.get("events", 0)

    nested = array.ndim == 3
    if array.ndim not in (2, 3) and len(array):
        raise IRCError(
            f"jets must be lists of particles (jets * var, or events * var * var), not {str(array.type)[:80]}; "
            "irc.constituents(events, 'FatJet') gives a collection's particles"
        )
    per_row = _lengths(array) if nested else np.ones(len(array), np.int64)
    rows = np.repeat(np.arange(len(array)), per_row)
    slots = np.arange(len(rows)) - offsets_of(per_row)[rows]

    def name(jet: int) -> str:
        return jet_name(first_row + rows[jet], slots[jet], nested)

    def per_jet(what: str, values: Any) -> ak.Array:
        values = ak.Array(values)
        if nested and len(values) == len(array) and values.ndim > 1 and np.array_equal(_lengths(values), per_row):
            return ak.flatten(values, axis=1)
        if len(values) == len(array):
            return values[rows]
        if len(values) == len(rows):
            return values
        raise IRCError(f"{what} has {len(values)} values; give one per row ({len(array)}) or per jet ({len(rows)})")

    def numbers(what: str, values: Any, default: float) -> Array:
        if values is None or np.isscalar(values):
            values = np.full(len(array), default if values is None else values)
        values = per_jet(what, values)
        if values.ndim != 1 or values.fields:
            raise IRCError(f"{what} must be one number per event or per jet, not {str(values.type)[:80]}")
        column = np.where(jets.counts > 0, _column(values, np.nan).astype(np.float64), default)
        for bad in np.flatnonzero(~np.isfinite(column))[:1]:
            raise IRCError(f"{name(bad)} has {column[bad]} in {what}; correct it or leave the jet out")
        return column

    jets = _clean(ak.flatten(array, axis=1) if nested else array, fields, name, keep_zeros)
    classes = numbers("labels", labels, UNLABELLED)
    for bad in np.flatnonzero(~np.isin(classes, (UNLABELLED, 0, 1)))[:1]:
        raise IRCError(
            f"{name(bad)} has the label {classes[bad]:g}; use 1 for signal, 0 for background, -1 for neither"
        )
    jets = replace(jets, inputs={key: per_jet(f"input {key!r}", value) for key, value in (inputs or {}).items()})
    return Sample(
        jets,
        numbers("weights", weights, 1.0),
        None if labels is None else classes.astype(np.int64),
        rows + first_row,
        slots,
        np.diff(rows, prepend=-1) if tally is None else tally[rows],
        events,
        nested,
    )


def jet_name(row: int, slot: int, nested: bool) -> str:
    """How messages refer to a jet. Both numbers count from 0."""
    return f"jet {slot} of event {row}" if nested else f"jet {row}"


def as_jets(data: Any, fields: Collection[str] | None = None) -> Jets:
    """Only the jets of :func:`as_sample`."""
    return as_sample(data, fields=fields).jets


def _lengths(lists: ak.Array) -> Array:
    return _column(ak.num(lists, axis=1), 0).astype(np.int64)


def _column(values: ak.Array, missing: float) -> Array:
    if values.layout.is_option:
        values = ak.fill_none(values, missing)
    return np.asarray(ak.to_numpy(values))


def _clean(array: ak.Array, wanted: Collection[str] | None, name: Callable[[int], str], keep_zeros: bool) -> Jets:
    counts = _lengths(array) if len(array) else np.zeros(0, np.int64)
    if not array.fields and not counts.any():
        return Jets(offsets_of(counts), np.zeros((4, 0)))
    particles = ak.flatten(array, axis=1)
    owner = np.repeat(np.arange(len(counts)), counts)
    p, real = _momenta(particles)

    for bad in np.flatnonzero(real & ~(np.isfinite(p).all(axis=0) & (p[3] > 0)))[:1]:
        cause = "a NaN or infinite momentum" if not np.isfinite(p[:, bad]).all() else "no positive energy and pT"
        raise IRCError(f"{name(owner[bad])} has a particle with {cause}; correct it or leave the jet out")
    real |= keep_zeros
    counts = np.bincount(owner[real], minlength=len(counts))
    for bad in np.flatnonzero(counts > MAX_CONSTITUENTS)[:1]:
        raise IRCError(f"{name(bad)} has {counts[bad]} particles, above the limit of {MAX_CONSTITUENTS}; is it a jet?")

    others = [key for key in particles.fields if key not in COORDINATES and (wanted is None or key in wanted)]
    columns = {key: particles[key] for key in others}
    fields = {
        key: _column(values, 0)[real] for key, values in columns.items() if values.ndim == 1 and not values.fields
    }
    numeric = {key: column for key, column in fields.items() if column.dtype.kind in "biuf"}
    return Jets(offsets_of(counts), np.compress(real, p, axis=1), numeric).sorted()


def _momenta(particles: ak.Array) -> tuple[Array, Array]:
    """Cartesian momenta, and which of them are particles rather than None or padding."""
    have = set(particles.fields)
    plane = next((pair for pair in TRANSVERSE if have.issuperset(pair)), None)
    along, fourth = (next((key for key in keys if key in have), None) for keys in (LONGITUDINAL, TEMPORAL))
    if plane is None or along is None:
        raise IRCError(
            f"particles need the fields (px, py, pz, E) or (pt, eta, phi, mass), but have {sorted(have)}; "
            "irc.from_padded turns plain arrays into jets"
        )
    a, b, c = (_column(particles[key], np.nan).astype(np.float64, copy=False) for key in (*plane, along))
    d = _column(particles[fourth], np.nan).astype(np.float64, copy=False) if fourth else np.zeros_like(a)
    with np.errstate(over="ignore", invalid="ignore"):  # the caller reports what is not finite
        pt, px, py = (a, a * np.cos(b), a * np.sin(b)) if plane[1] == "phi" else (np.sqrt(a**2 + b**2), a, b)
        pz = pt * np.sinh(c) if along == "eta" else c
        # The sign of a stored mass is rounding noise; a negative pT is an error, like a negative energy.
        energy = np.where(pt < 0, -1, d if fourth in ENERGY else np.sqrt(pt**2 + pz**2 + d**2))
        padding = (pt == 0) & ((along == "eta") | np.isfinite(c + d))
    return np.array([px, py, pz, energy]), ~(padding | ak.to_numpy(ak.is_none(particles[plane[0]])))
