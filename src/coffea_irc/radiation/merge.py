"""The paper's construction: a jet with its gluon, and with the gluon merged into the nearest quark."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import as_jets
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, delta_phi, eta_of
from coffea_irc.formats.partons import GLUON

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
    chosen = clean.take(rows)
    gluon, quark = gluon_and_quark(chosen)
    values = {name: np.full(len(clean), np.nan) for name in VARIABLES}
    for name, column in variables(chosen, gluon, quark).items():
        values[name][rows] = column
    unmerged = clean.to_awkward()
    both = ak.concatenate([merge(chosen, gluon, quark).to_awkward(), unmerged])
    order = np.where(usable, np.cumsum(usable) - 1, len(rows) + np.arange(len(clean)))
    return Pairs(unmerged, ak.to_packed(both[order]), **values)


def _is_gluon(jets: Jets) -> Array:
    if "pdgId" not in jets.fields and len(jets.pt):
        raise IRCError(
            "the particles have no pdgId to find the gluon by; study such jets with subjets=True (--subjets)"
        )
    return jets.fields.get("pdgId", np.zeros(0)) == GLUON


def has_one_gluon(jets: Jets) -> Array:
    """Whether each jet has exactly one gluon, and something to merge it with."""
    return (jets.sum(_is_gluon(jets)) == 1) & (jets.counts > 1)


def gluon_and_quark(jets: Jets) -> tuple[Array, Array]:
    """Particle indices of each jet's one gluon, and of the parton nearest to it."""
    gluon = np.flatnonzero(_is_gluon(jets))
    distance = _delta_r(jets.p, jets.spread(jets.p[:, gluon]))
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
    return {"pt_rel": np.linalg.norm(g - ratio * q, axis=0), "delta_r": _delta_r(g, q), "pl_ratio": ratio}


def _delta_r(a: Array, b: Array) -> Array:
    return np.hypot(eta_of(a) - eta_of(b), delta_phi(a, b))
