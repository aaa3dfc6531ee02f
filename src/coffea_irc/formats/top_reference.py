"""The top tagging reference set's HDF5: 200 x (E, px, py, pz), four truth columns, then the split and the label."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

import h5py
import hdf5plugin  # noqa: F401  (registers the blosc filter)

from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import Sample
from coffea_irc.formats.padded import records
from coffea_irc.formats.request import Request, Source

RADIUS = 0.8


def entries(file: IO[bytes], source: Source, chunksize: int) -> int:
    """Jets in the file."""
    with h5py.File(file) as store:
        return len(_table(store))


def samples(file: IO[bytes], source: Source, request: Request, rows: range) -> Iterator[Sample]:
    """The jets of the given rows."""
    request.expect_only(None)
    with h5py.File(file) as store:
        table = _table(store)
        stop = min(rows.stop, len(table))
        for start in range(rows.start, max(stop, rows.start + 1), request.size):
            block = table[start : min(start + request.size, stop)]
            padded = block["values_block_0"][:, :800].reshape(-1, 200, 4)
            jets = records(padded, ("E", "px", "py", "pz"), {"radius": RADIUS})
            yield request.sample(jets, start, labels=block["values_block_1"][:, 1].copy())


def _table(store: Any) -> Any:
    table = store.get("table/table")
    if table is None or table.dtype.names != ("index", "values_block_0", "values_block_1"):
        raise IRCError("this HDF5 file is not laid out as the top reference set; pass its arrays to irc.from_padded")
    return table
