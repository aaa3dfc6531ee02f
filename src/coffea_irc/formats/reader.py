"""Any supported file, recognised by its content, as a table with one row per jet."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import EVENT_WEIGHTS, EXTRA
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.core.particles import clean
from coffea_irc.core.randomness import identities
from coffea_irc.core.sample import STORED, Sample
from coffea_irc.formats.request import BLOCK, Request, Source
from coffea_irc.formats.sources import expand
from coffea_irc.formats.table import samples

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
OPENING = 3  # jets by which a file is known


def read(
    paths: Paths,
    jets: str | None = None,
    *,
    max_jets: int | None = None,
    unit: str | None = None,
    radius: float | None = None,
) -> ak.Array:
    """One row per jet: ``constituents``, ``weight``, ``events``, and ``label`` where the file has one.

    Args:
        paths: Files, globs, folders, URLs or coffea fileset JSON: LHE, HepMC, Parquet, ROOT, HDF5 or EnergyFlow's npz.
        jets: For NanoAOD and Delphes, the collection: the large-radius jets by default, ``"LHEPart"`` for partons.
        max_jets: Stop after this many.
        unit: Of the stored momenta: ``"GeV"``, ``"MeV"`` or ``"TeV"``. By default GeV, if that is plausible.
        radius: For HepMC, that of the anti-kT jets, by default 1.0. Other files' jets are marked as having it.
    """
    parts = list(iterate(paths, jets, max_jets=max_jets, unit=unit, radius=radius))
    filled = [table for table in parts if len(table)]
    if not filled:
        return parts[0]
    for name in {name for table in filled for name in table.fields}:  # labels that only some files have
        filled = [t if name in t.fields else ak.with_field(t, ak.Array([None] * len(t)), name) for t in filled]
    shared = [f for f in filled[0].constituents.fields if all(f in table.constituents.fields for table in filled)]
    if any(table.constituents.fields != shared for table in filled):
        filled = [ak.with_field(t, ak.with_name(t.constituents[shared], "Momentum4D"), "constituents") for t in filled]
    return ak.concatenate(filled)


def iterate(
    paths: Paths,
    jets: str | None = None,
    *,
    chunksize: int = BLOCK,
    max_jets: int | None = None,
    unit: str | None = None,
    radius: float | None = None,
) -> Iterator[ak.Array]:
    """The table of :func:`read`, from at most ``chunksize`` events or rows at a time."""
    return tables(blocks_of(paths, Request(jets, unit=unit, radius=radius, size=chunksize)), max_jets)


def blocks_of(paths: Paths, request: Request) -> Iterator[Sample]:
    """All that the files hold, for a table."""
    sources = [source for group in expand(paths).values() for source in group]
    return _of_one_kind(sources, replace(request, keep_zeros=True))


def _of_one_kind(sources: list[Source], request: Request) -> Iterator[Sample]:
    """The files' blocks. One table cannot hold the same jets twice, or jets of different radii."""
    openings: dict[bytes, str] = {}
    radii: dict[float, str] = {}
    for source in sources:
        for number, block in enumerate(samples(source, request)):
            if radius := block.jets.traits.get("radius"):
                radii.setdefault(radius, source.path)
            if len(radii) > 1:
                raise IRCError(f"{' and '.join(radii.values())} hold jets of different radii; read them apart")
            if number == 0 and len(set(opening := _opening(block))) == OPENING:
                if opening.tobytes() in openings:
                    raise IRCError(f"{openings[opening.tobytes()]} and {source.path} hold the same jets; name only one")
                openings[opening.tobytes()] = source.path
            yield block


def _opening(block: Sample) -> Array:
    """The identities of the first few jets, without their candidates of no weight."""
    first = clean(block.jets.take(np.arange(min(len(block), 5 * OPENING))).to_awkward(), (), str)
    return identities(first.take(np.flatnonzero(first.counts > 2)[:OPENING]))


def tables(blocks: Iterable[Sample], max_jets: int | None = None, *, for_file: bool = False) -> Iterator[ak.Array]:
    """Samples as jet tables, at least one.

    The ``events`` column shares the events out among the jets, so that any set of slices adds up to the right count.
    With no jet at all, the count is an attribute of the one, empty, table. A file gets their weights likewise; in a
    user's hands that column would go stale when the weights are changed.
    """
    held: Sample | None = None
    left = sys.maxsize if max_jets is None else max_jets
    for block in blocks:
        if len(block.jets) > left:
            block = block.take(np.arange(left))
            block = replace(block, events=int(block.tally.sum()), sum_of_weights=block.tally_weights.sum())
        left -= len(block.jets)
        if held is None:
            held = block
        elif len(held.jets) and len(block.jets):
            yield _table(held, for_file)
            held = block
        else:
            events, weights = held.events + block.events, held.sum_of_weights + block.sum_of_weights
            held = replace(block if len(block.jets) else held, events=events, sum_of_weights=weights)
        if not left:
            break
    if held is not None:
        yield _table(held, for_file)


def _table(sample: Sample, for_file: bool) -> ak.Array:
    events = sample.tally.copy()
    events[-1:] += sample.events - events.sum()
    # An empty jet's weight may be missing. That matters only if the jet has a stored score.
    weights = np.where(np.isfinite(sample.weights) | (STORED in sample.extras), sample.weights, 1.0)
    columns = {"constituents": sample.jets.to_awkward(), "weight": weights, "events": events}
    attrs: dict[str, float] = {"events": sample.events}
    if for_file:
        shares = columns[EVENT_WEIGHTS] = sample.tally_weights.copy()
        shares[-1:] += sample.sum_of_weights - shares.sum()
        attrs[EVENT_WEIGHTS] = sample.sum_of_weights
        columns |= {EXTRA + role: values for role, values in sample.extras.items()}
    if sample.labels is not None:
        columns["label"] = _whole(sample.labels)
    columns |= {name: _whole(column) for name, column in sample.classes.items()}
    table = ak.zip(columns, depth_limit=1)
    return table if len(table) else ak.Array(table, attrs=attrs)


def _whole(values: Array) -> Any:
    """Labels as integers where they are, with None for NaN."""
    missing = np.isnan(values)
    known = np.where(missing, 0, values)
    known = known if (known % 1).any() else known.astype(np.int64)
    return ak.mask(known, ~missing) if missing.any() else known
