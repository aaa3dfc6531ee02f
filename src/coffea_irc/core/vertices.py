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
# Files from ``convert`` hold this layout: never change it.
RECORD = np.dtype(
    [(name, "<f4") for name in ("pt", "eta", "phi", "mass", "ntracks", "normchi2", "dxy", "dxysig", "d3d", "d3dsig")]
)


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


def holds(field: ak.Array) -> bool:
    """Whether a field of this name is ours, rather than a user's own."""
    return field.layout.purelist_parameter("__array__") == "bytestring"


def of_jets(field: ak.Array, offsets: NDArray[np.int64]) -> ak.Array:
    """Each jet's string, from the field of its first particle. That of an empty jet is never looked at."""
    if not len(field):
        return packed(dict.fromkeys(RECORD.names or (), np.zeros(0)), np.zeros_like(offsets))
    return ak.to_packed(ak.fill_none(field[np.minimum(offsets[:-1], len(field) - 1)], b"", axis=0))
