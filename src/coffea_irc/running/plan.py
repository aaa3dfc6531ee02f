"""From files to the chunks that workers read."""

from __future__ import annotations

import glob
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from coffea_irc.core.errors import reading
from coffea_irc.formats import parquet, root
from coffea_irc.formats.reader import format_of, open_file, samples, tables
from coffea_irc.formats.sources import Source
from coffea_irc.taggers.base import digest_of


@dataclass(frozen=True, slots=True)
class Chunk:
    """Rows of ``source``, which is the user's file ``origin`` or its Parquet copy."""

    origin: str
    source: Source
    format: str
    rows: range
    stamp: str  # changes when the user's file does


def _is_flat(kind: pa.DataType) -> bool:
    """Numbers, or lists of them."""
    kind = getattr(kind, "storage_type", kind)  # awkward's extension types
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = getattr(kind.value_type, "storage_type", kind.value_type)
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


@dataclass
class Planner:
    """Cuts files into chunks. Those that cannot be entered in the middle are first streamed into ``scratch``."""

    chunksize: int
    collection: str | None
    fields: Collection[str] | None
    scratch: Path
    jets_left: int | None = None

    def chunks(self, source: Source) -> list[Chunk]:
        """At least one chunk, unless enough jets are planned already."""
        if self.jets_left == 0:
            return []
        kind = format_of(source.path)
        with reading(source.path):
            filesystem, name = fsspec.url_to_fs(source.path)
            stamp = digest_of(filesystem.ukey(name), filesystem.size(name), source.path, source.tree, self.jets_left)
            readable, entries = self._direct(source, kind) or self._stage(source)
        kind = "root" if readable.tree else "parquet"
        return [Chunk(source.path, readable, kind, rows, stamp) for rows in self._cut(entries)]

    def _cut(self, entries: int) -> Iterator[range]:
        for start in range(0, max(entries, 1), self.chunksize):
            yield range(start, min(start + self.chunksize, entries))

    def _direct(self, source: Source, kind: str) -> tuple[Source, int] | None:
        if self.jets_left is not None:
            return None
        if kind == "root":
            with root.open_tree(source.path, source.tree) as (name, tree):
                return Source(source.path, name), tree.num_entries
        # Runner takes a Parquet file's name for a local pattern.
        if kind == "parquet" and "://" not in source.path and glob.escape(source.path) == source.path:
            with open_file(source.path) as file:
                table = pq.ParquetFile(file)
                # Runner opens only flat columns, and a chunk must decode its row group from the start.
                simple = all(map(_is_flat, table.schema_arrow.types))
                if simple and max(parquet.row_groups(table), default=0) <= max(20 * self.chunksize, parquet.ROW_GROUP):
                    return Source(source.path), table.metadata.num_rows
        return None

    def _stage(self, source: Source) -> tuple[Source, int]:
        copy = Path(tempfile.mkdtemp(dir=self.scratch), "jets.parquet")
        blocks = samples(source, collection=self.collection, fields=self.fields)
        entries = parquet.write(copy, tables(blocks, self.jets_left), {})
        if self.jets_left is not None:
            self.jets_left -= entries
        return Source(str(copy)), entries
