"""What Pythia can be asked for by name. The command line lists these, so no scientific library is imported."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Process:
    """Its settings.

    Attributes:
        decays: Those that also apply to events from an LHE file.
        matched: The PDG ids of the hard process's particles, of which a jet must be near one; none for any jet.
    """

    hard: tuple[str, ...]
    decays: tuple[str, ...] = ()
    matched: tuple[int, ...] = ()
    label: int = 0


def _hadronic(pdg_id: int) -> tuple[str, ...]:
    return f"{pdg_id}:onMode = off", f"{pdg_id}:onIfAny = 1 2 3 4 5"


QUARKS = ("HardQCD:gg2qqbar = on", "HardQCD:qqbar2qqbarNew = on", "HardQCD:nQuarkNew = 4")
INVISIBLE_Z = ("23:onMode = off", "23:onIfAny = 12 14 16")
PROCESSES = {
    "top": Process(("Top:gg2ttbar = on", "Top:qqbar2ttbar = on"), _hadronic(24), (6,), 1),
    "w": Process(("WeakDoubleBoson:ffbar2WW = on",), _hadronic(24), (24,), 1),
    "z": Process(("WeakDoubleBoson:ffbar2gmZgmZ = on", "WeakZ0:gmZmode = 2"), _hadronic(23), (23,), 1),
    "h": Process(("HiggsSM:ffbar2HZ = on", *INVISIBLE_Z), ("25:onMode = off", "25:onIfAny = 5"), (25,), 1),
    "qcd": Process(("HardQCD:all = on",)),
    "qqbar": Process(QUARKS),
    "quark": Process(QUARKS, matched=(1, 2, 3, 4)),
    "gluon": Process(("HardQCD:gg2gg = on", "HardQCD:qqbar2gg = on"), matched=(21,)),
}
PAPERS = ("top", "qcd", "qqbar")  # whose default window is the paper's

VARIATIONS = {
    "nominal": (),
    "fsr-down": ("TimeShower:alphaSvalue = 0.118",),
    "fsr-up": ("TimeShower:alphaSvalue = 0.155",),
    "vincia": ("PartonShowers:model = 2",),
    "hadronisation": ("StringZ:aLund = 1.2", "StringPT:sigma = 0.45", "TimeShower:pTmin = 1.0"),
    "no-hadronisation": ("HadronLevel:all = off",),
    "no-mpi": ("PartonLevel:MPI = off",),
}
