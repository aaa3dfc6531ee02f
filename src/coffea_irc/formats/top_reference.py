"""The top tagging reference set's HDF5: 200 x (E, px, py, pz), four truth columns, then the split and the label."""

from __future__ import annotations

from typing import Any

from coffea_irc.core.sample import Sample
from coffea_irc.formats.padded import records
from coffea_irc.formats.request import Request

RADIUS = 0.8


def rows(store: Any) -> int | None:
    """Jets in the file, if it has this layout."""
    table = store.get("table/table")
    return (
        len(table) if table is not None and table.dtype.names == ("index", "values_block_0", "values_block_1") else None
    )


def sample(store: Any, request: Request, rows: slice) -> Sample:
    """The jets of the given rows."""
    block = store["table/table"][rows]
    jets = records(block["values_block_0"][:, :800].reshape(-1, 200, 4), ("E", "px", "py", "pz"), {"radius": RADIUS})
    return request.sample(jets, rows.start, labels=block["values_block_1"][:, 1].copy())
