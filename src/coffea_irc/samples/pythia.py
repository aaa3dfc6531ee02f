"""Particle-level jets from Pythia 8."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError, require
from coffea_irc.core.jets import Jets, offsets_of
from coffea_irc.core.sample import Sample
from coffea_irc.core.settings import MATCH, PAPER_CUTS, Cuts
from coffea_irc.samples.processes import PROCESSES

MAX_RAPIDITY = 2.5
ENERGY = 14_000
FEED_UP = 0.9375  # the hard process starts at this share of the window's lower end
BARREN = 5000  # events without a jet, after which the window is taken for empty


def commands(process: str, cuts: Cuts, from_lhe: bool, extra: Sequence[str]) -> list[str]:
    """What Pythia is told, apart from the seed and where the LHE file is."""
    assert cuts.pt
    # Elsewhere than in the paper's window, a jet may hold only part of a much harder top or boson.
    scale = [f"PhaseSpace:pTHatMin = {FEED_UP * cuts.pt[0]:g}", *["PhaseSpace:pTHatMax = 950"] * (cuts == PAPER_CUTS)]
    hard = ["Beams:frameType = 4"] if from_lhe else [f"Beams:eCM = {ENERGY}", *scale, *PROCESSES[process].hard]
    return [*hard, *PROCESSES[process].decays, *extra]


def make_jets(
    process: str, settings: list[str], seed: int, cuts: Cuts, radius: float, jets: int | None, events: int | None = None
) -> Sample:
    """Jets in the window, until there are ``jets`` of them or ``events`` have been tried."""
    pythia8 = require("pythia8mc", "generate")
    pythia = pythia8.Pythia("", False)
    for line in ["Print:quiet = on", "Random:setSeed = on", f"Random:seed = {seed}", *settings]:
        if not pythia.readString(line):
            raise IRCError(f"Pythia does not understand {line!r}; see its manual for the setting's name")
    if not pythia.init():
        raise IRCError(f"Pythia could not start with {settings}; check these settings and any LHE file in them")
    # anti-kT on the visible final-state particles, with their true masses
    finder = pythia8.SlowJet(-1, radius, min(cuts.pt or [0]), 5.0, 2, 2)

    particles: list[tuple[float, ...]] = []
    counts: list[int] = []
    weights = []
    tried = 0
    while len(counts) != jets and tried != events:
        tried += 1
        if tried == BARREN and jets and not counts:
            raise IRCError(f"none of {BARREN} events has a {process} jet in {cuts}; widen the window")
        if not pythia.next():
            if pythia.infoPython().atEndOfFile():
                break
            continue
        event = pythia.event
        finder.analyze(event)
        for index in _selected(pythia8, finder, event, cuts, PROCESSES[process].matched, MATCH * radius):
            if len(counts) != jets:
                members = [event[i] for i in finder.constituents(index)]
                particles += [(p.px(), p.py(), p.pz(), p.e(), p.id(), p.charge()) for p in members]
                counts.append(len(members))
                weights.append(pythia.infoPython().weight())

    *p, pdg_id, charge = np.array(particles).reshape(-1, 6).T
    has_partons = not pythia.settings.flag("HadronLevel:all")
    fields = {"pdgId": pdg_id.astype(np.int32), "charge": charge.astype(np.float32 if has_partons else np.int8)}
    found = Jets(offsets_of(np.array(counts, np.int64)), np.array(p, np.float32), fields, traits={"radius": radius})
    return as_sample(found.to_awkward(), weights=np.array(weights), labels=PROCESSES[process].label)


def _selected(pythia8: Any, finder: Any, event: Any, cuts: Cuts, matched: Sequence[int], reach: float) -> Iterator[int]:
    for index in range(finder.sizeJet()):
        in_window = cuts.accepts(finder.pT(index), finder.m(index)) and abs(finder.y(index)) < MAX_RAPIDITY
        if in_window and (
            not matched or any(pythia8.RRapPhi(finder.p(index), p) < reach for p in _hard(event, matched))
        ):
            yield index


def _hard(event: Any, pdg_ids: Sequence[int]) -> Iterator[Any]:
    """The momenta of these outgoing particles of the hard process, which fills the first entries of the record."""
    for particle in (event[i] for i in range(min(event.size(), 20))):
        if particle.idAbs() in pdg_ids and particle.isResonance():
            yield event[particle.iBotCopyId()].p()  # followed through the shower
        elif particle.idAbs() in pdg_ids and particle.statusAbs() == 23:
            yield event[particle.iBotCopy()].p()  # after the recoil, and before it radiates
