"""Jet constituents and LHE partons of CMS NanoAOD and PFNano."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, delta_phi, eta_of, from_polar, offsets_of, ranges
from coffea_irc.formats.branches import Branches, compute, fields_of, flat, lengths
from coffea_irc.formats.partons import TOP, parton_jets

KINEMATICS = ("pt", "eta", "phi", "mass")
SAME_AXIS = 0.1  # a jet lies within 0.01 of the sum of its constituents, and 0.3 or more from any other jet


def layouts(collection: str) -> list[tuple[str, str, str]]:
    """Where constituents may be stored: the link table, its index field, and the candidates that it points into."""
    if collection.startswith("Gen"):
        return [({"GenJetAK8": "GenFatJet"}.get(collection, collection) + "Cands", "pFCandsIdx", "GenCands")]
    return [(f"{collection}PFCand", "pfCandIdx", "PFCand"), (f"{collection}PFCands", "pFCandsIdx", "PFCands")]


def constituents(branches: Branches, collection: str, fields: Collection[str] | None, *, maskable: bool) -> Any:
    """Join jets and candidates on ``jetIdx``. ``maskable`` allows for jets that the user has removed or reordered."""
    options = layouts(collection)
    links, index, source = next((o for o in options if f"{o[0]}_jetIdx" in branches), options[0])
    own = [f for f in fields_of(branches, source) if f not in KINEMATICS and not f.endswith("IdxG")]
    own = [f for f in own if fields is None or f in fields or f == "puppiWeight"]
    # Track properties relative to the jet are stored with the link.
    linked = [f for f in fields_of(branches, links) if "Idx" not in f and f not in (*KINEMATICS, *own)]
    linked = [f for f in linked if fields is None or f in fields]
    keys = [f"{collection}_eta", f"{collection}_phi", f"{links}_jetIdx", f"{links}_{index}"]
    keys += [f"{source}_{f}" for f in (*KINEMATICS, *own)] + [f"{links}_{f}" for f in linked]

    def join(columns: dict[str, ak.Array]) -> ak.Array:
        n_jets, n_links, n_candidates = (lengths(columns[keys[i]]) for i in (0, 2, 4))
        event = np.repeat(np.arange(len(n_links)), n_links)
        jet, candidate = flat(columns[keys[2]]).astype(np.int64), flat(columns[keys[3]]).astype(np.int64)
        dangling = (candidate < 0) | (candidate >= n_candidates[event]) | (jet < 0)
        for bad in np.flatnonzero(dangling | ((jet >= n_jets[event]) & (not maskable)))[:1]:
            raise IRCError(
                f"{links} has a dangling reference in event {event[bad]} of this chunk; "
                f"pass {source} whole, with no mask, or produce the file again"
            )
        n_stored = n_jets.copy()
        np.maximum.at(n_stored, event, jet + 1)
        group = offsets_of(n_stored)[event] + jet
        order = np.argsort(group, kind="stable")
        rows = (offsets_of(n_candidates)[event] + candidate)[order]

        with np.errstate(invalid="ignore", over="ignore"):  # the boundary names a jet that is not finite
            p = from_polar(*(flat(columns[f"{source}_{f}"])[rows].astype(np.float64) for f in KINEMATICS))
        extra = {f: flat(columns[f"{source}_{f}"])[rows] for f in own}
        extra |= {f: flat(columns[f"{links}_{f}"])[order] for f in linked}
        offsets = offsets_of(np.bincount(group, minlength=n_stored.sum()))
        raw = Jets(offsets, p)
        stored = Jets(offsets, p * extra.get("puppiWeight", 1), extra)
        present = ~flat(ak.is_none(columns[keys[0]], axis=1))
        axes = [flat(ak.fill_none(columns[key], 0)) for key in keys[:2]]
        chosen = _stored_jets(n_jets, n_stored, from_polar(np.ones(len(present)), *axes), (raw, stored))
        padded = Jets(np.append(offsets, offsets[-1]), stored.p, extra)  # the last jet is the empty one
        return ak.unflatten(padded.take(np.where(present & (chosen >= 0), chosen, len(stored))).to_awkward(), n_jets)

    advice = "jet constituents are stored in NanoAOD v15 and in PFNano; check the collection's name and the file"
    return compute(join, branches, keys, advice)


def _stored_jets(n_jets: Array, n_stored: Array, axes: Array, sums: tuple[Jets, Jets]) -> Array:
    """Which stored jet each of the user's jets is, or -1.

    ``jetIdx`` counts the jets as they were stored. If some have since gone or moved, their directions identify them.
    """
    event = np.repeat(np.arange(len(n_jets)), n_jets)
    first = offsets_of(n_stored)[:-1]
    in_place = ranges(first, n_jets)
    jet, stored = np.repeat(np.arange(len(event)), n_stored[event]), ranges(first[event], n_stored[event])
    distance = np.full(len(jet), np.inf)
    with np.errstate(invalid="ignore"):
        for candidates in sums:  # AK4 jets may be clustered without PUPPI weights
            total = candidates.total[:, stored]
            apart = np.hypot(eta_of(total) - eta_of(axes)[jet], delta_phi(total, axes[:, jet]))
            distance = np.fmin(distance, np.where(total[3] > 0, apart, np.inf))
    near = np.flatnonzero(distance < SAME_AXIS)
    matched = np.full(len(event), -1)
    matched[jet[near]] = stored[near]
    unmasked = np.array_equal(n_jets, n_stored) and np.all((matched < 0) | (matched == in_place))
    return in_place if unmasked else matched


def partons(branches: Branches) -> Any:
    """The parton jets of ``LHEPart``."""
    optional = [f for f in ("status", "firstMotherIdx") if f"LHEPart_{f}" in branches]

    def build(columns: dict[str, ak.Array]) -> ak.Array:
        part = {key.removeprefix("LHEPart_"): flat(column) for key, column in columns.items()}
        pdg_id = part["pdgId"]
        status = part.get("status", np.ones_like(pdg_id))  # early versions store final particles only
        if "firstMotherIdx" not in part and np.any((abs(pdg_id) == TOP) & (status == 2)):
            raise IRCError("the events have no LHEPart_firstMotherIdx to trace top decays with; use NanoAOD v15 or LHE")
        mother = part.get("firstMotherIdx", np.full(len(pdg_id), -1))
        p = from_polar(*(part[f].astype(np.float64) for f in KINEMATICS))
        return parton_jets(lengths(columns["LHEPart_pt"]), p, pdg_id, status, mother)

    keys = [f"LHEPart_{f}" for f in (*KINEMATICS, "pdgId", *optional)]
    return compute(build, branches, keys, "jets without partons can be studied through their subjets (--subjets)")
