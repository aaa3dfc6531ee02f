"""The paper's construction: a jet with its gluon, and with the gluon merged into the nearest quark."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core import derived
from coffea_irc.core.boundary import as_jets
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import GLUONS, Array, Jets, delta_phi, delta_r, eta_of, moved

VARIABLES = ("pt_rel", "delta_r", "pl_ratio")


@dataclass(frozen=True, slots=True)
class Pairs:
    """One row per jet. One without a single gluon and a quark is unchanged in ``merged``, and its variables are NaN.

    Attributes:
        pt_rel: The gluon's momentum transverse to its quark, in GeV (Eq. 4 of arXiv:1806.01263).
        delta_r: Their distance in eta and phi.
        pl_ratio: The gluon's momentum along the quark, over the quark's (Eq. 5).
    """

    unmerged: ak.Array
    merged: ak.Array
    pt_rel: Array
    delta_r: Array
    pl_ratio: Array


def merge_gluon(jets: Any) -> Pairs:
    """Replace each jet's gluon, found by ``pdgId``, and the quark nearest to it by their sum. Applies no cuts."""
    clean = as_jets(jets)
    usable = has_one_gluon(clean)
    rows = np.flatnonzero(usable)
    chosen, stale = derived.recognise(clean.take(rows))
    gluon, quark = gluon_and_quark(chosen)
    values = {name: np.full(len(clean), np.nan) for name in VARIABLES}
    for name, column in variables(chosen, gluon, quark).items():
        values[name][rows] = column
    unmerged, merged = clean.to_awkward(), derived.refreshed(merge(chosen, gluon, quark))
    both = ak.concatenate([derived.without(jets, stale).to_awkward() for jets in (merged, clean)])
    order = np.where(usable, np.cumsum(usable) - 1, len(rows) + np.arange(len(clean)))
    return Pairs(unmerged, ak.to_packed(both[order]), **values)


def _is_gluon(jets: Jets) -> Array:
    if "pdgId" not in jets.fields and len(jets.pt):
        raise IRCError(
            "the particles have no pdgId to find the gluon by; study such jets with subjets=True (--subjets)"
        )
    return np.isin(jets.fields.get("pdgId", np.zeros(0)), GLUONS)


def has_one_gluon(jets: Jets) -> Array:
    """Whether each jet has exactly one gluon, and something to merge it with."""
    return (jets.sum(_is_gluon(jets)) == 1) & (jets.counts > 1)


def gluon_and_quark(jets: Jets) -> tuple[Array, Array]:
    """Particle indices of each jet's one gluon, and of the parton nearest to it."""
    gluon = np.flatnonzero(_is_gluon(jets))
    distance = delta_r(jets.p, jets.spread(jets.p[:, gluon]))
    distance[gluon] = np.inf
    nearest_first = np.lexsort((distance, jets.spread(np.arange(len(jets)))))
    return gluon, nearest_first[jets.offsets[:-1]]


def merge(jets: Jets, gluon: Array, quark: Array) -> Jets:
    """The jets with those two particles replaced by their sum, which keeps the quark's other fields."""
    fields = {name: values[quark] for name, values in jets.fields.items()}
    return jets.edited((jets.p[:, gluon] + jets.p[:, quark])[..., None], fields, np.stack([gluon, quark], axis=1))


def variables(jets: Jets, gluon: Array, quark: Array) -> dict[str, Array]:
    """The paper's three measures of how soft and how collinear the gluon is."""
    g, q = jets.p[:3, gluon], jets.p[:3, quark]
    ratio = (g * q).sum(axis=0) / (q * q).sum(axis=0)
    return {"pt_rel": np.linalg.norm(g - ratio * q, axis=0), "delta_r": delta_r(g, q), "pl_ratio": ratio}


def softened(jets: Jets, gluon: Array, quark: Array, factor: float) -> Jets:
    """With each gluon's momentum multiplied by ``factor``. The particles keep their places in the list."""
    p = jets.p.copy()
    p[:, gluon] *= factor
    return replace(jets, p=p)


def closer(jets: Jets, gluon: Array, quark: Array, factor: float) -> Jets:
    """With each gluon moved, at its own pT, to ``factor`` times its distance from its quark."""
    p = jets.p.copy()
    g, q = p[:, gluon], p[:, quark]
    p[:, gluon] = moved(g, (1 - factor) * (eta_of(q) - eta_of(g)), (1 - factor) * delta_phi(q, g))
    return replace(jets, p=p)
