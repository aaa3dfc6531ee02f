"""Which partons of a hard process make a jet."""

from __future__ import annotations

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import GLUONS, Array, Jets, mass_of, offsets_of, pt_of

PARTONS = "LHEPart"  # their name as a collection
BOTTOM, TOP, PHOTON, W = 5, 6, 22, 24


def parton_jets(
    counts: Array, p: Array, pdg_id: Array, status: Array, mother: Array, first_event: int = 0, *, keeps_tops: bool
) -> ak.Array:
    """``events * var jets * var partons``: one jet per hadronic top or, with no top record, all final partons.

    ``mother`` counts from 0 within each event and is negative where there is none. Unless the format ``keeps_tops``,
    an event without one may hold two, so its partons must show by their momenta that they are one jet.
    """
    pdg_id = np.where(np.isin(pdg_id, GLUONS), GLUONS[0], pdg_id)
    event = np.repeat(np.arange(len(counts)), counts)
    orphan = mother >= counts[event]
    if orphan.any():
        bad = first_event + event[orphan.argmax()]
        raise IRCError(f"event {bad} names a mother that it does not hold; write the file again")
    start = offsets_of(counts)[event]
    parent = np.where(mother >= 0, start + mother, -1)
    is_top = (abs(pdg_id) == TOP) & (status > 0)
    is_parton = (pdg_id == GLUONS[0]) | ((abs(pdg_id) < TOP) & (pdg_id != 0))

    # Walk up from every final particle. The earliest copy of a top owns what later copies radiate.
    final = np.flatnonzero(status == 1)
    owner = np.full(len(pdg_id), -1)
    walking, ancestor = final, parent[final]
    for _ in range(counts.max(initial=0)):
        walking, ancestor = walking[ancestor >= 0], ancestor[ancestor >= 0]
        if not len(walking):
            break
        owner[walking[is_top[ancestor]]] = ancestor[is_top[ancestor]]
        ancestor = parent[ancestor]

    hadronic = is_top.copy()
    hadronic[owner[(owner >= 0) & ~is_parton & (pdg_id != PHOTON)]] = False  # a lepton, or a W left undecayed
    has_top = np.bincount(event[is_top], minlength=len(counts))[event] > 0
    jet = np.where(has_top, np.where((owner >= 0) & hadronic[owner], owner, -1), start)

    members = np.flatnonzero((status == 1) & is_parton & (jet >= 0))
    members = members[np.argsort(jet[members], kind="stable")]
    names, sizes = np.unique(jet[members], return_counts=True)
    fields = {"pdgId": pdg_id[members].astype(np.int32)}
    jets = Jets(offsets_of(sizes), p.take(members, axis=1), fields, traits={"collection": PARTONS})

    # A mass above the pT means partons some two radians apart.
    scattered = ~has_top[names] & (mass_of(jets.total) > pt_of(jets.total))
    if scattered.any() and not keeps_tops:
        raise IRCError(
            f"the partons of event {first_event + event[names[scattered.argmax()]]} are a whole event, not a jet, and "
            f"{PARTONS} has no top to share them out by; use the LHE file, or study jets by their subjets (--subjets)"
        )
    # A W and a b with no top above them: an off-shell top. Its event gets an empty jet, which cutflows count.
    has_w, has_b = (np.bincount(event, abs(pdg_id) == kind, len(counts))[event[names]] > 0 for kind in (W, BOTTOM))
    kept = ~(scattered & has_w & has_b)
    jets = jets if kept.all() else jets.take(np.flatnonzero(kept)).spaced(kept)
    return ak.unflatten(jets.to_awkward(), np.bincount(event[names], minlength=len(counts)))
