"""Jets from whatever a tree or NanoEvents holds: NanoAOD, Delphes, or one jet per row as in JetClass."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Jets
from coffea_irc.core.particles import lengths
from coffea_irc.core.sample import Sample
from coffea_irc.formats import delphes, nanoaod, rows, secondary
from coffea_irc.formats.branches import Branches, compute, fields_of, of_events
from coffea_irc.formats.partons import PARTONS
from coffea_irc.formats.request import Request, Source
from coffea_irc.formats.variations import KINEMATICS, own_kinematics

LARGE_JETS = ("FatJet", "JetPUPPIAK8")
# Files that keep no constituents where we could read them, each known by some of its branches' names.
WITHOUT_CONSTITUENTS = {
    "AuxDyn|^LargeRJets$": (
        "this is ATLAS's xAOD, and PHYSLITE keeps no jet constituents: constituentLinks point to containers that were "
        "dropped. Write the constituents out from a derivation that has them, or use ATLAS's top tagging open data"
    ),
    "^(patJets|recoPFJets)_": (
        "this is CMS's MiniAOD or AOD, whose candidates only CMSSW can unpack; produce PFNano or NanoAOD v15 from it"
    ),
}


def constituents(events: Any, collection: str = "FatJet", *, fields: Collection[str] | None = None) -> Any:
    """The particles of a jet collection: ``events * var jets * var Momentum4D``.

    Takes NanoAOD v15, PFNano (``GenJet`` and ``GenJetAK8`` too) and Delphes, before or after masks on events and jets.
    Momenta have PUPPI weights if the jets were clustered with them. ``fields`` names the candidates' other fields to
    read; the default is all of them.
    """
    if not isinstance(collection, str):
        raise IRCError("give the collection by name and mask the result: irc.constituents(events, 'FatJet')[mask]")
    branches = branches_for(events, collection)
    _refuse_known(branches)
    return _constituents(branches, collection, fields, maskable=True)


def partons(events: Any) -> Any:
    """The jets of NanoAOD's ``LHEPart``: each hadronic top or, with no top record, partons that are one jet."""
    return nanoaod.partons(of_events(events, [PARTONS]))


def branches_for(events: Any, collection: str | None) -> Branches:
    """The columns of ``events`` that the jets of ``collection`` may need."""
    names = [collection] if collection else [*LARGE_JETS]
    linked = [table for name in names for links, _, source in nanoaod.layouts(name) for table in (links, source)]
    linked += [table for name in names for table in secondary.tables(name)]
    is_delphes = any("Constituents" in events[name].fields for name in names if name in events.fields)
    return of_events(events, events.fields if is_delphes else [*names, *linked, PARTONS, "part", "vertex"])


def find_jets(branches: Branches, request: Request, *, maskable: bool, traits: Mapping[str, Any] | None = None) -> Any:
    """A jet table where rows are jets, else the nested jets of the requested collection."""
    if rows.has_jet_rows(branches):
        request.expect_only((traits or {}).get("collection"))
        return rows.table(branches, request, traits or {})
    collection = collection_in(branches, request)
    if collection == PARTONS:
        return nanoaod.partons(branches)
    wanted = _stores_constituents(branches, collection) if request.particles is None else request.particles
    if not wanted and len(own := own_kinematics(branches, collection, 1)) == len(KINEMATICS):
        return _without_particles(next(iter(own.values())), collection)
    return _constituents(branches, collection, request.columns, maskable=maskable)


def collection_in(branches: Branches, request: Request) -> str:
    """The name that the jets' own columns begin with."""
    if rows.has_jet_rows(branches):
        return "jet"
    _refuse_known(branches)
    named = request.collection or (PARTONS if request.partons else None)
    collection = named or next((name for name in LARGE_JETS if fields_of(branches, name)), None)
    if collection is None:
        raise IRCError(
            f"it has {', '.join(list(branches)[:6])}, ..., but neither part_px columns nor a FatJet collection. Name "
            "the collection (--jets NAME); if it stores no constituents, no emission can be added to its jets"
        )
    return collection


def sample_of(
    branches: Branches,
    source: Source,
    request: Request,
    first_row: int,
    traits: Mapping[str, Any] | None = None,
    title: str = "",
) -> Sample:
    """One block of a file's columns, with the weights and labels that the file has."""
    folders, collection = rows.partition_columns(source.path), collection_in(branches, request)
    if not rows.has_jet_rows(branches):
        jets, weights = find_jets(branches, request, maskable=False), _event_weights(branches)
        given = {"weights": folders.get("weight") if weights is None else weights, "labels": folders.get("label")}
        return request.sample(jets, first_row, branches, collection, title, **given, keep_zeros=request.keep_zeros)
    length = len(branches["part_px" if "part_px" in branches else "part_pt"]())
    constants = {name: partial(ak.Array, np.full(length, value)) for name, value in folders.items()}
    jets = find_jets({**constants, **branches}, request, maskable=False, traits=traits)
    return request.sample(jets, first_row, branches, collection)


def _stores_constituents(branches: Branches, collection: str) -> bool:
    links = [f"{collection}_Constituents", *(f"{table}_jetIdx" for table, _, _ in nanoaod.layouts(collection))]
    return any(name in branches for name in links)


def _without_particles(column: Any, collection: str) -> Any:
    """An empty jet for each value."""

    def empty(read: dict[str, ak.Array]) -> ak.Array:
        counts = lengths(read[collection])
        jets = Jets(np.zeros(counts.sum() + 1, np.int64), np.zeros((4, 0)), traits={"collection": collection})
        return ak.unflatten(jets.to_awkward(), counts)

    return compute(empty, {collection: lambda: column}, [collection], "")


def _refuse_known(branches: Branches) -> None:
    names = "\n".join(branches)
    for pattern, message in WITHOUT_CONSTITUENTS.items():
        if re.search(pattern, names, re.MULTILINE):
            raise IRCError(message)


def _event_weights(branches: Branches) -> Any:
    if "genWeight" in branches:
        return branches["genWeight"]()
    return ak.flatten(branches["Event_Weight"](), axis=None) if "Event_Weight" in branches else None


def _constituents(branches: Branches, collection: str, columns: Collection[str] | None, *, maskable: bool) -> Any:
    if any(key.endswith("_fUniqueID") for key in branches):
        return delphes.constituents(branches, collection, columns)
    return nanoaod.constituents(branches, collection, columns, maskable=maskable)
