"""From files to the chunks that workers read."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import fsspec

from coffea_irc.core.errors import FileError, reading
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


@dataclass(frozen=True, slots=True)
class File:
    """One of the user's, of so many bytes. It has its ``chunks``, or a ``fault``, or else must still be copied."""

    dataset: str
    source: Source
    size: int = 0
    stamp: str = ""
    chunks: tuple[Chunk, ...] = ()
    fault: str = ""

    @property
    def is_waiting(self) -> bool:
        """For its copy."""
        return not (self.chunks or self.fault)


@dataclass(frozen=True, slots=True)
class Planner:
    """Cuts files into chunks.

    A file that cannot be entered in the middle, or whose jets must be counted, is first streamed into ``scratch``.
    """

    request: Request
    chunksize: int
    scratch: Path
    skip_bad_files: bool

    def files(self, dataset: str, sources: Sequence[Source], jets: int | None) -> Iterator[File]:
        """Until they have that many jets. Without such a limit no copy depends on another, so they are left waiting."""
        for source in sources:
            if jets == 0:
                return
            file = self._attempt(self._opened, File(dataset, source), jets)
            if jets is not None and file.is_waiting:
                file = self._attempt(self._copied, file, jets)
                jets -= sum(len(chunk.rows) for chunk in file.chunks)
            yield file

    def copy(self, numbered: tuple[int, File]) -> dict[int, File]:
        """A waiting file with its chunks, as an executor's function returns it."""
        return {numbered[0]: self._attempt(self._copied, numbered[1], None)}

    def _attempt(self, step: Callable[[File, int | None], File], file: File, jets: int | None) -> File:
        try:
            with reading(file.source.path):
                return step(file, jets)
        except FileError as error:
            if not self.skip_bad_files:
                raise
            return replace(file, fault=str(error))

    def _opened(self, file: File, jets: int | None) -> File:
        entries, request = table.entries(file.source, self.chunksize), self.request
        asked = request.collection, request.unit, request.radius, dict(request.extras), request.variations
        filesystem, name = fsspec.url_to_fs(file.source.path)
        size = filesystem.size(name)
        file = replace(file, size=size, stamp=digest_of(filesystem.ukey(name), size, repr(file.source), jets, asked))
        return file if entries is None or jets is not None else self._cut(file, file.source, request, entries)

    def _copied(self, file: File, jets: int | None) -> File:
        copy = Path(tempfile.mkdtemp(dir=self.scratch), "jets.parquet")
        entries = parquet.write(copy, tables(table.samples(file.source, self.request), jets, for_file=True), {})
        # The copy is of those jets, in GeV, and has the extras that were found.
        return self._cut(file, Source(str(copy)), replace(self.request, collection=None, unit=None, extras={}), entries)

    def _cut(self, file: File, readable: Source, request: Request, entries: int) -> File:
        """Into at least one chunk."""
        cuts = [
            range(start, min(start + self.chunksize, step.stop, entries))
            for step in readable.steps or [range(entries)]
            for start in range(step.start, min(step.stop, entries), self.chunksize)
        ]
        chunk = Chunk(file.dataset, file.source.path, readable, request, range(0), file.stamp)
        return replace(file, chunks=tuple(replace(chunk, rows=rows) for rows in cuts) or (chunk,))
