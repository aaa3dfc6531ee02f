"""Which partons of a hard process make a jet."""

from __future__ import annotations

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, offsets_of

TOP, GLUON, PHOTON = 6, 21, 22


def parton_jets(counts: Array, p: Array, pdg_id: Array, status: Array, mother: Array, first_event: int = 0) -> ak.Array:
    """``events * var jets * var partons``: one jet per hadronic top or, with no top record, all final partons.

    ``mother`` counts from 0 within each event and is negative where there is none.
    """
    event = np.repeat(np.arange(len(counts)), counts)
    for bad in np.flatnonzero(mother >= counts[event])[:1]:
        raise IRCError(f"event {first_event + event[bad]} names a mother that it does not hold; write the file again")
    start = offsets_of(counts)[event]
    parent = np.where(mother >= 0, start + mother, -1)
    is_top = (abs(pdg_id) == TOP) & (status > 0)
    is_parton = (pdg_id == GLUON) | ((abs(pdg_id) < TOP) & (pdg_id != 0))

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
    jets = Jets(offsets_of(sizes), p.take(members, axis=1), {"pdgId": pdg_id[members].astype(np.int32)})
    return ak.unflatten(jets.to_awkward(), np.bincount(event[names], minlength=len(counts)))
