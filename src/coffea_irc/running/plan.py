"""From files to the chunks that workers read."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import fsspec

from coffea_irc.core.errors import reading
from coffea_irc.core.provenance import digest_of
from coffea_irc.formats import parquet, table
from coffea_irc.formats.reader import tables
from coffea_irc.formats.request import Request, Source


@dataclass(frozen=True, slots=True)
class Chunk:
    """Rows of ``source``, which is the user's file ``origin`` or its Parquet copy, and how to read them."""

    dataset: str
    origin: str
    source: Source
    request: Request
    rows: range
    stamp: str  # changes when the user's file does, or what is asked of it


@dataclass
class Planner:
    """Cuts a dataset's files into chunks.

    A file that cannot be entered in the middle, or whose jets must be counted, is first streamed into ``scratch``.
    """

    dataset: str
    request: Request
    chunksize: int
    scratch: Path
    jets_left: int | None = None

    def chunks(self, source: Source) -> list[Chunk]:
        """At least one chunk, unless enough jets are planned already."""
        if self.jets_left == 0:
            return []
        entries = table.entries(source, self.chunksize)
        with reading(source.path):
            asked = (
                self.request.collection,
                self.request.unit,
                self.request.radius,
                dict(self.request.extras),
                self.request.variations,
            )
            filesystem, name = fsspec.url_to_fs(source.path)
            stamp = digest_of(filesystem.ukey(name), filesystem.size(name), repr(source), self.jets_left, asked)
            readable, request = source, self.request
            if entries is None or self.jets_left is not None:
                readable, entries = self._copy(source)
                # The copy is of those jets, in GeV, and has the extras that were found.
                request = replace(request, collection=None, unit=None, extras={})
        cuts = [
            range(start, min(start + self.chunksize, step.stop, entries))
            for step in readable.steps or [range(entries)]
            for start in range(step.start, min(step.stop, entries), self.chunksize)
        ]
        return [Chunk(self.dataset, source.path, readable, request, rows, stamp) for rows in cuts or [range(0)]]

    def _copy(self, source: Source) -> tuple[Source, int]:
        copy = Path(tempfile.mkdtemp(dir=self.scratch), "jets.parquet")
        entries = parquet.write(copy, tables(table.samples(source, self.request), self.jets_left, for_file=True), {})
        if self.jets_left is not None:
            self.jets_left -= entries
        return Source(str(copy)), entries
