"""Jets from whatever a tree or NanoEvents holds: NanoAOD, Delphes, or one jet per row as in JetClass."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import COORDINATES
from coffea_irc.core.errors import IRCError
from coffea_irc.formats import delphes, nanoaod
from coffea_irc.formats.branches import Branches, compute, fields_of, of_events

PARTONS = "LHEPart"
LARGE_JETS = ("FatJet", "JetPUPPIAK8")
QCD_FROM = {"label_QCD": 1, "jet_label": 161}  # the lowest value that means QCD, in JetClass and JetClass-II


def constituents(events: Any, collection: str = "FatJet", *, fields: Collection[str] | None = None) -> Any:
    """The particles of a jet collection: ``events * var jets * var Momentum4D``.

    Takes NanoAOD v15, PFNano (PUPPI-weighted; ``GenJet`` and ``GenJetAK8`` too) and Delphes, before or after masks on
    events and jets. ``fields`` names the candidates' other fields to read; the default is all of them.
    """
    if not isinstance(collection, str):
        raise IRCError("give the collection by name and mask the result: irc.constituents(events, 'FatJet')[mask]")
    return _constituents(branches_for(events, collection), collection, fields, maskable=True)


def partons(events: Any) -> Any:
    """The jets of NanoAOD's ``LHEPart``: one per hadronic top or, in an event with no top record, all final partons."""
    return nanoaod.partons(of_events(events, [PARTONS]))


def branches_for(events: Any, collection: str | None) -> Branches:
    """The columns of ``events`` that the jets of ``collection`` may need."""
    names = [collection] if collection else [*LARGE_JETS]
    linked = [table for name in names for links, _, source in nanoaod.layouts(name) for table in (links, source)]
    return of_events(events, [*names, *linked, *delphes.RECONSTRUCTED, *delphes.GENERATED, PARTONS, "part"])


def has_jet_rows(branches: Collection[str]) -> bool:
    """Whether each row is one jet, with its particles in ``part_*``."""
    return "part_px" in branches or "part_pt" in branches


def find_jets(branches: Branches, collection: str | None, fields: Collection[str] | None, *, maskable: bool) -> Any:
    """A jet table where rows are jets, else the nested jets of ``collection``; by default the large-radius ones."""
    if has_jet_rows(branches):
        return _table(branches, fields)
    if collection == PARTONS:
        return nanoaod.partons(branches)
    collection = collection or next((name for name in LARGE_JETS if fields_of(branches, name)), None)
    if collection is None:
        raise IRCError("found neither part_px columns nor a FatJet collection; name the collection (--jets NAME)")
    return _constituents(branches, collection, fields, maskable=maskable)


def event_weights(branches: Branches) -> Any:
    """The generator's weights, where the file has them."""
    if "genWeight" in branches:
        return branches["genWeight"]()
    return ak.flatten(branches["Event_Weight"](), axis=None) if "Event_Weight" in branches else None


def _constituents(branches: Branches, collection: str, fields: Collection[str] | None, *, maskable: bool) -> Any:
    if any(key.endswith("_fUniqueID") for key in branches):
        return delphes.constituents(branches, collection, fields)
    return nanoaod.constituents(branches, collection, fields, maskable=maskable)


def _table(branches: Branches, fields: Collection[str] | None) -> Any:
    parts = [f for f in fields_of(branches, "part") if fields is None or f in fields or f in COORDINATES]
    label = [key for key in ("label", "label_QCD", "jet_label") if key in branches][:1]
    others = [key for key in ("weight", "events") if key in branches]

    def build(columns: dict[str, ak.Array]) -> ak.Array:
        table = {"constituents": ak.zip({f: columns[f"part_{f}"] for f in parts})} | {k: columns[k] for k in others}
        for key in label:
            # In both JetClass sets QCD is the background, and every other class is signal.
            table["label"] = (
                columns[key] if key == "label" else ak.values_astype(columns[key], np.int64) < QCD_FROM[key]
            )
        return ak.zip(table, depth_limit=1)

    return compute(build, branches, [*(f"part_{f}" for f in parts), *label, *others], "")
