"""Jet constituents and LHE partons of CMS NanoAOD and PFNano."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core import vertices
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, delta_phi, eta_of, from_polar, offsets_of, pt_of, ranges
from coffea_irc.core.particles import lengths
from coffea_irc.formats import secondary
from coffea_irc.formats.branches import Branches, compute, fields_of, flat, traits_of
from coffea_irc.formats.partons import TOP, parton_jets

KINEMATICS = ("pt", "eta", "phi", "mass")
SAME_AXIS = 0.1  # a jet lies within 0.01 of the sum of its constituents, and 0.3 or more from any other jet
SAME_PT = 0.005  # and its raw pT this close to theirs
RADII = {"FatJet": 0.8, "Jet": 0.4, "JetPuppi": 0.4, "JetCHS": 0.4, "GenJet": 0.4}


def layouts(collection: str) -> list[tuple[str, str, str]]:
    """Where constituents may be stored: the link table, its index field, and the candidates that it points into."""
    if collection.startswith("Gen"):
        older = {"GenJetAK8": "GenFatJet"}.get(collection, collection) + "Cands"
        return [(older, "pFCandsIdx", "GenCands"), (f"{collection}GenPartCand", "genPartCandIdx", "GenPartCand")]
    return [(f"{collection}PFCand", "pfCandIdx", "PFCand"), (f"{collection}PFCands", "pFCandsIdx", "PFCands")]


def constituents(branches: Branches, collection: str, columns: Collection[str] | None, *, maskable: bool) -> Any:
    """Join jets and candidates on ``jetIdx``. ``maskable`` allows for jets that the user has removed or reordered."""
    options = layouts(collection)
    links, index, source = next((o for o in options if f"{o[0]}_jetIdx" in branches), options[0])
    own = [f for f in fields_of(branches, source) if f not in KINEMATICS and not f.endswith("IdxG")]
    own = [f for f in own if columns is None or f in columns or f == "puppiWeight"]
    # Track properties relative to the jet are stored with the link.
    linked = [f for f in fields_of(branches, links) if "Idx" not in f and f not in (*KINEMATICS, *own)]
    linked = [f for f in linked if columns is None or f in columns]
    clues = [f for f in ("pt", "rawFactor", "puId") if "puppiWeight" in own and f"{collection}_{f}" in branches]
    wanted = {collection: ["eta", "phi", *clues], links: ["jetIdx", index, *linked], source: [*KINEMATICS, *own]}
    if (columns is None or vertices.FIELD in columns) and secondary.are_stored(branches, collection):
        wanted |= secondary.tables(collection)

    def join(read: dict[str, ak.Array]) -> ak.Array:
        jet, link, candidate, *svs = ({f: read[f"{name}_{f}"] for f in fields} for name, fields in wanted.items())
        n_jets = lengths(jet["eta"])
        try:
            raw, n_stored = _linked(link, index, candidate, n_jets, maskable)
        except IndexError as error:
            raise IRCError(
                f"{links} has a dangling reference in event {error} of this chunk; "
                f"pass {source} whole, with no mask, or produce the file again"
            ) from None
        present = ~flat(ak.is_none(jet["eta"], axis=1))
        values = {f: flat(ak.fill_none(column, 0)) for f, column in jet.items()}
        axes = from_polar(np.ones(len(present)), values["eta"], values["phi"])
        weighted = replace(raw, p=raw.p * raw.fields.get("puppiWeight", 1))
        chosen = _stored_jets(n_jets, n_stored, axes, (raw, weighted))
        and_empty = replace(raw, offsets=np.append(raw.offsets, raw.offsets[-1]))
        jets = and_empty.take(np.where(present & (chosen >= 0), chosen, len(raw)))
        if "puppiWeight" in own:
            jets = _as_clustered(jets, values, collection)
        if svs:
            stored = np.where(present, chosen, -1)
            jets = replace(jets, vertices=secondary.of_jets(svs[0], svs[1], n_stored, stored, jets.total))
        return ak.unflatten(replace(jets, traits=traits_of(collection, RADII.get(collection))).to_awkward(), n_jets)

    advice = "jet constituents are stored in NanoAOD v15 and in PFNano; check the collection's name and the file"
    return compute(join, branches, [f"{name}_{f}" for name, fields in wanted.items() for f in fields], advice)


def _linked(
    link: dict[str, ak.Array], index: str, candidate: dict[str, ak.Array], n_jets: Array, maskable: bool
) -> tuple[Jets, Array]:
    """The jets as they were stored, and how many each event had. An IndexError holds the event of a bad link."""
    n_links, n_candidates = lengths(link["jetIdx"]), lengths(candidate["pt"])
    event = np.repeat(np.arange(len(n_links)), n_links)
    jet, position = flat(link["jetIdx"]).astype(np.int64), flat(link[index]).astype(np.int64)
    dangling = (position < 0) | (position >= n_candidates[event]) | (jet < 0)
    if not maskable:
        dangling |= jet >= n_jets[event]
    if dangling.any():
        raise IndexError(event[dangling.argmax()])
    n_stored = n_jets.copy()
    np.maximum.at(n_stored, event, jet + 1)
    group = offsets_of(n_stored)[event] + jet
    order = np.argsort(group, kind="stable")
    rows = (offsets_of(n_candidates)[event] + position)[order]

    with np.errstate(invalid="ignore", over="ignore"):  # the boundary names a jet that is not finite
        p = from_polar(*(flat(candidate[f])[rows].astype(np.float64) for f in KINEMATICS))
    fields = {f: flat(column)[rows] for f, column in candidate.items() if f not in KINEMATICS}
    fields |= {f: flat(column)[order] for f, column in link.items() if f not in ("jetIdx", index)}
    return Jets(offsets_of(np.bincount(group, minlength=n_stored.sum())), p, fields), n_stored


def _as_clustered(raw: Jets, jet: dict[str, Array], collection: str) -> Jets:
    """Put PUPPI weights on the jets that were clustered with them, and record them as ``momentumWeight``.

    A jet's raw pT tells which sum it is. Where it cannot, the collection does: only jets without PUPPI have ``puId``.
    """
    weighted = replace(raw, p=raw.p * raw.fields["puppiWeight"])
    stored_pt = jet.get("pt", np.nan) * (1 - jet.get("rawFactor", 0))
    with np.errstate(invalid="ignore", divide="ignore"):
        raw_miss, weighted_miss = (abs(pt_of(jets.total) / stored_pt - 1) for jets in (raw, weighted))
        matters = abs(pt_of(weighted.total) / pt_of(raw.total) - 1) > SAME_PT
    told = matters & (np.minimum(raw_miss, weighted_miss) < SAME_PT)
    if collection == "Jet" and not {"rawFactor", "puId"} & set(jet) and (matters & ~told).any():
        raise IRCError("nothing tells whether Jet was clustered with PUPPI weights; keep Jet_rawFactor in the file")
    with_puppi = np.where(told, weighted_miss < raw_miss, "puId" not in jet and "CHS" not in collection)
    weight = np.where(raw.spread(with_puppi), raw.fields["puppiWeight"], 1)
    return replace(raw, p=raw.p * weight, fields={**raw.fields, "momentumWeight": weight})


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
    # A jet that the user has kept is where its candidates are, unless those have been reordered under their links.
    linked = (n_jets == n_stored)[event] & (sums[0].counts[in_place] > 0) & axes[1:3].any(axis=0)
    if np.count_nonzero(linked & (matched < 0)) > max(linked.sum() / 2, 1):
        raise IRCError(
            "the linked candidates do not add up to their jets; pass the candidates whole and in their order"
        )
    unmasked = np.array_equal(n_jets, n_stored) and np.all((matched < 0) | (matched == in_place))
    return in_place if unmasked else matched


def partons(branches: Branches) -> Any:
    """The parton jets of ``LHEPart``."""
    optional = [f for f in ("status", "firstMotherIdx") if f"LHEPart_{f}" in branches]

    def build(read: dict[str, ak.Array]) -> ak.Array:
        part = {key.removeprefix("LHEPart_"): flat(column) for key, column in read.items()}
        pdg_id = part["pdgId"]
        status = part.get("status", np.ones_like(pdg_id))  # early versions store final particles only
        if "firstMotherIdx" not in part and np.any((abs(pdg_id) == TOP) & (status == 2)):
            raise IRCError("the events have no LHEPart_firstMotherIdx to trace top decays with; use NanoAOD v15 or LHE")
        mother = part.get("firstMotherIdx", np.full(len(pdg_id), -1))
        p = from_polar(*(part[f].astype(np.float64) for f in KINEMATICS))
        return parton_jets(lengths(read["LHEPart_pt"]), p, pdg_id, status, mother, keeps_tops=False)

    keys = [f"LHEPart_{f}" for f in (*KINEMATICS, "pdgId", *optional)]
    return compute(build, branches, keys, "jets without partons can be studied through their subjets (--subjets)")
