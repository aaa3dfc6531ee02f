"""Particle-level top and QCD jets from Pythia 8."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError, require
from coffea_irc.core.jets import Jets, offsets_of
from coffea_irc.core.sample import Sample
from coffea_irc.core.settings import PAPER_CUTS

RADIUS = 1.0
MAX_RAPIDITY = 2.5
TOP_MATCH = 0.75  # largest distance between a top jet and its top

COMMON = ["Beams:eCM = 14000", "PhaseSpace:pTHatMin = 750", "PhaseSpace:pTHatMax = 950"]
PROCESSES = {
    "top": ["Top:gg2ttbar = on", "Top:qqbar2ttbar = on"],
    "qcd": ["HardQCD:all = on"],
    "qqbar": ["HardQCD:gg2qqbar = on", "HardQCD:qqbar2qqbarNew = on", "HardQCD:nQuarkNew = 4"],
}
HADRONIC_W = ["24:onMode = off", "24:onIfAny = 1 2 3 4 5"]


def commands(process: str, from_lhe: bool, extra: Sequence[str]) -> list[str]:
    """What Pythia is told, apart from the seed and where the LHE file is."""
    hard = ["Beams:frameType = 4"] if from_lhe else COMMON + PROCESSES[process]
    return [*hard, *(HADRONIC_W if process == "top" else []), *extra]


def make_jets(process: str, settings: list[str], seed: int, jets: int | None, events: int | None = None) -> Sample:
    """Jets in the paper's window, until there are ``jets`` of them or ``events`` have been tried."""
    pythia8 = require("pythia8mc", "generate")
    pythia = pythia8.Pythia("", False)
    for line in ["Print:quiet = on", "Random:setSeed = on", f"Random:seed = {seed}", *settings]:
        if not pythia.readString(line):
            raise IRCError(f"Pythia does not understand {line!r}; see its manual for the setting's name")
    if not pythia.init():
        raise IRCError(f"Pythia could not start with {settings}; check these settings and any LHE file in them")
    # anti-kT on the visible final-state particles, with their true masses
    finder = pythia8.SlowJet(-1, RADIUS, min(PAPER_CUTS.pt or [0]), 5.0, 2, 2)

    particles: list[tuple[float, ...]] = []
    counts: list[int] = []
    weights = []
    tried = 0
    while len(counts) != jets and tried != events:
        tried += 1
        if not pythia.next():
            if pythia.infoPython().atEndOfFile():
                break
            continue
        event = pythia.event
        finder.analyze(event)
        for index in _selected(pythia8, finder, event, match_top=process == "top"):
            if len(counts) != jets:
                members = [event[i] for i in finder.constituents(index)]
                particles += [(p.px(), p.py(), p.pz(), p.e(), p.id(), p.charge()) for p in members]
                counts.append(len(members))
                weights.append(pythia.infoPython().weight())

    *p, pdg_id, charge = np.array(particles).reshape(-1, 6).T
    fields = {"pdgId": pdg_id.astype(np.int32), "charge": charge.astype(np.int8)}
    found = Jets(offsets_of(np.array(counts, np.int64)), np.array(p, np.float32), fields, traits={"radius": RADIUS})
    return as_sample(found.to_awkward(), weights=np.array(weights), labels=int(process == "top"))


def _selected(pythia8: Any, finder: Any, event: Any, *, match_top: bool) -> Iterator[int]:
    for index in range(finder.sizeJet()):
        in_window = PAPER_CUTS.accepts(finder.pT(index), finder.m(index)) and abs(finder.y(index)) < MAX_RAPIDITY
        if in_window and (not match_top or _near_top(pythia8, finder.p(index), event)):
            yield index


def _near_top(pythia8: Any, jet: Any, event: Any) -> bool:
    # The hard process fills the first entries of the record; its tops are followed through the shower.
    tops = (event[event[i].iBotCopyId()] for i in range(min(event.size(), 20)) if event[i].idAbs() == 6)
    return any(pythia8.RRapPhi(jet, top.p()) < TOP_MATCH for top in tops)
