"""A jet's secondary vertices, which no emission changes.

They must follow their jet through whatever users do to an array of constituents, so each particle refers to them in its
field ``vertices``. That is a string of bytes: a list would add a dimension, and break every ``axis=-1``.
"""

from __future__ import annotations

from collections.abc import Mapping

import awkward as ak
import numpy as np
from numpy.typing import NDArray

FIELD = "vertices"
RECORD = np.dtype(
    [(name, "<f4") for name in ("pt", "eta", "phi", "mass", "ntracks", "normchi2", "dxy", "dxysig", "d3d", "d3dsig")]
)
COLUMNS = {f"vertex_{name}": name for name in RECORD.names or ()}  # in our own Parquet files


def packed(columns: Mapping[str, NDArray[np.floating]], offsets: NDArray[np.int64]) -> ak.Array:
    """One string for each jet, from flat columns."""
    records = np.empty(offsets[-1], RECORD)
    for name in RECORD.names or ():
        records[name] = columns[name]
    content = ak.contents.NumpyArray(records.view(np.uint8), parameters={"__array__": "byte"})
    index = ak.index.Index64(offsets * RECORD.itemsize)
    return ak.Array(ak.contents.ListOffsetArray(index, content, parameters={"__array__": "bytestring"}))


def unpacked(strings: ak.Array) -> tuple[NDArray[np.void], NDArray[np.int64]]:
    """All the vertices as records, and how many each jet has."""
    each = strings.tolist()
    return np.frombuffer(b"".join(each), RECORD), np.array([len(s) // RECORD.itemsize for s in each], np.int64)


def as_columns(field: ak.Array) -> dict[str, ak.Array]:
    """A list for each jet of each quantity, from the particles' field."""
    records, counts = unpacked(ak.fill_none(ak.firsts(field), b"", axis=0))
    return {column: ak.unflatten(np.ascontiguousarray(records[name]), counts) for column, name in COLUMNS.items()}


def from_columns(columns: Mapping[str, ak.Array], particles: NDArray[np.int64]) -> ak.Array:
    """The field, for jets with so many particles."""
    flat = {name: ak.to_numpy(ak.flatten(columns[column])) for column, name in COLUMNS.items()}
    strings = packed(flat, np.append(0, np.cumsum(ak.to_numpy(ak.num(columns["vertex_pt"])))))
    return ak.unflatten(strings[np.repeat(np.arange(len(particles)), particles)], particles)


def holds(field: ak.Array) -> bool:
    """Whether a field of this name is ours, rather than a user's own."""
    return field.layout.purelist_parameter("__array__") == "bytestring"


def of_jets(field: ak.Array, offsets: NDArray[np.int64]) -> ak.Array:
    """Each jet's string, from the field of its first particle. That of an empty jet is never looked at."""
    if not len(field):
        return packed(dict.fromkeys(RECORD.names or (), np.zeros(0)), np.zeros_like(offsets))
    return ak.to_packed(ak.fill_none(field[np.minimum(offsets[:-1], len(field) - 1)], b"", axis=0))
