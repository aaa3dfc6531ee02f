"""Any supported file, recognised by its content, as a table with one row per jet."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

import awkward as ak
import fsspec
import numpy as np

from coffea_irc.core.boundary import UNLABELLED, Sample
from coffea_irc.core.errors import IRCError, reading
from coffea_irc.formats import lhe, padded
from coffea_irc.formats.sources import Source, expand

ALL_ROWS = range(sys.maxsize)
BLOCK = 5000
MAGIC = {b"root": "root", b"PAR1": "parquet", b"\x89HDF": "hdf5"}
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def read(paths: Paths, jets: str | None = None, *, max_jets: int | None = None) -> ak.Array:
    """One row per jet: ``constituents``, ``weight``, ``events``, and ``label`` where the file has one.

    Args:
        paths: Files, globs, folders, URLs or coffea fileset JSON: LHE, Parquet, ROOT or the top reference set's HDF5.
        jets: For NanoAOD and Delphes, the collection: the large-radius jets by default, ``"LHEPart"`` for partons.
        max_jets: Stop after this many.
    """
    parts = list(iterate(paths, jets, max_jets=max_jets))
    filled = [table for table in parts if len(table)]
    if not filled:
        return parts[0]
    if any("label" in table.fields for table in filled):
        filled = [t if "label" in t.fields else ak.with_field(t, UNLABELLED, "label") for t in filled]
    shared = [f for f in filled[0].constituents.fields if all(f in table.constituents.fields for table in filled)]
    if any(table.constituents.fields != shared for table in filled):
        filled = [ak.with_field(t, ak.with_name(t.constituents[shared], "Momentum4D"), "constituents") for t in filled]
    return ak.concatenate(filled)


def iterate(
    paths: Paths, jets: str | None = None, *, chunksize: int = BLOCK, max_jets: int | None = None
) -> Iterator[ak.Array]:
    """The table of :func:`read`, from at most ``chunksize`` events or rows at a time."""
    sources = [source for group in expand(paths).values() for source in group]
    return tables(
        (s for source in sources for s in samples(source, size=chunksize, collection=jets, keep_zeros=True)), max_jets
    )


def open_file(path: str) -> Any:
    """A local file or URL, for reading bytes. The name is taken as it stands, never as a pattern."""
    filesystem, name = fsspec.url_to_fs(path)
    return filesystem.open(name, "rb")


def format_of(path: str) -> str:
    """``"root"``, ``"parquet"``, ``"hdf5"`` or ``"lhe"``."""
    with reading(path), open_file(path) as file:
        start = lhe.decompressed(file).read(1 << 16)
        if start[:4] in MAGIC:
            return MAGIC[start[:4]]
        if b"<LesHouchesEvents" in start:
            return "lhe"
        if not start:
            raise IRCError("the file is empty; write or copy it again")
        raise IRCError("this is not an LHE, Parquet, ROOT or HDF5 file; for plain arrays use irc.from_padded")


def samples(
    source: Source,
    rows: range = ALL_ROWS,
    size: int = BLOCK,
    collection: str | None = None,
    fields: Collection[str] | None = None,
    keep_zeros: bool = False,
) -> Iterator[Sample]:
    """A file's jets, block by block; always at least one block. Only ROOT and Parquet can start in the middle."""
    kind = format_of(source.path)
    with reading(source.path):
        if kind == "root":
            from coffea_irc.formats import root

            yield from root.samples(source.path, source.tree, rows, size, collection, fields, keep_zeros)
            return
        with open_file(source.path) as file:
            if kind == "parquet":
                from coffea_irc.formats import parquet

                yield from parquet.samples(file, rows, size, fields)
            else:
                yield from (lhe.samples if kind == "lhe" else padded.top_reference)(file, size)


def tables(blocks: Iterable[Sample], max_jets: int | None = None) -> Iterator[ak.Array]:
    """Samples as jet tables, at least one.

    The ``events`` column shares the events out among the jets, so that any set of slices adds up to the right count.
    With no jet at all, the count is an attribute of the one, empty, table.
    """
    held: Sample | None = None
    left = sys.maxsize if max_jets is None else max_jets
    for block in blocks:
        if len(block.jets) > left:
            block = block.take(np.arange(left))
            block = replace(block, events=int(block.tally.sum()))
        left -= len(block.jets)
        if held is None:
            held = block
        elif len(held.jets) and len(block.jets):
            yield _table(held)
            held = block
        else:
            held = replace(block if len(block.jets) else held, events=held.events + block.events)
        if not left:
            break
    if held is not None:
        yield _table(held)


def _table(sample: Sample) -> ak.Array:
    events = sample.tally.copy()
    events[-1:] += sample.events - events.sum()
    columns = {"constituents": sample.jets.to_awkward(), "weight": sample.weights, "events": events}
    if sample.labels is not None:
        columns["label"] = sample.labels
    table = ak.zip(columns, depth_limit=1)
    return table if len(table) else ak.Array(table, attrs={"events": sample.events})
