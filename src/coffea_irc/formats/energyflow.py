"""EnergyFlow's npz of quark and gluon jets: ``X`` is zero-padded (pT, y, phi, PDG id), and ``y`` is 1 for quarks."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Iterator
from typing import IO

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.particles import check_size
from coffea_irc.core.sample import Sample
from coffea_irc.formats.padded import records
from coffea_irc.formats.request import Request, Source

RADIUS = 0.4
OTHER_LAYOUT = (
    "this is not EnergyFlow's npz, with X of (jets, particles, 4) for pT, y, phi and PDG id; "
    "pass other padded arrays to irc.from_padded"
)


def entries(file: IO[bytes], source: Source, chunksize: int) -> None:
    """A member of a zip file can only be read from its start."""


def samples(file: IO[bytes], source: Source, request: Request, rows: range) -> Iterator[Sample]:
    """All jets. ``np.load`` would hold the whole of ``X``, so it is streamed."""
    request.expect_only(None)
    with zipfile.ZipFile(file) as archive:
        if "X.npy" not in archive.namelist():
            raise IRCError(OTHER_LAYOUT)
        labels = np.load(archive.open("y.npy"), allow_pickle=False) if "y.npy" in archive.namelist() else None
        stream = archive.open("X.npy")
        np.lib.format.read_magic(stream)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        if len(shape) != 3 or shape[2] != 4 or dtype.kind != "f" or is_fortran:
            raise IRCError(OTHER_LAYOUT)
        if labels is not None and labels.shape != shape[:1]:
            raise IRCError(f"its y has the shape {labels.shape}, for {shape[0]} jets; save one label for each")
        check_size(np.array([shape[1]]), lambda _: "a row of X")
        for block in request.blocks(rows, shape[0]):
            size = (block.stop - block.start, *shape[1:])
            padded = np.frombuffer(stream.read(math.prod(size) * dtype.itemsize), dtype).reshape(size)
            if (padded[..., 3] % 1).any():
                raise IRCError(OTHER_LAYOUT)
            jets = records(padded, ("pt", "rapidity", "phi", "pdgId"), {"radius": RADIUS})
            jets = ak.with_field(jets, ak.values_astype(jets["pdgId"], np.int32), "pdgId")
            yield request.sample(jets, block.start, labels=None if labels is None else labels[block])
