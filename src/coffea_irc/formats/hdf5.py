"""HDF5 files, plain or gzipped, in one of the layouts of public data sets."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import h5py
import hdf5plugin  # noqa: F401  (registers the blosc filter)

from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import Sample
from coffea_irc.formats import atlas, top_reference
from coffea_irc.formats.request import Request, Source
from coffea_irc.formats.table import decompressed

# Each has ``rows(store)``, which is None for a file of another layout, and ``sample(store, request, rows)``.
LAYOUTS: tuple[Any, ...] = (top_reference, atlas)


def entries(file: IO[bytes], source: Source, chunksize: int) -> int | None:
    """Jets in the file, unless it is gzipped and so can only be read from its start."""
    if decompressed(file) is not file:
        return None
    with h5py.File(file) as store:
        return _layout(store).rows(store)


def samples(file: IO[bytes], source: Source, request: Request, rows: range) -> Iterator[Sample]:
    """The jets of the given rows."""
    request.expect_only(None)
    with _plain(file) as plain, h5py.File(plain) as store:
        layout = _layout(store)
        for block in request.blocks(rows, layout.rows(store)):
            yield layout.sample(store, request, block)


@contextmanager
def _plain(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """HDF5 jumps about in its file, and gzip would start again from the top at every jump."""
    if (stream := decompressed(file)) is file:
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield copy


def _layout(store: Any) -> Any:
    for layout in LAYOUTS:
        if layout.rows(store) is not None:
            return layout
    if "fjet_pt" in store:
        raise IRCError("this ATLAS file has the jets' own quantities, but not their constituents fjet_clus_*")
    raise IRCError(
        f"this HDF5 file holds {', '.join(list(store)[:8])}, and is laid out neither as the top reference set nor as "
        "ATLAS's top tagging data; if it has the jets' constituents, pass them to irc.from_padded"
    )
