"""HepMC 2 and 3, plain or gzipped: anti-kT jets of each event's visible final particles."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import IO, Any

import awkward as ak
import numpy as np

from coffea_irc.core.clustering import cluster
from coffea_irc.core.errors import IRCError, require
from coffea_irc.core.jets import COMPONENTS, Array, Jets, delta_r, offsets_of
from coffea_irc.core.quiet import silenced
from coffea_irc.core.sample import Sample
from coffea_irc.core.settings import DEFAULT_RADIUS, MATCH
from coffea_irc.formats.request import Request, Source
from coffea_irc.formats.table import decompressed

BLOCK, MAX_EVENT = 16 << 20, 64 << 20  # bytes of text
VERTEX = re.compile(rb"\nV(?: \S+){6} (\d+) (\d+)")  # of HepMC 2: the particles that follow it
HEAVY = {6: "top", 25: "H", 23: "Z", 24: "W"}  # a jet near two is named for the first
NOMINAL_WEIGHTS = ("default", "nominal", "weight", "0")  # as generators name it; else it is the first


def entries(file: IO[bytes], source: Source, chunksize: int) -> None:
    """Text can only be read from its start."""


def samples(file: IO[bytes], source: Source, request: Request, rows: range) -> Iterator[Sample]:
    """All jets."""
    request.expect_only(None)
    if request.unit:
        raise IRCError("a HepMC file states its own unit; leave unit out")
    radius, done = request.radius or DEFAULT_RADIUS, 0
    for text, count in _listings(file, request.size):
        events = _parsed(text, count, done)
        jets = cluster(_final_particles(events), radius, first_event=done)
        sample = request.sample(jets, done, weights=np.array([*map(_weight, events)], np.float64))
        origin = np.zeros(len(sample), np.int64)
        for row, event in enumerate(events):
            own = np.flatnonzero(sample.rows == done + row)
            origin[own] = _origin(event, sample.jets.total[:, own], MATCH * radius)
        classes = {f"label_{name}": 1.0 * (origin == pdg_id) for pdg_id, name in (HEAVY | {0: "QCD"}).items()}
        yield replace(sample, labels=1.0 * (origin > 0), classes=classes)
        done += count


def _listings(file: IO[bytes], size: int) -> Iterator[tuple[bytes, int]]:
    """Whole small listings, and how many events each has. pyhepmc would take a cut file for a whole one."""
    header: list[bytes] = []
    lines: list[bytes] = []
    count = length = 0
    is_open = is_started = False
    for line in iter(partial(decompressed(file).readline, MAX_EVENT), b""):
        is_end = line.startswith(b"HepMC::") and b"END_EVENT_LISTING" in line
        if is_end or (line.startswith(b"E ") and (count == size or length > BLOCK)):
            yield b"".join(header + lines).replace(b"\r\n", b"\n"), count
            lines, count, length = [], 0, 0
        if is_end:
            header, is_open, is_started = [], False, False
            continue
        if line.startswith(b"HepMC::") and is_started:
            break  # another file begins before this one has ended
        is_open, count = is_open or not line.isspace(), count + line.startswith(b"E ")
        is_started, length = is_started or count > 0, length + len(line)
        (lines if is_started else header).append(line)
        if length > BLOCK + MAX_EVENT:
            raise IRCError(f"an event has more than the limit of {MAX_EVENT >> 20} MiB of text")
    if is_open:
        raise IRCError("it is cut short, or its generator did not finish: END_EVENT_LISTING is missing")


def _parsed(text: bytes, count: int, done: int) -> list[Any]:
    pyhepmc = require("pyhepmc", "hepmc")
    kind = "hepmc3" if b"HepMC::Asciiv3" in text[:1000] else "hepmc2"
    with silenced(1), silenced(2), pyhepmc.open(io.BytesIO(text + b"\n"), format=kind) as listing:
        events = list(listing)
    if len(events) != count:
        raise IRCError(f"its event {done + len(events)} is damaged or has no particles")
    # HepMC 2 does not say how many particles an event has, but each vertex does. A lost line would go unseen.
    if kind == "hepmc2" and text.count(b"\nP ") != sum(map(int, chain(*VERTEX.findall(text)))):
        raise IRCError(f"one of its events {done} to {done + count - 1} is damaged: its vertices lack particles")
    # pyhepmc reads what is no number as 0.
    if re.search(rb"\nP[^\n]", text.translate(None, b"0123456789+-.eE \t")):
        raise IRCError(f"one of its events {done} to {done + count - 1} is damaged: a particle has text for a number")
    for event in events:
        event.set_units(pyhepmc.Units.GEV, pyhepmc.Units.MM)
    return events


def _final_particles(events: list[Any]) -> ak.Array:
    columns: list[list[Array]] = [[np.zeros(0)] for _ in range(5)]
    for particles in (event.numpy.particles for event in events):
        final = particles.status == 1
        for column, name in zip(columns, ("px", "py", "pz", "e", "pid"), strict=True):
            column.append(getattr(particles, name)[final])
    *p, pdg_id = map(np.concatenate, columns)
    species, index = np.unique(pdg_id.astype(np.int32), return_inverse=True)
    fields = {"pdgId": species[index], "charge": np.array([*map(_charge, species.tolist())], np.float32)[index]}
    offsets = offsets_of(np.array([len(x) for x in columns[0][1:]], np.int64))
    return Jets(offsets, np.array(p).reshape(len(COMPONENTS), -1), fields).to_awkward()


@cache
def _charge(pdg_id: int) -> float:
    return require("particle.pdgid", "hepmc").charge(pdg_id) or 0


def _weight(event: Any) -> float:
    names = [name.lower() for name in event.run_info.weight_names] if event.run_info else []
    position = next((names.index(name) for name in NOMINAL_WEIGHTS if name in names), 0)
    return event.weights[position] if len(event.weights) else 1.0


def _origin(event: Any, jets: Array, reach: float) -> Array:
    """For each jet, the PDG id of the hadronically decaying top or boson within ``reach``, or 0."""
    origin, pdg_ids = np.zeros(jets.shape[1], np.int64), abs(event.numpy.particles.pid)
    particles = event.particles if np.isin(pdg_ids, list(HEAVY)).any() else []
    for pdg_id in reversed(HEAVY):
        for particle in (particles[i] for i in np.flatnonzero(pdg_ids == pdg_id)):
            is_last = all(child.pid != particle.pid for child in particle.children)
            if is_last and _is_hadronic(particle):
                origin[delta_r(jets, np.array([*particle.momentum])[:, None]) < reach] = pdg_id
    return origin


def _is_hadronic(particle: Any) -> bool:
    """Whether it decays, through any further tops and bosons, to partons and no leptons."""
    children = [child for child in particle.children if child.pid != 22]
    heavy = [child for child in children if abs(child.pid) in HEAVY]
    return (
        bool(children) and not any(11 <= abs(child.pid) <= 16 for child in children) and all(map(_is_hadronic, heavy))
    )
