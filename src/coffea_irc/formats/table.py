"""The formats that can be read, one row each. A file is recognised by its content."""

from __future__ import annotations

import gzip
import importlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

import fsspec

from coffea_irc.core.errors import IRCError, reading
from coffea_irc.core.sample import Sample
from coffea_irc.formats.request import Request, Source

ALL_ROWS = range(sys.maxsize)
GZIP = b"\x1f\x8b"


@dataclass(frozen=True, slots=True)
class Format:
    """Its module has ``samples(file, source, request, rows)`` and ``entries(file, source, chunksize)``.

    ``samples`` yields at least one block. ``entries`` counts the rows, or is None if ``rows`` must be all of them.

    Attributes:
        marker: What the first 64 kB hold; ``at_start`` if at their very start.
        suffixes: The files that a folder is searched for.
    """

    name: str
    module: str
    marker: bytes
    suffixes: tuple[str, ...]
    at_start: bool = True


FORMATS = (
    Format("ROOT", "root", b"root", (".root",)),
    Format("Parquet", "parquet", b"PAR1", (".parquet", ".pq")),
    Format("HDF5", "hdf5", b"\x89HDF", (".h5", ".hdf5", ".h5.gz")),
    Format("npz", "energyflow", b"PK\x03\x04", (".npz",)),
    Format("LHE", "lhe", b"<LesHouchesEvents", (".lhe", ".lhe.gz", ".lhef"), at_start=False),
    Format(
        "HepMC", "hepmc", b"HepMC::", tuple(f".hepmc{n}{z}" for n in ("", 2, 3) for z in ("", ".gz")), at_start=False
    ),
)


def samples(source: Source, request: Request, rows: range | None = None) -> Iterator[Sample]:
    """The jets of the given rows, by default all that the source stands for, block by block."""
    with reading(source.path), _open(source.path) as file:
        module = _module(file)
        if source.steps and module.entries(file, source, sys.maxsize) is None:
            raise IRCError("a fileset's steps cannot be followed in this format; convert it, or leave them out")
        for step in [rows] if rows is not None else source.steps or [ALL_ROWS]:
            for sample in module.samples(file, source, request, step):
                yield replace(sample, file=source.path)


def entries(source: Source, chunksize: int) -> int | None:
    """The rows of a file that can be entered in the middle at little cost; else None."""
    with reading(source.path), _open(source.path) as file:
        return _module(file).entries(file, source, chunksize)


def decompressed(file: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
    """``file`` from its start, through gzip if that is what it holds."""
    file.seek(0)
    compressed = file.read(2) == GZIP
    file.seek(0)
    return gzip.GzipFile(fileobj=file) if compressed else file


def _open(path: str) -> Any:
    """A local file or URL. The name is taken as it stands, never as a pattern."""
    filesystem, name = fsspec.url_to_fs(path)
    return filesystem.open(name, "rb")


def _module(file: IO[bytes]) -> Any:
    start = decompressed(file).read(1 << 16)
    file.seek(0)
    for row in FORMATS:
        if start.startswith(row.marker) if row.at_start else row.marker in start:
            return importlib.import_module(f"coffea_irc.formats.{row.module}")
    if not start:
        raise IRCError("the file is empty; write or copy it again")
    names = ", ".join(row.name for row in FORMATS)
    raise IRCError(f"its first 64 kB, the limit of the search, are none of {names}; for arrays use irc.from_padded")
